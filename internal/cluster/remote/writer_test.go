package remote

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/replica/replicatest"
)

// oneNode is a Cluster whose only replica is this node's.
type oneNode struct {
	Cluster
	replica *replica.Replica
}

func (c oneNode) LocalNode() int                              { return 1 }
func (c oneNode) LocalReplica(replica.Group) *replica.Replica { return c.replica }
func (c oneNode) IsCurrent(replica.Group, replica.ID) bool    { return true }
func (c oneNode) Voters(replica.Group) []int                  { return []int{1} }

func TestLargeBatchGoesAsPipelinedPieces(t *testing.T) {
	const pieceBytes = 100
	node := replicatest.Start(t, 1)
	var underWay, mostUnderWay, longest int
	cfg := &Config{Cluster: oneNode{replica: node.Replica}, WriteTimeout: time.Minute, GiveUpAfter: time.Minute, PieceBytes: pieceBytes}
	cfg.OnWrite = func(_ replica.Group, w replica.Write, applied bool) {
		if applied {
			underWay--
		} else {
			underWay++
		}
		mostUnderWay = max(mostUnderWay, underWay)
		longest = max(longest, len(w))
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	w := NewWriter(ctx, cancel, cfg, 0, 1)
	w.AwaitBarrier()
	var mirrored [][]byte
	w.Mirror.Store(new(func(write replica.Write) { mirrored = slices.AppendSeq(mirrored, write.Batches()) }))

	key, value := []byte{0, 'n', 'x', 0}, bytes.Repeat([]byte("0123456789"), pieceBytes)
	var batch pebble.Batch
	if err := batch.Set(key, value, nil); err != nil {
		t.Fatal(err)
	}
	w.Submit(batch.Repr())()
	cancel(nil)
	w.Wait()

	if stored, err := node.Store.Load('n', "x"); !bytes.Equal(stored, value) {
		t.Errorf("the store has %d bytes, and %v", len(stored), err)
	}
	if mostUnderWay != maxFlights || longest > 2*pieceBytes {
		t.Errorf("%d writes were under way, of up to %d bytes", mostUnderWay, longest)
	}
	if len(mirrored) != 1 || !bytes.Equal(mirrored[0], batch.Repr()) {
		t.Errorf("the mirror got %d batches, and not the whole one", len(mirrored))
	}
}

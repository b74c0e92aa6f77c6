package verify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/replica/replicatest"
	"github.com/txdb/txdb/storage"
)

// testCluster has replicas that pass for one group, because each has applied the same barrier.
type testCluster struct {
	nodes   map[int]replicatest.Node
	serving sync.WaitGroup
}

func (c *testCluster) LocalNode() int                              { return 0 }
func (c *testCluster) LocalReplica(replica.Group) *replica.Replica { return nil }
func (c *testCluster) IsCurrent(replica.Group, replica.ID) bool    { return true }
func (c *testCluster) Voters(replica.Group) []int                  { return []int{1, 2, 3} }

func (c *testCluster) DialStore(ctx context.Context, number int) (link.Link, error) {
	node, ok := c.nodes[number]
	if !ok {
		return nil, errors.New("it is down")
	}
	near, far := link.Pipe()
	context.AfterFunc(ctx, near.Close)
	c.serving.Go(func() { remote.Server{Replicas: node.Set, Timeout: time.Minute}.Serve(ctx, far) })
	return near, nil
}

func TestCompare(t *testing.T) {
	const epoch, rows, oddRow = 1, 100, 42
	oddKey := storage.AppendVersioned(nil, []byte{2, oddRow}, 1)
	// Each letter is one node's value of the odd row, and "-" is a node that is down.
	for values, want := range map[string]string{
		"aaa": "agrees agrees agrees []",
		"aba": "agrees differs agrees [2]",
		"aa-": "agrees agrees unreachable []",
		"ab-": "differs differs unreachable []",
		"abc": "differs differs differs []",
	} {
		t.Run(values, func(t *testing.T) {
			cluster := &testCluster{nodes: map[int]replicatest.Node{}}
			for i, value := range []byte(values) {
				if value == '-' {
					continue
				}
				node := replicatest.Start(t, i+1)
				if err := node.Replica.Submit(t.Context(), replica.NewWrite(replica.Position{Epoch: epoch})); err != nil {
					t.Fatal(err)
				}
				b := node.Store.NewBatch()
				for row := range byte(rows) {
					if row == oddRow {
						b.SetVersion([]byte{2, row}, 1, []byte{value})
					} else {
						b.SetVersion([]byte{2, row}, 1, []byte("same"))
					}
				}
				b.Write()
				cluster.nodes[i+1] = node
			}
			ctx, fail := context.WithCancelCause(t.Context())
			shard := remote.NewWriter(ctx, fail, &remote.Config{Cluster: cluster, WriteTimeout: time.Minute}, 0, epoch)
			t.Cleanup(cluster.serving.Wait)
			t.Cleanup(shard.Wait)

			result, err := Compare(ctx, shard, cluster.Voters(0))
			got := ""
			for _, f := range result.Findings {
				got += f.Outcome + " "
				if f.Outcome == Differs && (string(f.First) != string(oddKey) || string(f.Last) != string(oddKey)) {
					t.Errorf("node %d differs from %x to %x, want only %x", f.Node, f.First, f.Last, oddKey)
				}
			}
			got += fmt.Sprint(result.Repairable)
			if got != want || err != nil {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		})
	}
}

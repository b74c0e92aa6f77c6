// Package remote lets the SQL leader's engine use a shard wherever its replicas are. It
// is internal to txdb.
//
// A [Store] is the engine's storage.Backend for one shard. Its [Writer] puts batches in
// the shard's Raft log, through any replica that answers. The SQL leader is the only
// writer, so the Store may read any replica that has applied the last write: this node's
// if it can, and otherwise another's over a [Conn]. A [Server] answers those on each
// node. storepb/store.proto lists the messages.
package remote

import (
	"context"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
)

// Cluster tells a Writer and a Store where the replicas are.
type Cluster interface {
	// LocalNode returns this node's number.
	LocalNode() int
	// LocalReplica returns this node's replica of a group, or nil.
	LocalReplica(replica.Group) *replica.Replica
	// IsCurrent reports whether a replica belongs to the present group of its number.
	IsCurrent(replica.Group, replica.ID) bool
	// Voters returns the nodes with a vote in a group, those likeliest to answer soon first.
	Voters(replica.Group) []int
	// DialStore links to a node's Server. The link ends with ctx, or when that node falls silent.
	DialStore(ctx context.Context, node int) (link.Link, error)
}

// Config is what all Writers of a SQL leader share.
type Config struct {
	Cluster Cluster
	// RetryDelay is the pause after all replicas have been tried in vain.
	RetryDelay time.Duration
	// WriteTimeout and ViewTimeout bound one try, at one replica, of a small write and of opening a view.
	WriteTimeout, ViewTimeout time.Duration
	// GiveUpAfter bounds all the tries together.
	GiveUpAfter time.Duration
	// CheckShard returns an error for clients if a shard is known to have no majority. A read then stops trying.
	CheckShard func(replica.Group) error
	// PieceBytes bounds a write that merges several batches, and is the size of the pieces of a large batch.
	PieceBytes int
	// OnWrite, if set, is called before each write is submitted and after it is applied. It is for tests.
	OnWrite func(group replica.Group, w replica.Write, applied bool)
}

// pause waits before the next try, or until ctx ends.
func (c *Config) pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(c.RetryDelay):
	}
}

var errNoReplica = errors.New("no replica is known")

func errEpochEnded() error {
	return pgerr.New(pgerr.SerializationFailure, "the arbiter changed").WithHint("The transaction might succeed if retried.")
}

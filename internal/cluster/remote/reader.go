package remote

import (
	"context"
	"sync/atomic"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Reader reads a group's store at any replica that has reached a position of one epoch.
type Reader struct {
	*source
	// interrupted, if set, ends the wait for another node by returning an error.
	interrupted func() error
}

// source is what all Readers of a group share.
type source struct {
	// Conns has the links to other nodes.
	Conns Pool

	cfg   *Config
	ctx   context.Context
	fail  context.CancelCauseFunc // ends ctx
	group replica.Group
	epoch uint64

	appliedSeq atomic.Uint64 // of the latest write that some replica is known to have applied
}

var _ storage.Delegator = (*Reader)(nil)

// NewReader returns a Reader that lasts as long as ctx. It calls fail to end ctx if it meets a later epoch.
func NewReader(ctx context.Context, fail context.CancelCauseFunc, cfg *Config, group replica.Group, epoch uint64) *Reader {
	return &Reader{source: &source{
		Conns: Pool{ctx: ctx, cluster: cfg.Cluster, idle: map[int][]*Conn{}},
		cfg:   cfg,
		ctx:   ctx,
		fail:  fail,
		group: group,
		epoch: epoch,
	}}
}

// InterruptedBy returns the Reader for one client, as storage.Interruptible describes.
func (r *Reader) InterruptedBy(interrupted func() error) *Reader {
	return &Reader{r.source, interrupted}
}

// Group returns the group that is read.
func (r *Reader) Group() replica.Group { return r.group }

// Position returns what a replica must have applied to be read.
func (r *Reader) Position() replica.Position {
	return replica.Position{Epoch: r.epoch, Seq: r.appliedSeq.Load()}
}

// Written returns the number of the write that a replica must have applied to be read.
func (r *Reader) Written() uint64 { return r.appliedSeq.Load() }

// Advance makes later reads include the write with the given number. The numbers must not fall.
func (r *Reader) Advance(seq uint64) { r.appliedSeq.Store(seq) }

// readLocal calls read with this node's replica. It reports false if there is none that is up to date.
func (r *Reader) readLocal(read func(*storage.Store)) bool {
	local := r.cfg.Cluster.LocalReplica(r.group)
	if local == nil || r.ctx.Err() != nil {
		return false
	}
	err := local.Read(r.Position(), func(store *storage.Store) error {
		read(store)
		return nil
	})
	return err == nil
}

// Iterate reads the store as it is at the Position, or later.
func (r *Reader) Iterate(lower, upper []byte) (it storage.Iterator, err error) {
	isLocal := r.readLocal(func(store *storage.Store) { it, err = store.Iterate(lower, upper) })
	if isLocal {
		return it, err
	}
	v := &view{reader: r}
	remote := newIterator(v, lower, upper)
	remote.ownedView = v
	return remote, nil
}

// Freeze returns the store as it is now.
func (r *Reader) Freeze() (frozen storage.View) {
	isLocal := r.readLocal(func(store *storage.Store) { frozen = store.Freeze() })
	if isLocal {
		return frozen
	}
	v := &view{reader: r}
	_, _ = v.call(&pb.Request{}) // opens the view, which keeps any error for its iterators
	return v
}

// Distant reports whether a scan would best run on another node.
func (r *Reader) Distant() bool { return !r.readLocal(func(*storage.Store) {}) }

// Delegate runs a part of a query on a node that has a replica.
func (r *Reader) Delegate(task []byte) (result []byte, err error) {
	v := &view{reader: r}
	return v.delegate(task)
}

// Stats returns those of this node's replica, or zeros if it has none.
func (r *Reader) Stats() storage.Stats {
	if local := r.cfg.Cluster.LocalReplica(r.group); local != nil {
		return local.Stats()
	}
	return storage.Stats{}
}

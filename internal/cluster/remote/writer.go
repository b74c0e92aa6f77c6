package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
)

const (
	// maxMergedBytes bounds a write that merges several batches.
	maxMergedBytes = 1 << 20
	// toleratedLag is how many writes this node's replica may be behind, and still be worth waiting for.
	toleratedLag = 8
)

// Writer puts one epoch's batches in a group's log, in order. One write is under way at
// a time, and it carries all batches that were submitted during the one before.
//
// A write that cannot be made ends the Writer's context. So whoever has waited for a
// write must check that context before acting on it.
type Writer struct {
	// Conns has the links to other nodes, for reads too.
	Conns Pool
	// Mirror, if set, is called with each write once it is applied, and before the next starts.
	Mirror atomic.Pointer[func(replica.Write)]

	cfg   *Config
	ctx   context.Context
	fail  context.CancelCauseFunc // ends ctx
	group replica.Group
	epoch uint64

	barrier    *job
	appliedSeq atomic.Uint64 // of the latest write that some replica has applied
	wake       chan struct{}
	stopped    chan struct{}

	mu      sync.Mutex
	queue   []*job // those that have not started
	lastSeq uint64 // of the last write queued
}

// job is a write, or else a function to run between two writes.
type job struct {
	write   replica.Write
	between func()
	done    chan struct{}
}

// NewWriter starts a Writer, whose first write is the epoch's barrier. It runs until ctx
// ends, and calls fail to end ctx if it cannot write.
func NewWriter(ctx context.Context, fail context.CancelCauseFunc, cfg *Config, group replica.Group, epoch uint64) *Writer {
	w := &Writer{
		Conns:   Pool{ctx: ctx, cluster: cfg.Cluster, idle: map[int][]*Conn{}},
		cfg:     cfg,
		ctx:     ctx,
		fail:    fail,
		group:   group,
		epoch:   epoch,
		wake:    make(chan struct{}, 1),
		stopped: make(chan struct{}),
	}
	w.barrier = &job{write: replica.NewWrite(replica.Position{Epoch: epoch})}
	w.enqueue(w.barrier)
	go w.run()
	return w
}

// Group returns the group that is written to.
func (w *Writer) Group() replica.Group { return w.group }

// Position returns what a replica must have applied to be read.
func (w *Writer) Position() replica.Position {
	return replica.Position{Epoch: w.epoch, Seq: w.appliedSeq.Load()}
}

// AwaitBarrier waits until no earlier epoch can write to the group. It reports false if the context ended first.
func (w *Writer) AwaitBarrier() bool { return w.await(w.barrier) }

// Wait returns once the context has ended, and the Writer's goroutine with it.
func (w *Writer) Wait() { <-w.stopped }

// Submit starts to write an encoded batch, as storage.Backend describes.
func (w *Writer) Submit(changes []byte) (await func()) {
	if w.ctx.Err() != nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.writeWithRoom(len(changes))
	j.write = j.write.Append(changes)
	return func() { w.await(j) }
}

// writeWithRoom returns the last queued write if it can take a batch of this size, and
// otherwise queues a new one. w.mu must be held.
func (w *Writer) writeWithRoom(size int) *job {
	if len(w.queue) > 0 {
		last := w.queue[len(w.queue)-1]
		if last != w.barrier && last.between == nil && len(last.write)+size <= maxMergedBytes {
			return last
		}
	}
	w.lastSeq++
	j := &job{write: replica.NewWrite(replica.Position{Epoch: w.epoch, Seq: w.lastSeq})}
	w.enqueue(j)
	return j
}

// BetweenWrites runs a function after all that has been submitted is applied, and holds
// back later writes until it returns.
func (w *Writer) BetweenWrites(run func()) error {
	j := &job{between: run}
	w.mu.Lock()
	w.enqueue(j)
	w.mu.Unlock()
	select {
	case <-j.done:
		return nil
	case <-w.stopped: // not the context, which may end while the function runs
		return errEpochEnded()
	}
}

// enqueue needs w.mu held, once the goroutine has started.
func (w *Writer) enqueue(j *job) {
	j.done = make(chan struct{})
	w.queue = append(w.queue, j)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// await reports false if the context ended first.
func (w *Writer) await(j *job) bool {
	select {
	case <-j.done:
		return true
	case <-w.ctx.Done():
		return false
	}
}

// dequeue waits for the next job. It returns nil once the context has ended.
func (w *Writer) dequeue() *job {
	for w.ctx.Err() == nil {
		w.mu.Lock()
		if len(w.queue) > 0 {
			j := w.queue[0]
			w.queue = slices.Delete(w.queue, 0, 1)
			w.mu.Unlock()
			return j
		}
		w.mu.Unlock()
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		}
	}
	return nil
}

func (w *Writer) run() {
	defer close(w.stopped)
	for j := w.dequeue(); j != nil; j = w.dequeue() {
		if j.between != nil {
			j.between()
		} else if err := w.write(j.write); err != nil {
			w.fail(fmt.Errorf("cannot write to %v: %w", w.group, err))
			return
		}
		close(j.done)
	}
}

func (w *Writer) write(write replica.Write) error {
	if w.cfg.OnWrite != nil {
		w.cfg.OnWrite(w.group, write, false)
	}
	if err := w.replicate(write); err != nil {
		return err
	}
	w.appliedSeq.Store(write.Position().Seq)
	if mirror := w.Mirror.Load(); mirror != nil {
		(*mirror)(write)
	}
	if w.cfg.OnWrite != nil {
		w.cfg.OnWrite(w.group, write, true)
	}
	return nil
}

// replicate tries until some replica has applied a write. It never gives up on a barrier,
// which waits for the shard to have a majority, nor on the members group.
func (w *Writer) replicate(write replica.Write) error {
	mayGiveUp := !write.Position().IsBarrier() && w.group != replica.Members
	limit := time.Duration(write.TimeoutFactor()) * w.cfg.GiveUpAfter
	start := time.Now()
	for w.ctx.Err() == nil {
		err := w.tryEachReplica(write)
		if w.isFinal(err) || mayGiveUp && time.Since(start) > limit {
			return err
		}
		w.cfg.pause(w.ctx)
	}
	return w.ctx.Err()
}

// isFinal reports whether, after this result, it is pointless to try another replica.
func (w *Writer) isFinal(err error) bool {
	return err == nil || errors.Is(err, replica.ErrStaleEpoch) || w.ctx.Err() != nil
}

// tryEachReplica starts with this node's, if that keeps up, because it can then be read at once.
func (w *Writer) tryEachReplica(write replica.Write) error {
	local := w.cfg.Cluster.LocalNode()
	localFirst := w.localKeepsUp(write)
	err := errNoReplica
	if localFirst {
		err = w.submitTo(local, write)
	}
	if w.isFinal(err) || w.group == replica.Members { // the SQL leader leads that group itself
		return err
	}
	for _, node := range w.cfg.Cluster.Voters(w.group) {
		if node == local && localFirst {
			continue
		}
		err = w.submitTo(node, write)
		if w.isFinal(err) {
			break
		}
	}
	return err
}

// localKeepsUp reports whether this node has a replica that would apply a write, or refuse it, soon.
func (w *Writer) localKeepsUp(write replica.Write) bool {
	local := w.cfg.Cluster.LocalReplica(w.group)
	if local == nil {
		return false
	}
	if write.Position().IsBarrier() {
		return w.cfg.Cluster.IsCurrent(w.group, local.ID)
	}
	status := local.Status()
	has, needs := status.Applied.Position, w.Position()
	switch {
	case status.Leader == 0:
		return false
	case has.Epoch > needs.Epoch:
		return true // it refuses at once
	case has.Epoch == needs.Epoch:
		return has.Seq+toleratedLag >= needs.Seq
	}
	return needs.IsBarrier() && status.Applied.Has(local.ID) // it is a member that has yet to apply the barrier
}

func (w *Writer) submitTo(node int, write replica.Write) error {
	timeout := time.Duration(write.TimeoutFactor()) * w.cfg.WriteTimeout
	if node == w.cfg.Cluster.LocalNode() {
		return w.submitLocally(write, timeout)
	}
	conn, err := w.Conns.Get(node)
	if err != nil {
		return err
	}
	defer w.Conns.Put(conn)
	return conn.submit(w.group, write, timeout)
}

func (w *Writer) submitLocally(write replica.Write, timeout time.Duration) error {
	local := w.cfg.Cluster.LocalReplica(w.group)
	if local == nil {
		return replica.ErrStopped
	}
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	return local.Submit(ctx, write)
}

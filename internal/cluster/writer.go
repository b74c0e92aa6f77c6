package cluster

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
	// roundBytes bounds a write that merges several batches.
	roundBytes = 1 << 20
	// toleratedLag is how many writes a replica may be behind, and still be worth waiting for.
	toleratedLag = 8
)

// writer puts an epoch's batches in a group's log, in order. One write is under way
// at a time, and takes all that was submitted during the one before.
type writer struct {
	reign *reign
	ctx   context.Context
	fail  context.CancelCauseFunc // ends ctx
	group replica.Group
	epoch uint64
	links linkPool

	applied atomic.Uint64 // the Seq of the latest write that is known to be
	// mirror, if set, sees each write once it is applied.
	mirror  atomic.Pointer[func(replica.Write)]
	fence   *round
	wake    chan struct{}
	stopped chan struct{}

	mu    sync.Mutex
	queue []*round
	seq   uint64 // of the last write queued
}

// round is a write, or else something to do between two.
type round struct {
	write replica.Write
	pause func()
	done  chan struct{}
}

// newWriter starts with the epoch's fence.
func (r *reign) newWriter(ctx context.Context, fail context.CancelCauseFunc, group replica.Group, epoch uint64) *writer {
	w := &writer{
		reign: r, ctx: ctx, fail: fail, group: group, epoch: epoch, links: linkPool{reign: r, ctx: ctx},
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	w.fence = w.enqueue(&round{write: replica.NewWrite(replica.Position{Epoch: epoch})})
	go w.run()
	return w
}

// position returns what a replica must have applied to be read.
func (w *writer) position() replica.Position {
	return replica.Position{Epoch: w.epoch, Seq: w.applied.Load()}
}

func (w *writer) enqueue(r *round) *round {
	r.done = make(chan struct{})
	w.queue = append(w.queue, r)
	nudge(w.wake)
	return r
}

// await reports false if the writer stopped first.
func (w *writer) await(r *round) bool {
	select {
	case <-r.done:
		return true
	case <-w.ctx.Done():
		return false
	}
}

func (w *writer) awaitFence() bool { return w.await(w.fence) }

// wait returns once the context has ended and the writer with it.
func (w *writer) wait() { <-w.stopped }

// Submit is that of a storage.Backend.
func (w *writer) Submit(changes []byte) (await func()) {
	if w.ctx.Err() != nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var last *round
	if len(w.queue) > 0 {
		last = w.queue[len(w.queue)-1]
	}
	if last == nil || last == w.fence || last.pause != nil || len(last.write)+len(changes) > roundBytes {
		w.seq++
		last = w.enqueue(&round{write: replica.NewWrite(replica.Position{Epoch: w.epoch, Seq: w.seq})})
	}
	last.write = last.write.Append(changes)
	return func() { w.await(last) }
}

// hold runs pause after all that has been submitted, and before anything else.
func (w *writer) hold(pause func()) error {
	w.mu.Lock()
	r := w.enqueue(&round{pause: pause})
	w.mu.Unlock()
	select {
	case <-r.done:
		return nil
	case <-w.stopped:
		return errEpochEnded()
	}
}

func (w *writer) next() *round {
	for w.ctx.Err() == nil {
		w.mu.Lock()
		if len(w.queue) > 0 {
			r := w.queue[0]
			w.queue = slices.Delete(w.queue, 0, 1)
			w.mu.Unlock()
			return r
		}
		w.mu.Unlock()
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		}
	}
	return nil
}

func (w *writer) run() {
	defer close(w.stopped)
	for r := w.next(); r != nil; r = w.next() {
		if r.pause != nil {
			r.pause()
		} else if err := w.write(r.write); err != nil {
			w.fail(fmt.Errorf("cannot write to %v: %w", w.group, err))
			return
		}
		close(r.done)
	}
}

func (w *writer) write(write replica.Write) error {
	observe := w.reign.cfg.onWrite
	if observe != nil {
		observe(w.group, write, false)
	}
	if err := w.replicate(write); err != nil {
		return err
	}
	w.applied.Store(write.Position().Seq)
	if mirror := w.mirror.Load(); mirror != nil {
		(*mirror)(write)
	}
	if observe != nil {
		observe(w.group, write, true)
	}
	return nil
}

// replicate offers a write to one replica after another until one has applied it.
// Only a fence, or the members' writer, is endlessly patient.
func (w *writer) replicate(write replica.Write) error {
	r, isFence := w.reign, write.Position().Seq == 0
	weight := time.Duration(write.Weight())
	err := errors.New("no replica is known")
	settled := func(node int) bool {
		err = w.offer(node, write, weight*r.attempt)
		return err == nil || errors.Is(err, replica.ErrFenced) || w.ctx.Err() != nil
	}
	for start := time.Now(); w.ctx.Err() == nil; sleep(w.ctx, r.tick) {
		isCurrent := w.localKeepsUp(isFence)
		if isCurrent && settled(r.Number()) {
			return err
		} else if w.group == replica.Members {
			continue
		}
		for _, node := range r.sources(w.group) {
			if (node != r.Number() || !isCurrent) && settled(node) {
				return err
			}
		}
		if !isFence && time.Since(start) > weight*r.stuck {
			return err
		}
	}
	return w.ctx.Err()
}

// localKeepsUp reports whether to write through this node's replica, which can then be read at once.
func (w *writer) localKeepsUp(isFence bool) bool {
	local := w.reign.replicas.Get(w.group)
	if local == nil {
		return false
	} else if isFence {
		return w.reign.survey().owns(w.group, local.ID)
	}
	status := local.Status()
	at := status.Applied.Position
	return status.Leader != 0 && (at.Epoch > w.epoch || at.Epoch == w.epoch && at.Seq+toleratedLag >= w.applied.Load() || w.applied.Load() == 0 && status.Applied.Has(local.ID))
}

func (w *writer) offer(node int, write replica.Write, limit time.Duration) error {
	if node != w.reign.Number() {
		l, err := w.links.get(node)
		if err == nil {
			_, err = l.ask(request{Op: submitOp, Group: w.group}, nil, write, limit)
			w.links.put(l)
		}
		return err
	}
	local := w.reign.replicas.Get(w.group)
	if local == nil {
		return replica.ErrStopped
	}
	ctx, cancel := context.WithTimeout(w.ctx, limit)
	defer cancel()
	return local.Submit(ctx, write)
}

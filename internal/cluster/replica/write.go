package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"go.etcd.io/raft/v3"
	"google.golang.org/protobuf/encoding/protowire"
)

// Position numbers a write. An epoch is the life of one engine on the SQL leader, and Seq
// counts its writes to one group. The write with Seq 0 is the epoch's barrier: once it is
// applied, no write of an earlier epoch is.
type Position struct{ Epoch, Seq uint64 }

// IsBarrier reports whether the position is the first of its epoch.
func (p Position) IsBarrier() bool { return p.Seq == 0 }

// follows reports whether p is the write to apply after last. That rule drops repeated
// proposals, and those of a SQL leader that has been replaced.
func (p Position) follows(last Position) bool {
	return p.IsBarrier() && p.Epoch > last.Epoch || p == Position{last.Epoch, last.Seq + 1}
}

// Write is the content of a log entry: epoch(8) seq(8), then storage batches, each after its length.
// In place of the batches it may hold a piece of one: see pieces.go.
type Write []byte

const writeHeaderBytes = 16

// NewWrite returns a write without batches.
func NewWrite(at Position) Write {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, at.Epoch), at.Seq)
}

// Append adds an encoded batch.
func (w Write) Append(batch []byte) Write { return protowire.AppendBytes(w, batch) }

// Position returns the write's place in its epoch.
func (w Write) Position() Position {
	return Position{binary.BigEndian.Uint64(w), binary.BigEndian.Uint64(w[8:])}
}

// TimeoutFactor is how many times longer the write may take than a small one: one more for
// each 4 MB of the batch that it is a piece of.
func (w Write) TimeoutFactor() int {
	_, total := w.piece()
	return 1 + total>>22
}

// Batches yields the encoded batches in order. A piece has none.
func (w Write) Batches() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := w[writeHeaderBytes:]; len(rest) > 0; {
			batch, n := protowire.ConsumeBytes(rest)
			if n < 0 || len(batch) == 0 || !yield(batch) {
				return
			}
			rest = rest[n:]
		}
	}
}

// The reasons for which a replica refuses a read or a write.
var (
	ErrStaleEpoch = errors.New("a later arbiter has taken over")
	ErrBehind     = errors.New("the replica is behind")
	ErrStopped    = errors.New("the replica has stopped")
)

// waiter is a caller of Propose or Await.
type waiter struct {
	ctx      context.Context
	at       Position
	write    Write  // nil for Await
	proposed int    // the tick of its last proposal
	loggedIn uint64 // the term in which this replica, as the leader, put it in the log
	result   chan error
}

// Submit proposes a write, through the leader, until it is applied here. It may
// be submitted again anywhere, and is applied once.
func (r *Replica) Submit(ctx context.Context, w Write) error {
	return awaitResult(ctx, r.Propose(ctx, w))
}

// Propose is Submit without the wait, so that the next write can follow at once. Once ctx
// has ended, the result may never come.
func (r *Replica) Propose(ctx context.Context, w Write) (result <-chan error) {
	if len(w) < writeHeaderBytes {
		failed := make(chan error, 1)
		failed <- errors.New("the write is malformed")
		return failed
	}
	return r.addWaiter(&waiter{ctx: ctx, at: w.Position(), write: w})
}

// Await waits until a position is applied here.
func (r *Replica) Await(ctx context.Context, at Position) error {
	return awaitResult(ctx, r.addWaiter(&waiter{ctx: ctx, at: at}))
}

func awaitResult(ctx context.Context, result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Replica) addWaiter(w *waiter) (result <-chan error) {
	w.result = make(chan error, 1)
	isRunning := r.do(func() {
		if r.finishWaiter(w) {
			return
		}
		r.waiters = append(r.waiters, w)
		r.propose(w)
		if w.write == nil {
			r.hurry()
		}
		if len(r.unapplied) > 0 {
			notify(r.applyWanted)
		}
	})
	if !isRunning {
		w.result <- ErrStopped
	}
	return w.result
}

func (r *Replica) propose(w *waiter) {
	if w.write == nil {
		return
	}
	w.proposed = r.set.ticks
	w.loggedIn = 0
	err := r.node.Propose(w.write) // one that is dropped is repeated, like one that is lost
	if status := r.node.BasicStatus(); err == nil && status.RaftState == raft.StateLeader {
		w.loggedIn = status.GetTerm()
	}
}

// repropose repeats the proposals that were made at least age ticks ago and may be lost.
// It also repeats all later ones, which are ignored if they come first.
func (r *Replica) repropose(age int) {
	r.waiters = slices.DeleteFunc(r.waiters, r.finishWaiter)
	repeats := false
	for _, w := range r.waiters {
		isInLog := r.soft.RaftState == raft.StateLeader && w.loggedIn == r.log.hard.GetTerm()
		repeats = repeats || w.write != nil && !isInLog && r.set.ticks-w.proposed >= age
		if repeats {
			r.propose(w)
		}
	}
}

// finishWaiter gives a waiter its result, if there is one. It reports whether the waiter can be forgotten.
func (r *Replica) finishWaiter(w *waiter) bool {
	err := r.applied.Position.covers(w.at)
	if err == ErrBehind {
		return w.ctx.Err() != nil
	}
	w.result <- err
	return true
}

// covers returns nil if a store at p holds the writes up to wanted and none of a later epoch.
func (p Position) covers(wanted Position) error {
	switch {
	case p.Epoch > wanted.Epoch:
		return ErrStaleEpoch
	case p.Epoch < wanted.Epoch || p.Seq < wanted.Seq:
		return ErrBehind
	}
	return nil
}

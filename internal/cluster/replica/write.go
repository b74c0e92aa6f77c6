package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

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

// TimeoutFactor is how many times longer the write may take than a small one: one more for each 4 MB.
func (w Write) TimeoutFactor() int { return 1 + len(w)>>22 }

// Batches yields the encoded batches in order.
func (w Write) Batches() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := w[writeHeaderBytes:]; len(rest) > 0; {
			batch, n := protowire.ConsumeBytes(rest)
			if n < 0 || !yield(batch) {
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

// waiter is a caller of Submit or Await.
type waiter struct {
	ctx      context.Context
	at       Position
	write    Write // nil for Await
	proposed int   // the tick of its last proposal
	result   chan error
}

// Submit proposes a write, through the leader, until it is applied here. It may
// be submitted again anywhere, and is applied once.
func (r *Replica) Submit(ctx context.Context, w Write) error {
	if len(w) < writeHeaderBytes {
		return errors.New("the write is malformed")
	}
	return r.wait(&waiter{ctx: ctx, at: w.Position(), write: w})
}

// Await waits until a position is applied here.
func (r *Replica) Await(ctx context.Context, at Position) error {
	return r.wait(&waiter{ctx: ctx, at: at})
}

func (r *Replica) wait(w *waiter) error {
	w.result = make(chan error, 1)
	err := r.do(w.ctx, func() {
		if !r.finishWaiter(w) {
			r.waiters = append(r.waiters, w)
			r.propose(w)
		}
	})
	if err != nil {
		return err
	}
	select {
	case err := <-w.result:
		return err
	case <-w.ctx.Done():
		return w.ctx.Err()
	case <-r.stopped:
		return ErrStopped
	}
}

func (r *Replica) propose(w *waiter) {
	if w.write != nil {
		w.proposed = r.ticks
		_ = r.node.Propose(w.write) // one that is dropped is repeated, like one that is lost
	}
}

// repropose repeats the proposals that were made at least age ticks ago.
func (r *Replica) repropose(age int) {
	r.waiters = slices.DeleteFunc(r.waiters, r.finishWaiter)
	for _, w := range r.waiters {
		if r.ticks-w.proposed >= age*w.write.TimeoutFactor() {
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

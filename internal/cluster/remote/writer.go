package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
)

const (
	// maxFlights is how many writes may be under way at once.
	maxFlights = 2
	// maxWholePieces is the size, in pieces, up to which a batch is not cut up. Each replica
	// writes a piece to its disk once more than it does a whole batch.
	maxWholePieces = 4
)

// Writer puts one epoch's batches in a group's log, in order. Through this node's replica,
// the next write starts before the last is applied. Batches that must wait share a write,
// and a large one takes several.
//
// A write that cannot be made ends the Writer's context. So whoever has waited for a
// write must check that context before acting on it.
type Writer struct {
	*Reader
	// Mirror, if set, is called with each write once it is applied, in order. The pieces of a batch come as one write.
	Mirror atomic.Pointer[func(replica.Write)]

	barrier     *job
	latestStart atomic.Pointer[time.Time] // when the latest applied write started
	wake        chan struct{}
	stopped     chan struct{}

	// These belong to the goroutine.
	flights []flight
	timeout *time.Timer // of the oldest flight

	mu           sync.Mutex
	queue        []*job // those that have not started
	lastSeq      uint64 // of the last write queued
	submittedSeq uint64 // of the last that has a batch from Submit, and not only from Offer
}

// job is a write, or a large batch, or else a function to run between two writes.
type job struct {
	write   replica.Write // for a large batch it is empty, and has the position of the first piece
	large   []byte
	offset  int    // of the next piece
	lastSeq uint64 // of the job's last write
	between func()
	done    chan struct{}
}

// flight is a write that is under way.
type flight struct {
	job     *job
	write   replica.Write
	started time.Time
	result  <-chan error // of this node's replica, or nil if that was not given the write
}

// mayBeFollowed reports whether the next write may start before this one is applied.
func (f flight) mayBeFollowed() bool { return f.result != nil && !f.write.Position().IsBarrier() }

// NewWriter starts a Writer, whose first write is the epoch's barrier. It runs until ctx
// ends, and calls fail to end ctx if it cannot write.
func NewWriter(ctx context.Context, fail context.CancelCauseFunc, cfg *Config, group replica.Group, epoch uint64) *Writer {
	w := &Writer{
		Reader:  NewReader(ctx, fail, cfg, group, epoch),
		wake:    make(chan struct{}, 1),
		stopped: make(chan struct{}),
		timeout: time.NewTimer(cfg.WriteTimeout),
	}
	w.barrier = &job{write: replica.NewWrite(replica.Position{Epoch: epoch})}
	w.enqueue(w.barrier)
	go w.run()
	return w
}

// WroteAfter reports whether a write that started after the given result of time.Now has
// been applied. At that time, then, the group had no barrier of a later epoch.
func (w *Writer) WroteAfter(t time.Time) bool {
	started := w.latestStart.Load()
	return started != nil && started.After(t)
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
	j := w.enqueueBatch(changes)
	w.submittedSeq = j.lastSeq
	return func() { w.await(j) }
}

// enqueueBatch returns the job that will write a batch. w.mu must be held.
func (w *Writer) enqueueBatch(changes []byte) (j *job) {
	if size := w.cfg.PieceBytes; len(changes) > maxWholePieces*size && w.group != replica.Members {
		j = w.enqueueWrites((len(changes) + size - 1) / size)
		j.large = changes
	} else {
		j = w.writeWithRoom(len(changes))
		j.write = j.write.Append(changes)
	}
	return j
}

// writeWithRoom returns the last queued write if it can take a batch of this size, and
// otherwise queues a new one. w.mu must be held.
func (w *Writer) writeWithRoom(size int) *job {
	if len(w.queue) > 0 {
		last := w.queue[len(w.queue)-1]
		if last != w.barrier && last.between == nil && last.large == nil && len(last.write)+size <= w.cfg.PieceBytes {
			return last
		}
	}
	return w.enqueueWrites(1)
}

// enqueueWrites queues a job that takes the next count positions. w.mu must be held.
func (w *Writer) enqueueWrites(count int) *job {
	j := &job{write: replica.NewWrite(replica.Position{Epoch: w.epoch, Seq: w.lastSeq + 1})}
	w.lastSeq += uint64(count)
	j.lastSeq = w.lastSeq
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

// run keeps writes under way, and finishes them in order.
func (w *Writer) run() {
	defer close(w.stopped)
	defer w.timeout.Stop()
	for w.ctx.Err() == nil {
		if w.startNext() {
			continue
		}
		if err := w.awaitProgress(); err != nil {
			w.fail(fmt.Errorf("cannot write to %v: %w", w.group, err))
			return
		}
	}
}

// startNext starts the first queued job or its next piece, and reports whether it could.
func (w *Writer) startNext() bool {
	j, write := w.dequeue()
	switch {
	case j == nil:
		return false
	case j.between != nil:
		j.between()
		close(j.done)
		return true
	}
	if w.cfg.OnWrite != nil {
		w.cfg.OnWrite(w.group, write, false)
	}
	f := flight{job: j, write: write, started: time.Now()}
	if local := w.cfg.Cluster.LocalReplica(w.group); local != nil && w.localKeepsUp(write) {
		f.result = local.Propose(w.ctx, write)
	}
	w.flights = append(w.flights, f)
	if len(w.flights) == 1 {
		w.restartTimeout()
	}
	return true
}

// dequeue returns nil unless there is a job that may start beside the writes under way.
func (w *Writer) dequeue() (*job, replica.Write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 || len(w.flights) == maxFlights {
		return nil, nil
	}
	j := w.queue[0]
	if len(w.flights) > 0 && (j.between != nil || !w.flights[len(w.flights)-1].mayBeFollowed()) {
		return nil, nil
	}
	write := j.write
	if j.large != nil {
		write = j.nextPiece(w.cfg.PieceBytes)
	}
	if j.offset == len(j.large) {
		w.queue = slices.Delete(w.queue, 0, 1)
	}
	return j, write
}

// nextPiece cuts one from a large batch.
func (j *job) nextPiece(size int) replica.Write {
	at := j.write.Position()
	at.Seq += uint64(j.offset / size)
	piece := j.large[j.offset:min(j.offset+size, len(j.large))]
	j.offset += len(piece)
	return replica.NewPiece(at, piece, len(j.large))
}

func (w *Writer) restartTimeout() {
	w.timeout.Reset(time.Duration(w.flights[0].write.TimeoutFactor()) * w.cfg.WriteTimeout)
}

// awaitProgress waits until the oldest write is applied, or another job is queued.
func (w *Writer) awaitProgress() error {
	if len(w.flights) == 0 {
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		}
		return nil
	}
	oldest := w.flights[0]
	err := errNoReplica
	if oldest.result != nil {
		select {
		case <-w.wake:
			return nil
		case <-w.ctx.Done():
			return nil
		case err = <-oldest.result:
		case <-w.timeout.C:
		}
	}
	if !w.isFinal(err) {
		err = w.replicate(oldest.write, oldest.result != nil)
	}
	if err == nil {
		w.finishOldest()
	}
	return err
}

// finishOldest follows the application of the oldest write.
func (w *Writer) finishOldest() {
	f := w.flights[0]
	w.flights = slices.Delete(w.flights, 0, 1)
	seq := f.write.Position().Seq
	w.Advance(seq)
	w.latestStart.Store(&f.started)
	endsJob := seq == f.job.lastSeq
	if mirror := w.Mirror.Load(); mirror != nil && endsJob {
		(*mirror)(f.job.whole())
	}
	if w.cfg.OnWrite != nil {
		w.cfg.OnWrite(w.group, f.write, true)
	}
	if endsJob {
		close(f.job.done)
	}
	if len(w.flights) > 0 {
		w.restartTimeout()
	}
}

// whole returns all the job's batches as one write.
func (j *job) whole() replica.Write {
	if j.large != nil {
		return j.write.Append(j.large)
	}
	return j.write
}

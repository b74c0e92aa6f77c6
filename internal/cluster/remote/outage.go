package remote

// This file is what a Store does about a shard that has no majority.

import (
	"context"
	"slices"
	"time"

	"github.com/txdb/txdb/storage"
)

var (
	_ storage.Replicated    = (*Store)(nil)
	_ storage.Interruptible = (*Store)(nil)
)

// Outage returns an error for clients while the shard is known to have no majority.
func (w *Writer) Outage() error { return w.cfg.CheckShard(w.group) }

// Offer starts to write an encoded batch, as storage.Replicated describes.
func (w *Writer) Offer(changes []byte) (await func()) {
	if w.ctx.Err() != nil {
		return func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.enqueueBatch(changes)
	return func() {
		for w.Outage() == nil {
			select {
			case <-j.done:
				return
			case <-w.ctx.Done():
				return
			case <-time.After(w.cfg.RetryDelay):
			}
		}
	}
}

// IsAwaited reports whether some caller cannot go on until the shard takes a write.
func (w *Writer) IsAwaited() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.appliedSeq.Load() < w.submittedSeq || slices.ContainsFunc(w.queue, func(j *job) bool { return j.between != nil })
}

// Fenced is closed once no earlier epoch can write to the group.
func (w *Writer) Fenced() <-chan struct{} { return w.barrier.done }

// Unconfirmed returns, after Wait, the batches that the Writer never saw applied. They may be applied all the same.
func (w *Writer) Unconfirmed() (batches [][]byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	jobs := slices.Clone(w.queue)
	for _, f := range w.flights {
		jobs = append(jobs, f.job)
	}
	for _, j := range jobs {
		if j.between == nil {
			batches = slices.AppendSeq(batches, j.whole().Batches())
		}
	}
	return batches
}

// InterruptedBy returns the Store for one reader, as storage.Interruptible describes.
func (s *Store) InterruptedBy(interrupted func() error) storage.Backend {
	return interruptibleStore{s, s.Reader.InterruptedBy(interrupted)}
}

type interruptibleStore struct {
	*Store
	reader *Reader
}

func (s interruptibleStore) Iterate(lower, upper []byte) (storage.Iterator, error) {
	return s.iterate(s.reader, lower, upper)
}

func (s interruptibleStore) Delegate(task []byte) ([]byte, error) { return s.reader.Delegate(task) }

// interruptPoll is how often a read that waits asks whether it is interrupted.
const interruptPoll = 20 * time.Millisecond

// watch returns a context that ends with the first error of interrupted, which may be nil. After stop, that is not called again.
func watch(interrupted func() error) (ctx context.Context, stop func()) {
	if interrupted == nil {
		return context.Background(), func() {}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	ended := make(chan struct{})
	timer := time.AfterFunc(interruptPoll, func() { // so most requests start no goroutine
		defer close(ended)
		for ctx.Err() == nil {
			if err := interrupted(); err != nil {
				cancel(err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(interruptPoll):
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		if !timer.Stop() {
			<-ended
		}
	}
}

// getUntil is Get, but gives up when ctx ends. A node that is paused lets a dial wait.
func (p *Pool) getUntil(ctx context.Context, node int) (*Conn, error) {
	if c := p.takeIdle(node); c != nil {
		return c, nil
	}
	type dialed struct {
		conn *Conn
		err  error
	}
	result := make(chan dialed)
	go func() {
		conn, err := p.Dial(node)
		select {
		case result <- dialed{conn, err}:
		case <-ctx.Done():
			if err == nil {
				p.Put(conn)
			}
		}
	}()
	select {
	case r := <-result:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

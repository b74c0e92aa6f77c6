package play

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// patience is how long a server gets to break a deadlock or to time a wait out.
	patience = 12 * time.Second

	firstPoll, slowestPoll = 500 * time.Microsecond, 10 * time.Millisecond

	preparedTransaction = -1
)

func (r *run) running() []*flight {
	return slices.DeleteFunc(slices.Clone(r.flights), func(f *flight) bool { return f.done })
}

// settle returns once every step under way has finished or is blocked.
func (r *run) settle(ctx context.Context) error {
	start, pause := time.Now(), firstPoll
	for {
		running := r.running()
		if len(running) == 0 {
			return nil
		}
		if !r.Box.KnowsBlockers() {
			if ended, err := r.await(ctx, r.Box.BlockedAfter); err != nil {
				return err
			} else if ended {
				continue
			}
			for _, f := range running {
				f.Waited = true
			}
			return nil
		}
		changed, err := r.poll(ctx, running, pause)
		if err != nil {
			return err
		}
		busy := slices.IndexFunc(running, func(f *flight) bool { return len(f.blockers) == 0 })
		switch {
		case changed:
		case busy >= 0 && time.Since(start) > r.Box.Timeout:
			return r.tooSlow(running[busy].Block)
		case busy >= 0:
			pause = min(2*pause, slowestPoll)
		case r.deadlocked(running) && time.Since(start) < patience:
			r.noteWaits(running)
			pause = slowestPoll
		default:
			r.noteWaits(running)
			return nil
		}
	}
}

// poll asks who blocks whom, and reports whether that or anything else has
// changed. The server's answer is not atomic, so only a repeated one is trusted.
func (r *run) poll(ctx context.Context, running []*flight, pause time.Duration) (changed bool, err error) {
	if pause > firstPoll || slices.ContainsFunc(running, func(f *flight) bool { return len(f.blockers) == 0 }) {
		if ended, err := r.await(ctx, pause); ended || err != nil {
			return true, err
		}
	}
	conns := make([]*target.Conn, len(running))
	for i, f := range running {
		conns[i] = r.sessions[f.Session].Conn
	}
	answers, err := r.Box.Blockers(ctx, conns)
	if err != nil {
		return false, err
	}
	for i, pids := range answers {
		var blockers []int
		for _, pid := range pids { // a wait for a stranger is mere slowness
			if session := r.Session(pid); session >= 0 {
				blockers = append(blockers, session)
			} else if pid == 0 {
				blockers = append(blockers, preparedTransaction)
			}
		}
		changed = changed || !slices.Equal(blockers, running[i].blockers)
		running[i].blockers = blockers
	}
	return changed, nil
}

func (r *run) noteWaits(blocked []*flight) {
	for _, f := range blocked {
		f.Waited = true
		for _, session := range f.blockers {
			name := "a prepared transaction"
			if session != preparedTransaction {
				name = r.trace.Sessions[session]
			}
			if !slices.Contains(f.WaitedFor, name) {
				f.WaitedFor = append(f.WaitedFor, name)
			}
		}
	}
}

// deadlocked reports whether the waits form a cycle: whether some remain after
// striking out, again and again, those that wait for none of the others.
func (r *run) deadlocked(blocked []*flight) bool {
	for {
		rest := slices.DeleteFunc(slices.Clone(blocked), func(f *flight) bool {
			return !slices.ContainsFunc(blocked, func(other *flight) bool { return slices.Contains(f.blockers, other.Session) })
		})
		if len(rest) == len(blocked) {
			return len(rest) > 0
		}
		blocked = rest
	}
}

// await takes in one reply, if it comes in time.
func (r *run) await(ctx context.Context, limit time.Duration) (ended bool, err error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case reply := <-r.landed:
		return true, r.receive(ctx, reply)
	case <-timer.C:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (r *run) receive(ctx context.Context, reply reply) error {
	f, c := reply.flight, r.sessions[reply.flight.Session]
	f.done, f.Results, f.states, f.LeftOpen = true, reply.results, reply.states, c.InTransaction()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f.Error = describe(reply.err, f.Block, len(f.Results))
	if f.Error == nil && reply.err != nil {
		// A spec may end a connection on purpose. If the whole server is gone, the control connection says so.
		f.Error = &Failure{Code: "08006", Message: "the connection is lost: " + reply.err.Error(), Line: f.Line}
	}
	for _, m := range c.takeMessages() {
		if sender := r.Session(m.sender); m.sender != 0 && sender >= 0 {
			m.text += " from " + r.trace.Sessions[sender]
		}
		f.Notices = append(f.Notices, m.text)
	}
	return nil
}

// cancel ends a wait that nothing else can end.
func (r *run) cancel(ctx context.Context, f *flight) error {
	f.Abandoned = true
	if err := r.sessions[f.Session].CancelRequest(ctx); err != nil {
		return fmt.Errorf("cancelling %s: %w", f.Name, err)
	}
	for !f.done {
		if ended, err := r.await(ctx, patience); err != nil {
			return err
		} else if !ended {
			return fmt.Errorf("%s waits for good, and the server does not cancel it", f.Name)
		}
	}
	return nil
}

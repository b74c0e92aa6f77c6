package play

import (
	"context"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// resolveTimeout is how long a server gets to break a deadlock or to time a wait out.
	resolveTimeout = 12 * time.Second

	// The pause between two questions about who is blocked doubles from firstPoll to slowestPoll.
	firstPoll   = 500 * time.Microsecond
	slowestPoll = 10 * time.Millisecond

	// preparedTransaction stands in for a session number when the blocker is a prepared transaction.
	preparedTransaction = -1
)

// running returns the pending actions whose replies have not arrived.
func (r *run) running() []*pendingAction {
	return slices.DeleteFunc(slices.Clone(r.pending), func(p *pendingAction) bool { return p.done })
}

// settle returns once every step under way has finished or is blocked.
func (r *run) settle(ctx context.Context) error {
	if !r.Sandbox.KnowsBlockers() {
		return r.settleByTime(ctx)
	}
	start := time.Now()
	pause := firstPoll
	for {
		running := r.running()
		if len(running) == 0 {
			return nil
		}
		changed, err := r.poll(ctx, running, pause)
		if err != nil {
			return err
		}
		busy := slices.IndexFunc(running, func(p *pendingAction) bool { return len(p.blockers) == 0 })
		switch {
		case changed: // ask again
		case busy >= 0 && time.Since(start) > r.Sandbox.Timeout:
			return r.tooSlow(running[busy].Block)
		case busy >= 0:
			pause = min(2*pause, slowestPoll)
		case r.deadlocked(running) && time.Since(start) < resolveTimeout: // the server has yet to choose a victim
			r.noteWaits(running)
			pause = slowestPoll
		default:
			r.noteWaits(running)
			return nil
		}
	}
}

// settleByTime is settle for a server that cannot say who is blocked.
// The steps under way count as blocked once no reply has come for BlockedAfter.
func (r *run) settleByTime(ctx context.Context) error {
	for len(r.running()) > 0 {
		ended, err := r.await(ctx, r.Sandbox.BlockedAfter)
		if err != nil {
			return err
		}
		if !ended {
			break
		}
	}
	for _, p := range r.running() {
		p.Waited = true
	}
	return nil
}

// poll asks who blocks whom, and reports whether that or anything else has
// changed. The server's answer is not atomic, so only a repeated one is trusted.
func (r *run) poll(ctx context.Context, running []*pendingAction, pause time.Duration) (changed bool, err error) {
	if pause > firstPoll || slices.ContainsFunc(running, func(p *pendingAction) bool { return len(p.blockers) == 0 }) {
		if ended, err := r.await(ctx, pause); ended || err != nil {
			return true, err
		}
	}
	conns := make([]*target.Conn, len(running))
	for i, p := range running {
		conns[i] = r.sessions[p.Session].Conn
	}
	answers, err := r.Sandbox.Blockers(ctx, conns)
	if err != nil {
		return false, err
	}
	for i, pids := range answers {
		var blockers []int
		for _, pid := range pids { // a step that waits for a process outside the spec counts as still running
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

// noteWaits records in each blocked action whom it waits for.
func (r *run) noteWaits(blocked []*pendingAction) {
	for _, p := range blocked {
		p.Waited = true
		for _, session := range p.blockers {
			name := "a prepared transaction"
			if session != preparedTransaction {
				name = r.trace.Sessions[session]
			}
			if !slices.Contains(p.WaitedFor, name) {
				p.WaitedFor = append(p.WaitedFor, name)
			}
		}
	}
}

// deadlocked reports whether the waits form a cycle. It repeatedly removes the actions
// that wait for none of the others. Any that remain are deadlocked.
func (r *run) deadlocked(blocked []*pendingAction) bool {
	for {
		rest := slices.DeleteFunc(slices.Clone(blocked), func(p *pendingAction) bool {
			return !slices.ContainsFunc(blocked, func(other *pendingAction) bool { return slices.Contains(p.blockers, other.Session) })
		})
		if len(rest) == len(blocked) {
			return len(rest) > 0
		}
		blocked = rest
	}
}

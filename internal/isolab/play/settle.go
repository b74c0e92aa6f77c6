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

	// preparedTransaction is the process id that a server gives for a prepared transaction.
	preparedTransaction = 0
)

// Underway is an action that a server process is running.
type Underway struct {
	*Action
	PID      int
	blockers []int // process ids
}

// Settler finds out when a server has done all that it can with the actions under way.
type Settler struct {
	Sandbox *target.Sandbox
	Trace   *Trace
	// Running returns the actions whose replies have not arrived.
	Running func() []*Underway
	// Await takes one reply, or other news, and reports whether that came within the limit.
	Await func(ctx context.Context, limit time.Duration) (bool, error)
	// Session returns the number of the session that a process serves, or -1.
	Session func(pid int) int
}

// Settle returns once every action under way has finished or is blocked.
func (s *Settler) Settle(ctx context.Context) error {
	if !s.Sandbox.KnowsBlockers() {
		return s.settleByTime(ctx)
	}
	start := time.Now()
	pause := firstPoll
	for {
		running := s.Running()
		if len(running) == 0 {
			return nil
		}
		changed, err := s.poll(ctx, running, pause)
		if err != nil {
			return err
		}
		busy := slices.IndexFunc(running, isBusy)
		switch {
		case changed: // ask again
		case busy >= 0 && time.Since(start) > s.Sandbox.Timeout:
			return tooSlow(running[busy].Block, s.Sandbox)
		case busy >= 0:
			pause = min(2*pause, slowestPoll)
		case deadlocked(running) && time.Since(start) < resolveTimeout: // the server has yet to choose a victim
			s.noteWaits(running)
			pause = slowestPoll
		default:
			s.noteWaits(running)
			return nil
		}
	}
}

func isBusy(u *Underway) bool { return len(u.blockers) == 0 }

// settleByTime is Settle for a server that cannot say who is blocked.
// The actions under way count as blocked once no reply has come for BlockedAfter.
func (s *Settler) settleByTime(ctx context.Context) error {
	for len(s.Running()) > 0 {
		ended, err := s.Await(ctx, s.Sandbox.BlockedAfter)
		if err != nil {
			return err
		}
		if !ended {
			break
		}
	}
	for _, u := range s.Running() {
		u.Waited = true
	}
	return nil
}

// poll asks who blocks whom, and reports whether that or anything else has
// changed. The server's answer is not atomic, so only a repeated one is trusted.
func (s *Settler) poll(ctx context.Context, running []*Underway, pause time.Duration) (changed bool, err error) {
	if pause > firstPoll || slices.ContainsFunc(running, isBusy) {
		if ended, err := s.Await(ctx, pause); ended || err != nil {
			return true, err
		}
	}
	pids := make([]int, len(running))
	for i, u := range running {
		pids[i] = u.PID
	}
	answers, err := s.Sandbox.Blockers(ctx, pids)
	if err != nil {
		return false, err
	}
	for i, blockers := range answers {
		blockers, err = s.withinRun(ctx, blockers)
		if err != nil {
			return false, err
		}
		changed = changed || !slices.Equal(blockers, running[i].blockers)
		running[i].blockers = blockers
	}
	return changed, nil
}

// withinRun replaces each blocker from outside the run, such as a saga's worker, by those in the run that block it in turn.
// If there are none, the action that waits for it counts as still running.
func (s *Settler) withinRun(ctx context.Context, blockers []int) ([]int, error) {
	isOutside := func(pid int) bool { return pid != preparedTransaction && s.Session(pid) < 0 }
	if !slices.ContainsFunc(blockers, isOutside) {
		return blockers, nil
	}
	outside := slices.DeleteFunc(slices.Clone(blockers), func(pid int) bool { return !isOutside(pid) })
	indirect, err := s.Sandbox.Blockers(ctx, outside)
	return slices.DeleteFunc(slices.Concat(append(indirect, blockers)...), isOutside), err
}

// noteWaits records in each blocked action whom it waits for.
func (s *Settler) noteWaits(blocked []*Underway) {
	for _, u := range blocked {
		u.Waited = true
		for _, pid := range u.blockers {
			name := "a prepared transaction"
			if pid != preparedTransaction {
				name = s.Trace.Sessions[s.Session(pid)]
			}
			if !slices.Contains(u.WaitedFor, name) {
				u.WaitedFor = append(u.WaitedFor, name)
			}
		}
	}
}

// deadlocked reports whether the waits form a cycle. It repeatedly removes the actions
// that wait for none of the others. Any that remain are deadlocked.
func deadlocked(blocked []*Underway) bool {
	for {
		rest := slices.DeleteFunc(slices.Clone(blocked), func(u *Underway) bool {
			return !slices.ContainsFunc(blocked, func(other *Underway) bool { return slices.Contains(u.blockers, other.PID) })
		})
		if len(rest) == len(blocked) {
			return len(rest) > 0
		}
		blocked = rest
	}
}

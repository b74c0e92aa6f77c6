package race

import (
	"context"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/proxy"
)

// maxAttempts bounds the starts of an actor that the lab retries.
const maxAttempts = 2 * MaxActors

// actor is the state of an actor in a run.
type actor struct {
	Actor
	index   int
	process *process // nil until it starts, and again if it is to be retried
	exit    Exit
	// done says that it has exited, and that its last transaction has ended.
	done bool
	// stalled says that it has been silent for longer than its patience.
	stalled bool
	// starved says that the app had no idle connection then.
	starved bool
	// answeredIn is the turn in which it last got an answer.
	answeredIn int

	// sent counts its statements by label. yields says that it seems to poll, and must let another actor go next.
	sent   map[string]int
	yields bool

	actions      int // recorded so far
	attempts     int
	firstOfTry   int // the index in Trace.Transactions at which the current attempt began
	detour       *proxy.Detour
	isCommitting bool // the commit of its detour is on its way
}

// start starts an actor, and waits for its first statement.
func (r *run) start(ctx context.Context, a *actor) (err error) {
	a.process, err = start(a.Command, r.environment(a.index), r.exits)
	if err != nil {
		return err
	}
	a.attempts++
	a.firstOfTry = len(r.trace.Transactions)
	a.answeredIn = len(r.trace.Turns) - 1
	clear(a.sent)
	if err := r.follow(ctx, a); err != nil {
		return err
	}
	if r.script.slow { // so that a duration which it prints differs from that of another run
		time.Sleep(100 * time.Millisecond)
	}
	return r.catchUp(ctx)
}

// follow waits until an actor that has just been started or answered has sent its next statement, or is done.
func (r *run) follow(ctx context.Context, a *actor) error {
	r.current = a
	since := time.Now()
	outstanding := r.outstanding(a)
	for {
		if err := r.takeStock(ctx); err != nil {
			return err
		}
		hasMoved := a.done || a.process == nil || r.outstanding(a) > outstanding
		if hasMoved && r.script.serial != nil {
			r.slowest = max(r.slowest, time.Since(since))
		}
		if hasMoved || outstanding > 0 {
			return nil
		}
		limit := r.box.Timeout
		if slices.ContainsFunc(r.statements, func(s *statement) bool { return s.lane.actor != a }) {
			limit = min(limit, r.patience())
		}
		hasNews, err := r.await(ctx, limit-time.Since(since))
		switch {
		case err != nil:
			return err
		case hasNews:
		case a.process.hasExited() && r.App != "":
			return r.failure(a, "got its answer, but the app has left its transaction open")
		case limit == r.box.Timeout:
			return r.silence(a)
		default:
			a.stalled = true
			a.starved = r.App != "" && r.listeners[len(r.Actors)].Connections() <= len(r.lanes)
			r.trace.Turns[len(r.trace.Turns)-1].Stalled = true
			return nil
		}
	}
}

func (r *run) outstanding(a *actor) (count int) {
	for _, s := range r.statements {
		if s.lane.actor == a {
			count++
		}
	}
	return count
}

// takeStock gives the statements that have arrived to their actors, and notices which actors are done.
// Where more than one thing may be moving, it first waits until all is quiet.
func (r *run) takeStock(ctx context.Context) error {
	for time.Since(r.movedAt) < r.pause() {
		if _, err := r.await(ctx, r.pause()-time.Since(r.movedAt)); err != nil {
			return err
		}
	}
	if err := r.assignArrivals(ctx); err != nil {
		return err
	}
	for _, a := range r.actors {
		if err := r.checkDone(a); err != nil {
			return err
		}
	}
	return r.checkApp()
}

// checkDone ends an actor whose process has exited, once nothing of it is under way.
func (r *run) checkDone(a *actor) error {
	if a.done || a.process == nil || !a.process.hasExited() {
		return nil
	}
	if crash := a.process.crash(); crash != "" {
		return r.failure(a, crash)
	}
	if r.usesLanes(a) || r.listeners[a.index].Connections() > 0 || a.isCommitting {
		return nil
	}
	a.stalled = false
	if a.detour != nil {
		a.isCommitting = true
		a.detour.Commit()
		return nil
	}
	a.exit = a.process.exit()
	if r.fix.Retries && a.attempts < maxAttempts && r.mayRetry(a) {
		a.process = nil
		return nil
	}
	a.done = true
	return nil
}

// mayRetry reports whether a conflict has aborted a transaction of the actor's current attempt, which committed no write.
func (r *run) mayRetry(a *actor) (aborted bool) {
	for _, t := range r.trace.Transactions[a.firstOfTry:] {
		if t.Session != a.index {
			continue
		}
		for _, part := range t.Parts {
			if t.Committed && slices.ContainsFunc(part.Statements, r.model.MayWrite) {
				return false
			}
			aborted = aborted || part.FailedByConflict()
		}
	}
	return aborted
}

// firstStalled returns the first actor that is stalled, or nil.
func (r *run) firstStalled() *actor {
	if i := slices.IndexFunc(r.actors, func(a *actor) bool { return a.stalled }); i >= 0 {
		return r.actors[i]
	}
	return nil
}

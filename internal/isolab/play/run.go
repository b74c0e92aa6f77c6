package play

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/isolab/spec"
)

// run is the state of one Play.
type run struct {
	*Player
	script    Script
	trace     *Trace
	txns      *Tracker
	variables variables

	todo    []queuedMove
	pending []*pendingAction // oldest first, and at most one for each session
	replies chan reply
	senders sync.WaitGroup

	// These are by session.
	last     []*Action
	tornDown []bool
}

// queuedMove is a move that has not been sent yet.
type queuedMove struct {
	spec.Move
	postponed bool // a later move went first
}

// pendingAction is an action that was sent, and that the trace does not yet show as finished.
type pendingAction struct {
	Underway
	markers  []spec.Marker
	notices  []int // for each marker, the count that its session must reach
	done     bool  // the reply has arrived
	reported bool  // the trace shows it as waiting
	// waitExpired says that it stayed blocked for resolveTimeout.
	waitExpired bool
}

func newRun(p *Player, script Script, values variables) *run {
	trace := &Trace{Started: time.Now()}
	for _, session := range p.Spec.Sessions {
		trace.Sessions = append(trace.Sessions, session.Name)
	}
	r := &run{
		Player:    p,
		script:    script,
		trace:     trace,
		txns:      NewTracker(trace, p.Sandbox.Prepared),
		variables: values,
		last:      make([]*Action, len(p.sessions)),
		replies:   make(chan reply, len(p.sessions)),
		tornDown:  make([]bool, len(p.sessions)),
	}
	for _, move := range script.Moves {
		r.todo = append(r.todo, queuedMove{Move: move})
	}
	if script.Choose == nil {
		trace.Permutation = script.Moves
	}
	return r
}

// perform runs the sessions' setups, and then advances until nothing is left to do.
func (r *run) perform(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer r.senders.Wait()
	defer cancel()
	if err := r.watch(ctx); err != nil {
		return err
	}
	for _, session := range r.Spec.Sessions {
		if session.Setup != nil && !r.script.SerialReplay {
			if err := r.send(ctx, Setup, queuedMove{Move: spec.Move{Step: session.Setup}}); err != nil {
				return err
			}
			if err := r.observe(ctx); err != nil {
				return err
			}
		}
	}
	for {
		more, err := r.advance(ctx)
		if err != nil || !more {
			return err
		}
		if err := r.observe(ctx); err != nil {
			return err
		}
	}
}

// running returns the pending actions whose replies have not arrived.
func (r *run) running() (all []*Underway) {
	for _, p := range r.pending {
		if !p.done {
			all = append(all, &p.Underway)
		}
	}
	return all
}

func (r *run) pendingOf(session int) *pendingAction {
	if i := slices.IndexFunc(r.pending, func(p *pendingAction) bool { return p.Session == session }); i >= 0 {
		return r.pending[i]
	}
	return nil
}

// advance does the first of these that is possible, and reports whether one was: wait for a blocked step
// to time out, send a step, drop the markers of a finished step, end a session, or cancel a blocked step.
func (r *run) advance(ctx context.Context) (more bool, err error) {
	var ready []int // the first move of each idle session
	hasMoves := make([]bool, len(r.sessions))
	for i, move := range r.todo {
		if session := move.Step.Session; !hasMoves[session] {
			hasMoves[session] = true
			if r.pendingOf(session) == nil {
				ready = append(ready, i)
			}
		}
	}
	if p := r.worthWaitingFor(ready); p != nil {
		r.forceTurn(p)
		ended, err := r.await(ctx, resolveTimeout)
		p.waitExpired = !ended
		return true, err
	}
	if ready != nil {
		return true, r.send(ctx, Step, r.take(ready))
	}
	if i := slices.IndexFunc(r.pending, func(p *pendingAction) bool { return p.done }); i >= 0 {
		r.pending[i].markers = nil // nothing is left that could satisfy them
		return true, nil
	}
	for session := range r.sessions {
		if hasMoves[session] || r.pendingOf(session) != nil {
			continue
		}
		if role, block := r.closingBlock(session); block != nil {
			r.tornDown[session] = true
			return true, r.send(ctx, role, queuedMove{Move: spec.Move{Step: block}})
		}
	}
	if len(r.pending) == 0 {
		return false, nil
	}
	r.forceTurn(r.pending[0])
	return true, r.cancel(ctx, r.pending[0])
}

// forceTurn starts a turn in which nothing is sent, and a blocked action ends.
func (r *run) forceTurn(p *pendingAction) {
	r.trace.Turns = append(r.trace.Turns, Turn{Choice: Choice{Thread: p.Session}, EnabledBy: NoTurn, Forced: true})
}

// worthWaitingFor returns a blocked step that holds up the run and may end without help, by a timeout
// or as the victim of a deadlock. It returns nil if there is none.
func (r *run) worthWaitingFor(ready []int) *pendingAction {
	candidates := r.pending
	switch {
	case r.script.SerialReplay:
		return nil
	case ready == nil && (r.setsTimeout || !r.Sandbox.KnowsBlockers()):
		// Nothing can be sent, so any blocked step is worth the wait.
	case ready != nil && ready[0] > 0 && r.setsTimeout && r.script.Choose == nil:
		// The next move's session is blocked. Wait for it before sending a later move out of order.
		candidates = []*pendingAction{r.pendingOf(r.todo[0].Step.Session)}
	default:
		return nil
	}
	if i := slices.IndexFunc(candidates, func(p *pendingAction) bool { return !p.done && !p.waitExpired }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// take removes the next move from todo. ready holds the indexes of the moves that can be sent.
func (r *run) take(ready []int) queuedMove {
	next := ready[0]
	if r.script.Choose != nil {
		steps := make([]*spec.Block, len(ready))
		for i, move := range ready {
			steps[i] = r.todo[move].Step
		}
		next = ready[r.script.Choose(steps)]
		r.trace.Permutation = append(r.trace.Permutation, r.todo[next].Move)
	} else {
		for i := range next {
			r.todo[i].postponed = true
		}
	}
	move := r.todo[next]
	r.todo = slices.Delete(r.todo, next, next+1)
	return move
}

// closingBlock returns what is left to send for a session without steps: its teardown, a ROLLBACK, or nil.
func (r *run) closingBlock(session int) (Role, *spec.Block) {
	teardown := r.Spec.Sessions[session].Teardown
	switch {
	case r.sessions[session].IsClosed():
	case teardown != nil && !r.tornDown[session] && !r.script.SerialReplay:
		return Teardown, teardown
	case r.sessions[session].InTransaction():
		return Cleanup, r.Spec.Derive(&spec.Block{Session: session}, "cleanup", "ROLLBACK")
	}
	return Cleanup, nil
}

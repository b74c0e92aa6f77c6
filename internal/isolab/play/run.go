package play

import (
	"context"
	"errors"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// run is the state of one Play.
type run struct {
	*Player
	script Script
	trace  *Trace

	todo     []queued
	flights  []*flight // sent and not yet reported as finished, oldest first
	landed   chan reply
	senders  sync.WaitGroup
	tornDown []bool
}

type queued struct {
	spec.Move
	postponed bool
}

// flight is an action under way.
type flight struct {
	*Action
	markers  []spec.Marker
	notices  []int // for each marker, the count that its session must reach
	done     bool
	blockers []int // sessions, or preparedTransaction
	reported bool  // as waiting
	// outwaited says that it was given time to end by itself, and did not.
	outwaited bool
}

type reply struct {
	flight  *flight
	results []target.Result
	states  []byte
	err     error
}

func newRun(p *Player, script Script, trace *Trace) *run {
	r := &run{Player: p, script: script, trace: trace, landed: make(chan reply, len(p.sessions)), tornDown: make([]bool, len(p.sessions))}
	for _, move := range script.Moves {
		r.todo = append(r.todo, queued{Move: move})
	}
	if script.Choose == nil {
		trace.Permutation = script.Moves
	}
	return r
}

func (r *run) perform(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer r.senders.Wait()
	defer cancel()
	if err := r.watch(ctx); err != nil {
		return err
	}
	for _, session := range r.Spec.Sessions {
		if session.Setup != nil && !r.script.Bare {
			r.send(ctx, Setup, queued{Move: spec.Move{Step: session.Setup}})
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

func (r *run) watch(ctx context.Context) error {
	if r.script.Watch == nil {
		return nil
	}
	return r.script.Watch(ctx, r.trace)
}

func (r *run) flightOf(session int) *flight {
	if i := slices.IndexFunc(r.flights, func(f *flight) bool { return f.Session == session }); i >= 0 {
		return r.flights[i]
	}
	return nil
}

// advance does the next thing that can change the state, if there is one.
func (r *run) advance(ctx context.Context) (more bool, err error) {
	var ready []int // the first move of each idle session
	hasMoves := make([]bool, len(r.sessions))
	for i, move := range r.todo {
		if session := move.Step.Session; !hasMoves[session] {
			hasMoves[session] = true
			if r.flightOf(session) == nil {
				ready = append(ready, i)
			}
		}
	}
	if f := r.worthWaitingFor(ready); f != nil {
		ended, err := r.await(ctx, patience)
		f.outwaited = !ended
		return true, err
	}
	if ready != nil {
		r.send(ctx, Step, r.take(ready))
		return true, nil
	}
	if i := slices.IndexFunc(r.flights, func(f *flight) bool { return f.done }); i >= 0 {
		r.flights[i].markers = nil // nothing is left that could satisfy them
		return true, nil
	}
	for session := range r.sessions {
		if !hasMoves[session] && r.flightOf(session) == nil && r.wrapUp(ctx, session) {
			return true, nil
		}
	}
	if len(r.flights) == 0 {
		return false, nil
	}
	return true, r.cancel(ctx, r.flights[0])
}

// worthWaitingFor returns a blocked step that stands in the way and may end by itself.
func (r *run) worthWaitingFor(ready []int) *flight {
	candidates := r.flights
	switch {
	case r.script.Bare:
		return nil
	case ready == nil && (r.timeouts || !r.Box.KnowsBlockers()):
	case ready != nil && ready[0] > 0 && r.timeouts && r.script.Choose == nil:
		candidates = []*flight{r.flightOf(r.todo[0].Step.Session)}
	default:
		return nil
	}
	if i := slices.IndexFunc(candidates, func(f *flight) bool { return !f.done && !f.outwaited }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// take removes the next move from the list.
func (r *run) take(ready []int) queued {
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

// wrapUp sends the teardown of a session that has no steps left, or else ends
// its transaction. It reports whether there was anything to send.
func (r *run) wrapUp(ctx context.Context, session int) bool {
	teardown := r.Spec.Sessions[session].Teardown
	switch {
	case r.sessions[session].IsClosed():
		return false
	case teardown != nil && !r.tornDown[session] && !r.script.Bare:
		r.tornDown[session] = true
		r.send(ctx, Teardown, queued{Move: spec.Move{Step: teardown}})
	case r.sessions[session].InTransaction():
		const sql = "ROLLBACK"
		r.send(ctx, Cleanup, queued{Move: spec.Move{Step: &spec.Block{Name: "cleanup", Session: session, SQL: sql, Statements: r.Spec.Dialect.Split(sql)}}})
	default:
		return false
	}
	return true
}

func (r *run) send(ctx context.Context, role Role, move queued) {
	f := &flight{Action: &Action{Block: move.Step, Role: role, Postponed: move.postponed}, markers: move.Markers}
	for _, m := range move.Markers {
		count := 0
		if m.Notices > 0 {
			count = r.sessions[m.Step.Session].noticeCount() + m.Notices
		}
		f.notices = append(f.notices, count)
	}
	r.flights, r.trace.Actions = append(r.flights, f), append(r.trace.Actions, f.Action)
	conn := r.sessions[f.Session].Conn
	r.senders.Go(func() {
		answer := reply{flight: f}
		if r.Spec.Dialect == sqltext.MySQL {
			answer.results, answer.states, answer.err = runApart(ctx, conn, move.Step)
		} else {
			answer.results, answer.err = conn.Run(ctx, move.Step.SQL)
		}
		r.landed <- answer
	})
}

// runApart sends a block's statements one by one, and notes the connection's
// state before each. MySQL commits in many places where no statement says so.
func runApart(ctx context.Context, conn *target.Conn, block *spec.Block) (results []target.Result, states []byte, err error) {
	for _, statement := range block.Statements {
		states = append(states, conn.TxStatus())
		result, err := conn.Query(ctx, statement.SQL)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Position > 0 {
			e.Position += int32(utf8.RuneCountInString(block.SQL[:statement.Offset]))
		}
		if err != nil {
			return results, states, err
		}
		results = append(results, result)
	}
	return results, states, nil
}

// held reports whether a marker keeps a flight from being reported as finished.
func (r *run) held(f *flight) bool {
	for i, m := range f.markers {
		switch {
		case m.Step == nil:
			if !f.reported {
				return true
			}
		case m.Notices > 0:
			if r.sessions[m.Step.Session].noticeCount() < f.notices[i] {
				return true
			}
		default:
			if other := r.flightOf(m.Step.Session); other != nil && other.Block == m.Step {
				return true
			}
		}
	}
	return false
}

// observe lets the server settle and writes down what has happened: first to
// the step just sent, then to the older ones.
func (r *run) observe(ctx context.Context) error {
	if err := r.settle(ctx); err != nil {
		return err
	}
	moment, before := r.trace.Moments()+1, len(r.trace.Events)
	finish := func(f *flight, kind EventKind) {
		r.trace.Events = append(r.trace.Events, Event{Kind: kind, Action: f.Action, Moment: moment})
		f.Finished = moment
		r.trace.ledger.record(f.Action, moment)
		r.flights = slices.DeleteFunc(r.flights, func(other *flight) bool { return other == f })
	}
	if last := len(r.flights) - 1; last >= 0 && !r.flights[last].reported {
		if f := r.flights[last]; f.done && !r.held(f) {
			finish(f, Ran)
		} else {
			f.reported = true
			r.trace.Events = append(r.trace.Events, Event{Waits, f.Action, moment, slices.Clone(f.WaitedFor), !f.Waited})
		}
	}
	for {
		i := slices.IndexFunc(r.flights, func(f *flight) bool { return f.done && !r.held(f) })
		if i < 0 {
			break
		}
		finish(r.flights[i], Resumes)
	}
	for _, e := range r.trace.Events[before:] {
		if a := e.Action; a.Role == Setup && a.Error != nil && !target.Contended(a.Error.Code) {
			return r.Mistake(a.Block, a.Error)
		}
	}
	if len(r.trace.Events) == before {
		return nil
	}
	return r.watch(ctx)
}

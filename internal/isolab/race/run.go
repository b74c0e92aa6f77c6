package race

import (
	"context"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/proxy"
)

// maxTurns ends a run that goes on for ever.
const maxTurns = 5000

// script says what to do in one run.
type script struct {
	// schedule is how the run starts. After it, an actor goes on for as long as it can.
	schedule []play.Choice
	// serial, if set, lists the actors to run, each after the one before it is done.
	serial []int
	// learning says to give the actors time to show their habits.
	learning bool
	// slow and moveSequences make a serial run differ from another in the values that do not matter.
	slow, moveSequences bool
	// detailed asks for locks and uncommitted versions in the record.
	detailed bool
}

// run is the state of one run of the actors.
type run struct {
	*stage
	script    script
	trace     *play.Trace
	txns      *play.Tracker
	inspector *inspect.Inspector // nil in a serial run

	actors []*actor
	// current is the actor that was last started or answered.
	current *actor
	// These say when the last answer was delivered, when the last statement arrived, and when either or an exit came.
	answeredAt, arrivedAt, movedAt time.Time
	// arrivals have not yet been given to an actor. statements have, and have not been answered. Both are oldest first.
	arrivals   []*proxy.Statement
	statements []*statement
	lanes      map[int]*lane // by the id of a connection that is in use
	uses       map[int]int   // by the id of a connection, its transactions that mattered
	processes  map[int]int   // the actor that each server process last served
}

// play runs the actors on a fresh database.
func (s *stage) play(ctx context.Context, how script) (*Example, error) {
	started := time.Now()
	if err := s.reset(ctx); err != nil {
		return nil, err
	}
	if how.moveSequences {
		if err := s.box.SkipSequences(ctx); err != nil {
			return nil, err
		}
	}
	e, err := s.perform(ctx, how)
	if err != nil {
		return nil, err
	}
	e.Trace.Started = started // the setup may have read the clock
	e.Trace.Breach, err = s.database.Check(ctx, s.Invariants)
	if err != nil || s.pollers == nil || s.OnlyInvariants {
		return e, err
	}
	e.encore, err = s.perform(ctx, script{serial: s.pollers})
	return e, err
}

// perform runs the actors on the database as it is, and reads the tables.
func (s *stage) perform(ctx context.Context, script script) (e *Example, err error) {
	trace := &play.Trace{Started: time.Now()}
	r := &run{stage: s, script: script, trace: trace, txns: play.NewTracker(trace, s.box.Prepared)}
	r.lanes, r.uses, r.processes = map[int]*lane{}, map[int]int{}, map[int]int{}
	for i, a := range s.Actors {
		trace.Sessions = append(trace.Sessions, a.Name)
		r.actors = append(r.actors, &actor{Actor: a, index: i, answeredIn: play.NoTurn, sent: map[string]int{}})
		r.actors[i].done = script.serial != nil && !slices.Contains(script.serial, i)
	}
	e = &Example{Actors: s.Actors}
	e.Trace = trace
	if script.serial == nil {
		options := inspect.Options{Statements: s.queries, Session: r.session, Tables: s.model.Written(), CommitsOnly: !script.detailed}
		r.inspector, err = inspect.New(ctx, s.box, options)
		if err != nil {
			return nil, err
		}
		defer r.inspector.Close()
	}
	if err := r.takeTurns(ctx); err != nil {
		return nil, err
	}
	trace.Ended = time.Now()
	for _, a := range r.actors {
		e.Exits = append(e.Exits, a.exit)
	}
	if r.inspector != nil {
		e.Record = r.inspector.Finish(trace)
	}
	s.box.RollBackPrepared(ctx)
	if err := s.learn(ctx, trace); err != nil {
		return nil, err
	}
	trace.Tables, err = s.box.ReadTables(ctx)
	return e, err
}

func (r *run) session(pid int) int {
	if actor, known := r.processes[pid]; known {
		return actor
	}
	return -1
}

// takeTurns runs the actors to their ends.
func (r *run) takeTurns(ctx context.Context) error {
	r.proxy.Hold(true)
	defer r.cleanUp()
	if err := r.watch(ctx); err != nil {
		return err
	}
	for {
		thread, err := r.choose(ctx)
		if err != nil || thread == noThread {
			return err
		}
		if len(r.trace.Turns) == maxTurns {
			return r.failure(r.actors[thread/maxLanes], "does not come to an end")
		}
		if err := r.turn(ctx, thread); err != nil {
			return err
		}
	}
}

// cleanUp ends what is left of a run, such as a transaction that the app has left open.
func (r *run) cleanUp() {
	r.proxy.Hold(false)
	for _, a := range r.actors {
		if a.process != nil {
			a.process.kill()
		}
		if a.detour != nil {
			a.detour.Close()
		}
	}
	for _, l := range r.lanes {
		l.conn.Disconnect()
	}
	for _, s := range r.arrivals {
		s.Conn.Disconnect()
	}
}

const noThread = -1

// choose returns the thread that goes next, or noThread once all actors are done.
func (r *run) choose(ctx context.Context) (thread int, err error) {
	for {
		ready := r.ready()
		awaited := slices.IndexFunc(r.actors, func(a *actor) bool { return !a.done && a.process != nil })
		if next := len(r.trace.Turns); next < len(r.script.schedule) {
			thread = r.script.schedule[next].Thread
			if slices.Contains(ready, thread) {
				return thread, nil
			}
			awaited = thread / maxLanes
			if a := r.actors[awaited]; a.done || !a.stalled && !r.concurrent {
				r.script.schedule = nil
				continue
			}
		} else if ready != nil {
			return r.preferred(ready), nil
		} else if awaited < 0 {
			return noThread, nil
		}
		limit := r.box.Timeout
		if ready != nil && !r.actors[awaited].stalled {
			limit = r.patience()
		}
		hasNews, err := r.await(ctx, limit)
		switch {
		case err != nil:
			return noThread, err
		case hasNews:
			err = r.catchUp(ctx)
		case ready != nil:
			r.script.schedule = nil
		default:
			err = r.hang()
		}
		if err != nil {
			return noThread, err
		}
	}
}

// ready returns the threads that can take a turn, in rising order.
func (r *run) ready() (threads []int) {
	for _, s := range r.statements {
		if s.state == held {
			threads = append(threads, s.lane.thread())
		}
	}
	next := slices.IndexFunc(r.script.serial, func(i int) bool { return !r.actors[i].done })
	for _, a := range r.actors {
		if a.process == nil && !a.done && (r.script.serial == nil || r.script.serial[next] == a.index) {
			threads = append(threads, threadOf(a.index, 0))
		}
	}
	slices.Sort(threads)
	return threads
}

// preferred picks a thread of the actor that went last, unless that polls and must give way.
func (r *run) preferred(ready []int) int {
	others := slices.DeleteFunc(slices.Clone(ready), func(thread int) bool { return r.actors[thread/maxLanes].yields })
	if len(others) > 0 {
		ready = others
	}
	if turns := r.trace.Turns; len(turns) > 0 {
		last := turns[len(turns)-1].Thread / maxLanes
		return ready[max(0, slices.IndexFunc(ready, func(thread int) bool { return thread/maxLanes == last }))]
	}
	return ready[0]
}

// turn lets a thread go on through its next statement that matters to others.
func (r *run) turn(ctx context.Context, thread int) error {
	a := r.actors[thread/maxLanes]
	index := len(r.trace.Turns)
	turn := play.Turn{Choice: play.Choice{Thread: thread}, EnabledBy: a.answeredIn}
	if s := r.heldAt(thread); s != nil {
		turn.EnabledBy = s.enabledBy
	} else if r.script.serial != nil {
		turn.EnabledBy = index - 1
	}
	r.trace.Turns = append(r.trace.Turns, turn)
	for _, other := range r.actors {
		if other != a && other.yields {
			r.giveWay(other, index)
		}
	}
	if a.process == nil {
		if err := r.start(ctx, a); err != nil {
			return err
		}
	}
	// Once the actor has forked, which of its lanes goes first is a choice too.
	isFork := func(s *statement) bool { return s.lane.actor == a && s.lane.thread() != thread && s.enabledBy == index }
	for s := r.heldAt(thread); s != nil && r.find(isFork) == nil; s = r.heldAt(thread) {
		matters := r.matters(s)
		if matters {
			r.trace.Turns[index].Label = s.label()
			r.count(a, s)
		}
		if err := r.release(ctx, s); err != nil || matters {
			return err
		}
	}
	return nil
}

func (r *run) heldAt(thread int) *statement {
	return r.find(func(s *statement) bool { return s.state == held && s.lane.thread() == thread })
}

// find returns the oldest statement that passes a test, or nil.
func (r *run) find(test func(*statement) bool) *statement {
	if i := slices.IndexFunc(r.statements, test); i >= 0 {
		return r.statements[i]
	}
	return nil
}

func (r *run) watch(ctx context.Context) error {
	if r.inspector == nil {
		return nil
	}
	return r.inspector.Watch(ctx, r.trace)
}

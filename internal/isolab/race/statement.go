package race

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/footprint"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/proxy"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// statement is a statement of an actor, from its arrival until it is answered.
type statement struct {
	*proxy.Statement
	play.Underway
	lane  *lane
	state state
	// enabledBy is the turn after which it arrived.
	enabledBy int
	// isShown says that the trace has it. isReported says that it has an event there.
	isShown, isReported bool
}

type state int

const (
	held state = iota
	running
	finished // the server has answered
	recorded // and the trace has the answer
)

// describe gives the statement its action, with the parameters written into the SQL.
func (s *statement) describe(ctx context.Context, values *decoder) error {
	sql, err := values.substitute(ctx, s.Statement.SQL, s.Params)
	block := &spec.Block{Session: s.lane.actor.index, SQL: strings.TrimSpace(sql)}
	block.Statements = sqltext.Postgres.Split(block.SQL)
	s.Action = &play.Action{Block: block, Sent: block, Connection: s.Conn.ID}
	return err
}

// label tells a statement from the actor's others, and is the same in any run. It has no constants and no generated names.
func (s *statement) label() string {
	var words []string
	for _, statement := range s.Parsed {
		words = append(words, shapeOf(statement))
	}
	return strings.Join(words, "; ")
}

func shapeOf(s sqltext.Statement) string {
	if footprint.IsLocal(s) {
		return s.Tokens[0].Text
	}
	var words []string
	for _, token := range s.Tokens {
		isName := token.Kind == sqltext.Word && !strings.ContainsAny(token.Text, "0123456789") || token.Text[0] == '"'
		if isName && !slices.Contains([]string{"NULL", "TRUE", "FALSE"}, token.Text) {
			words = append(words, token.Text)
		}
	}
	return strings.Join(words, " ")
}

// matters reports whether a statement's place in the order can make a difference.
// One that does not, such as BEGIN or a driver's question about a type, takes no turn of its own.
func (r *run) matters(s *statement) bool {
	isDetourCommit := s.lane.actor.isCommitting && s.Origin == proxy.ImplicitCommit
	return isDetourCommit || slices.ContainsFunc(s.Parsed, func(statement sqltext.Statement) bool {
		control, _ := statement.Control()
		releasesLocks := control != sqltext.None || statement.Starts("ROLLBACK")
		return !r.model.IsInert(statement) || releasesLocks && s.lane.hasMattered && !r.fix.Wrap
	})
}

// passesAtOnce reports whether a statement neither matters nor belongs to a transaction that may.
func (r *run) passesAtOnce(s *statement) bool {
	isPartOfMore := s.InTransaction || s.Continued || slices.ContainsFunc(s.Parsed, sqltext.Statement.Begins)
	return s.state == held && !isPartOfMore && !r.matters(s)
}

// release runs a statement, and all that follows from it.
func (r *run) release(ctx context.Context, s *statement) error {
	if err := r.send(s); err != nil {
		return err
	}
	return r.catchUp(ctx)
}

func (r *run) send(s *statement) error {
	a := s.lane.actor
	s.isShown = s.Parsed != nil && !r.passesAtOnce(s)
	s.lane.hasMattered = s.lane.hasMattered || r.matters(s)
	plan, err := r.plan(s)
	if err != nil {
		return err
	}
	if s.isShown {
		a.actions++
		s.Name = fmt.Sprint(a.Name, ".", a.actions)
		s.Name += map[proxy.Origin]string{proxy.ImplicitCommit: " (implicit)", proxy.AtDisconnect: " (at disconnect)"}[s.Origin]
		s.FirstTurn = len(r.trace.Turns) - 1
		r.trace.Actions = append(r.trace.Actions, s.Action)
	}
	s.state = running
	s.PID = s.Run(plan)
	r.processes[s.PID] = a.index
	return nil
}

// plan says how to run a statement. A write outside a block commits in a turn of its own, so that others can go in between.
func (r *run) plan(s *statement) (proxy.Plan, error) {
	if r.fix.Wrap {
		return r.wrap(s)
	}
	return proxy.Plan{SplitCommit: len(s.Parsed) == 1 && r.model.WritesInOneTransaction(s.Parsed[0])}, nil
}

// catchUp returns once nothing moves by itself: each statement is held or blocked, and each actor has one or is done or stalled.
func (r *run) catchUp(ctx context.Context) error {
	settler := play.Settler{Sandbox: r.box, Trace: r.trace, Running: r.running, Await: r.await, Session: r.session}
	for {
		if err := settler.Settle(ctx); err != nil {
			return err
		}
		if err := r.record(ctx); err != nil {
			return err
		}
		if s := r.find(func(s *statement) bool { return s.state == recorded }); s != nil {
			if err := r.answer(ctx, s); err != nil {
				return err
			}
			continue
		}
		if err := r.takeStock(ctx); err != nil {
			return err
		}
		if s := r.find(r.passesAtOnce); s != nil {
			if err := r.send(s); err != nil {
				return err
			}
		} else if r.find(func(s *statement) bool { return s.state == finished }) == nil {
			return nil
		}
	}
}

func (r *run) running() (all []*play.Underway) {
	for _, s := range r.statements {
		if s.state == running {
			all = append(all, &s.Underway)
		}
	}
	return all
}

// answer delivers the answer to a statement, and waits for its actor's next move.
func (r *run) answer(ctx context.Context, s *statement) error {
	a := s.lane.actor
	r.statements = slices.DeleteFunc(r.statements, func(other *statement) bool { return other == s })
	if !s.Statement.LeftOpen {
		delete(r.lanes, s.Conn.ID)
	}
	if !s.Statement.LeftOpen && s.lane.hasMattered {
		r.uses[s.Conn.ID]++
	}
	if a.detour != nil && a.detour.ID() == s.Conn.ID {
		a.detour, a.isCommitting = nil, false
	}
	a.answeredIn = len(r.trace.Turns) - 1
	r.answeredAt = time.Now()
	r.movedAt = r.answeredAt
	s.Deliver()
	return r.follow(ctx, a)
}

// record adds a moment to the trace, if a statement has finished or begun to wait. That of the statement just sent goes first.
func (r *run) record(ctx context.Context) error {
	moment := r.trace.Moments() + 1
	for _, wasReported := range []bool{false, true} {
		for _, s := range r.statements {
			switch {
			case s.isReported != wasReported:
			case s.state == finished:
				if err := r.recordEnd(ctx, s, moment); err != nil {
					return err
				}
			case s.state == running && s.isShown && !s.isReported:
				s.isReported = true
				event := play.Event{Kind: play.Waits, Action: s.Action, Moment: moment, Blockers: slices.Clone(s.WaitedFor)}
				r.trace.Events = append(r.trace.Events, event)
			}
		}
	}
	if r.trace.Moments() < moment {
		return nil
	}
	return r.watch(ctx)
}

func (r *run) recordEnd(ctx context.Context, s *statement, moment int) error {
	s.state = recorded
	if !s.isShown {
		return nil
	}
	a := s.Action
	for _, result := range s.Statement.Results {
		decoded, err := r.values.result(ctx, result)
		if err != nil {
			return err
		}
		a.Results = append(a.Results, decoded)
	}
	if e := s.Statement.Error; e != nil {
		a.Error = &play.Failure{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint}
	}
	a.Notices = s.Statement.Notices
	a.LeftOpen = s.Statement.LeftOpen || r.fix.Wrap && !s.lane.actor.isCommitting
	a.Finished, a.LastTurn = moment, len(r.trace.Turns)-1
	event := play.Event{Kind: play.Ran, Action: a, Moment: moment}
	if s.isReported {
		event.Kind = play.Resumes
	}
	r.trace.Events = append(r.trace.Events, event)
	r.txns.Record(a, moment)
	return nil
}

// learn takes from a run what later ones need.
func (s *stage) learn(ctx context.Context, trace *play.Trace) error {
	const remembered = 200
	statements := trace.Statements()
	if slices.ContainsFunc(statements, s.model.MayDefine) {
		s.snapshot = nil
		if err := s.model.Load(ctx); err != nil {
			return err
		}
	}
	s.model.LearnInvariants(s.Invariants)
	for _, a := range trace.Actions {
		for _, statement := range a.Statements {
			s.model.Learn(a.Session, statement)
		}
	}
	for _, statement := range statements {
		s.queries = slices.DeleteFunc(s.queries, func(known sqltext.Statement) bool { return known.SQL == statement.SQL })
		if statement.Starts("SELECT") && s.model.ReadsContested(statement) {
			s.queries = append(s.queries, statement)
		}
	}
	s.queries = s.queries[max(0, len(s.queries)-remembered):]
	return nil
}

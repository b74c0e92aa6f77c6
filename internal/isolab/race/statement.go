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
	wire *proxy.Statement // as the proxy has it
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
	sql, err := values.substitute(ctx, s.wire.SQL, s.wire.Params)
	block := &spec.Block{Session: s.lane.actor.index, SQL: strings.TrimSpace(sql)}
	block.Statements = sqltext.Postgres.Split(block.SQL)
	s.Action = &play.Action{Block: block, Sent: block, Connection: s.wire.Conn.ID}
	return err
}

// label tells a statement from the actor's others, and is the same in any run. It has no constants and no generated names.
func (s *statement) label() string {
	var words []string
	for _, statement := range s.wire.Parsed {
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
	isDetourCommit := s.lane.actor.isCommitting && s.wire.Origin == proxy.ImplicitCommit
	return isDetourCommit || slices.ContainsFunc(s.wire.Parsed, func(statement sqltext.Statement) bool {
		control, _ := statement.Control()
		releasesLocks := control != sqltext.None || statement.Starts("ROLLBACK")
		return !r.model.IsInert(statement) || releasesLocks && s.lane.hasMattered && !r.fix.Wrap
	})
}

// passesAtOnce reports whether a statement neither matters nor belongs to a transaction that may.
func (r *run) passesAtOnce(s *statement) bool {
	isPartOfMore := s.wire.InTransaction || s.wire.Continued || slices.ContainsFunc(s.wire.Parsed, sqltext.Statement.Begins)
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
	s.isShown = s.wire.Parsed != nil && !r.passesAtOnce(s)
	s.lane.hasMattered = s.lane.hasMattered || r.matters(s)
	plan, err := r.plan(s)
	if err != nil {
		return err
	}
	if s.isShown {
		a.actions++
		s.Name = fmt.Sprint(a.Name, ".", a.actions)
		s.Name += map[proxy.Origin]string{proxy.ImplicitCommit: " (implicit)", proxy.AtDisconnect: " (at disconnect)"}[s.wire.Origin]
		s.FirstTurn = len(r.trace.Turns) - 1
		r.trace.Actions = append(r.trace.Actions, s.Action)
	}
	s.state = running
	s.PID = s.wire.Run(plan)
	r.processes[s.PID] = a.index
	return nil
}

// plan says how to run a statement. A write outside a block commits in a turn of its own, so that others can go in between.
func (r *run) plan(s *statement) (proxy.Plan, error) {
	if r.fix.Wrap {
		return r.wrap(s)
	}
	return proxy.Plan{SplitCommit: len(s.wire.Parsed) == 1 && r.model.WritesInOneTransaction(s.wire.Parsed[0])}, nil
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
	if !s.wire.LeftOpen {
		delete(r.lanes, s.wire.Conn.ID)
	}
	if !s.wire.LeftOpen && s.lane.hasMattered {
		r.uses[s.wire.Conn.ID]++
	}
	if a.detour != nil && a.detour.ID() == s.wire.Conn.ID {
		a.detour, a.isCommitting = nil, false
	}
	a.answeredIn = len(r.trace.Turns) - 1
	r.answeredAt = time.Now()
	r.movedAt = r.answeredAt
	s.wire.Deliver()
	return r.follow(ctx, a)
}

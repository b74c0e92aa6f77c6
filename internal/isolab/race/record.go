package race

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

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
	for _, result := range s.wire.Results {
		decoded, err := r.values.result(ctx, result)
		if err != nil {
			return err
		}
		a.Results = append(a.Results, decoded)
	}
	if e := s.wire.Error; e != nil {
		a.Error = &play.Failure{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint}
	}
	a.Notices = s.wire.Notices
	a.LeftOpen = s.wire.LeftOpen || r.fix.Wrap && !s.lane.actor.isCommitting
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

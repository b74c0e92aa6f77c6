package play

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/target"
)

// observe waits for the server to settle, and records the events of the new moment:
// first that of the step just sent, then those of older steps that have finished.
func (r *run) observe(ctx context.Context) error {
	settler := Settler{Sandbox: r.Sandbox, Trace: r.trace, Running: r.running, Await: r.await, Session: r.Session}
	for unsettled := true; unsettled; {
		err := settler.Settle(ctx)
		if err == nil {
			unsettled, err = r.awaitSagas(ctx, compensationsSettled)
		}
		if err != nil {
			return err
		}
	}
	moment := r.trace.Moments() + 1
	before := len(r.trace.Events)
	if last := len(r.pending) - 1; last >= 0 && !r.pending[last].reported {
		if p := r.pending[last]; r.canFinish(p) {
			r.finish(p, Ran, moment)
		} else {
			p.reported = true
			event := Event{Kind: Waits, Action: p.Action, Moment: moment, Blockers: slices.Clone(p.WaitedFor), Held: !p.Waited}
			r.trace.Events = append(r.trace.Events, event)
		}
	}
	for { // finishing one action may satisfy the marker of another
		i := slices.IndexFunc(r.pending, r.canFinish)
		if i < 0 {
			break
		}
		r.finish(r.pending[i], Resumes, moment)
	}
	for _, e := range r.trace.Events[before:] {
		if a := e.Action; a.Role == Setup && a.Error != nil && !target.IsConflict(a.Error.Code) {
			return SpecError(a.Block, a.Error)
		}
	}
	if len(r.trace.Events) == before {
		return nil
	}
	return r.watch(ctx)
}

func (r *run) canFinish(p *pendingAction) bool { return p.done && !r.heldByMarker(p) }

// finish records in the trace that an action has finished.
func (r *run) finish(p *pendingAction, kind EventKind, moment int) {
	r.trace.Events = append(r.trace.Events, Event{Kind: kind, Action: p.Action, Moment: moment})
	p.Finished = moment
	p.LastTurn = len(r.trace.Turns) - 1
	r.txns.Record(p.Action, moment)
	r.pending = slices.DeleteFunc(r.pending, func(other *pendingAction) bool { return other == p })
}

// heldByMarker reports whether a marker keeps an action from being reported as finished.
func (r *run) heldByMarker(p *pendingAction) bool {
	for i, m := range p.markers {
		switch {
		case m.Step == nil:
			if !p.reported {
				return true
			}
		case m.Notices > 0:
			if r.sessions[m.Step.Session].noticeCount() < p.notices[i] {
				return true
			}
		default:
			if other := r.pendingOf(m.Step.Session); other != nil && other.Block == m.Step {
				return true
			}
		}
	}
	return false
}

func (r *run) watch(ctx context.Context) error {
	if r.script.Watch == nil {
		return nil
	}
	return r.script.Watch(ctx, r.trace)
}

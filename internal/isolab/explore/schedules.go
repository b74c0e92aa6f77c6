package explore

import (
	"context"
	"slices"

	"github.com/txdb/txdb/internal/isolab/footprint"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
)

// maxAttempts is how often a schedule is tried before it counts as one that cannot be followed.
const maxAttempts = 3

// schedules gives the interleavings to run.
type schedules interface {
	// more reports whether one is left.
	more() bool
	// play runs the next. It returns nil if that turns out to be equivalent to an earlier one.
	play(context.Context, *play.Player) (*play.Trace, error)
}

// everySchedule gives each feasible interleaving.
type everySchedule struct{ tree play.Tree }

func (s *everySchedule) more() bool { return !s.tree.Exhausted() }

func (s *everySchedule) play(ctx context.Context, player *play.Player) (*play.Trace, error) {
	return player.Play(ctx, s.tree.Next(player.Spec, play.Script{Tables: true}))
}

// distinctSchedules gives one interleaving from each class of equivalent ones.
type distinctSchedules struct {
	search *footprint.Search
	next   []play.Choice
	// missed counts the schedules that could not be followed, because a run depends on timing.
	missed *int
}

func (s *distinctSchedules) more() (ok bool) {
	s.next, ok = s.search.Next()
	return ok
}

func (s *distinctSchedules) play(ctx context.Context, player *play.Player) (trace *play.Trace, err error) {
	for attempt := 1; ; attempt++ {
		trace, err = player.Play(ctx, play.Script{Moves: player.Spec.Steps(), Choose: follow(s.next), Tables: true})
		if err != nil {
			return nil, err
		}
		if trace.Follows(s.next) {
			break
		}
		if attempt == maxAttempts {
			*s.missed++
			break
		}
	}
	if !s.search.Add(trace) {
		return nil, nil
	}
	return trace, nil
}

// follow returns a Script.Choose that takes sessions from a schedule, and then stays with a session as long as it can.
func follow(schedule []play.Choice) func([]*spec.Block) int {
	session := 0
	return func(ready []*spec.Block) int {
		if len(schedule) > 0 {
			session = schedule[0].Thread
			schedule = schedule[1:]
		}
		choice := max(0, slices.IndexFunc(ready, func(step *spec.Block) bool { return step.Session == session }))
		session = ready[choice].Session
		return choice
	}
}

package race

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// reference is a serial run. An order has several if an actor's own connections race.
type reference struct {
	*outcome.Reference
	run        *Example
	script     script
	calibrated bool
}

// permutations returns every order of some actors, starting with the given one.
func permutations(actors []int) (orders [][]int) {
	if len(actors) <= 1 {
		return [][]int{actors}
	}
	for i, first := range actors {
		for _, rest := range permutations(slices.Concat(actors[:i], actors[i+1:])) {
			orders = append(orders, append([]int{first}, rest...))
		}
	}
	return orders
}

// referencesOf runs the actors one after another, unless that has been done.
func (s *stage) referencesOf(ctx context.Context, order []int) ([]*reference, error) {
	key := fmt.Sprint(order)
	if known := s.references[key]; known != nil {
		return known, nil
	}
	search := s.model.NewSearch(nil)
	var found []*reference
	for schedule, ok := search.Next(); ok && len(found) < s.Limit; schedule, ok = search.Next() {
		script := script{serial: order, schedule: schedule}
		run, err := s.play(ctx, script)
		if err != nil {
			return nil, err
		}
		s.Progress("Running the actors one at a time")
		search.Add(run.Trace)
		script.schedule = run.Trace.Schedule()
		found = append(found, &reference{Reference: outcome.NewReference(run.outcome()), run: run, script: script})
	}
	s.references[key] = found
	return found, nil
}

// checkSerialRuns returns an error for an actor that does no good in any serial order, and for an invariant that never holds.
// Either would make the search find nothing, or everything.
func (s *stage) checkSerialRuns(ctx context.Context) error {
	works := make([]bool, len(s.Actors))
	holds := false
	var run *Example
	for _, order := range permutations(s.everyone()) {
		references, err := s.referencesOf(ctx, order)
		if err != nil {
			return err
		}
		for _, r := range references {
			run = r.run
			for i := range works {
				works[i] = works[i] || s.fault(run, i) == ""
			}
			holds = holds || run.Trace.Breach == nil
		}
		if holds && !slices.Contains(works, false) {
			return nil
		}
	}
	if i := slices.Index(works, false); i >= 0 {
		const message = "actor %s (%s) fails in every serial order: %s%s"
		output := cmp.Or(run.Exits[i].Stderr, run.Exits[i].Stdout)
		return &actorError{fmt.Sprintf(message, s.Actors[i].Name, s.Actors[i].Command, s.fault(run, i), lastWords(output))}
	}
	return &actorError{run.Trace.Breach.NeverHolds().Error()}
}

// fault says what is wrong with an actor in a run, or returns "".
func (s *stage) fault(run *Example, actor int) string {
	var last *play.Action // of those that are not BEGIN, ROLLBACK or the like
	for _, t := range run.Trace.Transactions {
		for _, part := range t.Parts {
			if t.Session == actor && !t.SessionOnly() && (part.Error != nil && part.Error.Code != play.InFailedTransaction || t.Committed) {
				last = part.Action
			}
		}
	}
	failed := last != nil && last.Error != nil
	switch status := run.Exits[actor].Status; {
	case failed && (status != 0 || target.BlamesStatement(last.Error.Code) || s.App != ""):
		return fmt.Sprintf("%q gives %s (%s)", last.SQL, last.Error.Code, last.Error.Message)
	case status != 0:
		return fmt.Sprint("it exits with status ", status)
	case !slices.ContainsFunc(run.Trace.Actions, func(a *play.Action) bool { return a.Session == actor }):
		return "it uses no table of the lab's database. A program finds that through DATABASE_URL or the PG* variables"
	}
	return ""
}

// calibrate repeats a serial run as often as it takes to trust a difference from it.
func (s *stage) calibrate(ctx context.Context, r *reference, observed outcome.Outcome) error {
	var repeats []script
	slow, moved := r.script, r.script
	slow.slow, moved.moveSequences = true, true
	if tick, needed := r.AwaitsTick(observed); needed || !r.calibrated {
		if needed {
			time.Sleep(time.Until(tick))
		}
		repeats = append(repeats, slow)
	}
	if !r.calibrated && s.model.DrawsIDs() {
		repeats = append(repeats, moved)
	}
	r.calibrated = true
	return s.repeat(ctx, r, repeats...)
}

// recalibrate repeats the serial runs a few more times, since a random choice among few values often comes out the same.
func (s *stage) recalibrate(ctx context.Context) error {
	const runs = 14
	s.recalibrated = true
	for _, references := range s.references {
		for _, r := range references {
			if err := s.repeat(ctx, r, slices.Repeat([]script{r.script}, max(1, runs/len(s.references)))...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stage) repeat(ctx context.Context, r *reference, repeats ...script) error {
	for _, script := range repeats {
		repeat, err := s.play(ctx, script)
		if err != nil {
			return err
		}
		s.Progress("Running the actors one at a time")
		if !r.Calibrate(repeat.outcome(), script.moveSequences) && !script.moveSequences {
			s.dependsOnChance = true
		}
	}
	return nil
}

package race

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/serial"
	"github.com/txdb/txdb/internal/isolab/target"
)

// reference is a serial run. An order has several if an actor's own connections race.
type reference struct {
	*outcome.Reference
	run        *Example
	script     script
	calibrated bool
}

// outcome returns what a run shows: the actors' standard output and exit statuses, and the tables.
func (e *Example) outcome() outcome.Outcome {
	o := outcome.Outcome{Started: e.Trace.Started}
	e.addTo(&o, "")
	if before := len(o.Observations); e.encore != nil {
		e.encore.addTo(&o, "if the pollers then run once more, ")
		o.Encore = len(o.Observations) - before
	}
	return o
}

// addTo adds what the run shows to an outcome. The prefix goes before each subject.
func (e *Example) addTo(o *outcome.Outcome, prefix string) {
	for i, exit := range e.Exits {
		subject := prefix + e.Actors[i].Name
		printed := target.Result{Columns: []string{"output"}, Rows: []target.Row{{new(`"` + exit.Stdout + `"`)}}}
		o.Observations = append(o.Observations,
			outcome.Observation{Subject: subject + " exits with", Result: target.Result{Tag: fmt.Sprint(exit.Status)}},
			outcome.Observation{Subject: subject + " prints", Result: printed})
	}
	o.AddTables(0, prefix, e.Trace.Tables)
	o.Ended = e.Trace.Ended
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
	search := s.model.NewSearch(nil)
	var found []*reference
	for schedule, ok := search.Next(); ok && s.references[key] == nil && len(found) < s.Limit; schedule, ok = search.Next() {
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
	s.references[key] = append(s.references[key], found...)
	return s.references[key], nil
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

// judge gives a run its verdict.
func (s *stage) judge(ctx context.Context, e *Example) error {
	e.Assessment = serial.Assessment{Headline: "Not compared with the serial orders."}
	if !s.OnlyInvariants {
		verdict, err := s.findSerialOrder(ctx, e)
		if err != nil {
			return err
		}
		e.Assessment = serial.Assessment{Verdict: &verdict, Details: serial.DescribeMismatches(verdict)}
		e.Assessment.Headline = "A race: no serial order of the actors gives these results."
		if verdict.Serializable {
			e.Assessment.Headline = "No race: the results are those of the order " + strings.Join(verdict.Order, ", ") + "."
		}
	}
	e.Unsafe = e.IsAnomalous() || e.Trace.Breach != nil
	if e.Trace.Breach != nil || s.OnlyInvariants {
		e.Assessment.LeadWithInvariant(e.Trace.Breach)
	} else if e.Unsafe && s.Invariants != nil {
		e.Assessment.Details = append(e.Assessment.Details, "The invariant holds. If nothing else matters, use --only-invariant.")
	}
	e.HarmlessCycle = !e.Unsafe && e.Record != nil && e.Record.HasCycle()
	e.Assessment.Details = append(e.Assessment.Details, serial.DescribeWaitsAndErrors(e.Trace)...)
	return nil
}

// findSerialOrder compares a run with each serial order, that in which the actors ended first.
// Only if none fits as it is does it spend runs on learning which values are volatile.
func (s *stage) findSerialOrder(ctx context.Context, e *Example) (verdict serial.Verdict, err error) {
	const shown = 4
	observed := e.outcome()
	for _, calibrating := range []bool{false, true} {
		verdict = serial.Verdict{}
		for _, order := range permutations(byEnd(e.Trace)) {
			difference, err := s.compare(ctx, order, observed, calibrating)
			var names []string
			for _, actor := range order {
				names = append(names, s.Actors[actor].Name)
			}
			switch {
			case err != nil || difference == nil:
				return serial.Verdict{Serializable: true, Order: names}, err
			case len(verdict.Mismatches) < shown:
				verdict.Mismatches = append(verdict.Mismatches, serial.Mismatch{Order: names, Difference: *difference})
			default:
				verdict.MoreOrders = true
			}
		}
	}
	return verdict, nil
}

// byEnd returns the actors in the order of their last turns.
func byEnd(trace *play.Trace) (actors []int) {
	last := make([]int, len(trace.Sessions))
	for _, a := range trace.Actions {
		last[a.Session] = a.Finished
	}
	for i := range last {
		actors = append(actors, i)
	}
	slices.SortStableFunc(actors, func(a, b int) int { return last[a] - last[b] })
	return actors
}

// compare returns how a run differs from a serial order, or nil.
func (s *stage) compare(ctx context.Context, order []int, observed outcome.Outcome, calibrating bool) (d *outcome.Difference, err error) {
	references, err := s.referencesOf(ctx, order)
	if err != nil {
		return nil, err
	}
	for _, r := range references {
		d, _ = r.Compare(observed)
		if d != nil && calibrating {
			if err := s.calibrate(ctx, r, observed); err != nil {
				return nil, err
			}
			d, _ = r.Compare(observed)
		}
		if d == nil {
			return nil, nil
		}
	}
	return d, nil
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

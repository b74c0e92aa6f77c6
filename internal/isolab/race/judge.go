package race

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/outcome"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/serial"
	"github.com/txdb/txdb/internal/isolab/target"
)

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

const prints = " prints"

// addTo adds what the run shows to an outcome. The prefix goes before each subject.
func (e *Example) addTo(o *outcome.Outcome, prefix string) {
	for i, exit := range e.Exits {
		subject := prefix + e.Actors[i].Name
		printed := target.Result{Columns: []string{"output"}, Rows: []target.Row{{new(`"` + exit.Stdout + `"`)}}}
		o.Observations = append(o.Observations,
			outcome.Observation{Subject: subject + " exits with", Result: target.Result{Tag: fmt.Sprint(exit.Status)}},
			outcome.Observation{Subject: subject + prints, Result: printed})
	}
	o.AddTables(0, prefix, e.Trace.Tables)
	o.Ended = e.Trace.Ended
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
		// A table's random values can hide a lost update, so for those it counts which write each read saw.
		hidesWrites := func(u outcome.Unchecked) bool { return !u.OnlyStamps && !strings.HasSuffix(u.Subject, prints) }
		if slices.ContainsFunc(verdict.Unchecked, hidesWrites) && e.Record.HasCycle() {
			verdict = serial.Verdict{}
			e.Assessment.Headline = "A race: the dependencies form a cycle, and the tables have values that differ from run to run."
		} else if verdict.Serializable {
			e.Assessment.Headline = "No race: the results are those of the order " + strings.Join(verdict.Order, ", ") + "."
		}
	}
	e.Unsafe = e.IsAnomalous() || e.Trace.Breach != nil
	if e.Trace.Breach != nil || s.OnlyInvariants {
		e.Assessment.LeadWithInvariant(e.Trace.Breach)
	} else if e.Unsafe && s.Invariants != nil {
		e.Assessment.Details = append(e.Assessment.Details, "The invariant holds. If nothing else matters, use --only-invariant.")
	}
	e.HarmlessCycle = !e.Unsafe && e.Record.HasCycle()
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
			difference, unchecked, err := s.compare(ctx, order, observed, calibrating)
			var names []string
			for _, actor := range order {
				names = append(names, s.Actors[actor].Name)
			}
			switch {
			case err != nil || difference == nil:
				return serial.Verdict{Serializable: true, Order: names, Unchecked: unchecked}, err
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

// compare is outcome.Reference.Compare for a serial order.
func (s *stage) compare(
	ctx context.Context, order []int, observed outcome.Outcome, calibrating bool,
) (d *outcome.Difference, unchecked []outcome.Unchecked, err error) {
	references, err := s.referencesOf(ctx, order)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range references {
		d, unchecked = r.Compare(observed)
		if d != nil && calibrating {
			if err := s.calibrate(ctx, r, observed); err != nil {
				return nil, nil, err
			}
			d, unchecked = r.Compare(observed)
		}
		if d == nil {
			break
		}
	}
	return d, unchecked, nil
}

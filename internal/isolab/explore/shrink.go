package explore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
)

const (
	// maxCuts bounds the ways in which one run is shortened.
	maxCuts = 256
	// maxTrials bounds the shortened runs that are tried.
	maxTrials = 500
	// maxShownTables is the most tables of which a report also shows those that are only read.
	maxShownTables = 8
)

// candidates gathers the permutations from which an example is chosen: the runs that are unsafe,
// and shorter permutations that might be so too. A shorter one stops sessions early, but only between
// two transactions, since dropping a step from within a transaction would change the user's code.
type candidates struct {
	first   *play.Trace
	whole   spec.Permutation // the simplest of the runs themselves
	shorter map[string]spec.Permutation
}

func (s *candidates) add(trace *play.Trace) {
	if s.first == nil {
		s.first = trace
		s.whole = trace.Permutation
		s.shorter = map[string]spec.Permutation{}
	} else if simpler(trace.Permutation, s.whole) < 0 {
		s.whole = trace.Permutation
	}
	for _, cut := range cuts(trace) {
		kept := spec.Permutation{}
		sessions := map[int]bool{}
		for _, move := range trace.Permutation {
			if session := move.Step.Session; cut[session] > 0 {
				cut[session]--
				kept = append(kept, move)
				sessions[session] = true
			}
		}
		interleaved := len(sessions) > 1 && sessionSwitches(kept) >= len(sessions)
		if interleaved && len(kept) < len(trace.Permutation) {
			s.shorter[kept.String()] = kept
		}
	}
}

// cuts lists the ways to shorten a run. Each holds, by session, the number of steps to keep.
func cuts(trace *play.Trace) [][]int {
	all := [][]int{nil}
	for session := range trace.Sessions {
		stops := []int{0} // the numbers of steps after which the session is outside a transaction
		steps := 0
		for _, a := range trace.Actions {
			if a.Session == session && a.Role == play.Step {
				steps++
				if !a.LeftOpen {
					stops = append(stops, steps)
				}
			}
		}
		var longer [][]int
		for _, stop := range slices.Backward(slices.Compact(append(stops, steps))) {
			for _, cut := range all {
				longer = append(longer, append(slices.Clone(cut), stop))
			}
		}
		all = longer[:min(len(longer), maxCuts)]
	}
	return all
}

func sessionSwitches(p spec.Permutation) (n int) {
	for i := 1; i < len(p); i++ {
		if p[i].Step.Session != p[i-1].Step.Session {
			n++
		}
	}
	return n
}

// simpler prefers fewer steps, then fewer changes of session, then the file's order.
func simpler(a, b spec.Permutation) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(sessionSwitches(a), sessionSwitches(b)),
		slices.CompareFunc(a, b, func(a, b spec.Move) int { return cmp.Compare(a.Step.Session, b.Step.Session) }))
}

// shortest replays the candidates as "txdb lab run" would, simplest first, and returns the first that is unsafe.
func (e *explorer) shortest(ctx context.Context, s candidates) (*Example, error) {
	if s.first == nil {
		return nil, nil
	}
	shorter := slices.SortedFunc(maps.Values(s.shorter), simpler)
	if e.player.Spec.Invariants != nil || e.player.Encore != nil { // both need every session to have run to its end
		shorter = nil
	}
	for _, moves := range append(shorter[:min(len(shorter), maxTrials)], s.whole) {
		script := play.Script{Moves: moves, Tables: true}
		trace, err := e.player.Play(ctx, script)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(trace.Actions, func(a *play.Action) bool { return a.Postponed }) {
			continue // isolationtester could not replay it
		}
		example, err := e.judge.Judge(ctx, trace, nil)
		if err != nil {
			return nil, err
		}
		if !example.Unsafe {
			continue
		}
		// Run it again under inspection, for the report. If the anomaly is gone then, keep the plain run.
		options := inspect.Options{Statements: trace.Statements()}
		if len(trace.Tables) > maxShownTables {
			options.Tables = e.judge.model.Written()
		}
		trace, record, err := inspect.Play(ctx, e.player, script, options)
		if err != nil {
			return nil, err
		}
		if watched, err := e.judge.Judge(ctx, trace, record); err != nil || watched.Unsafe {
			return watched, err
		}
		return example, nil
	}
	return e.judge.Judge(ctx, s.first, nil) // no replay showed it, so it depends on timing
}

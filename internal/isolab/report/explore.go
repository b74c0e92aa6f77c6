package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Explore reports which levels a spec is safe at.
func Explore(source Source, e *explore.Report) *Report {
	r := &Report{title: fmt.Sprintf("Which level does %s need? Explored on %s", e.Spec.Path, source.Server)}
	summary := table{Head: []string{"Level", "Verdict", "Interleavings", "Not serializable", "With a wait", "With an abort"}, Numbers: 2}
	if e.Spec.Invariants != nil {
		summary.Head = slices.Insert(summary.Head, invariantColumn, "Break the invariant")
	}
	var levels object
	var safe []*explore.Finding
	for _, f := range e.Findings {
		levels.set(string(f.Level), findingData(e, f))
		summary.Rows = append(summary.Rows, findingRow(e, f))
		if f.Verdict() == explore.Safe {
			safe = append(safe, f)
		}
	}
	r.data = object{
		{"server", source.Server}, {"spec", e.Spec.Path}, {"limit", e.Limit}, {"seed", e.Seed},
		{"safe_levels", levelsOf(safe)}, {"warnings", list(e.Warnings)}, {"levels", levels},
	}
	r.add(summary, verdict(conclusion(e, safe)), caveats(source, e, safe))
	r.addCounterexamples(source, e)
	return r
}

// invariantColumn is where the summary counts the breaches of an invariant, if there is one.
const invariantColumn = 3

func findingRow(e *explore.Report, f *explore.Finding) []string {
	word := string(f.Verdict())
	if f.Verdict() == explore.Unsafe {
		word = strings.ToUpper(word)
	}
	share := func(n int) string {
		return fmt.Sprintf("%s %6s", number(n), "("+percent(float64(n)/float64(f.Interleavings))+")")
	}
	count := number(f.Interleavings)
	if f.CutShort {
		count = "first " + count
	}
	row := []string{string(f.Level), word, count, number(f.NotSerializable), share(f.Waits), share(f.Aborts)}
	if e.Spec.Invariants != nil {
		row = slices.Insert(row, invariantColumn, number(f.Unsafe))
	}
	return row
}

// caveats lists what a reader must know before relying on the verdict.
func caveats(source Source, e *explore.Report, safe []*explore.Finding) bullets {
	notes := slices.Clone(e.Warnings)
	if !e.Full {
		const note = "The steps have %s orders. Of those that are equivalent at a level, one was run."
		notes = append(notes, fmt.Sprintf(note, grouped(e.Spec.Interleavings().String())))
	}
	for _, f := range e.Findings {
		if f.Verdict() == explore.Inconclusive {
			notes = append(notes, fmt.Sprintf("At %s a race is not ruled out. %s", f.Level, whyInconclusive(f.CutShort, e.Limit, f.Missed)))
		}
	}
	for _, f := range safe {
		if f.Caution != nil {
			replay := source.command(f.Level, "run", e.Spec.Path, "--permutation", f.Caution.Trace.Permutation.String())
			notes = append(notes, fmt.Sprintf("At %s %s See: %s", f.Level, caution(f.Caution), replay))
		}
		if f.Aborts > 0 {
			codes := strings.Join(slices.Sorted(maps.Keys(f.AbortCodes)), " and ")
			notes = append(notes, fmt.Sprintf("At %s your code must handle %s.", f.Level, codes))
		}
	}
	if safe != nil {
		notes = append(notes, "Steps are interleaved whole, so a race inside one is not tried. "+
			"Give a read that decides a write a step of its own.")
	}
	return notes
}

// whyInconclusive explains a search that was cut short, that missed orders, or else in which stored code commits.
func whyInconclusive(cutShort bool, limit, missed int) string {
	switch {
	case cutShort:
		return fmt.Sprintf("The search was cut short after %s. --limit allows more.", counted(limit, "run"))
	case missed > 0:
		return fmt.Sprintf("The search could not follow or repeat %s, as the runs depend on timing or chance.", counted(missed, "order"))
	}
	return "A procedure or DO block ends its own transactions, and the lab cannot put others between its reads and its commits."
}

// caution says what is odd about a safe run.
func caution(e *explore.Example) string {
	if e.HarmlessCycle {
		return "the dependencies can form a cycle, although with this data the results are those of a serial order."
	}
	return "not every order is serializable, although the invariant holds."
}

func levelsOf(findings []*explore.Finding) []level.Level {
	levels := []level.Level{}
	for _, f := range findings {
		levels = append(levels, f.Level)
	}
	return levels
}

func conclusion(e *explore.Report, safe []*explore.Finding) string {
	switch {
	case len(e.Findings) == 1:
		return fmt.Sprintf("%s is %s.", e.Findings[0].Level, e.Findings[0].Verdict())
	case safe == nil:
		return "None of these levels was shown to be safe."
	case len(safe) == 1:
		return fmt.Sprintf("%s is safe.", safe[0].Level)
	}
	fewestAborts := slices.MinFunc(safe, func(a, b *explore.Finding) int {
		byAbortRate := cmp.Compare(a.Aborts*b.Interleavings, b.Aborts*a.Interleavings)
		byWaitRate := cmp.Compare(a.Waits*b.Interleavings, b.Waits*a.Interleavings)
		return cmp.Or(byAbortRate, byWaitRate)
	})
	return fmt.Sprintf("Safe: %s. None of them aborts less often than %s.", level.Join(levelsOf(safe)), fewestAborts.Level)
}

func findingData(e *explore.Report, f *explore.Finding) object {
	data := object{
		{"safe", f.Verdict() == explore.Safe}, {"verdict", f.Verdict()}, {"interleavings", f.Interleavings}, {"sampled", f.CutShort},
		{"unsafe_interleavings", f.Unsafe}, {"not_serializable", f.NotSerializable},
		{"waits", f.Waits}, {"aborts", f.Aborts}, {"abort_codes", f.AbortCodes},
	}
	data.setIf(f.CutShort, "seed", e.Seed)
	if f.Counterexample != nil {
		data.set("counterexample", exampleData(f.Counterexample))
	}
	if f.Caution != nil {
		data.set("caution", exampleData(f.Caution))
	}
	var answers object
	for _, move := range e.Spec.Steps() {
		answers.setIf(f.Answers[move.Step] != nil, move.Step.Name, f.Answers[move.Step])
	}
	return append(data, field{"answers", answers})
}

// addCounterexamples shows each permutation once, for all the levels at which it is the counter-example.
func (r *Report) addCounterexamples(source Source, e *explore.Report) {
	var permutations []string
	findings := map[string][]*explore.Finding{} // by permutation
	for _, f := range e.Findings {
		if f.Counterexample == nil {
			continue
		}
		permutation := f.Counterexample.Trace.Permutation.String()
		if findings[permutation] == nil {
			permutations = append(permutations, permutation)
		}
		findings[permutation] = append(findings[permutation], f)
	}
	for _, permutation := range permutations {
		alike := findings[permutation]
		r.add(heading("Counter-example at " + level.Join(levelsOf(alike))))
		strongest := alike[len(alike)-1]
		r.addExample(source, e, strongest.Level, strongest.Counterexample)
	}
}

func (r *Report) addExample(source Source, e *explore.Report, l level.Level, example *explore.Example) {
	permutation := example.Trace.Permutation.String()
	r.add(code("permutation " + permutation))
	r.add(exampleBlocks(example)...)
	r.add(paragraph("To replay it:"), code(source.command(l, "run", e.Spec.Path, "--permutation", permutation)))
}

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
	var levels object
	var safe []*explore.Finding
	var sampled []level.Level
	for _, f := range e.Findings {
		levels.set(string(f.Level), findingData(e, f))
		word := "UNSAFE"
		if f.Safe() {
			word, safe = "safe", append(safe, f)
		}
		if f.Sampled {
			word, sampled = word+" (sampled)", append(sampled, f.Level)
		}
		share := func(n int) string {
			return fmt.Sprintf("%s %6s", number(n), "("+percent(float64(n)/float64(f.Interleavings))+")")
		}
		summary.Rows = append(summary.Rows, []string{string(f.Level), word, number(f.Interleavings), number(f.Unsafe), share(f.Waits), share(f.Aborts)})
	}
	r.data = object{{"server", source.Server}, {"spec", e.Spec.Path}, {"limit", e.Limit}, {"seed", e.Seed},
		{"safe_levels", levelsOf(safe)}, {"warnings", list(e.Warnings)}, {"levels", levels}}
	r.add(summary, verdict(conclusion(e, safe)))
	notes := slices.Clone(e.Warnings)
	if sampled != nil {
		notes = append(notes, fmt.Sprintf("The steps have %s orders. Past %s feasible ones a level is sampled, here with seed %d, so \"safe\" at %s is evidence and not proof. --limit runs more.",
			grouped(e.Spec.Interleavings().String()), number(e.Limit), e.Seed, level.Join(sampled)))
	}
	for _, f := range safe {
		if f.Aborts > 0 {
			notes = append(notes, fmt.Sprintf("At %s your code must handle %s.", f.Level, strings.Join(slices.Sorted(maps.Keys(f.AbortCodes)), " and ")))
		}
	}
	if safe != nil {
		notes = append(notes, "Steps are interleaved whole, so a race inside one is not tried. Give a read that decides a write a step of its own.")
	}
	r.add(bullets(notes))
	r.addCounterexamples(source, e)
	r.addExposure(source, e, safe)
	return r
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
	case len(e.Findings) == 1 && safe == nil:
		return fmt.Sprintf("%s is unsafe.", e.Findings[0].Level)
	case safe == nil:
		return "None of these levels is safe."
	case len(safe) == 1:
		return fmt.Sprintf("%s is safe.", safe[0].Level)
	}
	calmest := slices.MinFunc(safe, func(a, b *explore.Finding) int {
		return cmp.Or(cmp.Compare(a.Aborts*b.Interleavings, b.Aborts*a.Interleavings), cmp.Compare(a.Waits*b.Interleavings, b.Waits*a.Interleavings))
	})
	return fmt.Sprintf("Safe: %s. None of them aborts less often than %s.", level.Join(levelsOf(safe)), calmest.Level)
}

func findingData(e *explore.Report, f *explore.Finding) object {
	data := object{{"safe", f.Safe()}, {"interleavings", f.Interleavings}, {"sampled", f.Sampled}, {"unsafe_interleavings", f.Unsafe},
		{"waits", f.Waits}, {"aborts", f.Aborts}, {"abort_codes", f.AbortCodes}}
	data.setIf(f.Sampled, "seed", e.Seed)
	if f.Counterexample != nil {
		data.set("counterexample", exampleData(f.Counterexample))
	}
	if f.Exposure != nil {
		data.set("between_transactions", exampleData(f.Exposure))
	}
	var answers object
	for _, move := range e.Spec.Steps() {
		answers.setIf(f.Answers[move.Step] != nil, move.Step.Name, f.Answers[move.Step])
	}
	return append(data, field{"answers", answers})
}

// addCounterexamples shows a permutation once for all the levels that it refutes.
func (r *Report) addCounterexamples(source Source, e *explore.Report) {
	unsafe := slices.DeleteFunc(slices.Clone(e.Findings), (*explore.Finding).Safe)
	for len(unsafe) > 0 {
		permutation := unsafe[0].Counterexample.Trace.Permutation.String()
		var alike []*explore.Finding
		unsafe = slices.DeleteFunc(unsafe, func(f *explore.Finding) bool {
			if f.Counterexample.Trace.Permutation.String() != permutation {
				return false
			}
			alike = append(alike, f)
			return true
		})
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

func (r *Report) addExposure(source Source, e *explore.Report, safe []*explore.Finding) {
	exposed := slices.DeleteFunc(slices.Clone(safe), func(f *explore.Finding) bool { return f.Exposure == nil })
	if len(exposed) == 0 {
		return
	}
	strongest := exposed[len(exposed)-1]
	answers := table{Head: []string{"Step", "Can return, at " + string(strongest.Level)}}
	for _, move := range e.Spec.Steps() {
		if seen := strongest.Answers[move.Step]; seen != nil {
			answers.Rows = append(answers.Rows, []string{move.Step.Name, strings.Join(seen, "\n")})
		}
	}
	r.add(heading("What others can see between a session's transactions"),
		paragraph(fmt.Sprintf("A level isolates one transaction, not a session that commits several. At %s, others can see or act on a state between them. "+
			"If that must not happen, make them one transaction.", level.Join(levelsOf(exposed)))))
	if answers.Rows != nil {
		r.add(answers)
	}
	r.addExample(source, e, strongest.Level, strongest.Exposure)
}

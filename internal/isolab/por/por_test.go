package por

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type access struct {
	variable int
	write    bool
}

func conflicts(a, b *access) bool { return a.variable == b.variable && (a.write || b.write) }

// A thread skips its next instruction after reading a variable that thread 0 wrote last.
type program [][]access

// run follows a schedule and then the lowest thread. It returns who wrote what each read saw, and each variable's writers.
func (p program) run(schedule []Event[access]) (events []Event[access], outcome string, choices [][]int) {
	next := make([]int, len(p))
	writers := map[int][]int{}
	seen := make([][]int, len(p))
	for {
		var ready []int
		for thread := range p {
			if next[thread] < len(p[thread]) {
				ready = append(ready, thread)
			}
		}
		if ready == nil {
			return events, fmt.Sprint(seen, writers), choices
		}
		thread := ready[0]
		if len(events) < len(schedule) {
			thread = schedule[len(events)].Thread
		}
		a := p[thread][next[thread]]
		next[thread]++
		events = append(events, Event[access]{Thread: thread, EnabledBy: None, Footprint: a})
		choices = append(choices, ready)
		if history := writers[a.variable]; a.write {
			writers[a.variable] = append(history, thread)
		} else {
			seen[thread] = append(seen[thread], len(history))
			if len(history) > 0 && history[len(history)-1] == 0 {
				next[thread]++
			}
		}
	}
}

func (p program) everyOutcome(schedule []Event[access], outcomes map[string]bool) {
	_, outcome, choices := p.run(schedule)
	if len(choices) == len(schedule) {
		outcomes[outcome] = true
		return
	}
	for _, thread := range choices[len(schedule)] {
		p.everyOutcome(append(slices.Clip(schedule), Event[access]{Thread: thread}), outcomes)
	}
}

func TestEachClassRunsOnce(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := make(program, 2+random.IntN(3))
		for thread := range p {
			for range 1 + random.IntN(9/len(p)) {
				p[thread] = append(p[thread], access{random.IntN(3), random.IntN(2) == 0})
			}
		}
		want, got := map[string]bool{}, map[string]bool{}
		p.everyOutcome(nil, want)
		search := Search[access]{Dependent: conflicts, Random: random}
		for schedule, ok := search.Next(); ok; schedule, ok = search.Next() {
			events, outcome, _ := p.run(schedule)
			if isNew := search.Add(events); got[outcome] || !isNew {
				t.Fatalf("seed %d: %s ran twice", seed, outcome)
			}
			got[outcome] = true
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: %v has %d classes, and %d ran", seed, p, len(want), len(got))
		}
	}
}

func TestRevisedRelationFindsMore(t *testing.T) {
	p := program{{{0, true}, {1, true}}, {{1, true}, {0, true}}}
	known := 0
	search := Search[access]{Dependent: func(a, b *access) bool { return a.variable <= known && conflicts(a, b) }}
	outcomes := map[string]bool{}
	for ; known < 2; known++ {
		search.Revise()
		for schedule, ok := search.Next(); ok; schedule, ok = search.Next() {
			events, outcome, _ := p.run(schedule)
			search.Add(events)
			outcomes[outcome] = true
		}
	}
	if len(outcomes) != 3 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

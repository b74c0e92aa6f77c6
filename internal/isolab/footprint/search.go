package footprint

import (
	"math/rand/v2"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/por"
)

// Search finds one schedule for each class of equivalent runs.
type Search struct {
	model *Model
	runs  por.Search[turn]
	// basis is the knowledge by which the runs so far were analysed.
	basis knowledge
}

// turn is the footprint of a turn, and a bit for each session that acted in it.
type turn struct {
	footprint
	sessions uint64
	label    string
}

// NewSearch starts a search. random, if set, decides the order in which it goes.
func (m *Model) NewSearch(random *rand.Rand) *Search {
	s := &Search{model: m}
	s.runs.Random = random
	s.runs.Dependent = func(a, b *turn) bool {
		return a.sessions&b.sessions != 0 || s.basis.dependent(&a.footprint, &b.footprint)
	}
	return s
}

// Next returns the choices that the next run must start with. It reports false when no class is left.
func (s *Search) Next() (schedule []play.Choice, ok bool) {
	events, ok := s.runs.Next()
	for _, e := range events {
		schedule = append(schedule, play.Choice{Thread: e.Thread, Label: e.Footprint.label})
	}
	return schedule, ok
}

// Add takes a complete run, and reports whether it is the first of its class.
func (s *Search) Add(trace *play.Trace) bool {
	events := s.model.events(trace)
	if s.basis != s.model.knowledge {
		s.basis = s.model.knowledge
		s.runs.Revise()
	}
	return s.runs.Add(events)
}

// Package por is dynamic partial-order reduction: it picks one schedule from each class of equivalent ones.
// Two schedules are equivalent if they differ only in the order of events that are independent.
// Run what Search.Next returns, and give the run to Search.Add. It is internal to txdb.
//
// A race is two dependent events of different threads with nothing between them in the happens-before order. For each
// race of each run, the search makes sure that some run starts with the reversed race: all the events that do not depend
// on the first, and then the second. These are the wake-up sequences of Abdulla and others, "Optimal Dynamic Partial Order
// Reduction" (2014). In place of their sleep sets it remembers the runs, in which an event is named by its causal past.
// So a footprint may depend on how its event turned out, and the relation may grow during the search.
//
// No class is missed. Take a run that shares a longest prefix with a missing one, and the event that would come next there.
// Reversing its last race keeps the prefix and moves the event earlier, so in the end it extends the prefix.
package por

import (
	"math/rand/v2"
	"slices"
)

// None is the index of no event.
const None = -1

// Event is one step of a thread. F describes what it touched.
type Event[F any] struct {
	Thread int
	// EnabledBy is the index of an earlier event without which this one cannot happen, or None.
	EnabledBy int
	// Forced says that it happened because nothing else could. It is no part of a schedule.
	Forced    bool
	Footprint F
}

// Search enumerates the classes of one program's runs.
type Search[F any] struct {
	// Dependent reports whether the order of two events may matter. It must be symmetric.
	Dependent func(a, b *F) bool
	// Random, if set, picks the next race to reverse. Otherwise the oldest goes first.
	Random *rand.Rand

	runs    [][]Event[F]
	runsOf  map[name][]int // the runs that hold an event, in rising order
	classes map[name]bool
	queued  map[name]bool
	queue   []reversal
}

// reversal is a race, by the indexes of its run and its events.
type reversal struct {
	run, first, second int
	// frontier names the last event of each thread in the reversed race. A run that holds them all starts with it.
	frontier []name
}

// Next returns the events with which the next run must start, as earlier runs had them. It reports false when no class is left.
func (s *Search[F]) Next() (schedule []Event[F], ok bool) {
	if s.runs == nil {
		return nil, true
	}
	for len(s.queue) > 0 {
		if s.Random != nil {
			i := s.Random.IntN(len(s.queue))
			s.queue[0], s.queue[i] = s.queue[i], s.queue[0]
		}
		r := s.queue[0]
		s.queue = s.queue[1:]
		if !s.covers(r.frontier) {
			return newOrder(s.runs[r.run], s.Dependent).schedule(r.first, r.second), true
		}
	}
	return nil, false
}

// Add takes a complete run, and reports whether it is the first of its class.
func (s *Search[F]) Add(run []Event[F]) bool {
	if s.runs == nil {
		s.runsOf, s.classes, s.queued = map[name][]int{}, map[name]bool{}, map[name]bool{}
	}
	o := newOrder(run, s.Dependent)
	class := combine(o.names)
	if s.classes[class] {
		return false
	}
	s.classes[class] = true
	index := len(s.runs)
	s.runs = append(s.runs, run)
	for _, event := range o.names {
		s.runsOf[event] = append(s.runsOf[event], index)
	}
	for second := range run {
		for _, first := range o.races(second) {
			frontier := o.frontier(first, second)
			// The key tells which event goes last, since that one may turn out to depend on the others after all.
			if key := combine(frontier) + hash(uint64(run[second].Thread)); !s.queued[key] {
				s.queued[key] = true
				s.queue = append(s.queue, reversal{index, first, second, frontier})
			}
		}
	}
	return true
}

// Revise must be called when Dependent has come to hold for more pairs. It looks at the earlier runs again.
func (s *Search[F]) Revise() {
	runs := s.runs
	s.runs = nil
	s.queue = nil
	for _, run := range runs {
		s.Add(run)
	}
}

// covers reports whether one run holds all the events.
func (s *Search[F]) covers(events []name) bool {
	rarest := slices.MinFunc(events, func(a, b name) int { return len(s.runsOf[a]) - len(s.runsOf[b]) })
	return slices.ContainsFunc(s.runsOf[rarest], func(run int) bool {
		return !slices.ContainsFunc(events, func(event name) bool {
			_, holds := slices.BinarySearch(s.runsOf[event], run)
			return !holds
		})
	})
}

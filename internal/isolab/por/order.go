package por

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// name identifies an event across runs. It is a hash of its thread and of its causal past.
type name uint64

func hash(n uint64) name { return name(xxhash.Sum64(binary.LittleEndian.AppendUint64(nil, n))) }

// combine names a set of events, in whatever order they are given.
func combine(events []name) (sum name) {
	for _, event := range events {
		sum += event
	}
	return sum
}

// clock is a vector clock: for each thread of a run, the index of one of its events, or None.
type clock []int

// order is the happens-before order of a run.
type order[F any] struct {
	run       []Event[F]
	dependent func(a, b *F) bool
	threads   []int
	slots     []int // by event, the index of its thread in threads

	// These are by event. Its direct predecessors are the last event of each thread that it must follow.
	direct []clock
	past   []clock // the last event of each thread that happens before it
	names  []name
}

func newOrder[F any](run []Event[F], dependent func(a, b *F) bool) *order[F] {
	o := &order[F]{run: run, dependent: dependent}
	for _, e := range run {
		if !slices.Contains(o.threads, e.Thread) {
			o.threads = append(o.threads, e.Thread)
		}
		o.slots = append(o.slots, slices.Index(o.threads, e.Thread))
	}
	for i := range run {
		direct := o.predecessors(i, None)
		o.direct = append(o.direct, direct)
		o.past = append(o.past, o.closure(direct))
		o.names = append(o.names, o.name(i, o.past[i]))
	}
	return o
}

func (o *order[F]) emptyClock() clock { return slices.Repeat(clock{None}, len(o.threads)) }

// mustFollow reports whether an event cannot go before an earlier one at all.
func (o *order[F]) mustFollow(later, earlier int) bool {
	a, b := &o.run[earlier], &o.run[later]
	return a.Thread == b.Thread || a.Forced || b.Forced || b.EnabledBy == earlier
}

// predecessors returns an event's direct predecessors, as they would be without another event, which may be None.
func (o *order[F]) predecessors(event, without int) clock {
	direct := o.emptyClock()
	for i := event - 1; i >= 0; i-- {
		if direct[o.slots[i]] == None && i != without &&
			(o.mustFollow(event, i) || o.dependent(&o.run[i].Footprint, &o.run[event].Footprint)) {
			direct[o.slots[i]] = i
		}
	}
	return direct
}

// closure adds to some events all that happen before them.
func (o *order[F]) closure(events clock) clock {
	all := slices.Clone(events)
	for _, event := range events {
		if event == None {
			continue
		}
		for slot, earlier := range o.past[event] {
			all[slot] = max(all[slot], earlier)
		}
	}
	return all
}

func (o *order[F]) namesOf(events clock) (names []name) {
	for _, event := range events {
		if event != None {
			names = append(names, o.names[event])
		}
	}
	return names
}

func (o *order[F]) name(event int, past clock) name {
	return hash(uint64(hash(uint64(o.run[event].Thread)) + combine(o.namesOf(past))))
}

func (o *order[F]) happensBefore(earlier, later int) bool {
	return o.past[later][o.slots[earlier]] >= earlier
}

// races returns the earlier events with which an event races.
func (o *order[F]) races(second int) (firsts []int) {
	for _, first := range o.direct[second] {
		if first == None || o.mustFollow(second, first) {
			continue
		}
		comesBetween := func(other int) bool { return other != None && o.happensBefore(first, other) }
		if !slices.ContainsFunc(o.direct[second], comesBetween) {
			firsts = append(firsts, first)
		}
	}
	return firsts
}

// unaffectedBy returns the events that can happen without one of them.
func (o *order[F]) unaffectedBy(event int) (others []int) {
	for i := range o.run {
		if i != event && !o.happensBefore(event, i) {
			others = append(others, i)
		}
	}
	return others
}

// frontier returns reversal.frontier for a race.
func (o *order[F]) frontier(first, second int) []name {
	last := o.emptyClock()
	for _, i := range o.unaffectedBy(first) {
		last[o.slots[i]] = i
	}
	last[o.slots[second]] = None
	return append(o.namesOf(last), o.name(second, o.closure(o.predecessors(second, first))))
}

// schedule returns the events of a reversed race.
func (o *order[F]) schedule(first, second int) (events []Event[F]) {
	for _, i := range append(o.unaffectedBy(first), second) {
		if !o.run[i].Forced {
			events = append(events, o.run[i])
		}
	}
	return events
}

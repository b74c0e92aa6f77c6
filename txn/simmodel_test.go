package txn

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const simKeys = 8

// model is what the simulation knows must be true. It shares no logic with the engine.
type model struct {
	states    [][simKeys]int // after each commit; absent marks a missing key
	committed []*modelTxn    // committed[i] led to states[i+1]
	hasSlot   bool
	confirmed int // how many of the commits that wrote something its consumer has
}

type modelTxn struct {
	name     string
	level    Level
	snapshot int // an index into states, or -1 if it reads the newest
	writes   map[int]int
	reserved map[int]modelReservation
	reads    []modelRead
}

// modelRead says that a key was read as it was in states[state].
type modelRead struct {
	key, state   int
	found        bool
	ignoresValue bool // so that no reservation changes it
}

func newModel() *model {
	var empty [simKeys]int
	for k := range empty {
		empty[k] = absent
	}
	return &model{states: [][simKeys]int{empty}}
}

func (m *model) newest() int { return len(m.states) - 1 }

// read returns what t must find under k in the given state, and notes the read.
func (m *model) read(t *modelTxn, k, state int) int {
	if value, own := t.writes[k]; own {
		return value
	}
	value := m.states[state][k]
	t.reads = append(t.reads, modelRead{key: k, state: state, found: value != absent})
	return value + t.reserved[k].sum
}

func (m *model) changedSince(r modelRead) bool {
	return slices.ContainsFunc(m.committed[r.state:], func(t *modelTxn) bool { return t.changes(r) })
}

func (m *model) commit(t *modelTxn) {
	state := m.states[m.newest()]
	for k, r := range t.reserved {
		state[k] += r.sum
	}
	for k, value := range t.writes {
		state[k] = value
	}
	m.states, m.committed = append(m.states, state), append(m.committed, t)
}

// describe formats the newest state as the function recovered does.
func (m *model) describe(prepared map[string]*modelTxn) string {
	var parts []string
	for k, value := range m.states[m.newest()] {
		if value != absent {
			parts = append(parts, fmt.Sprintf("%d=%d", k, value))
		}
	}
	for _, gid := range slices.Sorted(maps.Keys(prepared)) {
		parts = append(parts, "prepared:"+gid)
	}
	return strings.Join(append(parts, m.unconfirmed()...), " ")
}

// precedes reports whether commit i must come before commit j in a serial order.
func (m *model) precedes(i, j int) bool {
	a, b := m.committed[i], m.committed[j]
	for _, r := range a.reads {
		if b.changes(r) && j >= r.state && (a.level != RepeatableRead || m.replacedRow(r, j)) {
			return true // a did not see b's write
		}
	}
	for _, r := range b.reads {
		if a.changes(r) && i < r.state {
			return true // b saw a's write, or a later one
		}
	}
	return false
}

// replacedRow reports whether commit j was the first to write a row that r found.
func (m *model) replacedRow(r modelRead, j int) bool {
	return r.found && !slices.ContainsFunc(m.committed[r.state:j], func(t *modelTxn) bool { return t.changes(r) })
}

// cycle returns transactions of a level that no serial order explains, or nil.
// At repeatable read only the rows that were found count as read.
func (m *model) cycle(level Level) []string {
	const open, closed = 1, 2
	color := make([]int, len(m.committed))
	var search func(i int) []string
	search = func(i int) []string {
		if color[i] == closed || m.committed[i].level != level {
			return nil
		} else if color[i] == open {
			return []string{m.committed[i].name}
		}
		color[i] = open
		for j := range m.committed {
			if j != i && color[j] != closed && m.precedes(i, j) {
				if path := search(j); path != nil {
					return append([]string{m.committed[i].name}, path...)
				}
			}
		}
		color[i] = closed
		return nil
	}
	for i := range m.committed {
		if path := search(i); path != nil {
			return path
		}
	}
	return nil
}

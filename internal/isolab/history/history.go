// Package history reads and writes histories in the forms that Elle uses, EDN and JSON.
// In a list-append history each key holds a list, and a transaction appends unique elements to
// lists and reads whole lists. In one of registers, each write replaces a key's value by a unique one.
// One of reservations is txdb's own: its writes add unique elements to a key in no order, and a read returns their set.
// It is internal to txdb.
package history

import (
	"strconv"
	"strings"
)

// Atom is a key or a list element. A natural number stands for itself. Anything else
// gets a negative number, which History.Format turns back into its text.
type Atom int64

// Op is a write of Element to Key, or a read of Key that returned List. A register reads as a list of at most one element.
type Op struct {
	Write   bool
	Key     Atom
	Element Atom
	List    []Atom
	// Predicate marks a read that searched for the key and found no row, so that
	// there was no row to lock.
	Predicate bool
}

// Outcome is how a transaction ended, under Elle's name.
type Outcome string

// The outcomes.
const (
	Committed Outcome = "ok"
	Aborted   Outcome = "fail"
	Unknown   Outcome = "info"
)

// Txn is a transaction. Its reads count only if it committed.
type Txn struct {
	Index   int // of the entry that completes it
	Line    int // of that entry in its file, if it is from one
	Outcome Outcome
	Ops     []Op
	// Process is "" if the history names none.
	Process string
	// Started and Ended are positions among the entries, which are in the order of real time.
	Started, Ended int
}

// NotRecorded is the Started of a transaction whose start has no entry.
const NotRecorded = -1

// Name is how reports refer to the transaction.
func (t Txn) Name() string { return "T" + strconv.Itoa(t.Index) }

// History is a set of transactions, roughly in the order in which they ended.
type History struct {
	Path string
	Txns []Txn
	// Registers says that writes replace values, and do not append.
	Registers bool
	// Reservations says that writes commute. Capacity, unless zero, is how many of them a key has room for.
	Reservations bool
	Capacity     int
	atoms        []string // the text of atom -1, -2 and so on
}

// Format returns an atom as its file has it.
func (h *History) Format(a Atom) string {
	if a < 0 {
		return h.atoms[-a-1]
	}
	return strconv.FormatInt(int64(a), 10)
}

// FormatList returns what a read gave: a register's value, or a list in brackets, without its middle if it is long.
func (h *History) FormatList(list []Atom) string {
	if h.Registers && len(list) == 0 {
		return "nil"
	}
	if h.Registers {
		return h.Format(list[0])
	}
	const head, tail = 2, 6
	var words []string
	for i, a := range list {
		if i < head || i >= len(list)-tail || len(list) <= head+tail+1 {
			words = append(words, h.Format(a))
		} else if i == head {
			words = append(words, "...")
		}
	}
	return "[" + strings.Join(words, " ") + "]"
}

// FormatOps returns what a transaction did.
func (h *History) FormatOps(t Txn) string {
	words := make([]string, len(t.Ops))
	for i, op := range t.Ops {
		switch {
		case op.Write && h.Registers:
			words[i] = "write " + h.Format(op.Element) + " to " + h.Format(op.Key)
		case op.Write && h.Reservations:
			words[i] = "reserve " + h.Format(op.Element) + " in " + h.Format(op.Key)
		case op.Write:
			words[i] = "append " + h.Format(op.Element) + " to " + h.Format(op.Key)
		case t.Outcome == Committed:
			words[i] = "read " + h.Format(op.Key) + " as " + h.FormatList(op.List)
		default:
			words[i] = "read " + h.Format(op.Key)
		}
	}
	return strings.Join(words, "; ")
}

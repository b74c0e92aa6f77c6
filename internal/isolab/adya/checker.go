package adya

import (
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

type atom = history.Atom

// checker is the state of one Check. It refers to a transaction by its index in Txns.
type checker struct {
	*history.History
	graph
	keys     map[atom]*keyState
	keyOrder []*keyState
	found    map[*Kind]*Anomaly
}

// keyState is all that the history does with one key.
type keyState struct {
	key     atom
	appends map[atom]*appended
	written []*appended
	reads   []read
	// longest is the read that shows the order of the versions.
	longest read
	// broken says that the reads fit no order, so that no edge can be inferred.
	broken bool
}

// appended is one append of an element.
type appended struct {
	element        atom
	txn            int
	previous, next *appended // by the same transaction to the same key
	observed       bool
	lastSeenIn     int // the number of the last read that returned it
}

// read is a committed read, without the elements of aborted transactions.
type read struct {
	txn       int
	list      []atom
	predicate bool
	// afterOwn says that the transaction had appended to the key, and thenWrote that it did so later.
	afterOwn, thenWrote bool
}

func (c *checker) key(key atom) *keyState {
	if c.keys[key] == nil {
		c.keys[key] = &keyState{key: key, appends: map[atom]*appended{}}
		c.keyOrder = append(c.keyOrder, c.keys[key])
	}
	return c.keys[key]
}

func (c *checker) name(txn int) string { return c.Txns[txn].Name() }

func (c *checker) aborted(a *appended) bool { return c.Txns[a.txn].Outcome == history.Aborted }

// report counts a case, and explains it if it is the first of its kind.
func (c *checker) report(kind *Kind, explain func() string, txns ...int) {
	if c.found[kind] == nil {
		a := &Anomaly{Kind: kind, Explanation: []string{explain()}, Shortest: true}
		for _, txn := range slices.Compact(txns) {
			a.Txns = append(a.Txns, c.Txns[txn])
		}
		c.found[kind] = a
	}
	c.found[kind].Count++
}

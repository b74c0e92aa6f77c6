package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

type atom = history.Atom

type checker struct {
	*history.History
	graph
	keys     map[atom]*keyState
	keyOrder []*keyState
	found    map[*Kind]*Anomaly
}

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

type appended struct {
	element        atom
	txn            int
	previous, next *appended // by the same transaction to the same key
	observed       bool
	lastSeenIn     int // the number of a read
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

func (c *checker) indexAppends() error {
	for i, txn := range c.Txns {
		for _, op := range txn.Ops {
			if !op.Append {
				continue
			}
			k, a := c.key(op.Key), &appended{element: op.Element, txn: i}
			// A retry may repeat the elements of an attempt that failed.
			if other := k.appends[op.Element]; other != nil && txn.Outcome == history.Aborted {
				continue
			} else if other != nil && !c.aborted(other) {
				return fmt.Errorf("%s:%d: %s is appended to key %s again, after line %d; the check needs every element of a key to be unique",
					c.Path, txn.Line, c.Spell(op.Element), c.Spell(op.Key), c.Txns[other.txn].Line)
			}
			if n := len(k.written); n > 0 && k.written[n-1].txn == i {
				a.previous, k.written[n-1].next = k.written[n-1], a
			}
			k.appends[op.Element], k.written = a, append(k.written, a)
		}
	}
	return nil
}

func (c *checker) examineReads() {
	number := 0
	for i, txn := range c.Txns {
		if txn.Outcome != history.Committed {
			continue
		}
		own, writes := map[atom][]atom{}, map[atom]bool{}
		for _, op := range txn.Ops {
			writes[op.Key] = writes[op.Key] || op.Append
		}
		for _, op := range txn.Ops {
			if op.Append {
				own[op.Key] = append(own[op.Key], op.Element)
				continue
			}
			number++
			k := c.key(op.Key)
			r := read{i, c.examine(k, i, op.List, own[op.Key], number), op.Predicate, own[op.Key] != nil, writes[op.Key]}
			k.reads = append(k.reads, r)
			if len(r.list) > len(k.longest.list) {
				k.longest = r
			}
		}
	}
}

// examine reports what is wrong with a read by itself, and returns the elements that count.
func (c *checker) examine(k *keyState, txn int, list, own []atom, number int) []atom {
	complain := func(kind *Kind, other int, format string, elements ...atom) {
		c.report(kind, func() string {
			args := []any{c.name(other)}
			for _, element := range elements {
				args = append(args, c.Spell(element))
			}
			return fmt.Sprintf("%s read key %s as %s, but ", c.name(txn), c.Spell(k.key), c.SpellList(list)) + fmt.Sprintf(format, args...)
		}, other, txn)
	}
	ownSeen, void := 0, false
	for _, element := range list {
		switch a := k.appends[element]; {
		case a == nil:
			complain(garbage, txn, "nobody appended %[2]s.", element)
			void = true
		case a.lastSeenIn == number:
			complain(duplicate, a.txn, "%s appended %s only once.", element)
			k.broken = true
		case c.aborted(a):
			complain(g1a, a.txn, "%s, which appended %s, aborted.", element)
			void = true
		default:
			if a.txn == txn {
				ownSeen++
			} else if a.previous != nil && a.previous.lastSeenIn != number {
				complain(incompatible, a.txn, "%s appended %s before %s.", a.previous.element, element)
				k.broken = true
			}
			a.lastSeenIn, a.observed = number, true
		}
	}
	if ownSeen > len(own) || !slices.Equal(list[max(0, len(list)-len(own)):], own) && !c.interleaved(k, list, own) {
		c.report(internal, func() string {
			return fmt.Sprintf("%s read key %s as %s, but by then had itself appended %s to it.", c.name(txn), c.Spell(k.key), c.SpellList(list), c.SpellList(own))
		}, txn)
	}
	if len(list) > 0 {
		if a := k.appends[list[len(list)-1]]; a != nil && a.next != nil && a.txn != txn && !c.aborted(a) {
			complain(g1b, a.txn, "%s went on to append %s before it committed.", a.next.element)
		}
	}
	if void {
		return slices.DeleteFunc(slices.Clone(list), func(element atom) bool { return k.appends[element] == nil || c.aborted(k.appends[element]) })
	}
	return list
}

// interleaved reports whether a list has all of a transaction's own appends in
// order, though with others' after or among them. That is a cycle, and is reported as one.
func (c *checker) interleaved(k *keyState, list, own []atom) bool {
	txn := k.appends[own[0]].txn
	return slices.Equal(own, slices.DeleteFunc(slices.Clone(list), func(element atom) bool { return k.appends[element] == nil || k.appends[element].txn != txn }))
}

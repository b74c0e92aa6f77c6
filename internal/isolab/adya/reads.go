package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

// indexAppends records who appended each element. It fails if an element is appended twice.
func (c *checker) indexAppends() error {
	for i, txn := range c.Txns {
		for _, op := range txn.Ops {
			if !op.Write {
				continue
			}
			k := c.key(op.Key)
			a := &appended{element: op.Element, txn: i}
			// A retry may repeat the elements of an attempt that failed.
			other := k.appends[op.Element]
			if other != nil && txn.Outcome == history.Aborted {
				continue
			}
			if other != nil && !c.aborted(other) {
				return fmt.Errorf("%s:%d: %s is written to key %s again, after line %d; "+
					"the check needs every element of a key to be unique",
					c.Path, txn.Line, c.Format(op.Element), c.Format(op.Key), c.Txns[other.txn].Line)
			}
			if n := len(k.written); n > 0 && k.written[n-1].txn == i {
				a.previous = k.written[n-1]
				a.previous.next = a
			}
			k.appends[op.Element] = a
			k.written = append(k.written, a)
		}
	}
	return nil
}

// examineReads checks each read of a committed transaction, and records it under its key.
func (c *checker) examineReads() {
	number := 0
	for i, txn := range c.Txns {
		if txn.Outcome != history.Committed {
			continue
		}
		own := map[atom][]atom{}  // by key, what the transaction has appended so far
		writes := map[atom]bool{} // the keys that it ever appends to
		for _, op := range txn.Ops {
			writes[op.Key] = writes[op.Key] || op.Write
		}
		for _, op := range txn.Ops {
			if op.Write {
				own[op.Key] = append(own[op.Key], op.Element)
				continue
			}
			number++
			k := c.key(op.Key)
			list := c.examine(k, i, op.List, own[op.Key], number)
			r := read{txn: i, list: list, predicate: op.Predicate, afterOwn: own[op.Key] != nil, thenWrote: writes[op.Key]}
			k.reads = append(k.reads, r)
			if len(r.list) > len(k.longest.list) {
				k.longest = r
			}
		}
	}
}

// examine reports the anomalies that one read shows by itself. own holds what the reader had appended to the key,
// and number identifies the read. It returns the list without the elements that are garbage or aborted.
func (c *checker) examine(k *keyState, txn int, list, own []atom, number int) []atom {
	reportList := func(kind *Kind, other int, format string, elements ...atom) {
		c.report(kind, func() string {
			args := []any{c.name(other)}
			for _, element := range elements {
				args = append(args, c.Format(element))
			}
			return fmt.Sprintf("%s read key %s as %s, but ", c.name(txn), c.Format(k.key), c.FormatList(list)) +
				fmt.Sprintf(format, args...)
		}, other, txn)
	}
	ownSeen := 0
	hasInvalid := false
	for _, element := range list {
		switch a := k.appends[element]; {
		case a == nil:
			reportList(garbage, txn, "nobody appended %[2]s.", element)
			hasInvalid = true
		case a.lastSeenIn == number:
			reportList(duplicate, a.txn, "%s appended %s only once.", element)
			k.broken = true
		case c.aborted(a):
			reportList(g1a, a.txn, "%s, which appended %s, aborted.", element)
			hasInvalid = true
		default:
			if a.txn == txn {
				ownSeen++
			} else if a.previous != nil && a.previous.lastSeenIn != number {
				reportList(incompatible, a.txn, "%s appended %s before %s.", a.previous.element, element)
				k.broken = true
			}
			a.lastSeenIn = number
			a.observed = true
		}
	}
	endsWithOwn := slices.Equal(list[max(0, len(list)-len(own)):], own)
	if ownSeen > len(own) || !endsWithOwn && !c.interleaved(k, list, own) {
		c.report(internal, func() string {
			return fmt.Sprintf("%s read key %s as %s, but by then had itself appended %s to it.",
				c.name(txn), c.Format(k.key), c.FormatList(list), c.FormatList(own))
		}, txn)
	}
	if len(list) > 0 {
		if a := k.appends[list[len(list)-1]]; a != nil && a.next != nil && a.txn != txn && !c.aborted(a) {
			reportList(g1b, a.txn, "%s went on to append %s before it committed.", a.next.element)
		}
	}
	if hasInvalid {
		return slices.DeleteFunc(slices.Clone(list), func(element atom) bool {
			return k.appends[element] == nil || c.aborted(k.appends[element])
		})
	}
	return list
}

// interleaved reports whether a list has all of a transaction's own appends in
// order, though with others' after or among them. That is a cycle, and is reported as one.
func (c *checker) interleaved(k *keyState, list, own []atom) bool {
	txn := k.appends[own[0]].txn
	ownInList := slices.DeleteFunc(slices.Clone(list), func(element atom) bool {
		return k.appends[element] == nil || k.appends[element].txn != txn
	})
	return slices.Equal(own, ownInList)
}

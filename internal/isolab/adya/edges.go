package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

// maxDirectEdges is the size past which the edges from many readers to many writers go through a hub.
const maxDirectEdges = 1024

func (c *checker) inferFromLists() {
	c.examineReads()
	for _, key := range c.keyOrder {
		c.inferEdges(key)
	}
}

// inferEdges adds the dependencies that the reads and appends of one key show.
func (c *checker) inferEdges(k *keyState) {
	c.findLostUpdates(k)
	order := k.longest.list
	for _, r := range k.reads {
		if !slices.Equal(r.list, order[:len(r.list)]) {
			k.broken = true
			c.report(incompatible, func() string { return c.explainDisagreement(k, r) }, r.txn, k.longest.txn)
		}
	}
	if k.broken {
		return
	}
	for i := 1; i < len(order); i++ {
		c.link(edge{k.appends[order[i-1]].txn, k.appends[order[i]].txn, ww, k.key, order[:i], order[i]})
	}
	var readsOfWhole []read
	for _, r := range k.reads {
		var last *appended
		if len(r.list) > 0 {
			last = k.appends[r.list[len(r.list)-1]]
			c.link(edge{last.txn, r.txn, wr, k.key, r.list, last.element})
		}
		switch {
		case last != nil && (last.txn == r.txn || last.next != nil): // already covered by a ww edge, or reported as G1b
		case len(r.list) < len(order):
			c.link(missed(k, r, k.appends[order[len(r.list)]]))
		default:
			readsOfWhole = append(readsOfWhole, r)
		}
	}
	c.linkUnobserved(k, readsOfWhole)
}

// missed returns the rw edge from a read to an append that it did not see.
func missed(k *keyState, r read, a *appended) edge {
	e := edge{r.txn, a.txn, rw, k.key, r.list, a.element}
	if r.predicate {
		e.kind = predicateRW
	}
	return e
}

// linkUnobserved places the committed appends that nobody read. Their order is
// unknown, but all come after every element that was read.
func (c *checker) linkUnobserved(k *keyState, readers []read) {
	var unobserved []*appended
	unobservedBy := map[int]*appended{}
	for _, a := range k.written {
		if !a.observed && c.Txns[a.txn].Outcome == history.Committed && unobservedBy[a.txn] == nil {
			unobserved = append(unobserved, a)
			unobservedBy[a.txn] = a
			if order := k.longest.list; len(order) > 0 {
				c.link(edge{k.appends[order[len(order)-1]].txn, a.txn, ww, k.key, order, a.element})
			}
		}
	}
	c.linkMissed(k, readers, unobserved)
}

// linkMissed makes each reader precede each of the writes, which have one transaction each.
func (c *checker) linkMissed(k *keyState, readers []read, writes []*appended) {
	writeOf := make(map[int]*appended, len(writes))
	for _, a := range writes {
		writeOf[a.txn] = a
	}
	// Through a hub, a transaction that is on both sides would seem to depend on itself.
	var both, onlyRead []read
	isReader := map[int]bool{}
	for _, r := range readers {
		isReader[r.txn] = true
		if writeOf[r.txn] != nil {
			both = append(both, r)
		} else {
			onlyRead = append(onlyRead, r)
		}
	}
	c.linkAll(k, onlyRead, writes)
	if len(both)*len(writes) <= maxDirectEdges {
		c.linkAll(k, both, writes)
		return
	}
	c.linkAll(k, both, slices.DeleteFunc(slices.Clone(writes), func(a *appended) bool { return isReader[a.txn] }))
	// Among themselves, a chain in both directions makes each reach every other without an edge for each pair.
	for i := 1; i < len(both); i++ {
		c.link(missed(k, both[i-1], writeOf[both[i].txn]))
		c.link(missed(k, both[i], writeOf[both[i-1].txn]))
	}
}

// linkAll adds an rw edge from each reader to each writer, through a hub if they are many.
func (c *checker) linkAll(k *keyState, readers []read, writers []*appended) {
	if len(readers)*len(writers) > maxDirectEdges {
		hub := c.nodes
		c.nodes++
		for _, a := range writers {
			c.link(edge{from: hub, to: a.txn, kind: fromHub, element: a.element})
		}
		writers = []*appended{{txn: hub}}
	}
	for _, r := range readers {
		for _, a := range writers {
			c.link(missed(k, r, a))
		}
	}
}

// findLostUpdates reports transactions that read the same version of a key and then both appended to it.
func (c *checker) findLostUpdates(k *keyState) {
	type state struct {
		length int
		last   atom
	}
	first := map[state]int{}
	for _, r := range k.reads {
		if !r.thenWrote || r.afterOwn || r.predicate {
			continue
		}
		v := state{length: len(r.list)}
		if v.length > 0 {
			v.last = r.list[v.length-1]
		}
		if other, taken := first[v]; taken && other != r.txn {
			c.report(lostUpdate, func() string {
				return fmt.Sprintf("%s and %s both read key %s as %s and then wrote to it, "+
					"so one of them wrote without having seen the other's write.",
					c.name(other), c.name(r.txn), c.Format(k.key), c.FormatList(r.list))
			}, other, r.txn)
		}
		first[v] = r.txn
	}
}

package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

// Reservations commute, so two of them have no order, and there is no ww edge. A read shows the
// set of those that have taken effect: it follows each of them, and precedes all the others.

// inferFromReservations reports the anomalies of single reads and keys, and adds the edges of the reads.
func (c *checker) inferFromReservations() {
	for i, txn := range c.Txns {
		if txn.Outcome == history.Committed {
			c.examineReservationReads(i)
		}
	}
	for _, k := range c.keyOrder {
		isVoid := func(a *appended) bool { return !a.observed && !c.committed(a.txn) }
		effective := slices.DeleteFunc(slices.Clone(k.written), isVoid)
		c.findOverdraft(k, effective)
		for _, r := range k.reads {
			c.linkReservations(k, r, effective)
		}
	}
}

// examineReservationReads checks the reads of a transaction, and records them under their keys.
func (c *checker) examineReservationReads(txn int) {
	own := map[atom][]atom{} // by key, what it has reserved so far
	for _, op := range c.Txns[txn].Ops {
		if op.Write {
			own[op.Key] = append(own[op.Key], op.Element)
			continue
		}
		k := c.key(op.Key)
		seen := setOf(op.List)
		if len(seen) < len(op.List) {
			c.reportRead(duplicate, txn, op, txn, "each reservation was made only once")
		}
		for _, element := range op.List {
			c.examineReservation(txn, op, element, seen, own[op.Key])
		}
		if i := slices.IndexFunc(own[op.Key], func(element atom) bool { return !seen[element] }); i >= 0 {
			c.reportRead(internal, txn, op, txn, "had itself reserved "+c.Format(own[op.Key][i]))
		}
		k.reads = append(k.reads, read{txn: txn, list: op.List, predicate: op.Predicate})
	}
}

// examineReservation checks one element of a read. own is what the reader had reserved in the key.
func (c *checker) examineReservation(txn int, op history.Op, element atom, seen map[atom]bool, own []atom) {
	a := c.key(op.Key).appends[element]
	switch {
	case a == nil:
		c.reportRead(garbage, txn, op, txn, "nobody reserved "+c.Format(element))
	case c.aborted(a):
		c.reportRead(g1a, txn, op, a.txn, fmt.Sprintf("%s, which reserved %s, aborted", c.name(a.txn), c.Format(element)))
	case a.txn == txn && !slices.Contains(own, element):
		c.reportRead(internal, txn, op, txn, "reserved "+c.Format(element)+" only later")
	case a.txn != txn:
		a.observed = true
		for _, sibling := range []*appended{a.previous, a.next} {
			if sibling != nil && !seen[sibling.element] {
				c.reportRead(g1b, txn, op, a.txn, c.name(a.txn)+" also reserved "+c.Format(sibling.element))
			}
		}
	}
}

func setOf(list []atom) map[atom]bool {
	set := make(map[atom]bool, len(list))
	for _, element := range list {
		set[element] = true
	}
	return set
}

// findOverdraft reports a key in which more reservations took effect than it has room for.
func (c *checker) findOverdraft(k *keyState, effective []*appended) {
	if c.Capacity == 0 || len(effective) <= c.Capacity {
		return
	}
	txns := make([]int, c.Capacity+1)
	for i := range txns {
		txns[i] = effective[i].txn
	}
	c.report(overdraft, func() string {
		return fmt.Sprintf("%d reservations took effect in key %s, which has room for %d.", len(effective), c.Format(k.key), c.Capacity)
	}, txns...)
}

func (c *checker) linkReservations(k *keyState, r read, effective []*appended) {
	seen := setOf(r.list)
	for _, a := range effective {
		if seen[a.element] {
			c.link(edge{a.txn, r.txn, wr, k.key, r.list, a.element})
		} else {
			c.link(missed(k, r, a))
		}
	}
}

func (c *checker) explainReservationEdge(e edge) (link, reason string) {
	from, to, key, element := c.name(e.from), c.name(e.to), c.Format(e.key), c.Format(e.element)
	if e.kind == wr {
		return "wr", fmt.Sprintf("%s read key %s as %s, with the %s that %s reserved", to, key, c.FormatList(e.list), element, from)
	}
	return "rw", fmt.Sprintf("%s read key %s as %s, without the %s that %s reserved", from, key, c.FormatList(e.list), element, to)
}

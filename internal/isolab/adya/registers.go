package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

// A read of a register shows one version, and not those before it. Two rules order versions: nil precedes all, and
// a version that a transaction read precedes the one that it wrote. So every edge is real, but some may be missing.

// inferFromRegisters reports the anomalies of single reads, and adds the edges that follow from the others.
func (c *checker) inferFromRegisters() {
	for i, txn := range c.Txns {
		if txn.Outcome == history.Committed {
			c.examineRegisterReads(i)
		}
	}
	for _, k := range c.keyOrder {
		c.findLostUpdates(k)
		c.linkVersions(k)
	}
}

// examineRegisterReads checks the reads of a transaction, and records under their keys those of others' final values.
func (c *checker) examineRegisterReads(txn int) {
	ops := c.Txns[txn].Ops
	writes := map[atom]bool{}
	for _, op := range ops {
		writes[op.Key] = writes[op.Key] || op.Write
	}
	previous := map[atom]history.Op{} // by key, the last write, or else the last read
	for _, op := range ops {
		before, hasPrevious := previous[op.Key]
		if op.Write || !before.Write {
			previous[op.Key] = op
		}
		if op.Write {
			continue
		}
		if before.Write {
			if !slices.Equal(op.List, []atom{before.Element}) {
				c.reportRead(internal, txn, op, txn, "had itself written "+c.Format(before.Element))
			}
			continue
		}
		if hasPrevious && !slices.Equal(op.List, before.List) {
			c.reportRead(fuzzyRead, txn, op, txn, "had read it as "+c.FormatList(before.List))
		}
		if k := c.key(op.Key); c.readsFinalValue(k, txn, op) {
			k.reads = append(k.reads, read{txn: txn, list: op.List, predicate: op.Predicate, thenWrote: writes[op.Key]})
		}
	}
}

// readsFinalValue reports whether a read gave nil, or what another transaction left in a key. If not, it reports an anomaly.
func (c *checker) readsFinalValue(k *keyState, txn int, op history.Op) bool {
	if len(op.List) == 0 {
		return true
	}
	switch a := k.appends[op.List[0]]; {
	case a == nil:
		c.reportRead(garbage, txn, op, txn, "nobody wrote that")
	case a.txn == txn:
		c.reportRead(internal, txn, op, txn, "wrote that only later")
	case c.aborted(a):
		c.reportRead(g1a, txn, op, a.txn, c.name(a.txn)+", which wrote that, aborted")
	case a.next != nil:
		c.reportRead(g1b, txn, op, a.txn, c.name(a.txn)+" went on to write "+c.Format(a.next.element))
	default:
		a.observed = true
		return true
	}
	return false
}

func (c *checker) reportRead(kind *Kind, reader int, op history.Op, other int, objection string) {
	c.report(kind, func() string {
		return fmt.Sprintf("%s read key %s as %s, but %s.", c.name(reader), c.Format(op.Key), c.FormatList(op.List), objection)
	}, other, reader)
}

// version is a value that a transaction left in a register, with the reads of it. Its write is nil for the initial one.
type version struct {
	write *appended
	reads []read
}

// versions returns a register's initial version, and those of the transactions that are known to have committed.
func (c *checker) versions(k *keyState) []*version {
	all := []*version{{}}
	byElement := map[atom]*version{}
	for _, a := range k.written {
		if a.next == nil && (a.observed || c.Txns[a.txn].Outcome == history.Committed) {
			byElement[a.element] = &version{write: a}
			all = append(all, byElement[a.element])
		}
	}
	for _, r := range k.reads {
		v := all[0]
		if len(r.list) > 0 {
			v = byElement[r.list[0]]
		}
		v.reads = append(v.reads, r)
	}
	return all
}

func (c *checker) linkVersions(k *keyState) {
	versions := c.versions(k)
	var writes []*appended
	writeOf := map[int]*appended{}
	for _, v := range versions[1:] {
		writes = append(writes, v.write)
		writeOf[v.write.txn] = v.write
	}
	c.linkMissed(k, versions[0].reads, writes)
	for _, v := range versions[1:] {
		var later []*appended
		for _, r := range v.reads {
			c.link(edge{v.write.txn, r.txn, wr, k.key, r.list, v.write.element})
			if r.thenWrote && writeOf[r.txn] != nil {
				later = append(later, writeOf[r.txn])
			}
		}
		c.linkMissed(k, v.reads, slices.Compact(later))
	}
}

func (c *checker) explainRegisterEdge(e edge) (link, reason string) {
	from, to, key := c.name(e.from), c.name(e.to), c.Format(e.key)
	if e.kind == wr {
		return "wr", fmt.Sprintf("%s read key %s as %s, which %s wrote", to, key, c.FormatList(e.list), from)
	}
	reason = fmt.Sprintf("%s read key %s as %s, and not the later %s that %s wrote",
		from, key, c.FormatList(e.list), c.Format(e.element), to)
	switch e.kind {
	case processRW:
		reason += ", later by the order of its process"
	case realTimeRW:
		reason += ", later in real time"
	}
	return "rw", reason
}

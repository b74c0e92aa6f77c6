package adya

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Only a committed transaction is ordered before others. One with an unknown outcome may commit at any later time.

// MissingOrder says what a history lacks of the order that a level is about, or returns "".
func MissingOrder(h *history.History, l level.Level) string {
	for _, t := range h.Txns {
		switch {
		case l.OnServer() == l:
			return ""
		case t.Outcome == history.Aborted:
		case t.Process == "":
			return t.Name() + " names no process"
		case l == level.StrictSerializable && t.Started == history.NotRecorded:
			return t.Name() + " has no invoke entry"
		}
	}
	return ""
}

// findDisorder returns a cycle that needs the order of processes, or else one that needs real time, or nil.
// The dependencies alone must have none.
func (c *checker) findDisorder(ctx context.Context) (*Anomaly, error) {
	c.linkProcesses()
	c.linkRealTime()
	if c.Registers {
		for _, k := range c.keyOrder {
			versions := c.versions(k)[1:]
			c.linkLaterInProcess(k, versions)
			c.linkLaterInRealTime(k, versions)
		}
	}
	s := c.newSearch()
	for _, start := range []edgeKind{byProcess, byRealTime} {
		s.shape = shape{start: start, back: withoutRW | anyRW | byProcess | start}
		cycle, shortest, err := s.shortest(ctx, false)
		if err != nil {
			return nil, err
		}
		if cycle != nil {
			a := c.describeCycle(disorderKind(cycle, start), cycle)
			a.Shortest = shortest && (start == byProcess || len(a.Txns) == 2) // paths through hubs are not found in order of length
			return a, nil
		}
	}
	return nil, nil
}

// disorderKind names a cycle as Elle does: by its dependencies, and by the order that closes it.
func disorderKind(cycle []edge, order edgeKind) *Kind {
	var all edgeKind
	missed := 0
	for _, e := range cycle {
		all |= e.kind
		if e.kind&(anyRW|processRW|realTimeRW) != 0 {
			missed++
		}
	}
	base, what := g0, "a write took effect before an earlier one"
	switch {
	case missed > 1:
		base, what = g2Item, "several writes were missed"
	case missed == 1:
		base, what = gSingle, "stale read: an earlier write was missed"
	case all&wr != 0:
		base, what = g1c, "a later write was read"
	}
	if order == byProcess {
		return &Kind{base.Name + "-process", what + ", by the order of a process", unorderedLevels}
	}
	return &Kind{base.Name + "-realtime", what + ", by real time", untimedLevels}
}

func (c *checker) committed(txn int) bool { return c.Txns[txn].Outcome == history.Committed }

// linkProcesses links each transaction to the last one that its process committed.
func (c *checker) linkProcesses() {
	last := map[string]int{}
	for i, t := range c.Txns {
		if t.Process == "" || t.Outcome == history.Aborted {
			continue
		}
		if before, ok := last[t.Process]; ok {
			c.link(edge{from: before, to: i, kind: process})
		}
		if c.committed(i) {
			last[t.Process] = i
		}
	}
}

// linkRealTime leads from each commit to all that start after it, through a chain with a hub for each commit.
func (c *checker) linkRealTime() {
	firstHub := c.nodes
	var ends []int // rising, as Txns is
	for i, t := range c.Txns {
		if !c.committed(i) {
			continue
		}
		c.link(edge{from: i, to: c.nodes, kind: realTime})
		if len(ends) > 0 {
			c.link(edge{from: c.nodes - 1, to: c.nodes, kind: fromHub})
		}
		c.nodes++
		ends = append(ends, t.Ended)
	}
	for i, t := range c.Txns {
		if before, _ := slices.BinarySearch(ends, t.Started); before > 0 && t.Outcome != history.Aborted {
			c.link(edge{from: firstHub + before - 1, to: i, kind: fromHub})
		}
	}
}

// linkStale links the readers of a version to the writer of a later one.
func (c *checker) linkStale(k *keyState, v, later *version, kind edgeKind) {
	for _, r := range v.reads {
		c.link(edge{r.txn, later.write.txn, kind, k.key, r.list, later.write.element})
	}
}

// linkLaterInProcess uses the rule that a version which a process has written or read precedes the next that it writes.
func (c *checker) linkLaterInProcess(k *keyState, versions []*version) {
	type use struct {
		txn     int
		version *version
	}
	var uses []use
	for _, v := range versions {
		for _, r := range v.reads {
			uses = append(uses, use{r.txn, v})
		}
	}
	for _, v := range versions { // after the reads of the same transaction
		uses = append(uses, use{v.write.txn, v})
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.txn, b.txn) })
	known := map[string][]*version{} // by process, since its last write
	for _, u := range uses {
		name := c.Txns[u.txn].Process
		if name == "" {
			continue
		}
		if u.txn == u.version.write.txn {
			for _, earlier := range slices.Compact(known[name]) {
				c.linkStale(k, earlier, u.version, processRW)
			}
			if !c.committed(u.txn) {
				continue
			}
			known[name] = nil
		}
		known[name] = append(known[name], u.version)
	}
}

// linkLaterInRealTime uses the rule that a version which is known to exist precedes those whose writers start afterwards.
// It links to the first of those writers only, as real time leads from them to the others.
func (c *checker) linkLaterInRealTime(k *keyState, versions []*version) {
	started := func(v *version) int { return c.Txns[v.write.txn].Started }
	ended := func(txn int) int {
		if !c.committed(txn) {
			return math.MaxInt
		}
		return c.Txns[txn].Ended
	}
	slices.SortFunc(versions, func(a, b *version) int { return cmp.Compare(started(a), started(b)) })
	for _, v := range versions {
		knownAt := ended(v.write.txn)
		for _, r := range v.reads {
			knownAt = min(knownAt, ended(r.txn))
		}
		first, _ := slices.BinarySearchFunc(versions, knownAt, func(v *version, at int) int { return cmp.Compare(started(v), at) })
		firstEnd := math.MaxInt
		for _, later := range versions[first:] {
			if started(later) > firstEnd {
				break
			}
			if later != v {
				c.linkStale(k, v, later, realTimeRW)
			}
			firstEnd = min(firstEnd, ended(later.write.txn))
		}
	}
}

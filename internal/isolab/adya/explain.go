package adya

import (
	"fmt"
)

// describeCycle turns edges into an example.
func (c *checker) describeCycle(kind *Kind, cycle []edge) *Anomaly {
	a := &Anomaly{Kind: kind}
	for i, e := range cycle {
		if e.kind == fromHub {
			continue
		}
		for j := i + 1; j < len(cycle) && cycle[j].kind == fromHub; j++ {
			e.to = cycle[j].to
			e.element = cycle[j].element
		}
		link, reason := c.explainEdge(e)
		a.Txns = append(a.Txns, c.Txns[e.from])
		a.Links = append(a.Links, link)
		a.Explanation = append(a.Explanation, fmt.Sprintf("%s comes before %s (%s): %s.", c.name(e.from), c.name(e.to), link, reason))
	}
	return a
}

// explainEdge returns the name of an edge's kind, and the evidence for it.
func (c *checker) explainEdge(e edge) (link, reason string) {
	from, to := c.name(e.from), c.name(e.to)
	switch {
	case e.kind == process:
		return "process", fmt.Sprintf("process %s ran them in that order", c.Txns[e.from].Process)
	case e.kind == realTime:
		return "realtime", fmt.Sprintf("%s had ended when %s started", from, to)
	case c.Registers:
		return c.explainRegisterEdge(e)
	case c.Reservations:
		return c.explainReservationEdge(e)
	}
	key, element := c.Format(e.key), c.Format(e.element)
	switch e.kind {
	case ww:
		previous := c.Format(e.list[len(e.list)-1])
		return "ww", fmt.Sprintf("%s appended %s to key %s after %s had appended %s", to, element, key, from, previous)
	case wr:
		return "wr", fmt.Sprintf("%s read key %s as %s, ending with the %s that %s appended", to, key, c.FormatList(e.list), element, from)
	case rw:
		return "rw", fmt.Sprintf("%s read key %s as %s, without the %s that %s appended", from, key, c.FormatList(e.list), element, to)
	}
	return "rw", fmt.Sprintf("%s searched and found no row for key %s, to which %s appended %s", from, key, to, element)
}

// explainDisagreement says where a read departs from the longest read of its key.
func (c *checker) explainDisagreement(k *keyState, r read) string {
	order := k.longest.list
	at := 0
	for r.list[at] == order[at] {
		at++
	}
	return fmt.Sprintf("%s read key %s as %s and %s read it as %s: element %d is %s in one and %s in the other.",
		c.name(r.txn), c.Format(k.key), c.FormatList(r.list), c.name(k.longest.txn), c.FormatList(order),
		at+1, c.Format(r.list[at]), c.Format(order[at]))
}

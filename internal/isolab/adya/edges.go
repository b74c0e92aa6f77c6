package adya

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/history"
)

// maxDirectEdges is the size past which the edges from many readers to many writers go through a hub.
const maxDirectEdges = 1024

func (c *checker) inferEdges(k *keyState) {
	c.findLostUpdates(k)
	order := k.longest.list
	for _, r := range k.reads {
		if !slices.Equal(r.list, order[:len(r.list)]) {
			k.broken = true
			c.report(incompatible, func() string {
				at := 0
				for r.list[at] == order[at] {
					at++
				}
				return fmt.Sprintf("%s read key %s as %s and %s read it as %s: element %d is %s in one and %s in the other.", c.name(r.txn), c.Spell(k.key),
					c.SpellList(r.list), c.name(k.longest.txn), c.SpellList(order), at+1, c.Spell(r.list[at]), c.Spell(order[at]))
			}, r.txn, k.longest.txn)
		}
	}
	if k.broken {
		return
	}
	for i := 1; i < len(order); i++ {
		c.link(edge{k.appends[order[i-1]].txn, k.appends[order[i]].txn, ww, k.key, order[:i], order[i]})
	}
	var sawAll []read
	for _, r := range k.reads {
		var last *appended
		if len(r.list) > 0 {
			last = k.appends[r.list[len(r.list)-1]]
			c.link(edge{last.txn, r.txn, wr, k.key, r.list, last.element})
		}
		switch {
		case last != nil && (last.txn == r.txn || last.next != nil): // a ww edge or G1b says it all
		case len(r.list) < len(order):
			c.link(missed(k, r, k.appends[order[len(r.list)]]))
		default:
			sawAll = append(sawAll, r)
		}
	}
	c.linkUnobserved(k, sawAll)
}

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
	var late []*appended
	isLate := map[int]*appended{}
	for _, a := range k.written {
		if !a.observed && c.Txns[a.txn].Outcome == history.Committed && isLate[a.txn] == nil {
			late, isLate[a.txn] = append(late, a), a
			if order := k.longest.list; len(order) > 0 {
				c.link(edge{k.appends[order[len(order)-1]].txn, a.txn, ww, k.key, order, a.element})
			}
		}
	}
	// Through a hub, a transaction that is on both sides would seem to depend on itself.
	var both, onlyRead []read
	isReader := map[int]bool{}
	for _, r := range readers {
		isReader[r.txn] = true
		if isLate[r.txn] != nil {
			both = append(both, r)
		} else {
			onlyRead = append(onlyRead, r)
		}
	}
	c.linkAll(k, onlyRead, late)
	if len(both)*len(late) <= maxDirectEdges {
		c.linkAll(k, both, late)
		return
	}
	c.linkAll(k, both, slices.DeleteFunc(late, func(a *appended) bool { return isReader[a.txn] }))
	for i := 1; i < len(both); i++ {
		c.link(missed(k, both[i-1], isLate[both[i].txn]))
		c.link(missed(k, both[i], isLate[both[i-1].txn]))
	}
}

func (c *checker) linkAll(k *keyState, readers []read, writers []*appended) {
	if len(readers)*len(writers) > maxDirectEdges {
		hub := c.nodes
		c.nodes++
		for _, a := range writers {
			c.link(edge{from: hub, to: a.txn, kind: onward, element: a.element})
		}
		writers = []*appended{{txn: hub}}
	}
	for _, r := range readers {
		for _, a := range writers {
			c.link(missed(k, r, a))
		}
	}
}

func (c *checker) findLostUpdates(k *keyState) {
	type version struct {
		length int
		last   atom
	}
	first := map[version]int{}
	for _, r := range k.reads {
		if !r.thenWrote || r.afterOwn || r.predicate {
			continue
		}
		v := version{length: len(r.list)}
		if v.length > 0 {
			v.last = r.list[v.length-1]
		}
		if other, taken := first[v]; taken && other != r.txn {
			c.report(lostUpdate, func() string {
				return fmt.Sprintf("%s and %s both read key %s as %s and then appended to it, so one of them wrote without having seen the other's write.",
					c.name(other), c.name(r.txn), c.Spell(k.key), c.SpellList(r.list))
			}, other, r.txn)
		}
		first[v] = r.txn
	}
}

// describeCycle turns edges into an example.
func (c *checker) describeCycle(kind *Kind, cycle []edge) *Anomaly {
	a := &Anomaly{Kind: kind}
	for i, e := range cycle {
		if e.kind == onward {
			continue
		}
		if next := cycle[(i+1)%len(cycle)]; next.kind == onward {
			e.to, e.element = next.to, next.element
		}
		from, to, key, element := c.name(e.from), c.name(e.to), c.Spell(e.key), c.Spell(e.element)
		link, because := "rw", ""
		switch e.kind {
		case ww:
			link, because = "ww", fmt.Sprintf("%s appended %s to key %s after %s had appended %s", to, element, key, from, c.Spell(e.list[len(e.list)-1]))
		case wr:
			link, because = "wr", fmt.Sprintf("%s read key %s as %s, ending with the %s that %s appended", to, key, c.SpellList(e.list), element, from)
		case rw:
			because = fmt.Sprintf("%s read key %s as %s, without the %s that %s appended", from, key, c.SpellList(e.list), element, to)
		default:
			because = fmt.Sprintf("%s searched and found no row for key %s, to which %s appended %s", from, key, to, element)
		}
		a.Txns, a.Links = append(a.Txns, c.Txns[e.from]), append(a.Links, link)
		a.Explanation = append(a.Explanation, fmt.Sprintf("%s comes before %s (%s): %s.", from, to, link, because))
	}
	return a
}

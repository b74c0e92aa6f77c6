package adya

import "slices"

// edgeKind is one kind of edge, or a set of them.
type edgeKind uint8

const (
	ww edgeKind = 1 << iota
	wr
	rw
	predicateRW
	// onward leaves a hub, and completes the rw edge that entered it.
	onward

	flows = ww | wr | onward
	anyRW = rw | predicateRW
)

// edge says that one transaction precedes another, and gives the evidence.
type edge struct {
	from, to int
	kind     edgeKind
	key      atom
	list     []atom // as read, or as overwritten
	element  atom
}

// graph has a node for each transaction, and after those for each hub.
type graph struct {
	nodes int
	edges []edge
	first []int // of each node's edges, once they are sorted
}

func (g *graph) link(e edge) {
	if e.from != e.to {
		g.edges = append(g.edges, e)
	}
}

func (g *graph) sortEdges() {
	g.first = make([]int, g.nodes+1)
	for _, e := range g.edges {
		g.first[e.from+1]++
	}
	for node := range g.nodes {
		g.first[node+1] += g.first[node]
	}
	sorted, next := make([]edge, len(g.edges)), slices.Clone(g.first)
	for _, e := range g.edges {
		sorted[next[e.from]] = e
		next[e.from]++
	}
	g.edges = sorted
}

// walk says which paths count. A place on one is twice a node's number, plus 1
// if rw edges must be kept apart and the path has just taken one.
type walk struct {
	along     edgeKind
	keepApart bool
}

func (w walk) step(place int, e *edge) (next int, allowed bool) {
	switch afterRW := place & 1; {
	case e.kind&w.along == 0:
		return 0, false
	case e.kind == onward:
		return 2*e.to + afterRW, true
	case e.kind&anyRW != 0 && w.keepApart:
		return 2*e.to + 1, afterRW == 0
	}
	return 2 * e.to, true
}

// components numbers the strongly connected components of the places by Tarjan's
// method. No step leads to a higher number. Starting from the last transaction
// makes the numbers follow time closely, backwards.
func (g *graph) components(w walk) []int32 {
	component, reached := make([]int32, 2*g.nodes), make([]int32, 2*g.nodes)
	var stack []int
	var clock, count int32
	var visit func(place int) int32
	visit = func(place int) int32 {
		clock++
		reached[place] = clock
		low, base := clock, len(stack)
		stack = append(stack, place)
		for i := g.first[place/2]; i < g.first[place/2+1]; i++ {
			if next, allowed := w.step(place, &g.edges[i]); allowed && reached[next] == 0 {
				low = min(low, visit(next))
			} else if allowed && component[next] == 0 {
				low = min(low, reached[next])
			}
		}
		if low == reached[place] {
			count++
			for _, member := range stack[base:] {
				component[member] = count
			}
			stack = stack[:base]
		}
		return low
	}
	for node := g.nodes - 1; node >= 0; node-- {
		if reached[2*node] == 0 {
			visit(2 * node)
		}
	}
	return component
}

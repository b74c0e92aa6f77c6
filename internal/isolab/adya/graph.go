package adya

import "slices"

// edgeKind is one kind of edge, or a set of them.
type edgeKind uint16

const (
	ww edgeKind = 1 << iota
	wr
	rw
	predicateRW
	// fromHub leaves a hub, and continues the edge that entered it.
	fromHub
	// process and realTime follow an order. Their rw forms miss a write to a register that only that order shows to be later.
	process
	processRW
	realTime
	realTimeRW

	withoutRW  = ww | wr | fromHub
	anyRW      = rw | predicateRW
	byProcess  = process | processRW
	byRealTime = realTime | realTimeRW
)

// edge says that one transaction precedes another, and gives the evidence.
type edge struct {
	from, to int
	kind     edgeKind
	key      atom
	list     []atom // as read, or as overwritten
	element  atom
}

// graph has a node for each transaction, and after those a node for each hub. A hub stands between
// many readers and many writers, so that they need one edge each rather than one for each pair.
type graph struct {
	nodes int
	edges []edge
	first []int // after sortEdges, the edges from node n are edges[first[n]:first[n+1]]
}

func (g *graph) link(e edge) {
	if e.from != e.to {
		g.edges = append(g.edges, e)
	}
}

// sortEdges groups the edges by the node that they leave, with a counting sort.
func (g *graph) sortEdges() {
	g.first = make([]int, g.nodes+1)
	for _, e := range g.edges {
		g.first[e.from+1]++
	}
	for node := range g.nodes {
		g.first[node+1] += g.first[node]
	}
	sorted := make([]edge, len(g.edges))
	next := slices.Clone(g.first)
	for _, e := range g.edges {
		sorted[next[e.from]] = e
		next[e.from]++
	}
	g.edges = sorted
}

// walk says which paths count. Paths run over vertices, of which each node has two: 2*node, and
// 2*node+1 for a path that has just taken an rw edge and may not take another at once.
type walk struct {
	along     edgeKind // the kinds of edge that a path may take
	keepApart bool     // no two rw edges may be adjacent
}

func vertexOf(node int) int { return 2 * node }

func nodeOf(vertex int) int { return vertex / 2 }

// step returns the vertex to which an edge leads, and whether the walk may take it.
func (w walk) step(vertex int, e *edge) (next int, allowed bool) {
	switch afterRW := vertex & 1; {
	case e.kind&w.along == 0:
		return 0, false
	case e.kind == fromHub:
		return vertexOf(e.to) + afterRW, true
	case e.kind&anyRW != 0 && w.keepApart:
		return vertexOf(e.to) + 1, afterRW == 0
	}
	return vertexOf(e.to), true
}

// components numbers the strongly connected components of the vertices by Tarjan's
// method. No step leads to a higher number. Starting from the last transaction
// makes the numbers follow time closely, backwards.
func (g *graph) components(w walk) []int32 {
	component := make([]int32, 2*g.nodes)
	reached := make([]int32, 2*g.nodes) // by vertex, the clock when it was first visited
	var stack []int
	var clock, count int32
	var visit func(vertex int) int32
	visit = func(vertex int) int32 {
		clock++
		reached[vertex] = clock
		low := clock
		base := len(stack)
		stack = append(stack, vertex)
		node := nodeOf(vertex)
		for i := g.first[node]; i < g.first[node+1]; i++ {
			next, allowed := w.step(vertex, &g.edges[i])
			if allowed && reached[next] == 0 {
				low = min(low, visit(next))
			} else if allowed && component[next] == 0 {
				low = min(low, reached[next])
			}
		}
		if low == reached[vertex] {
			count++
			for _, member := range stack[base:] {
				component[member] = count
			}
			stack = stack[:base]
		}
		return low
	}
	for node := g.nodes - 1; node >= 0; node-- {
		if reached[vertexOf(node)] == 0 {
			visit(vertexOf(node))
		}
	}
	return component
}

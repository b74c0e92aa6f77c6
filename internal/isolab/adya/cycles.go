package adya

import (
	"context"
	"math"
	"slices"
)

// shape describes the cycles of one kind of anomaly: a first edge, and a path back to its start.
type shape struct {
	kind          *Kind
	start         edgeKind // the kinds of the first edge
	back          edgeKind // the kinds that the path back may take
	severalRW     bool     // the path back needs an rw edge too
	nonadjacentRW bool     // no two rw edges may be adjacent
}

var shapes = []shape{
	{kind: g0, start: ww, back: ww},
	{kind: g1c, start: wr, back: withoutRW},
	{kind: gSingle, start: rw, back: withoutRW, nonadjacentRW: true},
	{kind: gSinglePred, start: predicateRW, back: withoutRW, nonadjacentRW: true},
	{kind: nonadjacent, start: rw, back: withoutRW | rw, severalRW: true, nonadjacentRW: true},
	{kind: nonadjPred, start: predicateRW, back: withoutRW | anyRW, severalRW: true, nonadjacentRW: true},
	{kind: g2Item, start: rw, back: withoutRW | rw, severalRW: true},
	{kind: g2, start: predicateRW, back: withoutRW | anyRW, severalRW: true},
}

// searchBudget is how many edges a pass may look at when its result cannot change a verdict.
const searchBudget = 2_000_000

// newSearch prepares to search the edges that have been added so far.
func (c *checker) newSearch() *search {
	c.sortEdges()
	return &search{graph: &c.graph, orderWithoutRW: c.components(walk{along: withoutRW}), visited: make([]int, 4*c.nodes)}
}

// findCycles records a shortest cycle of each shape.
func (c *checker) findCycles(ctx context.Context) error {
	s := c.newSearch()
	for _, shape := range shapes {
		s.shape = shape
		// Every level that forbids a cycle with several rw edges forbids these too.
		settled := s.severalRW && (c.found[g0] != nil || c.found[g1c] != nil || c.found[gSingle] != nil)
		cycle, shortest, err := s.shortest(ctx, settled)
		if err != nil {
			return err
		}
		if cycle != nil {
			c.found[s.kind] = c.describeCycle(s.kind, cycle)
			c.found[s.kind].Shortest = shortest
		}
	}
	return nil
}

// search is a breadth-first search for the cycles of one shape at a time.
type search struct {
	*graph
	shape
	walk
	component      []int32 // by vertex; a cycle stays within one
	orderWithoutRW []int32 // by vertex, its component in the graph without rw edges
	visited        []int   // by 2*vertex + tookRW, the number of the last search that got there
	searches       int
	queue          []state
	work           int // edges looked at, for searchBudget
}

// state is a vertex on the path back, and how it was reached.
type state struct {
	vertex int
	length int // of the path, without the edges that leave hubs
	tookRW int // 1 if the path back has an rw edge, or else 0
	edge   int // the index of the last edge
	parent int // the index in the queue of the previous state, or -1
}

// shortest returns a shortest cycle of the current shape, or nil. proven is false if the search ran out of budget.
// It looks for short cycles first, as those searches are cheap and nearly always succeed.
// Unless mayGiveUp is set, it finds a cycle if there is one.
func (s *search) shortest(ctx context.Context, mayGiveUp bool) (best []edge, proven bool, err error) {
	s.walk = walk{s.start | s.back, s.nonadjacentRW}
	s.component = s.components(s.walk)
	for _, limit := range []int{2, 4, 16, math.MaxInt} {
		s.work = 0
		proven = true
		for i := range s.edges {
			if s.edges[i].kind&s.start == 0 {
				continue
			}
			if s.work > searchBudget && (best != nil || mayGiveUp || limit < math.MaxInt) {
				proven = false
				break
			}
			if cycle, length := s.cycleThrough(i, limit); cycle != nil {
				best = cycle
				limit = length - 1
				if length == 2 {
					return best, true, nil
				}
			}
			if ctx.Err() != nil {
				return nil, false, ctx.Err()
			}
		}
		if best != nil {
			break
		}
	}
	return best, proven, nil
}

// cycleThrough returns a shortest cycle of at most limit transactions that starts with an edge.
func (s *search) cycleThrough(start, limit int) (cycle []edge, length int) {
	from, to := s.edges[start].from, s.edges[start].to
	goal := vertexOf(from)
	first, _ := s.step(goal, &s.edges[start])
	// Without an rw edge, a path never reaches a higher number in orderWithoutRW, so it cannot return from below the goal.
	takesNoRW := s.back&^withoutRW == 0
	leadsBack := func(vertex int) bool {
		return s.component[vertex] == s.component[goal] &&
			(!takesNoRW || s.orderWithoutRW[vertexOf(nodeOf(vertex))] >= s.orderWithoutRW[goal])
	}
	if !leadsBack(first) {
		return nil, 0
	}
	s.searches++
	s.queue = append(s.queue[:0], state{vertex: first, length: 1, edge: start, parent: -1})
	for head := 0; head < len(s.queue); head++ {
		at := s.queue[head]
		for i := s.first[nodeOf(at.vertex)]; at.length < limit && i < s.first[nodeOf(at.vertex)+1]; i++ {
			s.work++
			e := &s.edges[i]
			vertex, allowed := s.step(at.vertex, e)
			if !allowed || e.kind&s.back == 0 || e.to == to || !leadsBack(vertex) {
				continue
			}
			next := state{vertex: vertex, length: at.length + 1, tookRW: at.tookRW, edge: i, parent: head}
			if e.kind&anyRW != 0 {
				next.tookRW = 1
			} else if e.kind == fromHub {
				next.length--
			}
			if id := 2*vertex + next.tookRW; e.to != from && s.visited[id] != s.searches {
				s.visited[id] = s.searches
				s.queue = append(s.queue, next)
			} else if vertex == goal && (next.tookRW == 1 || !s.severalRW) {
				if cycle := s.simplePath(next); cycle != nil {
					return cycle, next.length
				}
			}
		}
	}
	return nil, 0
}

// simplePath returns the edges that led to a state, or nil if they pass a node
// twice and so are two cycles rather than one.
func (s *search) simplePath(at state) (path []edge) {
	passed := map[int]bool{}
	for ; !passed[nodeOf(at.vertex)]; at = s.queue[at.parent] {
		passed[nodeOf(at.vertex)] = true
		path = append(path, s.edges[at.edge])
		s.work++
		if at.parent < 0 {
			slices.Reverse(path)
			return path
		}
	}
	return nil
}

package adya

import (
	"context"
	"math"
	"slices"
)

// shape describes the cycles of a kind: an edge of one sort, and a way back.
type shape struct {
	kind  *Kind
	start edgeKind
	back  edgeKind
	// several says that the way back needs an rw edge too, and apart that no two may be neighbours.
	several, apart bool
}

var shapes = []shape{
	{g0, ww, ww, false, false},
	{g1c, wr, flows, false, false},
	{gSingle, rw, flows, false, true},
	{gSinglePred, predicateRW, flows, false, true},
	{nonadjacent, rw, flows | rw, true, true},
	{nonadjPred, predicateRW, flows | anyRW, true, true},
	{g2Item, rw, flows | rw, true, false},
	{g2, predicateRW, flows | anyRW, true, false},
}

// effort is how many edges a pass may look at when its result cannot change a verdict.
const effort = 2_000_000

func (c *checker) findCycles(ctx context.Context) error {
	c.sortEdges()
	s := &search{graph: &c.graph, flowOrder: c.components(walk{along: flows}), visited: make([]int, 4*c.nodes)}
	for _, s.shape = range shapes {
		// Every level that forbids a cycle with several rw edges forbids these too.
		settled := s.several && (c.found[g0] != nil || c.found[g1c] != nil || c.found[gSingle] != nil)
		cycle, shortest, err := s.shortest(ctx, settled)
		if err != nil {
			return err
		} else if cycle != nil {
			c.found[s.kind] = c.describeCycle(s.kind, cycle)
			c.found[s.kind].Shortest = shortest
		}
	}
	return nil
}

type search struct {
	*graph
	shape
	walk
	component []int32 // by place; a cycle stays within one
	flowOrder []int32
	visited   []int // by state, the number of the last search that got there
	searches  int
	queue     []state
	work      int
}

// state is a place on the way back, and how it was reached.
type state struct {
	place, length int
	tookRW        int // 0 or 1
	edge, parent  int
}

// shortest looks for short cycles first, as those searches are cheap and nearly always succeed.
func (s *search) shortest(ctx context.Context, mayGiveUp bool) (best []edge, proven bool, err error) {
	s.walk = walk{s.start | s.back, s.apart}
	s.component = s.components(s.walk)
	for _, limit := range []int{2, 4, 16, math.MaxInt} {
		s.work, proven = 0, true
		for i := range s.edges {
			if s.edges[i].kind != s.start {
				continue
			}
			if s.work > effort && (best != nil || mayGiveUp || limit < math.MaxInt) {
				proven = false
				break
			}
			if cycle, length := s.through(i, limit); cycle != nil {
				best, limit = cycle, length-1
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

// through returns a shortest cycle of at most limit transactions that starts with an edge.
func (s *search) through(start, limit int) (cycle []edge, length int) {
	from, to := s.edges[start].from, s.edges[start].to
	goal := 2 * from
	first, _ := s.step(goal, &s.edges[start])
	// Without an rw edge, the way back cannot pass the goal in the order of the flows.
	leadsBack := func(place int) bool {
		return s.component[place] == s.component[goal] && (s.several || s.flowOrder[place&^1] >= s.flowOrder[goal])
	}
	if !leadsBack(first) {
		return nil, 0
	}
	s.searches++
	s.queue = append(s.queue[:0], state{first, 1, 0, start, -1})
	for head := 0; head < len(s.queue); head++ {
		at := s.queue[head]
		for i := s.first[at.place/2]; at.length < limit && i < s.first[at.place/2+1]; i++ {
			s.work++
			e := &s.edges[i]
			place, allowed := s.step(at.place, e)
			if !allowed || e.kind&s.back == 0 || e.to == to || !leadsBack(place) {
				continue
			}
			next := state{place, at.length + 1, at.tookRW, i, head}
			if e.kind&anyRW != 0 {
				next.tookRW = 1
			} else if e.kind == onward {
				next.length--
			}
			if id := 2*place + next.tookRW; e.to != from && s.visited[id] != s.searches {
				s.visited[id], s.queue = s.searches, append(s.queue, next)
			} else if place == goal && (next.tookRW == 1 || !s.several) {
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
	for ; !passed[at.place/2]; at = s.queue[at.parent] {
		passed[at.place/2], path = true, append(path, s.edges[at.edge])
		s.work++
		if at.parent < 0 {
			slices.Reverse(path)
			return path
		}
	}
	return nil
}

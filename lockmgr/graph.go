package lockmgr

import (
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/stat"
)

// maxReorderings bounds the search for a queue order without a cycle. Past it
// the waiter becomes the victim, which is always safe.
const maxReorderings = 256

// Graph is the waits-for graph over all Tables made from it.
//
// A cycle can only be closed by a new wait, as whoever is granted a lock is not
// waiting. So each wait looks once, for cycles through itself.
type Graph struct {
	Waits stat.Timer

	mu     sync.Mutex
	search uint64 // numbers the searches, for Owner.visited
}

// Edge says that Waiter cannot go on before Blocker does.
type Edge struct {
	Waiter, Blocker *Owner
	Policy          *Policy
	Key             string
	Mode            Mode
	// Soft means that Blocker holds nothing in the way and is merely ahead in
	// the queue, so reordering the queue would remove the edge.
	Soft bool
}

// Deadlock is the error of the one owner whose wait is refused.
type Deadlock struct {
	Cycle []Edge // starts at the victim
}

func (*Deadlock) Error() string { return "deadlock detected" }

// Edges lists whom o waits for.
func (g *Graph) Edges(o *Owner) []Edge {
	g.mu.Lock()
	defer g.mu.Unlock()
	var edges []Edge
	o.blockers(func(blocker *Owner, soft bool) bool {
		edges = append(edges, o.edgeTo(blocker, soft))
		return true
	})
	return edges
}

func (o *Owner) edgeTo(blocker *Owner, soft bool) Edge {
	l := o.waitsOn.Load()
	return Edge{Waiter: o, Blocker: blocker, Policy: l.table.policy, Key: l.key, Mode: o.wants, Soft: soft}
}

// blockers visits the owners that o waits for, holders first, while visit returns true.
// Graph.mu must be held.
func (o *Owner) blockers(visit func(blocker *Owner, soft bool) bool) {
	l := o.waitsOn.Load()
	if l == nil {
		return
	}
	conflicts := l.table.policy.Conflicts[o.wants]
	for _, h := range l.holders {
		holdsConflicting := h.owner != o && h.modes&conflicts != 0
		if holdsConflicting && !visit(h.owner, hardEdge) {
			return
		}
	}
	if !o.queues {
		return
	}
	for _, ahead := range l.queue {
		if ahead == o {
			return
		}
		onlyAwaitsConflicting := conflicts.Has(ahead.wants) && l.heldBy(ahead)&conflicts == 0
		if onlyAwaitsConflicting && !visit(ahead, softEdge) {
			return
		}
	}
}

// The values of Edge.Soft, and of the arguments that become it.
const (
	hardEdge = false
	softEdge = true
)

// The values of findCycle's argument withSoft.
const (
	hardEdgesOnly = false
	allEdges      = true
)

// findCycle returns a cycle through start, or nil.
func (g *Graph) findCycle(start *Owner, withSoft bool) []Edge {
	g.search++
	cycle := g.pathBack(start, start, withSoft)
	slices.Reverse(cycle)
	return cycle
}

// pathBack returns the edges from o to start, last first.
func (g *Graph) pathBack(o, start *Owner, withSoft bool) (path []Edge) {
	o.visited = g.search
	o.blockers(func(blocker *Owner, soft bool) bool {
		switch {
		case soft && !withSoft:
			return false
		case blocker == start:
			// This edge closes the cycle.
		case blocker.visited == g.search:
			return true
		case soft && blocker.wants == o.wants:
			// It waits for nobody that o does not. Skipping it keeps the
			// search of a long queue linear.
			return true
		default:
			path = g.pathBack(blocker, start, withSoft)
			if path == nil {
				return true
			}
		}
		path = append(path, o.edgeTo(blocker, soft))
		return false
	})
	return path
}

// breakDeadlock ends every cycle through o: by reordering queues if that is
// enough, and otherwise by taking o out of its queue and returning a Deadlock.
func (g *Graph) breakDeadlock(o *Owner) error {
	cycle := g.findCycle(o, allEdges)
	if cycle == nil {
		return nil
	}
	if hard := g.findCycle(o, hardEdgesOnly); hard != nil {
		o.leaveQueue()
		return &Deadlock{Cycle: hard}
	}
	budget := maxReorderings
	moved, ok := g.reorder([]*Owner{o}, nil, &budget)
	if !ok {
		o.leaveQueue()
		return &Deadlock{Cycle: cycle}
	}
	for _, waiter := range moved {
		if l := waiter.waitsOn.Load(); l != nil {
			l.serveQueue()
		}
	}
	return nil
}

// reorder reverses soft edges until no cycle passes through any suspect, and
// returns the suspects. A waiter that is moved becomes one, because all the
// edges that the move adds lead to it. On failure the queues are as they were.
func (g *Graph) reorder(suspects []*Owner, reversed []Edge, budget *int) ([]*Owner, bool) {
	var cycle []Edge
	for _, o := range suspects {
		cycle = g.findCycle(o, allEdges)
		if cycle != nil {
			break
		}
	}
	if cycle == nil {
		return suspects, true
	}
	for _, e := range slices.Backward(cycle) { // in the order that PostgreSQL tries them
		undoes := func(r Edge) bool { return r.Waiter == e.Blocker && r.Blocker == e.Waiter }
		if !e.Soft || *budget == 0 || slices.ContainsFunc(reversed, undoes) {
			continue
		}
		*budget--
		// Move the waiter just ahead of its blocker.
		queue := e.Waiter.waitsOn.Load().queue
		before := slices.Clone(queue)
		from, to := slices.Index(queue, e.Waiter), slices.Index(queue, e.Blocker)
		copy(queue[to+1:from+1], before[to:from])
		queue[to] = e.Waiter
		moved, ok := g.reorder(append(suspects, e.Waiter), append(reversed, e), budget)
		if ok {
			return moved, true
		}
		copy(queue, before)
	}
	return nil, false
}

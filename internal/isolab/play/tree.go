package play

import (
	"math/rand/v2"

	"github.com/txdb/txdb/internal/isolab/spec"
)

// Tree leads runs through the feasible interleavings of a spec, each once. An
// interleaving is feasible if it never gives a step to a blocked session, which
// only running it can tell, so the tree grows as it is walked.
type Tree struct {
	// Random, if set, picks among the branches. Otherwise they are taken in order.
	Random *rand.Rand
	root   node
}

type node struct {
	children  map[*spec.Block]*node
	ready     []*spec.Block
	exhausted bool
}

// Exhausted reports whether every interleaving has been run.
func (t *Tree) Exhausted() bool { return t.root.exhausted }

// untried returns the indexes of the ready steps that lead somewhere new.
func (n *node) untried() (open []int) {
	for i, step := range n.ready {
		if child := n.children[step]; child == nil || !child.exhausted {
			open = append(open, i)
		}
	}
	return open
}

// Next makes a script play an interleaving that has not been run yet.
func (t *Tree) Next(s *spec.Spec, script Script) Script {
	path, last := []*node{&t.root}, -1
	remaining := make([]int, len(s.Sessions))
	for i, session := range s.Sessions {
		remaining[i] = len(session.Steps)
	}
	// Weighting a session by its remaining steps samples interleavings evenly. Half
	// of the runs also favour the session that went last, since many anomalies need
	// one transaction to fall wholly between two steps of another.
	loyalty := 1
	if t.Random != nil && t.Random.IntN(2) == 0 {
		loyalty = 4
	}
	script.Moves = s.Steps()
	script.Choose = func(ready []*spec.Block) (choice int) {
		at := path[len(path)-1]
		at.ready = ready
		total := 0
		for _, i := range at.untried() {
			weight := remaining[ready[i].Session]
			if ready[i].Session == last {
				weight *= loyalty
			}
			total += weight
			if total == weight || t.Random != nil && t.Random.IntN(total) < weight {
				choice = i
			}
		}
		step := ready[choice]
		if at.children == nil {
			at.children = map[*spec.Block]*node{}
		}
		if at.children[step] == nil {
			at.children[step] = &node{}
		}
		path, last = append(path, at.children[step]), step.Session
		remaining[last]--
		if len(path) > len(script.Moves) {
			for i := len(path) - 1; i >= 0 && path[i].untried() == nil; i-- {
				path[i].exhausted = true
			}
		}
		return choice
	}
	return script
}

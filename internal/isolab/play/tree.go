package play

import (
	"slices"

	"github.com/txdb/txdb/internal/isolab/spec"
)

// Tree enumerates the feasible interleavings of a spec, each once. An interleaving
// is feasible if it never gives a step to a blocked session. Only running it can
// tell, so the tree grows as it is walked.
type Tree struct{ root node }

// node is the state after a sequence of steps.
type node struct {
	children  map[*spec.Block]*node
	ready     []*spec.Block // the steps that can come next
	exhausted bool          // every interleaving through it has been run
}

func (n *node) child(step *spec.Block) *node {
	if n.children == nil {
		n.children = map[*spec.Block]*node{}
	}
	if n.children[step] == nil {
		n.children[step] = &node{}
	}
	return n.children[step]
}

// Exhausted reports whether every interleaving has been run.
func (t *Tree) Exhausted() bool { return t.root.exhausted }

// untried returns the index of the first ready step that leads somewhere new, or -1.
func (n *node) untried() int {
	return slices.IndexFunc(n.ready, func(step *spec.Block) bool { return n.children[step] == nil || !n.children[step].exhausted })
}

// Next makes a script play an interleaving that has not been run yet.
func (t *Tree) Next(s *spec.Spec, script Script) Script {
	script.Moves = s.Steps()
	path := []*node{&t.root}
	script.Choose = func(ready []*spec.Block) int {
		at := path[len(path)-1]
		at.ready = ready
		choice := max(0, at.untried()) // a run that depends on timing can find nothing new
		path = append(path, at.child(ready[choice]))
		if atLeaf := len(path) > len(script.Moves); atLeaf {
			for i := len(path) - 1; i >= 0 && path[i].untried() < 0; i-- {
				path[i].exhausted = true
			}
		}
		return choice
	}
	return script
}

package play

import (
	"math/rand/v2"

	"github.com/txdb/txdb/internal/isolab/spec"
)

// Tree enumerates the feasible interleavings of a spec, each once. An interleaving
// is feasible if it never gives a step to a blocked session. Only running it can
// tell, so the tree grows as it is walked.
type Tree struct {
	// Random, if set, picks among the branches. Otherwise they are taken in order.
	Random *rand.Rand
	root   node
}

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
	script.Moves = s.Steps()
	d := &descent{random: t.Random, path: []*node{&t.root}, steps: len(script.Moves), lastSession: spec.NoSession, lastSessionBias: 1}
	for _, session := range s.Sessions {
		d.remaining = append(d.remaining, len(session.Steps))
	}
	// Half of the runs favour the session that went last, since many anomalies need
	// one transaction to fall wholly between two steps of another.
	if t.Random != nil && t.Random.IntN(2) == 0 {
		d.lastSessionBias = 4
	}
	script.Choose = d.choose
	return script
}

// descent is one run's way from the root of a Tree to a leaf.
type descent struct {
	random          *rand.Rand
	path            []*node
	steps           int   // in the whole spec
	remaining       []int // steps, by session
	lastSession     int
	lastSessionBias int // multiplies the weight of lastSession
}

// choose is the run's Script.Choose.
func (d *descent) choose(ready []*spec.Block) int {
	at := d.path[len(d.path)-1]
	at.ready = ready
	choice := d.pickUntried(at)
	step := ready[choice]
	d.path = append(d.path, at.child(step))
	d.lastSession = step.Session
	d.remaining[step.Session]--
	if atLeaf := len(d.path) > d.steps; atLeaf {
		for i := len(d.path) - 1; i >= 0 && d.path[i].untried() == nil; i-- {
			d.path[i].exhausted = true
		}
	}
	return choice
}

// pickUntried returns the index of a ready step that leads somewhere new.
// Weighting a session by its remaining steps samples the interleavings evenly.
func (d *descent) pickUntried(at *node) (choice int) {
	total := 0
	for _, i := range at.untried() {
		session := at.ready[i].Session
		weight := d.remaining[session]
		if session == d.lastSession {
			weight *= d.lastSessionBias
		}
		total += weight
		isFirst := total == weight
		if isFirst || d.random != nil && d.random.IntN(total) < weight {
			choice = i
		}
	}
	return choice
}

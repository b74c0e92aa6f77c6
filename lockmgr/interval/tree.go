// Package interval indexes key ranges for overlap queries. It is internal to txdb.
//
// The tree is a treap ordered by start. Each node also knows the greatest end
// and the latest expiry beneath it, so a query skips both the ranges that lie
// elsewhere and those that expired before the time it asks about.
package interval

import (
	"math"
	"math/rand/v2"
)

// Range is the keys in [Start, End), or only Start if End is empty.
type Range struct{ Start, End string }

// reaches reports whether r holds key or anything above it.
func (r Range) reaches(key string) bool {
	if r.End == "" {
		return r.Start >= key
	}
	return r.End > key
}

// last orders ranges by how far they reach, up to the inclusion of that key.
func (r Range) last() string {
	if r.End == "" {
		return r.Start
	}
	return r.End
}

// Covers reports whether every key of other is in r.
func (r Range) Covers(other Range) bool {
	if other.End == "" {
		return r.Start <= other.Start && r.reaches(other.Start)
	}
	return r.Start <= other.Start && r.End >= other.End
}

// Node is a range in a Tree.
type Node[T any] struct {
	Range
	Value T

	parent   *Node[T]
	child    [2]*Node[T]
	priority uint32
	expiry   uint64
	maxLast  string
	maxTime  uint64
}

// Tree is a set of ranges. The zero value is empty. It does no locking.
type Tree[T any] struct{ root *Node[T] }

// Insert adds a range that does not expire.
func (t *Tree[T]) Insert(r Range, value T) *Node[T] {
	n := &Node[T]{Range: r, Value: value, priority: rand.Uint32(), expiry: math.MaxUint64}
	link := &t.root
	for *link != nil {
		n.parent = *link
		if r.Start < n.parent.Start {
			link = &n.parent.child[0]
		} else {
			link = &n.parent.child[1]
		}
	}
	*link = n
	n.summarizeUp()
	for n.parent != nil && n.priority > n.parent.priority {
		t.rotateUp(n)
	}
	return n
}

// Delete removes a node of the tree.
func (t *Tree[T]) Delete(n *Node[T]) {
	for n.child[0] != nil && n.child[1] != nil {
		if n.child[0].priority > n.child[1].priority {
			t.rotateUp(n.child[0])
		} else {
			t.rotateUp(n.child[1])
		}
	}
	heir := n.child[0]
	if heir == nil {
		heir = n.child[1]
	}
	*t.linkTo(n) = heir
	if heir != nil {
		heir.parent = n.parent
	}
	n.parent.summarizeUp()
	n.parent, n.child = nil, [2]*Node[T]{}
}

// Expire hides the node from queries about the given time or later.
func (n *Node[T]) Expire(at uint64) {
	n.expiry = at
	n.summarizeUp()
}

// Overlaps visits, in order of start, the nodes that share a key with r and
// expire after the given time. It stops, returning false, when visit does.
func (t *Tree[T]) Overlaps(r Range, after uint64, visit func(*Node[T]) bool) bool {
	return t.root.overlaps(r, after, visit)
}

func (n *Node[T]) overlaps(r Range, after uint64, visit func(*Node[T]) bool) bool {
	for ; n != nil && n.maxTime > after && n.maxLast >= r.Start; n = n.child[1] {
		if !n.child[0].overlaps(r, after, visit) {
			return false
		}
		if !r.reaches(n.Start) {
			break
		}
		if n.expiry > after && n.reaches(r.Start) && !visit(n) {
			return false
		}
	}
	return true
}

func (t *Tree[T]) linkTo(n *Node[T]) **Node[T] {
	if n.parent == nil {
		return &t.root
	}
	return &n.parent.child[n.side()]
}

func (n *Node[T]) side() int {
	if n.parent.child[0] == n {
		return 0
	}
	return 1
}

func (t *Tree[T]) rotateUp(n *Node[T]) {
	p, side := n.parent, n.side()
	*t.linkTo(p) = n
	inner := n.child[1-side]
	if inner != nil {
		inner.parent = p
	}
	p.child[side], n.child[1-side] = inner, p
	n.parent, p.parent = p.parent, n
	n.maxLast, n.maxTime = p.maxLast, p.maxTime
	p.summarize()
}

// summarize recomputes n's maxima and reports whether they changed.
func (n *Node[T]) summarize() bool {
	last, time := n.last(), n.expiry
	for _, c := range n.child {
		if c != nil {
			last, time = max(last, c.maxLast), max(time, c.maxTime)
		}
	}
	changed := time != n.maxTime || last != n.maxLast
	n.maxLast, n.maxTime = last, time
	return changed
}

func (n *Node[T]) summarizeUp() {
	for n != nil && n.summarize() {
		n = n.parent
	}
}

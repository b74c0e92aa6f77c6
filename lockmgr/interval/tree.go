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

// AllKeys is the range of every key that does not start with 0xff, which none of txdb's does.
var AllKeys = Range{End: "\xff"}

// IsSingleKey reports whether r is only its Start.
func (r Range) IsSingleKey() bool { return r.End == "" }

// reaches reports whether r holds key or anything above it.
func (r Range) reaches(key string) bool {
	if r.IsSingleKey() {
		return r.Start >= key
	}
	return r.End > key
}

// last returns a key that no key of r is above.
func (r Range) last() string {
	if r.IsSingleKey() {
		return r.Start
	}
	return r.End
}

// Covers reports whether every key of other is in r.
func (r Range) Covers(other Range) bool {
	if other.IsSingleKey() {
		return r.Start <= other.Start && r.reaches(other.Start)
	}
	return r.Start <= other.Start && r.End >= other.End
}

// Node is a range in a Tree.
type Node[T any] struct {
	Range
	Value T

	parent   *Node[T]
	child    [2]*Node[T] // left and right
	priority uint32      // random; never above the parent's, which keeps the tree balanced
	expiry   uint64

	// The maxima of last() and of expiry, over this node and all beneath it.
	maxLast   string
	maxExpiry uint64
}

// The indexes of Node.child.
const (
	left  = 0
	right = 1
)

// Tree is a set of ranges. The zero value is empty. It does no locking.
type Tree[T any] struct{ root *Node[T] }

// Insert adds a range that does not expire.
func (t *Tree[T]) Insert(r Range, value T) *Node[T] {
	n := &Node[T]{Range: r, Value: value, priority: rand.Uint32(), expiry: math.MaxUint64}
	link := &t.root
	for *link != nil {
		n.parent = *link
		if r.Start < n.parent.Start {
			link = &n.parent.child[left]
		} else {
			link = &n.parent.child[right]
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
	for n.child[left] != nil && n.child[right] != nil {
		if n.child[left].priority > n.child[right].priority {
			t.rotateUp(n.child[left])
		} else {
			t.rotateUp(n.child[right])
		}
	}
	onlyChild := n.child[left]
	if onlyChild == nil {
		onlyChild = n.child[right]
	}
	*t.linkTo(n) = onlyChild
	if onlyChild != nil {
		onlyChild.parent = n.parent
	}
	n.parent.summarizeUp()
	n.parent = nil
	n.child = [2]*Node[T]{}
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
	for ; n != nil && n.maxExpiry > after && n.maxLast >= r.Start; n = n.child[right] {
		if !n.child[left].overlaps(r, after, visit) {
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

// linkTo returns the pointer by which the tree reaches n.
func (t *Tree[T]) linkTo(n *Node[T]) **Node[T] {
	if n.parent == nil {
		return &t.root
	}
	return &n.parent.child[n.side()]
}

// side returns which child of its parent n is.
func (n *Node[T]) side() int {
	if n.parent.child[left] == n {
		return left
	}
	return right
}

// rotateUp swaps n with its parent, keeping the order of the ranges.
func (t *Tree[T]) rotateUp(n *Node[T]) {
	parent := n.parent
	side := n.side()
	otherSide := 1 - side
	*t.linkTo(parent) = n
	n.parent = parent.parent

	inner := n.child[otherSide] // lies between the two, and changes its parent
	if inner != nil {
		inner.parent = parent
	}
	parent.child[side] = inner
	n.child[otherSide] = parent
	parent.parent = n

	// n now has beneath it exactly what its parent had.
	n.maxLast = parent.maxLast
	n.maxExpiry = parent.maxExpiry
	parent.summarize()
}

// summarize recomputes n's maxima and reports whether they changed.
func (n *Node[T]) summarize() (changed bool) {
	last, expiry := n.last(), n.expiry
	for _, c := range n.child {
		if c != nil {
			last = max(last, c.maxLast)
			expiry = max(expiry, c.maxExpiry)
		}
	}
	changed = expiry != n.maxExpiry || last != n.maxLast
	n.maxLast = last
	n.maxExpiry = expiry
	return changed
}

// summarizeUp recomputes the maxima from n, which may be nil, towards the root.
func (n *Node[T]) summarizeUp() {
	for ; n != nil; n = n.parent {
		changed := n.summarize()
		if !changed {
			return
		}
	}
}

package regex

import (
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

const maxStates = 200_000

// The directions in which the NFA runs. They index arrays, and 1-direction is the opposite one.
const (
	forward = iota
	backward
)

// edge is a transition of the NFA. If chars is set, the edge consumes one of those characters.
// Otherwise it consumes nothing, and can be taken if condition is nil or holds.
type edge struct {
	to        int32
	chars     *charSet
	condition *fragment // of an opAssertion node
}

// fragment is the piece of the NFA for one use of a node: x{3} has three fragments for x.
// It is entered and left only by its own two states, so it can be run by itself.
type fragment struct {
	*node
	// entry has the state where a run in each direction starts. A forward run
	// succeeds on reaching entry[backward], and the reverse.
	entry    [2]int32
	children []*fragment
	// matchesAt says, for a lookaround, at which offsets of the current text its pattern matches.
	matchesAt []bool
}

// Regexp is a compiled pattern. It may be used by one goroutine at a time.
type Regexp struct {
	// Groups is the number of capturing groups.
	Groups int

	ignoreCase  bool
	locale      locale.Locale
	root        *fragment
	edges       [2][][]edge // by direction and state
	lookarounds []*fragment // inner ones first, since an outer one needs their results
	matcher
}

// Compile reads a pattern under PostgreSQL's flags, other than g. A long match calls
// interrupted from time to time, and stops if that returns an error.
func Compile(pattern, flags string, l locale.Locale, interrupted func() error) (re *Regexp, err error) {
	defer pgerr.Catch(&err)
	p := &parser{rest: pattern, locale: l}
	for _, flag := range flags {
		if !p.set(flag) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	tree := p.pattern()
	re = &Regexp{Groups: len(p.groups), ignoreCase: p.ignoreCase, locale: l}
	re.root = re.build(tree, exact)
	re.interrupted = interrupted
	re.visited = make([]uint64, len(re.edges[forward]))
	return re, nil
}

func (re *Regexp) newFragment(n *node) *fragment {
	first := int32(len(re.edges[forward]))
	f := &fragment{node: n, entry: [2]int32{first, first + 1}}
	for direction := range re.edges {
		re.edges[direction] = append(re.edges[direction], nil, nil)
	}
	if len(re.edges[forward]) > maxStates {
		invalid("regular expression is too complex")
	}
	return f
}

// link adds an edge, and its reverse for backward runs.
func (re *Regexp) link(from, to int32, e edge) {
	e.to = to
	re.edges[forward][from] = append(re.edges[forward][from], e)
	e.to = from
	re.edges[backward][to] = append(re.edges[backward][to], e)
}

// buildMode says how exactly a fragment must match its node.
type buildMode int

const (
	exact buildMode = iota
	// approximate is for the copy of a group that stands in for a back reference. It leaves out
	// assertions, which applied where the group matched and need not hold at the reference.
	approximate
)

// build adds the states and edges for one use of a node.
func (re *Regexp) build(n *node, mode buildMode) *fragment {
	if mode == exact && needsUnrolling(n) {
		return re.unroll(n)
	}
	f := re.newFragment(n)
	start, exit := f.entry[forward], f.entry[backward]
	at := start // the state that the next edge leaves from
	var toExit edge
	switch n.op {
	case opChars:
		toExit.chars = n.chars
	case opAssertion:
		if mode == approximate {
			break
		}
		toExit.condition = f
		if n.subs != nil {
			f.children = []*fragment{re.build(n.subs[0], exact)}
			re.lookarounds = append(re.lookarounds, f)
		}
	case opBackref:
		at = re.addChild(f, at, n.subs[0], approximate).entry[backward]
	case opGroup, opSequence:
		for _, sub := range n.subs {
			at = re.addChild(f, at, sub, mode).entry[backward]
		}
	case opChoice:
		for _, sub := range n.subs {
			branch := re.addChild(f, start, sub, mode)
			re.link(branch.entry[backward], exit, edge{})
		}
		return f
	case opRepeat:
		copies := n.max
		if n.max == unbounded {
			copies = max(n.min, 1)
		}
		for i := range copies {
			if i >= n.min { // the remaining copies are optional
				re.link(at, exit, edge{})
			}
			body := re.addChild(f, at, n.subs[0], mode)
			at = body.entry[backward]
			if n.max == unbounded && i == copies-1 { // the last copy loops
				re.link(at, body.entry[forward], edge{})
			}
		}
	}
	re.link(at, exit, toExit)
	return f
}

// addChild builds a child of parent, with an edge into it from the given state.
func (re *Regexp) addChild(parent *fragment, from int32, n *node, mode buildMode) *fragment {
	child := re.build(n, mode)
	re.link(from, child.entry[forward], edge{})
	parent.children = append(parent.children, child)
	return child
}

// needsUnrolling reports whether n is a repeat that must be dissected, and is
// neither x? nor x*, which are the only forms that dissectRepeat handles.
func needsUnrolling(n *node) bool {
	return n.op == opRepeat && n.max != 0 && (n.hasGroup || n.hasBackref) && (n.min > 0 || n.max > 1)
}

// unroll builds a repeat with one iteration split off.
//
// Groups keep only the last iteration, so x{m,n} becomes x{m-1,n-1}x, with no groups in the first
// part. If x has back references or m is zero, it becomes xx{m-1,n-1} or (?:xx{0,n-1})? instead.
func (re *Regexp) unroll(n *node) *fragment {
	once := n.subs[0]
	others := new(*n)
	others.min = max(n.min-1, 0)
	if n.max != unbounded {
		others.max--
	}
	var whole *node
	switch {
	case n.min == 0:
		whole = newNode(opRepeat, newNode(opSequence, once, others))
		whole.max = 1
	case n.hasBackref:
		whole = newNode(opSequence, once, others)
	default:
		whole = newNode(opSequence, withoutGroups(others), once)
	}
	whole.prefers = n.prefers
	return re.build(whole, exact)
}

// withoutGroups returns a copy of n in which no group captures.
func withoutGroups(n *node) *node {
	n = new(*n)
	subs := n.subs
	n.subs = nil
	n.hasGroup = false
	if n.op == opGroup {
		n.op = opSequence
	}
	for _, sub := range subs {
		if sub.hasGroup {
			sub = withoutGroups(sub)
		}
		n.subs = append(n.subs, sub)
	}
	return n
}

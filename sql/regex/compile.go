package regex

import (
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

const maxStates = 200_000

// The directions in which the automaton runs.
const (
	forward = iota
	backward
)

// edge is taken on one of chars, or without reading if there are none and the condition holds.
type edge struct {
	to        int32
	chars     *charSet
	condition *part
}

// part is one place where a node is used. It is entered and left only by its own two states.
type part struct {
	*node
	ends  [2]int32 // where a run in each direction starts
	parts []*part
	// holds has, for a lookaround, the positions at which its pattern matches.
	holds []bool
}

// Regexp is a compiled pattern. It may be used by one goroutine at a time.
type Regexp struct {
	// Groups is the number of capturing groups.
	Groups int
	fold   bool
	locale locale.Locale
	root   *part
	edges  [2][][]edge // by direction and state
	looks  []*part     // inner ones first
	matcher
}

// Compile reads a pattern under PostgreSQL's flags, other than g. interrupted is asked now and then during a match.
func Compile(pattern, flags string, l locale.Locale, interrupted func() error) (re *Regexp, err error) {
	defer pgerr.Catch(&err)
	p := &parser{rest: pattern, locale: l}
	for _, flag := range flags {
		if !p.set(flag) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	tree := p.pattern()
	re = &Regexp{Groups: len(p.groups), fold: p.fold, locale: l}
	re.root = re.build(tree, exact)
	re.interrupted = interrupted
	re.visited = make([]uint64, len(re.edges[forward]))
	return re, nil
}

func (re *Regexp) newPart(n *node) *part {
	first := int32(len(re.edges[forward]))
	p := &part{node: n, ends: [2]int32{first, first + 1}}
	for direction := range re.edges {
		re.edges[direction] = append(re.edges[direction], nil, nil)
	}
	if len(re.edges[forward]) > maxStates {
		invalid("regular expression is too complex")
	}
	return p
}

func (re *Regexp) link(from, to int32, e edge) {
	e.to = to
	re.edges[forward][from] = append(re.edges[forward][from], e)
	e.to = from
	re.edges[backward][to] = append(re.edges[backward][to], e)
}

// use says how much of a node's meaning a part needs.
type use int

const (
	exact use = iota
	// echoed stands in for a back reference, which a match checks afterwards. It drops conditions.
	echoed
)

func (re *Regexp) build(n *node, how use) *part {
	if how == exact && n.op == opRepeat && n.max != 0 && (n.captures || n.refers) && (n.min > 0 || n.max > 1) {
		return re.unroll(n)
	}
	p := re.newPart(n)
	at, out := p.ends[forward], p.ends[backward]
	then := func(sub *node, how use) *part {
		next := re.build(sub, how)
		re.link(at, next.ends[forward], edge{})
		p.parts = append(p.parts, next)
		at = next.ends[backward]
		return next
	}
	var last edge
	switch n.op {
	case opChars:
		last.chars = n.chars
	case opCondition:
		if how != echoed {
			last.condition = p
			if n.subs != nil {
				p.parts = []*part{re.build(n.subs[0], exact)}
				re.looks = append(re.looks, p)
			}
		}
	case opReference:
		then(n.subs[0], echoed)
	case opGroup, opSequence:
		for _, sub := range n.subs {
			then(sub, how)
		}
	case opChoice:
		for _, sub := range n.subs {
			at = p.ends[forward]
			re.link(then(sub, how).ends[backward], out, edge{})
		}
		return p
	case opRepeat:
		for i := range max(n.min, n.max, -n.max) {
			if i >= n.min {
				re.link(at, out, edge{})
			}
			if next := then(n.subs[0], how); n.max == unbounded && i >= n.min-1 {
				re.link(at, next.ends[forward], edge{})
			}
		}
	}
	re.link(at, out, last)
	return p
}

// unroll splits one round off a counted repeat that a match must look into.
// Without back references, only the last round needs to be looked into.
func (re *Regexp) unroll(n *node) *part {
	others, once := new(*n), n.subs[0]
	others.min = max(n.min-1, 0)
	if n.max != unbounded {
		others.max--
	}
	if n.min > 0 && !n.refers {
		whole := newNode(opSequence, withoutGroups(others), once)
		whole.prefers = n.prefers
		return re.build(whole, exact)
	}
	whole := newNode(opSequence, once, others)
	if n.min == 0 {
		whole = newNode(opRepeat, whole)
		whole.max = 1
	}
	whole.prefers = n.prefers
	return re.build(whole, exact)
}

func withoutGroups(n *node) *node {
	n = new(*n)
	subs := n.subs
	n.subs = nil
	n.captures = false
	if n.op == opGroup {
		n.op = opSequence
	}
	for _, sub := range subs {
		if sub.captures {
			sub = withoutGroups(sub)
		}
		n.subs = append(n.subs, sub)
	}
	return n
}

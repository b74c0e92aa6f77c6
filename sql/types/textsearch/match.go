package textsearch

import "slices"

// Document is what a query is matched against.
type Document interface {
	// Has reports whether an operand occurs.
	Has(operand *Query) bool
	// Places returns where it occurs, in order. known is false if some occurrence has no position.
	Places(operand *Query) (places []int, known bool)
}

// Has implements Document. A lexeme without positions has every weight.
func (v Vector) Has(operand *Query) bool {
	from, to := v.find(operand)
	for i := from; i < to; i++ {
		if operand.Weights == 0 {
			return true
		}
		if positions := v.Positions(i); len(positions) == 0 || slices.ContainsFunc(positions, operand.accepts) {
			return true
		}
	}
	return false
}

// Places implements Document.
func (v Vector) Places(operand *Query) (places []int, known bool) {
	from, to := v.find(operand)
	for i := from; i < to; i++ {
		positions := v.Positions(i)
		if len(positions) == 0 {
			return nil, false
		}
		for _, p := range positions {
			if operand.accepts(p) {
				places = append(places, p.Place())
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places), true
}

// Matches is the operator @@.
func (q *Query) Matches(d Document) bool {
	if q == nil {
		return false
	}
	switch q.Op {
	case Operand:
		return d.Has(q)
	case Not:
		return !q.Right.Matches(d)
	case And:
		return q.Left.Matches(d) && q.Right.Matches(d)
	case Or:
		return q.Left.Matches(d) || q.Right.Matches(d)
	}
	found := q.locate(d)
	return !found.unknown && !found.isNowhere()
}

// interruptible is a Document that seems empty once its statement should stop.
type interruptible struct {
	Vector
	interrupted func() error
}

func (d interruptible) Has(operand *Query) bool {
	return d.interrupted() == nil && d.Vector.Has(operand)
}

func (d interruptible) Places(operand *Query) (places []int, known bool) {
	if d.interrupted() != nil {
		return nil, true
	}
	return d.Vector.Places(operand)
}

// quickNodes is the size up to which a query is matched without looking for an interruption.
const quickNodes = 64

// Match is Matches for a query that may be large. Once interrupted returns an error, it must go on doing so.
func (v Vector) Match(q *Query, interrupted func() error) (bool, error) {
	if q.Nodes() <= quickNodes {
		return q.Matches(v), nil
	}
	matches := q.Matches(interruptible{v, interrupted})
	return matches, interrupted()
}

// Spans are the places where a part of a query matches.
type Spans struct {
	// Ends has the last place of each match, in order. Each starts Width places earlier.
	Ends  []int
	Width int
	// inverted says that the matches are everywhere else.
	inverted bool
	// unknown says that a lexeme without positions decides.
	unknown bool
}

func (s Spans) isNowhere() bool { return len(s.Ends) == 0 && !s.inverted && !s.unknown }

func (s Spans) has(listed bool) bool { return listed != s.inverted }

// locate evaluates a query inside a phrase, where the operands of And and Or must start at the same place.
func (q *Query) locate(d Document) Spans {
	switch q.Op {
	case Operand:
		places, known := d.Places(q)
		return Spans{Ends: places, unknown: !known}
	case Not:
		found := q.Right.locate(d)
		found.inverted = !found.inverted
		return found
	}
	left, right := q.Left.locate(d), q.Right.locate(d)
	if q.Op != Or && (left.isNowhere() || right.isNowhere()) || left.isNowhere() && right.isNowhere() {
		return Spans{}
	}
	if left.unknown || right.unknown {
		return Spans{unknown: true}
	}
	if q.Op == Phrase {
		return combine(And, left, right, q.Distance+right.Width, 0, left.Width+q.Distance+right.Width)
	}
	if left.isNowhere() {
		left.Width = 0
	}
	if right.isNowhere() {
		right.Width = 0
	}
	width := max(left.Width, right.Width)
	return combine(q.Op, left, right, width-left.Width, width-right.Width, width)
}

// combine returns the intersection or the union of two sets of places, after shifting each.
func combine(op Op, left, right Spans, leftShift, rightShift, width int) Spans {
	holds := func(inLeft, inRight bool) bool {
		if op == And {
			return left.has(inLeft) && right.has(inRight)
		}
		return left.has(inLeft) || right.has(inRight)
	}
	result := Spans{Width: width, inverted: holds(false, false)}
	for l, r := left.Ends, right.Ends; len(l) > 0 || len(r) > 0; {
		inLeft := len(r) == 0 || len(l) > 0 && l[0]+leftShift <= r[0]+rightShift
		inRight := len(l) == 0 || len(r) > 0 && r[0]+rightShift <= l[0]+leftShift
		var place int
		if inLeft {
			place = l[0] + leftShift
			l = l[1:]
		}
		if inRight {
			place = r[0] + rightShift
			r = r[1:]
		}
		if holds(inLeft, inRight) != result.inverted {
			result.Ends = append(result.Ends, place)
		}
	}
	return result
}

// maxRequirements bounds the result of Requirements, which an Or of Ands multiplies.
const maxRequirements = 256

// Requirements returns sets of spans such that a part of the document can match only if it has a span of each.
// matches is false if the whole document does not match.
func (q *Query) Requirements(d Document) (sets []Spans, matches bool) {
	switch {
	case q == nil:
		return nil, false
	case q.Op == Not:
		return nil, !q.Right.Matches(d)
	case q.Op == Operand || q.Op == Phrase:
		found := q.locate(d)
		if found.unknown || found.isNowhere() || found.inverted {
			return nil, found.inverted && !found.unknown
		}
		return []Spans{found}, true
	}
	left, leftMatches := q.Left.Requirements(d)
	right, rightMatches := q.Right.Requirements(d)
	switch {
	case q.Op == And && (!leftMatches || !rightMatches):
		return nil, false
	case q.Op == And || left == nil || right == nil:
		return append(left, right[:min(len(right), maxRequirements-len(left))]...), leftMatches || rightMatches
	}
	for _, l := range left {
		for _, r := range right[:min(len(right), maxRequirements-len(sets))] {
			sets = append(sets, combine(Or, l, r, 0, 0, max(l.Width, r.Width)))
		}
	}
	return sets, true
}

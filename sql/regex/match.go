package regex

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
)

// matcher is the working memory of a match.
type matcher struct {
	interrupted func() error
	text        string
	groups      []int
	// visited holds the last round in which each state was reached.
	visited        []uint64
	round, work    uint64
	pending, moved []int32
}

// run reads the text in one direction from a position to a limit, and calls
// reached wherever the automaton is in the goal state, until that returns false.
// With everywhere it also starts anew at each position.
func (re *Regexp) run(direction int, start, goal int32, at, limit int, everywhere bool, reached func(int) bool) {
	edges := re.edges[direction]
	pending := append(re.pending[:0], start)
	moved := re.moved[:0]
	defer func() { re.pending, re.moved = pending, moved }()
	for len(pending) > 0 {
		r, size := utf8.DecodeRuneInString(re.text[at:])
		if direction == backward {
			r, size = utf8.DecodeLastRuneInString(re.text[:at])
			size = -size
		}
		for re.round++; len(pending) > 0; {
			state := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if re.visited[state] == re.round {
				continue
			}
			re.visited[state] = re.round
			re.work++
			if re.work%(1<<18) == 0 {
				if err := re.interrupted(); err != nil {
					pgerr.Raise(pgerr.From(err))
				}
			}
			if state == goal {
				if !reached(at) {
					return
				}
				continue
			}
			for i := range edges[state] {
				if e := &edges[state][i]; e.chars != nil && e.chars.has(re.locale, r) {
					moved = append(moved, e.to)
				} else if e.chars == nil && (e.condition == nil || re.satisfies(e.condition, at)) {
					pending = append(pending, e.to)
				}
			}
		}
		if at == limit {
			return
		}
		at, pending, moved = at+size, moved, pending
		if everywhere {
			pending = append(pending, start)
		}
	}
}

var wordChars = classes["word"]

func (re *Regexp) satisfies(condition *part, at int) bool {
	s := re.text
	switch condition.anchor {
	case 'A', '^':
		return at == 0 || condition.anchor == '^' && s[at-1] == '\n'
	case 'Z', '$':
		return at == len(s) || condition.anchor == '$' && s[at] == '\n'
	case '=', '<':
		return condition.holds[at] != condition.negated
	}
	previous, _ := utf8.DecodeLastRuneInString(s[:at])
	next, _ := utf8.DecodeRuneInString(s[at:])
	before := at > 0 && wordChars.has(re.locale, previous)
	after := at < len(s) && wordChars.has(re.locale, next)
	switch condition.anchor {
	case 'm':
		return after && !before
	case 'M':
		return before && !after
	}
	return (before != after) == (condition.anchor == 'y')
}

// sweep marks where p's matches end, going forward, or where they start, going backward.
func (re *Regexp) sweep(p *part, direction int) []bool {
	marks, edge := make([]bool, len(re.text)+1), [2]int{0, len(re.text)}
	re.run(direction, p.ends[direction], p.ends[1-direction], edge[direction], edge[1-direction], true, func(at int) bool {
		marks[at] = true
		return true
	})
	return marks
}

func (re *Regexp) load(text string) {
	re.text = text
	for _, look := range re.looks {
		look.holds = re.sweep(look.parts[0], strings.IndexByte("<=", look.anchor))
	}
}

// Match reports whether the pattern matches anywhere.
func (re *Regexp) Match(text string) (matched bool, err error) {
	if re.root.refers {
		err = re.Find(text, 0, func([]int) bool {
			matched = true
			return false
		})
		return matched, err
	}
	defer pgerr.Catch(&err)
	re.load(text)
	re.run(forward, re.root.ends[forward], re.root.ends[backward], 0, len(text), !startsAnchored(re.root), func(int) bool {
		matched = true
		return false
	})
	return matched, nil
}

func startsAnchored(p *part) bool {
	for (p.op == opSequence || p.op == opGroup) && len(p.parts) > 0 {
		p = p.parts[0]
	}
	return p.anchor == 'A'
}

// Find yields each match that starts at a byte offset or later, until yield
// returns false. A match is the start and end of the whole and of each group,
// or -1 for a group that took no part. The slice is reused.
func (re *Regexp) Find(text string, from int, yield func(match []int) bool) (err error) {
	defer pgerr.Catch(&err)
	re.load(text)
	starts := re.sweep(re.root, backward)
	for at := from; at <= len(text); at++ {
		if !starts[at] {
			continue
		}
		re.groups = slices.Repeat([]int{-1}, 2*re.Groups+2)
		for _, end := range re.endings(re.root, at, len(text), re.root.prefers, !re.root.refers) {
			if !re.assign(re.root, at, end) {
				continue
			}
			if re.groups[0], re.groups[1] = at, end; !yield(re.groups) {
				return nil
			}
			at = max(at, end-1)
			break
		}
	}
	return nil
}

// endings lists where a match of p from a position can end, the preferred first.
func (re *Regexp) endings(p *part, from, limit int, prefers preference, onlyBest bool) (ends []int) {
	re.run(forward, p.ends[forward], p.ends[backward], from, limit, false, func(at int) bool {
		if onlyBest {
			ends = ends[:0]
		}
		ends = append(ends, at)
		return !onlyBest || prefers != shortest
	})
	if prefers != shortest {
		slices.Reverse(ends)
	}
	return ends
}

// beginnings marks, counting from limit, the positions from which a state leads to the end of p at to.
func (re *Regexp) beginnings(p *part, state int32, limit, to int) []bool {
	marks := make([]bool, to-limit+1)
	re.run(backward, p.ends[backward], state, to, limit, false, func(at int) bool {
		marks[at-limit] = true
		return true
	})
	return marks
}

func (re *Regexp) spans(p *part, from, to int) bool {
	return slices.Contains(re.endings(p, from, to, longest, true), to)
}

// assign shares out a stretch that p's automaton accepts among its groups. It
// fails, and leaves them as they were, only if a back reference disagrees.
func (re *Regexp) assign(p *part, from, to int) bool {
	if !p.captures && !p.refers {
		return true
	}
	var before []int
	if re.root.refers {
		before = slices.Clone(re.groups)
	}
	ok := false
	switch p.op {
	case opReference:
		start, end := re.groups[2*p.group], re.groups[2*p.group+1]
		ok = start >= 0 && re.same(re.text[start:end], re.text[from:to])
	case opGroup:
		ok = re.assign(p.parts[0], from, to)
		re.groups[2*p.group] = from
		re.groups[2*p.group+1] = to
	case opChoice:
		ok = slices.ContainsFunc(p.parts, func(sub *part) bool { return re.spans(sub, from, to) && re.assign(sub, from, to) })
	case opSequence:
		ok = re.assignSequence(p, p.parts, from, to)
	case opRepeat:
		ok = re.assignRounds(p, from, to)
	}
	if !ok {
		copy(re.groups, before)
	}
	return ok
}

// same compares a back reference with what its group matched.
func (re *Regexp) same(a, b string) bool {
	return a == b || re.fold && re.locale.Lower(a) == re.locale.Lower(b)
}

func (re *Regexp) assignSequence(p *part, items []*part, from, to int) bool {
	if len(items) == 1 {
		return re.assign(items[0], from, to)
	}
	restFits := re.beginnings(p, items[1].ends[forward], from, to)
	before := slices.Clone(re.groups)
	for _, middle := range re.endings(items[0], from, to, items[0].prefers, false) {
		if restFits[middle-from] && re.assign(items[0], from, middle) && re.assignSequence(p, items[1:], middle, to) {
			return true
		}
		copy(re.groups, before)
	}
	return false
}

// assignRounds cuts a stretch into the rounds of x? or x*. Groups keep the last round.
func (re *Regexp) assignRounds(p *part, from, to int) bool {
	if p.max == 0 {
		return true
	}
	body := p.parts[0]
	if from == to {
		if p.prefers != shortest && re.spans(body, from, to) {
			re.assign(body, from, to)
		}
		return true
	}
	if p.max == 1 {
		return re.assign(body, from, to)
	}
	type round struct {
		start int
		ends  []int
	}
	restFits := re.beginnings(p, p.ends[forward], from, to)
	rounds := []round{{from, re.endings(body, from, to, body.prefers, false)}}
	for len(rounds) > 0 {
		r := &rounds[len(rounds)-1]
		if len(r.ends) == 0 {
			restFits[r.start-from] = false
			rounds = rounds[:len(rounds)-1]
			continue
		}
		end := r.ends[0]
		r.ends = r.ends[1:]
		if end == r.start || !restFits[end-from] {
			continue
		}
		if p.refers || end == to {
			re.forget(body.node)
			if !re.assign(body, r.start, end) {
				continue
			}
			if end == to {
				return true
			}
		} else {
			rounds = rounds[:0] // nothing can make it turn back
		}
		rounds = append(rounds, round{end, re.endings(body, end, to, body.prefers, false)})
	}
	return false
}

func (re *Regexp) forget(n *node) {
	if n.op == opGroup {
		re.groups[2*n.group] = -1
		re.groups[2*n.group+1] = -1
	}
	for _, sub := range n.subs {
		if n.captures {
			re.forget(sub)
		}
	}
}

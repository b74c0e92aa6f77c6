package regex

import (
	"slices"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
)

// interruptInterval is how many states are visited between two checks for an interrupt.
const interruptInterval = 1 << 18

// matcher is the working memory of a match.
type matcher struct {
	interrupted func() error
	text        string
	groups      []int // the start and end offset of the whole match and of each group, or -1

	// step counts the text positions that all runs have processed. visited holds the last
	// step in which each state was reached, so that it never needs clearing.
	step    uint64
	visited []uint64
	visits  uint64 // counts toward interruptInterval

	// cannotStart marks the ASCII characters that no match begins with. matches counts the calls of Match until it is filled in.
	cannotStart [utf8.RuneSelf]bool
	matches     int

	// These buffers of states are reused from run to run.
	pending []int32 // still to visit at the current position
	moved   []int32 // to visit at the next position
}

// anchoring says where the matches of a run may begin.
type anchoring bool

const (
	anchored   anchoring = false // only at the run's first position
	unanchored anchoring = true  // at any position
)

// run simulates the NFA from the state start, reading the text from offset at to offset limit.
// It calls reached with each offset at which the NFA is in the state goal, until that returns false.
func (re *Regexp) run(direction int, start, goal int32, at, limit int, mode anchoring, reached func(int) bool) {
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
		re.step++
		for len(pending) > 0 {
			state := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if re.visited[state] == re.step {
				continue
			}
			re.visited[state] = re.step
			re.visits++
			if re.visits%interruptInterval == 0 {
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
		at += size
		pending, moved = moved, pending
		if mode == unanchored {
			if len(pending) == 0 && start == re.root.entry[forward] {
				at = re.nextStart(at)
			}
			pending = append(pending, start)
		}
	}
}

var wordChars = classes["word"]

// satisfies reports whether an assertion holds at an offset of the text.
func (re *Regexp) satisfies(condition *fragment, at int) bool {
	s := re.text
	switch condition.assertion {
	case textStart:
		return at == 0
	case lineStart:
		return at == 0 || s[at-1] == '\n'
	case textEnd:
		return at == len(s)
	case lineEnd:
		return at == len(s) || s[at] == '\n'
	case lookahead, lookbehind:
		return condition.matchesAt[at] != condition.negated
	}
	previous, _ := utf8.DecodeLastRuneInString(s[:at])
	next, _ := utf8.DecodeRuneInString(s[at:])
	wordBefore := at > 0 && wordChars.has(re.locale, previous)
	wordAfter := at < len(s) && wordChars.has(re.locale, next)
	switch condition.assertion {
	case wordStart:
		return wordAfter && !wordBefore
	case wordEnd:
		return wordBefore && !wordAfter
	case wordBoundary:
		return wordBefore != wordAfter
	}
	return wordBefore == wordAfter
}

// scanText runs f over the whole text, and returns a flag for each offset. Forward, the flag says
// that a match of f ends there. Backward, it says that one starts there.
func (re *Regexp) scanText(f *fragment, direction int) []bool {
	from, to := 0, len(re.text)
	if direction == backward {
		from, to = to, from
	}
	marks := make([]bool, len(re.text)+1)
	re.run(direction, f.entry[direction], f.entry[1-direction], from, to, unanchored, func(at int) bool {
		marks[at] = true
		return true
	})
	return marks
}

// setText starts work on a text. It evaluates each lookaround at every offset, in one pass.
func (re *Regexp) setText(text string) {
	re.text = text
	for _, f := range re.lookarounds {
		direction := forward // a lookbehind holds where its pattern ends
		if f.assertion == lookahead {
			direction = backward
		}
		f.matchesAt = re.scanText(f.children[0], direction)
	}
}

// Match reports whether the pattern matches anywhere.
func (re *Regexp) Match(text string) (matched bool, err error) {
	if re.root.hasBackref { // only dissection checks back references
		err = re.Find(text, 0, func([]int) bool {
			matched = true
			return false
		})
		return matched, err
	}
	defer pgerr.Catch(&err)
	re.setText(text)
	mode, from := anchored, 0
	if !startsAnchored(re.root) {
		mode = unanchored
		re.findStarters()
		from = re.nextStart(0)
	}
	re.run(forward, re.root.entry[forward], re.root.entry[backward], from, len(text), mode, func(int) bool {
		matched = true
		return false
	})
	return matched, nil
}

// matchesBeforeStarters is how often a pattern is matched before it seems worth finding what its matches begin with.
const matchesBeforeStarters = 2

// findStarters fills in cannotStart, once. It takes every assertion to hold.
func (re *Regexp) findStarters() {
	re.matches++
	if re.matches != matchesBeforeStarters {
		return
	}
	var first []*charSet
	re.step++
	for pending := []int32{re.root.entry[forward]}; len(pending) > 0; {
		state := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if state == re.root.entry[backward] { // a match may be empty
			return
		}
		if re.visited[state] == re.step {
			continue
		}
		re.visited[state] = re.step
		for _, e := range re.edges[forward][state] {
			if e.chars != nil {
				first = append(first, e.chars)
			} else {
				pending = append(pending, e.to)
			}
		}
	}
	for c := range re.cannotStart {
		re.cannotStart[c] = !slices.ContainsFunc(first, func(chars *charSet) bool { return chars.has(re.locale, rune(c)) })
	}
}

// nextStart returns the first offset from at on where a match of the whole pattern might begin, or the end of the text.
func (re *Regexp) nextStart(at int) int {
	for at < len(re.text) && re.text[at] < utf8.RuneSelf && re.cannotStart[re.text[at]] {
		at++
	}
	return at
}

// startsAnchored reports whether f can match only at the start of the text.
func startsAnchored(f *fragment) bool {
	for (f.op == opSequence || f.op == opGroup) && len(f.children) > 0 {
		f = f.children[0]
	}
	return f.assertion == textStart
}

// Find yields each match that starts at a byte offset or later, until yield
// returns false. A match is the start and end of the whole and of each group,
// or -1 for a group that took no part. The slice is reused.
func (re *Regexp) Find(text string, from int, yield func(match []int) bool) (err error) {
	defer pgerr.Catch(&err)
	re.setText(text)
	starts := re.scanText(re.root, backward)
	for at := from; at <= len(text); at++ {
		if !starts[at] {
			continue
		}
		re.groups = slices.Repeat([]int{-1}, 2*re.Groups+2)
		// Only a back reference can make the preferred end fail.
		wanted := bestEnd
		if re.root.hasBackref {
			wanted = allEnds
		}
		for _, end := range re.matchEnds(re.root, at, len(text), re.root.prefers, wanted) {
			if !re.dissect(re.root, at, end) {
				continue
			}
			re.groups[0], re.groups[1] = at, end
			if !yield(re.groups) {
				return nil
			}
			at = max(at, end-1) // the next match starts at end, or one byte further if this one is empty
			break
		}
	}
	return nil
}

// endCount says how many results matchEnds returns.
type endCount int

const (
	allEnds endCount = iota
	bestEnd
)

// matchEnds lists the offsets up to limit at which a match of f that starts at from can end, the preferred first.
func (re *Regexp) matchEnds(f *fragment, from, limit int, prefers preference, wanted endCount) (ends []int) {
	re.run(forward, f.entry[forward], f.entry[backward], from, limit, anchored, func(at int) bool {
		if wanted == bestEnd {
			ends = ends[:0]
		}
		ends = append(ends, at)
		return wanted == allEnds || prefers != shortest
	})
	if prefers != shortest {
		slices.Reverse(ends)
	}
	return ends
}

package regex

import (
	"slices"
)

// dissect sets the groups within f, given that f's NFA accepts text[from:to]. It fails
// only if a back reference differs from its group, and then leaves the groups as they were.
func (re *Regexp) dissect(f *fragment, from, to int) bool {
	if !f.hasGroup && !f.hasBackref {
		return true
	}
	var before []int
	if re.root.hasBackref {
		before = slices.Clone(re.groups)
	}
	ok := false
	switch f.op {
	case opBackref:
		start, end := re.groups[2*f.group], re.groups[2*f.group+1]
		ok = start >= 0 && re.sameText(re.text[start:end], re.text[from:to])
	case opGroup:
		ok = re.dissect(f.children[0], from, to)
		re.groups[2*f.group] = from
		re.groups[2*f.group+1] = to
	case opChoice:
		ok = re.dissectChoice(f, from, to)
	case opSequence:
		ok = re.dissectSequence(f, f.children, from, to)
	case opRepeat:
		ok = re.dissectRepeat(f, from, to)
	}
	if !ok {
		copy(re.groups, before)
	}
	return ok
}

// dissectChoice takes the first branch of f that matches text[from:to].
func (re *Regexp) dissectChoice(f *fragment, from, to int) bool {
	for _, branch := range f.children {
		if re.matchesExactly(branch, from, to) && re.dissect(branch, from, to) {
			return true
		}
	}
	return false
}

// dissectSequence divides text[from:to] among items, which are the remaining children of f.
// The first item gets the length that it prefers, among those that let the others match the rest.
func (re *Regexp) dissectSequence(f *fragment, items []*fragment, from, to int) bool {
	if len(items) == 1 {
		return re.dissect(items[0], from, to)
	}
	restFits := re.canFinishFrom(f, items[1].entry[forward], from, to)
	before := slices.Clone(re.groups)
	for _, middle := range re.matchEnds(items[0], from, to, items[0].prefers, allEnds) {
		if restFits[middle-from] && re.dissect(items[0], from, middle) && re.dissectSequence(f, items[1:], middle, to) {
			return true
		}
		copy(re.groups, before)
	}
	return false
}

// dissectRepeat divides text[from:to] into the iterations of x? or x*. Groups keep the last iteration.
func (re *Regexp) dissectRepeat(f *fragment, from, to int) bool {
	if f.max == 0 {
		return true
	}
	body := f.children[0]
	if from == to {
		if f.prefers != shortest && re.matchesExactly(body, from, to) {
			re.dissect(body, from, to)
		}
		return true
	}
	if f.max == 1 {
		return re.dissect(body, from, to)
	}
	// Search depth first, with a stack of iterations, for lengths that add up to the whole.
	type iteration struct {
		start int
		ends  []int // still to try
	}
	restFits := re.canFinishFrom(f, f.entry[forward], from, to)
	stack := []iteration{{from, re.matchEnds(body, from, to, body.prefers, allEnds)}}
	for len(stack) > 0 {
		current := &stack[len(stack)-1]
		if len(current.ends) == 0 {
			restFits[current.start-from] = false // no need to try this offset again
			stack = stack[:len(stack)-1]
			continue
		}
		end := current.ends[0]
		current.ends = current.ends[1:]
		if end == current.start || !restFits[end-from] {
			continue
		}
		if f.hasBackref || end == to {
			re.clearGroups(body.node)
			if !re.dissect(body, current.start, end) {
				continue
			}
			if end == to {
				return true
			}
		} else {
			stack = stack[:0] // without back references the rest cannot fail, so nothing is kept to backtrack to
		}
		stack = append(stack, iteration{end, re.matchEnds(body, end, to, body.prefers, allEnds)})
	}
	return false
}

// clearGroups unsets the groups within n, which an earlier iteration may have set.
func (re *Regexp) clearGroups(n *node) {
	if n.op == opGroup {
		re.groups[2*n.group] = -1
		re.groups[2*n.group+1] = -1
	}
	for _, sub := range n.subs {
		if n.hasGroup {
			re.clearGroups(sub)
		}
	}
}

// sameText compares a back reference with what its group matched.
func (re *Regexp) sameText(a, b string) bool {
	return a == b || re.ignoreCase && re.locale.Lower(a) == re.locale.Lower(b)
}

// matchesExactly reports whether f matches text[from:to].
func (re *Regexp) matchesExactly(f *fragment, from, to int) bool {
	return slices.Contains(re.matchEnds(f, from, to, longest, bestEnd), to)
}

// canFinishFrom returns a flag for each offset from limit to to, indexed from limit. The flag says
// that the NFA, in the given state at that offset, can reach the end of f exactly at to.
func (re *Regexp) canFinishFrom(f *fragment, state int32, limit, to int) []bool {
	marks := make([]bool, to-limit+1)
	re.run(backward, f.entry[backward], state, to, limit, anchored, func(at int) bool {
		marks[at-limit] = true
		return true
	})
	return marks
}

package fulltext

import (
	"cmp"
	"slices"
)

// passage is a run of items, with the numbers of its words and of those that the query names.
type passage struct{ first, last, words, hits int }

func (h *headline) count(p *passage, i, change int) {
	if h.isWord(i) {
		p.words += change
	}
	if h.isHit(i) {
		p.hits += change
	}
}

func (h *headline) growRight(p *passage) {
	p.last++
	h.count(p, p.last, 1)
}

func (h *headline) growLeft(p *passage) {
	p.first--
	h.count(p, p.first, 1)
}

// startOf returns as much of a cover as MaxWords allows.
func (h *headline) startOf(first, last int) passage {
	p := passage{first: first, last: first - 1}
	for p.last < last && p.words < h.MaxWords {
		h.growRight(&p)
	}
	return p
}

// passageFor lengthens or shortens a cover to between MinWords and MaxWords, with a good end if it can.
func (h *headline) passageFor(first, last int) passage {
	p := h.startOf(first, last)
	if p.words >= h.MaxWords {
		// PostgreSQL starts with the item after the passage, if the cover has one.
		for i := min(p.last+1, last); p.words > h.MinWords && h.isPoorEnd(i); i-- {
			h.count(&p, i, -1)
			p.last = i - 1
		}
		return p
	}
	wantsMore := func(end int) bool { return p.words < h.MaxWords && (p.words < h.MinWords || h.isPoorEnd(end)) }
	for p.last+1 < len(h.items) && wantsMore(p.last) {
		h.growRight(&p)
	}
	if p.words < h.MinWords {
		for p.first > 0 && wantsMore(p.first) {
			h.growLeft(&p)
		}
	}
	return p
}

// showBestPassage prefers one that has its whole cover, then one with more hits, and then one with a good end.
func (h *headline) showBestPassage() error {
	var best passage
	var bestScore []int
	err := h.eachCover(func(first, last int) {
		p := h.passageFor(first, last)
		score := []int{min(max(p.last-last, -1), 0), p.hits, 1}
		if h.isPoorEnd(p.last) {
			score[2] = 0
		}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore = p, score
		}
	})
	if bestScore == nil {
		h.showOpening()
	} else {
		h.show(best.first, best.last)
	}
	return err
}

// showFragments prefers those with more hits, and then the shorter.
func (h *headline) showFragments() error {
	var candidates []passage
	seen := map[passage]bool{}
	err := h.eachCover(func(first, last int) {
		for first <= last {
			p := h.firstFragment(first, last)
			if !seen[p] {
				seen[p] = true
				candidates = append(candidates, p)
			}
			first = p.last + 1
		}
	})
	if len(candidates) == 0 || h.MaxFragments < 0 {
		h.showOpening()
		return err
	}
	slices.SortStableFunc(candidates, func(a, b passage) int { return cmp.Or(b.hits-a.hits, a.words-b.words) })
	shown := 0
	for _, p := range candidates {
		if shown < h.MaxFragments && !slices.ContainsFunc(h.items[p.first:p.last+1], func(it item) bool { return it.shown }) {
			p = h.stretched(p)
			h.show(p.first, p.last)
			shown++
		}
	}
	return err
}

// firstFragment returns the first piece of a cover that starts and ends with a hit, and has about MaxWords at most.
func (h *headline) firstFragment(first, last int) passage {
	for first < last && !h.isHit(first) {
		first++
	}
	p := h.startOf(first, last)
	if p.last+1 >= last {
		p.last = last
		return p
	}
	p.last++
	for !h.isHit(p.last) {
		h.count(&p, p.last, -1)
		p.last--
	}
	return p
}

// stretched adds context on both sides of a fragment, up to MaxWords and to what is shown already.
func (h *headline) stretched(core passage) passage {
	p := core
	for p.first > 0 && p.words-core.words < (h.MaxWords-core.words)/2 && !h.items[p.first-1].shown {
		h.growLeft(&p)
	}
	for p.first < core.first && h.isPoorEnd(p.first) {
		h.count(&p, p.first, -1)
		p.first++
	}
	for p.last+1 < len(h.items) && p.words < h.MaxWords && !h.items[p.last+1].shown {
		h.growRight(&p)
	}
	for p.last > core.last && h.isPoorEnd(p.last) {
		p.last--
	}
	return p
}

package fulltext

import (
	"slices"
	"sort"
	"strings"

	"github.com/txdb/txdb/sql/types/textsearch"
)

// item is a token of the document. One that several operands name is listed again for each, and counts as that many words.
type item struct {
	Token
	operand       *textsearch.Query
	place         int32
	repeat, shown bool
}

// itemBytes bounds the memory that an item takes in a growing slice, with its place in an Excerpt.
const itemBytes = 96

// headline chooses the parts of a document to show.
type headline struct {
	HeadlineOptions
	query       *textsearch.Query
	items       []item
	hits        []int // the indexes of the items that have an operand
	interrupted func() error
}

// Headline is ts_headline. It calls reserve with the bytes that it needs, as they grow.
func (a Analyzer) Headline(text string, q *textsearch.Query, options HeadlineOptions, reserve func(int64) error) (string, error) {
	h := &headline{HeadlineOptions: options, query: q, interrupted: a.Interrupted}
	operands := q.Operands()
	need := func() int64 {
		marks := len(h.StartSel) + len(h.StopSel) + len(h.FragmentDelimiter)
		return int64(len(h.items))*itemBytes + 2*int64(len(h.hits))*int64(marks) + 2*int64(len(text))
	}
	var reserved int64
	_, err := a.each(text, 0, func(token Token, lexeme string, place int) error {
		h.add(item{Token: token, place: int32(place)}, lexeme, operands)
		if need() <= reserved {
			return nil
		}
		reserved = need() * 5 / 4
		return reserve(reserved)
	})
	if err != nil {
		return "", err
	}
	switch {
	case h.MaxFragments != 0:
		err = h.showFragments()
	case h.HighlightAll:
		h.show(0, len(h.items)-1)
	default:
		err = h.showBestPassage()
	}
	return h.print(), err
}

func (h *headline) add(it item, lexeme string, operands []*textsearch.Query) {
	for _, operand := range operands {
		if lexeme != "" && operand.Names(lexeme) {
			it.operand = operand
			h.hits = append(h.hits, len(h.items))
			h.items = append(h.items, it)
			it.repeat = true
		}
	}
	if it.operand == nil {
		h.items = append(h.items, it)
	}
}

func (h *headline) excerpt(hits []int) textsearch.Excerpt {
	e := textsearch.Excerpt{}
	for _, i := range hits {
		e.Add(h.items[i].operand, int(h.items[i].place))
	}
	return e
}

// eachCover visits the first and last items of each shortest stretch that matches the query.
func (h *headline) eachCover(visit func(first, last int)) error {
	required, _ := h.query.Requirements(h.excerpt(h.hits))
	hitsFrom := func(place int) int {
		return sort.Search(len(h.hits), func(i int) bool { return int(h.items[h.hits[i]].place) >= place })
	}
	for from := 0; len(required) > 0; from++ {
		if err := h.interrupted(); err != nil {
			return err
		}
		end := 0
		for _, spans := range required {
			i, _ := slices.BinarySearch(spans.Ends, from)
			if i == len(spans.Ends) {
				return nil
			}
			end = max(end, spans.Ends[i])
		}
		start := end
		for _, spans := range required {
			after, _ := slices.BinarySearch(spans.Ends, end+spans.Width+1)
			start = min(start, spans.Ends[after-1]-spans.Width)
		}
		from = max(from, start)
		if hits := h.hits[hitsFrom(from):hitsFrom(end+1)]; len(hits) > 0 && h.query.Matches(h.excerpt(hits)) {
			visit(hits[0], hits[len(hits)-1])
		}
	}
	return nil
}

func (h *headline) isWord(i int) bool {
	t := h.items[i].Type
	return t != blank && t != tag && !t.isRepeated()
}

func (h *headline) isHit(i int) bool { return h.items[i].operand != nil && !h.items[i].repeat }

// isPoorEnd reports whether a passage should not start or end with an item.
func (h *headline) isPoorEnd(i int) bool {
	switch h.items[i].Type {
	case scientific, version, decimal, signed, unsigned, protocol, entity:
		return !h.isHit(i)
	}
	return !h.isHit(i) && (!h.isWord(i) || len(h.items[i].Text) <= h.ShortWord)
}

func (h *headline) show(first, last int) {
	for i := first; i <= last; i++ {
		h.items[i].shown = !h.items[i].repeat
	}
}

// showOpening is for a document that does not match.
func (h *headline) showOpening() {
	opening := passage{last: -1}
	for opening.last+1 < len(h.items) && opening.words < h.MinWords {
		h.growRight(&opening)
	}
	h.show(0, opening.last)
}

func (h *headline) print() string {
	var out strings.Builder
	started, inFragment := false, false
	for _, it := range h.items {
		if it.repeat {
			continue
		}
		if it.shown && started && !inFragment {
			out.WriteString(h.FragmentDelimiter)
		}
		inFragment = it.shown
		started = started || it.shown
		switch {
		case !it.shown || it.Type.isRepeated():
		case it.Type == tag && !h.HighlightAll:
			out.WriteByte(' ')
		case it.operand != nil:
			out.WriteString(h.StartSel + it.Text + h.StopSel)
		default:
			out.WriteString(it.Text)
		}
	}
	return out.String()
}

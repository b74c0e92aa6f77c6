package ltree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// lquery matches a whole path, item after item.
type lquery []item

// item matches from low to high labels, each of which matches one of its words. With no words it is a star, which matches any.
type item struct {
	words     []word
	negated   bool
	low, high int
	// counted says that the bounds were written.
	counted bool
}

// ParseQuery reads an lquery, such as top.*{1,2}.!draft|old@.
func ParseQuery(text string) (_ Pattern, err error) {
	defer pgerr.Catch(&err)
	if items := strings.Count(text, ".") + 1; items > MaxLevels {
		return nil, errTooMany("lquery items", items)
	}
	s := scanPattern("lquery", text)
	var q lquery
	for more := true; more; more = s.accept(".") {
		q = append(q, s.item())
	}
	s.end()
	return q, nil
}

func (s *scanner) item() item {
	it := item{high: MaxLevels}
	if !s.accept("*") {
		it = item{negated: s.accept("!"), low: 1, high: 1}
		for more := true; more; more = s.accept("|") {
			it.words = append(it.words, s.word())
		}
	}
	if !s.accept("{") {
		return it
	}
	it.counted = true
	if strings.HasPrefix(s.rest, "}") {
		s.fail()
	}
	it.low = s.bound("Low", 0)
	it.high = it.low
	if s.accept(",") {
		it.high = s.bound("High", MaxLevels)
	}
	if it.low > it.high {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "lquery syntax error").
			WithDetail("Low limit (%d) is greater than high limit (%d).", it.low, it.high))
	}
	if !s.accept("}") {
		s.fail()
	}
	return it
}

// bound reads a number, or returns absent if there is none.
func (s *scanner) bound(which string, absent int) int {
	digits := s.span(func(r rune) bool { return '0' <= r && r <= '9' })
	if digits == "" {
		return absent
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n > MaxLevels {
		pgerr.Raise(pgerr.New(pgerr.ProgramLimitExceeded, "lquery syntax error").
			WithDetail("%s limit (%s) exceeds the maximum allowed (%d).", which, digits, MaxLevels))
	}
	return n
}

func (q lquery) String() string {
	var b strings.Builder
	for i, it := range q {
		if i > 0 {
			b.WriteByte('.')
		}
		if it.negated {
			b.WriteByte('!')
		}
		if it.words == nil {
			b.WriteByte('*')
		}
		for j, w := range it.words {
			if j > 0 {
				b.WriteByte('|')
			}
			w.writeTo(&b)
		}
		b.WriteString(it.bounds())
	}
	return b.String()
}

func (it item) bounds() string {
	unbounded := it.low == 0 && it.high == MaxLevels
	switch {
	case !it.counted || unbounded && it.words == nil:
		return ""
	case it.low == it.high:
		return fmt.Sprintf("{%d}", it.low)
	case unbounded:
		return "{,}"
	case it.low == 0:
		return fmt.Sprintf("{,%d}", it.high)
	case it.high == MaxLevels:
		return fmt.Sprintf("{%d,}", it.low)
	}
	return fmt.Sprintf("{%d,%d}", it.low, it.high)
}

// Matches keeps every number of labels that the items so far can take, so it never backtracks.
func (q lquery) Matches(p Path, interrupted func() error) (_ bool, err error) {
	defer pgerr.Catch(&err)
	m := &matcher{interrupted: interrupted}
	labels := p.Labels()
	// ways[n] counts the numbers below n that can be taken. At first that is only zero.
	ways := slices.Repeat([]int{1}, len(labels)+2)
	ways[0] = 0
	next := make([]int, len(ways))
	for _, it := range q {
		run := 0 // how many labels just before end match the item
		for end := 0; end <= len(labels); end++ {
			m.step()
			if end > 0 && it.matches(m, labels[end-1]) {
				run++
			} else {
				run = 0
			}
			next[end+1] = next[end]
			if first, last := end-min(run, it.high), end-it.low; first <= last && ways[last+1] > ways[first] {
				next[end+1]++
			}
		}
		ways, next = next, ways
		if ways[len(labels)+1] == 0 {
			return false, nil
		}
	}
	return ways[len(labels)+1] > ways[len(labels)], nil
}

func (it item) matches(m *matcher, label string) bool {
	return it.words == nil || slices.ContainsFunc(it.words, func(w word) bool { return m.matches(w, label) }) != it.negated
}

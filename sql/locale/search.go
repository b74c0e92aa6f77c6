package locale

import (
	"bytes"
	"unicode/utf8"
)

// Matcher finds the substrings that equal one string under a nondeterministic collator. Their lengths may differ from its.
type Matcher struct {
	collator    *Collator
	want, key   []byte
	interrupted func() error
}

// Matcher returns a matcher for part, which asks interrupted at each step whether to give up.
func (c *Collator) Matcher(part string, interrupted func() error) *Matcher {
	return &Matcher{collator: c, want: c.AppendKey(nil, part), interrupted: interrupted}
}

// maxShrinkage bounds how much shorter a key can become when a further character completes a contraction.
const maxShrinkage = 16

// Prefixes returns, in ascending order, the length of each prefix of s that matches.
func (m *Matcher) Prefixes(s string) (lengths []int, _ error) {
	for end := 0; ; {
		if err := m.interrupted(); err != nil {
			return nil, err
		}
		m.key = m.collator.AppendKey(m.key[:0], s[:end])
		if bytes.Equal(m.key, m.want) {
			lengths = append(lengths, end)
		}
		if end == len(s) || len(m.key) > len(m.want)+maxShrinkage {
			return lengths, nil
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
}

// Find returns the bounds of the first match in s that is not empty, taken as long as it can be. start is -1 if there is none.
func (m *Matcher) Find(s string) (start, end int, _ error) {
	for start := range s {
		lengths, err := m.Prefixes(s[start:])
		if err != nil {
			return -1, 0, err
		}
		if n := len(lengths); n > 0 && lengths[n-1] > 0 {
			return start, start + lengths[n-1], nil
		}
	}
	return -1, 0, nil
}

// Split returns the parts of s between the matches.
func (m *Matcher) Split(s string) (parts []string, _ error) {
	for {
		start, end, err := m.Find(s)
		if start < 0 {
			return append(parts, s), err
		}
		parts = append(parts, s[:start])
		s = s[end:]
	}
}

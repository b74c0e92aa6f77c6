package json

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

const (
	// maxCanonicalBytes is PostgreSQL's limit on a jsonb value.
	maxCanonicalBytes = 1 << 28
	// maxGrowth bounds how much longer than twice its source a value may print, as 1e131000 does.
	maxGrowth = 16 << 20
)

// Quote returns s as a JSON string.
func Quote(s string) string {
	buf := append(make([]byte, 0, len(s)+2), '"')
	for _, c := range []byte(s) {
		if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			buf = append(buf, '\\', `"\bfnrt`[i])
		} else if c < ' ' {
			buf = fmt.Appendf(buf, `\u%04x`, c)
		} else {
			buf = append(buf, c)
		}
	}
	return string(append(buf, '"'))
}

// AppendCanonical appends n as jsonb prints it: keys by length and then by
// bytes, the last of equal keys alone, and numbers as numerics.
func (n *Node) AppendCanonical(buf []byte) (_ []byte, err error) {
	if n.Kind == String && strings.Contains(n.Text(), "\x00") || strings.Contains(n.Key, "\x00") {
		return nil, errZeroEscape()
	}
	brackets := "[]"
	items := n.Items
	switch n.Kind {
	case Null, Boolean:
		return append(buf, n.Raw...), nil
	case String:
		return append(buf, Quote(n.Text())...), nil
	case Number:
		x, err := numeric.Parse(n.Raw)
		return x.Append(buf), err
	case Object:
		brackets = "{}"
		items = canonicalMembers(items)
	}
	limit := min(maxCanonicalBytes, len(buf)+2*len(n.Raw)+maxGrowth)
	buf = append(buf, brackets[0])
	for i, item := range items {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		if n.Kind == Object {
			buf = append(buf, Quote(item.Key)...)
			buf = append(buf, ": "...)
		}
		buf, err = item.AppendCanonical(buf)
		if err != nil {
			return nil, err
		}
		if len(buf) >= limit {
			return nil, pgerr.New(pgerr.ProgramLimitExceeded, "jsonb value is too large")
		}
	}
	return append(buf, brackets[1]), nil
}

// canonicalMembers returns the members of an object in jsonb's order, with only the last of those that share a key.
func canonicalMembers(members []*Node) []*Node {
	members = slices.Clone(members)
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b *Node) int { return cmp.Or(len(a.Key)-len(b.Key), strings.Compare(a.Key, b.Key)) })
	return slices.CompactFunc(members, func(a, b *Node) bool { return a.Key == b.Key })
}

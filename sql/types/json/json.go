// Package json reads and prints the documents of json and jsonb. Both types are
// held as text: json as it was written, jsonb in canonical form. It is internal
// to txdb.
package json

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

// Kind is the kind of a value, in the order that jsonb sorts.
type Kind byte

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// MaxDepth is the deepest nesting of arrays and objects.
const MaxDepth = 2000

const (
	// maxCanonicalBytes is PostgreSQL's limit on a jsonb value.
	maxCanonicalBytes = 1 << 28
	// maxGrowth bounds how much longer than twice its source a value may print, as 1e131000 does.
	maxGrowth = 16 << 20
)

// Node is a parsed value.
type Node struct {
	Kind  Kind
	Raw   string  // the source text
	Key   string  // the name in the enclosing object
	Items []*Node // of an array or object
}

// Parse checks and reads a document.
func Parse(text string) (*Node, error) {
	if !stdjson.Valid([]byte(text)) {
		fault, ok := errors.AsType[*stdjson.SyntaxError](stdjson.Unmarshal([]byte(text), new(any)))
		if ok && strings.HasSuffix(fault.Error(), "exceeded max depth") { // the library's limit, which is above MaxDepth
			return nil, errTooDeep()
		}
		if !ok || !strings.HasPrefix(fault.Error(), "invalid") || fault.Offset >= int64(len(text)) && strings.Contains(fault.Error(), "' '") {
			return nil, errSyntax("The input string ended unexpectedly.")
		}
		return nil, errSyntax(fmt.Sprintf("At byte %d: %s.", fault.Offset, strings.ToValidUTF8(fault.Error(), "?")))
	}
	return Read(text)
}

// escapes matches, in order, a surrogate pair, a lone surrogate, a zero, and any other escape.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]|(ud[89a-f])|(u0000)|.)`)

// CheckEscapes refuses the escapes that json may hold but jsonb and text may not.
func CheckEscapes(text string) error {
	if !strings.Contains(text, `\u`) {
		return nil
	}
	for m := escapes.FindStringSubmatchIndex(text); m != nil; m = escapes.FindStringSubmatchIndex(text) {
		text = text[m[1]:]
		if m[2] >= 0 {
			return errSyntax("Unicode surrogates must come in pairs.")
		} else if m[4] >= 0 {
			return pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
		}
	}
	return nil
}

func errSyntax(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail("%s", detail)
}

func errTooDeep() error {
	return pgerr.New(pgerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
}

// Read is Parse for text that is known to be valid.
func Read(text string) (*Node, error) {
	n, _ := read(text, 0)
	if n == nil {
		return nil, errTooDeep()
	}
	return n, nil
}

func skip(s string) string { return strings.TrimLeft(s, " \t\r\n,:") }

// read returns nil past MaxDepth.
func read(s string, depth int) (n *Node, rest string) {
	s = skip(s)
	n = &Node{Kind: [256]Kind{'"': String, 't': Boolean, 'f': Boolean, '[': Array, '{': Object}[s[0]]}
	switch n.Kind {
	case String:
		end := 1
		for ; s[end] != '"'; end++ {
			if s[end] == '\\' {
				end++
			}
		}
		rest = s[end+1:]
	case Array, Object:
		if depth == MaxDepth {
			return nil, ""
		}
		for rest = skip(s[1:]); rest[0] != ']' && rest[0] != '}'; rest = skip(rest) {
			var key, item *Node
			if n.Kind == Object {
				key, rest = read(rest, depth)
			}
			item, rest = read(rest, depth+1)
			if item == nil {
				return nil, ""
			}
			n.Items = append(n.Items, item)
			if key != nil {
				item.Key = key.Text()
			}
		}
		rest = rest[1:]
	default:
		rest = strings.TrimLeft(s, "+-.0123456789Eaeflnrstu")
		if s[0] <= '9' {
			n.Kind = Number
		}
	}
	n.Raw = s[:len(s)-len(rest)]
	return n, rest
}

// Text returns the contents of a string, and the source of anything else.
func (n *Node) Text() string {
	if n.Kind != String {
		return n.Raw
	}
	text := n.Raw[1 : len(n.Raw)-1]
	if strings.Contains(text, `\`) {
		_ = stdjson.Unmarshal([]byte(n.Raw), &text) // Raw is a valid string
	}
	return text
}

// Find returns the index of an object's last member of that name, or -1.
func (n *Node) Find(key string) int {
	for i, item := range slices.Backward(n.Items) {
		if item.Key == key && n.Kind == Object {
			return i
		}
	}
	return -1
}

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
		return nil, pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
	}
	brackets, items := "[]", n.Items
	switch n.Kind {
	case Null, Boolean:
		return append(buf, n.Raw...), nil
	case String:
		return append(buf, Quote(n.Text())...), nil
	case Number:
		x, err := numeric.Parse(n.Raw)
		return x.Append(buf), err
	case Object:
		brackets, items = "{}", slices.Clone(items)
		slices.Reverse(items)
		slices.SortStableFunc(items, func(a, b *Node) int { return cmp.Or(len(a.Key)-len(b.Key), strings.Compare(a.Key, b.Key)) })
		items = slices.CompactFunc(items, func(a, b *Node) bool { return a.Key == b.Key })
	}
	limit := min(maxCanonicalBytes, len(buf)+2*len(n.Raw)+maxGrowth)
	buf = append(buf, brackets[0])
	for i, item := range items {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		if n.Kind == Object {
			buf = append(append(buf, Quote(item.Key)...), ": "...)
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

// Number returns the value of a canonical number.
func (n *Node) Number() numeric.Number {
	x, _ := numeric.Parse(n.Raw) // canonical numbers are in range
	return x
}

// Contains is the @> of two canonical values of like depth.
func (n *Node) Contains(part *Node) bool {
	switch {
	case n.Kind != part.Kind:
		return false
	case n.Kind == Number:
		return n.Number().Cmp(part.Number()) == 0
	case n.Kind < Array:
		return n.Raw == part.Raw
	}
	return !slices.ContainsFunc(part.Items, func(want *Node) bool {
		return !slices.ContainsFunc(n.Items, func(have *Node) bool { return have.Key == want.Key && have.Contains(want) })
	})
}

// Package json parses and prints the documents of the types json and jsonb. It is internal to txdb.
//
// Both types are held as text: json as it was written, and jsonb in canonical form. Use [Parse] for input and the
// cheaper [Read] for a value that has already been checked. Both give a tree of [Node], which
// [Node.AppendCanonical] prints as jsonb.
package json

import (
	stdjson "encoding/json"
	"slices"
	"strings"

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

// Node is a parsed value.
type Node struct {
	Kind  Kind
	Raw   string  // the source text
	Key   string  // the name in the enclosing object
	Items []*Node // of an array or object
}

// IsScalar reports whether n is neither an array nor an object.
func (n *Node) IsScalar() bool { return n.Kind < Array }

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

// Number returns the value of a canonical number.
func (n *Node) Number() numeric.Number {
	x, _ := numeric.Parse(n.Raw) // canonical numbers are in range
	return x
}

// Contains is jsonb's @> for two canonical values, without the special case of a scalar in a top-level array.
func (n *Node) Contains(part *Node) bool {
	switch {
	case n.Kind != part.Kind:
		return false
	case n.Kind == Number:
		return n.Number().Cmp(part.Number()) == 0
	case n.IsScalar():
		return n.Raw == part.Raw
	}
	return !slices.ContainsFunc(part.Items, func(want *Node) bool {
		return !slices.ContainsFunc(n.Items, func(have *Node) bool { return have.Key == want.Key && have.Contains(want) })
	})
}

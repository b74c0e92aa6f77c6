package json

import (
	stdjson "encoding/json"
	"slices"
	"strings"
)

// Node is a [Value] that was parsed from text. It keeps the spacing, order and repeated keys of its source.
type Node struct {
	kind  Kind
	raw   string // the source text
	key   string // the name in the enclosing object
	items []*Node
}

// Kind implements Value.
func (n *Node) Kind() Kind { return n.kind }

// Len implements Value.
func (n *Node) Len() int { return len(n.items) }

// Key implements Value.
func (n *Node) Key(i int) string { return n.items[i].key }

// Item implements Value.
func (n *Node) Item(i int) Value { return n.items[i] }

func (n *Node) String() string { return n.raw }

// Text implements Value.
func (n *Node) Text() string {
	if n.kind != String {
		return n.raw
	}
	if strings.Contains(n.raw, `\`) {
		var text string
		_ = stdjson.Unmarshal([]byte(n.raw), &text) // raw is a valid string
		return text
	}
	return n.raw[1 : len(n.raw)-1]
}

// Find implements Value.
func (n *Node) Find(key string) int {
	for i, item := range slices.Backward(n.items) {
		if item.key == key && n.kind == Object {
			return i
		}
	}
	return -1
}

// RepeatsKey reports whether any object in n has a key twice.
func (n *Node) RepeatsKey() bool {
	if n.kind == Object && len(canonicalMembers(n.items)) < len(n.items) {
		return true
	}
	return slices.ContainsFunc(n.items, (*Node).RepeatsKey)
}

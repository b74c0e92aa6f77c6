package jsonpath

import (
	"slices"

	"github.com/txdb/txdb/sql/types/json"
)

// Requirement is something that a document must have for a path to match it. It serves an index.
//
// If Scalar is set, the document has that below the given Keys, with any arrays between them. Otherwise it
// meets all the Parts or, if Either is set, one of them. The zero Requirement is met by every document.
type Requirement struct {
	Keys   []string
	Scalar json.Binary
	Parts  []Requirement
	Either bool
}

// RequiredToExist returns what a document has in which the path finds an item.
func (p *Path) RequiredToExist() Requirement {
	_, required := follow(p.root, location{})
	return required
}

// RequiredToMatch returns what a document has of which the path is true.
func (p *Path) RequiredToMatch() Requirement {
	if p.root.isPredicate() {
		return requiredBy(p.root, location{})
	}
	return p.RequiredToExist()
}

// location is where in the document some items are, if that is known.
type location struct {
	keys  []string
	known bool
}

// follow returns where the items of an expression are, and what its filters require for there to be any. current is where @ is.
func follow(n *node, current location) (at location, required Requirement) {
	switch n.op {
	case "$":
		return location{known: true}, required
	case "@":
		return current, required
	case opMember:
		at, required = follow(n.args[0], current)
		at.keys = append(slices.Clip(at.keys), n.text)
	case "[*]", opSubscripts:
		at, required = follow(n.args[0], current)
	case "?":
		at, required = follow(n.args[0], current)
		required = Requirement{Parts: []Requirement{required, requiredBy(n.args[1], at)}}
	}
	return at, required
}

// requiredBy returns what a document has if a predicate is true.
func requiredBy(n *node, current location) Requirement {
	switch n.op {
	case "&&", "||":
		return Requirement{Parts: []Requirement{requiredBy(n.args[0], current), requiredBy(n.args[1], current)}, Either: n.op == "||"}
	case "exists":
		_, required := follow(n.args[0], current)
		return required
	case "==":
		for side, literal := range n.args {
			if literal.op != opLiteral {
				continue
			}
			if at, required := follow(n.args[1-side], current); at.known {
				return Requirement{Parts: []Requirement{required, {Keys: at.keys, Scalar: literal.value}}}
			}
		}
	}
	return Requirement{}
}

// Package jsonpath parses, prints and evaluates SQL/JSON paths. It is internal to txdb.
//
// [Parse] gives a [Path], whose String method is the canonical text that a jsonpath value holds.
// A [Query] applies a path to a document.
//
// Evaluation has two kinds of error. One that says the document does not fit the path is returned, since a filter
// or a silent call suppresses it. Any other is raised with pgerr.Raise, and ends the query.
package jsonpath

import (
	"math"

	"github.com/txdb/txdb/sql/regex"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/template"
)

// Path is a parsed path. It may be used by one goroutine at a time.
type Path struct {
	strict bool
	root   *node
}

// node is a node of the syntax tree. op is the operator as it is written, or one of the op constants. The first
// argument of an accessor is the expression that it applies to, and a method's others are literals.
type node struct {
	op       string
	args     []*node
	text     string // a key, a name or a pattern
	flags    string
	from, to int // the levels of .**
	value    json.Binary

	// These are compiled when they are first used.
	re       *regex.Regexp
	template *template.Standard
}

// The values of node.op that are not written as such.
const (
	opLiteral    = "literal"
	opVariable   = "variable"
	opPlus       = "sign+"
	opMinus      = "sign-"
	opMember     = ".key"
	opMethod     = ".method"
	opSubscripts = "[]" // with pairs of bounds; a single subscript has no upper one
)

// lastLevel is the level of .** that is written "last".
const lastLevel = math.MaxInt

// precedence ranks the binary operators. Those below rankAdditive give predicates.
var precedence = map[string]int{
	"||": rankOr,
	"&&": rankAnd,
	"==": rankComparison, "!=": rankComparison, "starts": rankComparison, "like_regex": rankComparison,
	"<": rankComparison, "<=": rankComparison, ">": rankComparison, ">=": rankComparison,
	"+": rankAdditive, "-": rankAdditive,
	"*": rankMultiplicative, "/": rankMultiplicative, "%": rankMultiplicative,
}

// The ranks of the operators, from the loosest binding to the tightest.
const (
	rankOr = iota + 1
	rankAnd
	rankComparison
	rankAdditive
	rankMultiplicative
	rankUnary
)

func (n *node) isPredicate() bool {
	return n.op == "!" || n.op == "exists" || n.op == "is unknown" || precedence[n.op] > 0 && precedence[n.op] < rankAdditive
}

func (n *node) isNumber() bool { return n.op == opLiteral && n.value.Kind() == json.Number }

// unwrapsArrays reports whether, in lax mode, an accessor applies to the elements of an array rather than to the array.
func (n *node) unwrapsArrays() bool {
	switch n.op {
	case ".**", "[*]", opSubscripts:
		return false
	case opMethod:
		return n.text != "type" && n.text != "size"
	}
	return true
}

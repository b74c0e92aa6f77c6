package jsonpath

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

type items = []*json.Node

// maxItems bounds the result of each step.
const maxItems = 1 << 24

// Query is a path applied to a canonical document.
type Query struct {
	Document, Variables *json.Node
	// Checkpoint is called between steps, with the number of items that are held. Its error ends the query.
	Checkpoint func(items int) error
	// Locale must be the same for every run of a Path, which keeps its compiled patterns.
	Locale locale.Locale

	held   int // the items that the enclosing steps hold in memory
	strict bool
	// ignoreStructuralErrors makes an accessor that does not fit its item give no items, rather than an error.
	ignoreStructuralErrors bool
	current                *json.Node // the value of @
	last                   int        // the value of last
}

// Run returns the items that a path selects. mismatch says that the document does not fit the path. Callers may
// suppress it, and found then holds the items from before the mismatch.
func (q Query) Run(p *Path) (found items, mismatch, err error) {
	defer pgerr.Catch(&err)
	q.strict = p.strict
	q.ignoreStructuralErrors = !p.strict
	found, mismatch = q.eval(p.root)
	return found, mismatch, nil
}

func numberNode(x numeric.Number) *json.Node { return &json.Node{Kind: json.Number, Raw: x.String()} }

func stringNode(s string) *json.Node { return &json.Node{Kind: json.String, Raw: json.Quote(s)} }

// unwrapped replaces arrays by their elements in lax mode.
func (q Query) unwrapped(list items) (flat items) {
	for _, item := range list {
		if item.Kind == json.Array && !q.strict {
			flat = append(flat, item.Items...)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

func (q Query) eval(n *node) (items, error) {
	switch {
	case n.op == "$":
		return items{q.Document}, nil
	case n.op == "@":
		return items{q.current}, nil
	case n.op == "last":
		return items{numberNode(numeric.FromInt(int64(q.last)))}, nil
	case n.op == opLiteral:
		return items{n.value}, nil
	case n.op == opVariable:
		i := q.Variables.Find(n.text)
		if i < 0 {
			pgerr.Raise(pgerr.New(pgerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.text))
		}
		return q.Variables.Items[i : i+1], nil
	case n.isPredicate():
		return items{q.test(n).node()}, nil
	case precedence[n.op] > 0:
		return q.arithmetic(n)
	}
	sources, failure := q.eval(n.args[0])
	if n.unwrapsArrays() {
		sources = q.unwrapped(sources)
	}
	// Even in strict mode, the accessors after .** pass over the items that they do not fit.
	for before := n.args[0]; len(before.args) > 0 && !q.ignoreStructuralErrors; before = before.args[0] {
		q.ignoreStructuralErrors = before.op == ".**"
	}
	var found items
	held := q.held + len(sources)
	for _, source := range sources {
		q.held = held + len(found)
		more, err := q.access(n, source)
		found = append(found, more...)
		if err != nil {
			return found, err
		}
		q.held = held
		q.checkpoint(found)
	}
	return found, failure
}

// checkpoint lets the caller cancel the query or limit its memory, and enforces maxItems.
func (q Query) checkpoint(found items) {
	pgerr.Check(q.Checkpoint(q.held + len(found)))
	if len(found) > maxItems {
		pgerr.Raise(pgerr.New(pgerr.ProgramLimitExceeded, "a step of a jsonpath gives more than %d items", maxItems))
	}
}

// structuralError returns the result of an accessor that does not fit its item.
func (q Query) structuralError(code pgerr.Code, format string, args ...any) (items, error) {
	if q.ignoreStructuralErrors {
		return nil, nil
	}
	return nil, pgerr.New(code, format, args...)
}

// access applies an accessor or a sign to one item.
func (q Query) access(n *node, item *json.Node) (items, error) {
	switch n.op {
	case opMember:
		if i := item.Find(n.text); i >= 0 {
			return item.Items[i : i+1], nil
		} else if item.Kind == json.Object {
			return q.structuralError(pgerr.SQLJSONMemberNotFound, `JSON object does not contain key "%s"`, n.text)
		}
		return q.structuralError(pgerr.SQLJSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	case ".*":
		if item.Kind != json.Object {
			return q.structuralError(pgerr.SQLJSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
		}
		return item.Items, nil
	case ".**":
		from, to, _ := strings.Cut(n.text, " to ")
		return descendants(nil, item, 0, parseLevel(from), parseLevel(cmp.Or(to, from))), nil
	case "?":
		q.current = item
		if q.test(n.args[1]) == isTrue {
			return items{item}, nil
		}
		return nil, nil
	case "[*]", opSubscripts:
		if item.Kind != json.Array && q.strict {
			return q.structuralError(pgerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
		}
		if item.Kind != json.Array {
			return q.subscript(n, items{item})
		}
		return q.subscript(n, item.Items)
	case opMethod:
		return q.method(n.text, item)
	}
	if item.Kind != json.Number {
		sign := strings.TrimPrefix(n.op, "sign")
		return nil, pgerr.New(pgerr.SQLJSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", sign)
	} else if n.op == "sign-" {
		item = numberNode(item.Number().Neg())
	}
	return items{item}, nil
}

// parseLevel reads a level of .**, where "last" is math.MaxInt.
func parseLevel(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return math.MaxInt
}

// descendants appends the items whose depth is between two levels. If both levels are "last", it appends the leaves.
func descendants(found items, item *json.Node, depth, from, to int) items {
	if depth >= from || from == math.MaxInt && to == math.MaxInt && depth > 0 && item.IsScalar() {
		found = append(found, item)
	}
	for i := 0; i < len(item.Items) && depth < to; i++ {
		found = descendants(found, item.Items[i], depth+1, from, to)
	}
	return found
}

func (q Query) subscript(n *node, list items) (found items, err error) {
	q.last = len(list) - 1
	if n.op != opSubscripts {
		return list, nil
	}
	for bounds := range slices.Chunk(n.args[1:], 2) {
		from, fromErr := q.index(bounds[0])
		to, toErr := q.index(cmp.Or(bounds[1], bounds[0]))
		err = cmp.Or(fromErr, toErr)
		if err == nil && (from < 0 || from > to || to > q.last) {
			_, err = q.structuralError(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		from = max(from, 0)
		to = min(to, q.last)
		if err != nil {
			return found, err
		}
		if from <= to {
			found = append(found, list[from:to+1]...)
			q.checkpoint(found)
		}
	}
	return found, nil
}

func (q Query) index(n *node) (int, error) {
	found, err := q.eval(n)
	if err != nil {
		return 0, err
	}
	if len(found) != 1 || found[0].Kind != json.Number {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	i, ok := found[0].Number().Trunc(0).Int64()
	if !ok || i != int64(int32(i)) {
		return 0, pgerr.New(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(i), nil
}

var operations = map[string]func(a, b numeric.Number) (numeric.Number, error){
	"+": numeric.Number.Add, "-": numeric.Number.Sub, "*": numeric.Number.Mul, "/": numeric.Number.Div, "%": numeric.Number.Mod,
}

func (q Query) arithmetic(n *node) (items, error) {
	var operands [2]numeric.Number
	for i, side := range []string{"left", "right"} {
		found, err := q.eval(n.args[i])
		found = q.unwrapped(found)
		if err != nil {
			return nil, err
		}
		if len(found) != 1 || found[0].Kind != json.Number {
			return nil, pgerr.New(pgerr.SingletonSQLJSONItemRequired,
				"%s operand of jsonpath operator %s is not a single numeric value", side, n.op)
		}
		operands[i] = found[0].Number()
	}
	x, err := operations[n.op](operands[0], operands[1])
	if err != nil {
		return nil, err
	}
	return items{numberNode(x)}, nil
}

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
	// Pace is called between steps, with the number of items that are held. Its error ends the query.
	Pace func(items int) error
	// Locale must be the same for every run of a Path, which keeps its compiled patterns.
	Locale locale.Locale

	held   int // items, by the callers of the present step
	strict bool
	// forgiving makes an accessor that does not fit give nothing.
	forgiving bool
	current   *json.Node
	last      int
}

// Run returns the items that a path selects. unsuited is a fault of the
// document, which callers may ignore, and comes with the items found before it.
func (q Query) Run(p *Path) (found items, unsuited, err error) {
	defer pgerr.Catch(&err)
	q.strict, q.forgiving = p.strict, !p.strict
	found, unsuited = q.eval(p.root)
	return found, unsuited, nil
}

func numberNode(x numeric.Number) *json.Node { return &json.Node{Kind: json.Number, Raw: x.String()} }
func stringNode(s string) *json.Node         { return &json.Node{Kind: json.String, Raw: json.Quote(s)} }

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
	case n.op == literal:
		return items{n.value}, nil
	case n.op == variable:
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
	if n.op != ".**" && n.op != elements && n.op != "[*]" && (n.op != method || n.text != "type" && n.text != "size") {
		sources = q.unwrapped(sources)
	}
	for before := n.args[0]; len(before.args) > 0 && !q.forgiving; before = before.args[0] {
		q.forgiving = before.op == ".**"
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
		q.pace(found)
	}
	return found, failure
}

func (q Query) pace(found items) {
	if err := q.Pace(q.held + len(found)); err != nil {
		pgerr.Raise(pgerr.From(err))
	} else if len(found) > maxItems {
		pgerr.Raise(pgerr.New(pgerr.ProgramLimitExceeded, "a step of a jsonpath gives more than %d items", maxItems))
	}
}

func (q Query) misfit(code pgerr.Code, format string, args ...any) (items, error) {
	if q.forgiving {
		return nil, nil
	}
	return nil, pgerr.New(code, format, args...)
}

func (q Query) access(n *node, item *json.Node) (items, error) {
	switch n.op {
	case member:
		if i := item.Find(n.text); i >= 0 {
			return item.Items[i : i+1], nil
		} else if item.Kind == json.Object {
			return q.misfit(pgerr.SQLJSONMemberNotFound, `JSON object does not contain key "%s"`, n.text)
		}
		return q.misfit(pgerr.SQLJSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	case ".*":
		if item.Kind != json.Object {
			return q.misfit(pgerr.SQLJSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
		}
		return item.Items, nil
	case ".**":
		from, to, _ := strings.Cut(n.text, " to ")
		return descendants(nil, item, 0, level(from), level(cmp.Or(to, from))), nil
	case "?":
		q.current = item
		if q.test(n.args[1]) == yes {
			return items{item}, nil
		}
		return nil, nil
	case "[*]", elements:
		if item.Kind != json.Array && q.strict {
			return q.misfit(pgerr.SQLJSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
		} else if item.Kind != json.Array {
			return q.subscript(n, items{item})
		}
		return q.subscript(n, item.Items)
	case method:
		return q.method(n.text, item)
	}
	if item.Kind != json.Number {
		return nil, pgerr.New(pgerr.SQLJSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", n.op[len("sign"):])
	} else if n.op == "sign-" {
		item = numberNode(item.Number().Neg())
	}
	return items{item}, nil
}

func level(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return math.MaxInt
}

// descendants takes "last" for both levels to mean the leaves.
func descendants(found items, item *json.Node, depth, from, to int) items {
	if depth >= from || from == math.MaxInt && to == math.MaxInt && depth > 0 && item.Kind < json.Array {
		found = append(found, item)
	}
	for i := 0; i < len(item.Items) && depth < to; i++ {
		found = descendants(found, item.Items[i], depth+1, from, to)
	}
	return found
}

func (q Query) subscript(n *node, list items) (found items, err error) {
	q.last = len(list) - 1
	if n.op != elements {
		return list, nil
	}
	for bounds := range slices.Chunk(n.args[1:], 2) {
		from, fromErr := q.index(bounds[0])
		to, toErr := q.index(cmp.Or(bounds[1], bounds[0]))
		err = cmp.Or(fromErr, toErr)
		if err == nil && (from < 0 || from > to || to > q.last) {
			_, err = q.misfit(pgerr.InvalidSQLJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		from, to = max(from, 0), min(to, q.last)
		if err != nil {
			return found, err
		} else if from <= to {
			found = append(found, list[from:to+1]...)
			q.pace(found)
		}
	}
	return found, nil
}

func (q Query) index(n *node) (int, error) {
	found, err := q.eval(n)
	if err != nil {
		return 0, err
	} else if len(found) != 1 || found[0].Kind != json.Number {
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
		} else if len(found) != 1 || found[0].Kind != json.Number {
			return nil, pgerr.New(pgerr.SingletonSQLJSONItemRequired, "%s operand of jsonpath operator %s is not a single numeric value", side, n.op)
		}
		operands[i] = found[0].Number()
	}
	x, err := operations[n.op](operands[0], operands[1])
	if err != nil {
		return nil, err
	}
	return items{numberNode(x)}, nil
}

func (q Query) method(name string, item *json.Node) (items, error) {
	switch {
	case name == "type":
		return items{stringNode(item.Kind.String())}, nil
	case name == "size" && item.Kind == json.Array:
		return items{numberNode(numeric.FromInt(int64(len(item.Items))))}, nil
	case name == "size" && q.strict:
		return q.misfit(pgerr.SQLJSONArrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case name == "size":
		return items{numberNode(numeric.FromInt(1))}, nil
	case name == "keyvalue":
		return keyValues(item)
	}
	if converted := convert(name, item); converted != nil {
		return items{converted}, nil
	}
	return nil, pgerr.New(pgerr.NonNumericSQLJSONItem, "jsonpath item method .%s() cannot be applied to this %s", name, item.Kind)
}

func keyValues(object *json.Node) (pairs items, err error) {
	if object.Kind != json.Object {
		return nil, pgerr.New(pgerr.SQLJSONObjectNotFound, "jsonpath item method .keyvalue() can only be applied to an object")
	}
	for _, item := range object.Items {
		pair, err := json.Read(`{"id": 0, "key": ` + json.Quote(item.Key) + `, "value": ` + item.Raw + "}")
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// convert applies a method of scalars, or returns nil if it does not suit the item.
func convert(name string, item *json.Node) *json.Node {
	if item.Kind == json.Null || item.Kind >= json.Array {
		return nil
	}
	x, err := numeric.Parse(item.Text())
	switch isNumber := err == nil && x.Form == numeric.Finite; name {
	case "string":
		return stringNode(item.Text())
	case "boolean":
		word := strings.ToLower(item.Text())
		if item.Kind == json.Number && x.Scale == 0 {
			return truthOf(!x.IsZero()).node()
		} else if i := slices.Index(strings.Fields("true t yes y on 1 false f no n off 0"), word); i >= 0 {
			return truthOf(i < 6).node()
		}
	case "abs", "floor", "ceiling":
		if item.Kind == json.Number {
			return numberNode(map[string]numeric.Number{"abs": x.Abs(), "floor": x.Floor(), "ceiling": x.Ceil()}[name])
		}
	case "integer", "bigint":
		if n, fits := x.Int64(); isNumber && fits && (name == "bigint" || n == int64(int32(n))) && (item.Kind == json.Number || x.Scale == 0) {
			return numberNode(numeric.FromInt(n))
		}
	default:
		if isNumber && name == "double" && item.Kind == json.String {
			x = numeric.FromFloat(x.Float64(), 15)
		}
		if isNumber && (name == "number" || !math.IsInf(x.Float64(), 0)) {
			return numberNode(x)
		}
	}
	return nil
}

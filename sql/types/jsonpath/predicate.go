package jsonpath

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
)

// truth is ordered so that AND is the least and OR the greatest.
type truth int

const (
	isFalse truth = iota
	isUnknown
	isTrue
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

func (t truth) node() *json.Node {
	return [...]*json.Node{{Kind: json.Boolean, Raw: "false"}, {Raw: "null"}, {Kind: json.Boolean, Raw: "true"}}[t]
}

// test evaluates a predicate. It is unknown if the document does not fit one of its operands.
func (q Query) test(n *node) truth {
	switch n.op {
	case "&&":
		return min(q.test(n.args[0]), q.test(n.args[1]))
	case "||":
		return max(q.test(n.args[0]), q.test(n.args[1]))
	case "!":
		return isTrue - q.test(n.args[0])
	case "is unknown":
		return truthOf(q.test(n.args[0]) == isUnknown)
	}
	left, err := q.eval(n.args[0])
	if n.op == "exists" && (err == nil || len(left) > 0 && !q.strict) {
		return truthOf(len(left) > 0)
	}
	right := items{nil}
	if err == nil && len(n.args) > 1 {
		q.held += len(left)
		right, err = q.eval(n.args[1])
		right = q.unwrapped(right)
	}
	if err != nil {
		return isUnknown
	}
	// Any pair may make it true. In strict mode any pair may also make it unknown.
	result := isFalse
	for _, a := range q.unwrapped(left) {
		q.checkpoint(nil)
		for _, b := range right {
			t := q.testPair(n, a, b)
			if t == isUnknown && q.strict {
				return t
			}
			result = max(result, t)
		}
	}
	return result
}

// testPair evaluates a comparison, starts with or like_regex for one item of each side.
func (q Query) testPair(n *node, a, b *json.Node) truth {
	switch {
	case n.op == "like_regex" && a.Kind == json.String:
		if n.re == nil {
			n.re = n.compile(q.Locale, func() error { return q.Checkpoint(q.held) })
		}
		return truthOf(pgerr.Must(n.re.Match(a.Text())))
	case n.op == "starts" && a.Kind == json.String && b.Kind == json.String:
		return truthOf(strings.HasPrefix(a.Text(), b.Text()))
	case n.op == "like_regex" || n.op == "starts":
		return isUnknown
	case a.Kind != b.Kind && min(a.Kind, b.Kind) == json.Null:
		return truthOf(n.op == "!=")
	case a.Kind != b.Kind || !a.IsScalar():
		return isUnknown
	}
	order := strings.Compare(a.Text(), b.Text())
	if a.Kind == json.Number {
		order = a.Number().Cmp(b.Number())
	}
	if n.op == "!=" {
		return truthOf(order != 0)
	}
	// The other operators hold if they contain the symbol of the order, as <= contains < and =.
	return truthOf(strings.Contains(n.op, "<=>"[order+1:order+2]))
}

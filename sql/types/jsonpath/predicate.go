package jsonpath

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
)

// truth is ordered so that AND is the least and OR the greatest.
type truth int

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) node() *json.Node {
	return [...]*json.Node{{Kind: json.Boolean, Raw: "false"}, {Raw: "null"}, {Kind: json.Boolean, Raw: "true"}}[t]
}

// test turns the faults of a document into unknown.
func (q Query) test(n *node) truth {
	switch n.op {
	case "&&":
		return min(q.test(n.args[0]), q.test(n.args[1]))
	case "||":
		return max(q.test(n.args[0]), q.test(n.args[1]))
	case "!":
		return yes - q.test(n.args[0])
	case "is unknown":
		return truthOf(q.test(n.args[0]) == unknown)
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
		return unknown
	}
	// Any pair may make it true. In strict mode any pair may also make it unknown.
	result := no
	for _, a := range q.unwrapped(left) {
		q.pace(nil)
		for _, b := range right {
			t := q.relate(n, a, b)
			if t == unknown && q.strict {
				return t
			}
			result = max(result, t)
		}
	}
	return result
}

func (q Query) relate(n *node, a, b *json.Node) truth {
	switch {
	case n.op == "like_regex" && a.Kind == json.String:
		if n.re == nil {
			n.re = n.compile(q.Locale, func() error { return q.Pace(q.held) })
		}
		matched, err := n.re.Match(a.Text())
		if err != nil {
			pgerr.Raise(pgerr.From(err))
		}
		return truthOf(matched)
	case n.op == "starts" && a.Kind == json.String && b.Kind == json.String:
		return truthOf(strings.HasPrefix(a.Text(), b.Text()))
	case n.op == "like_regex" || n.op == "starts":
		return unknown
	case a.Kind != b.Kind && min(a.Kind, b.Kind) == json.Null:
		return truthOf(n.op == "!=")
	case a.Kind != b.Kind || a.Kind >= json.Array:
		return unknown
	}
	order := strings.Compare(a.Text(), b.Text())
	if a.Kind == json.Number {
		order = a.Number().Cmp(b.Number())
	}
	if n.op == "!=" {
		return truthOf(order != 0)
	}
	return truthOf(strings.Contains(n.op, "<=>"[order+1:order+2]))
}

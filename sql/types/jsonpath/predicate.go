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

func (t truth) item() Item {
	return Item{JSON: [...]json.Binary{json.False, json.NullValue, json.True}[t]}
}

// test evaluates a predicate. It is unknown if the document does not fit one of its operands.
func (r *run) test(n *node) truth {
	switch n.op {
	case "&&":
		if left := r.test(n.args[0]); left != isFalse {
			return min(left, r.test(n.args[1]))
		}
		return isFalse
	case "||":
		if left := r.test(n.args[0]); left != isTrue {
			return max(left, r.test(n.args[1]))
		}
		return isTrue
	case "!":
		return isTrue - r.test(n.args[0])
	case "is unknown":
		return truthOf(r.test(n.args[0]) == isUnknown)
	case "exists":
		found, err := r.exists(n.args[0])
		if err != nil {
			return isUnknown
		}
		return truthOf(found)
	}
	return r.testPairs(n)
}

// testPairs evaluates a comparison, starts with or like_regex. In lax mode any pair of
// items may make it true, and in strict mode any pair may make it unknown.
func (r *run) testPairs(n *node) truth {
	defer r.release(r.held)
	left, err := r.collect(n.args[0], unwrapArrays)
	right := []Item{{}}
	if err == nil && len(n.args) > 1 {
		right, err = r.collect(n.args[1], n.op != "starts")
	}
	if err != nil {
		return isUnknown
	}
	result := isFalse
	for _, a := range left {
		r.checkpoint()
		for _, b := range right {
			t := r.testPair(n, a, b)
			if t == isUnknown && r.strict || t == isTrue && !r.strict {
				return t
			}
			result = max(result, t)
		}
	}
	return result
}

func (r *run) testPair(n *node, a, b Item) truth {
	switch {
	case n.op == "like_regex" && a.is(json.String):
		if n.re == nil {
			n.re = n.compile(r.Locale, r.Interrupted)
		}
		return truthOf(pgerr.Must(n.re.Match(a.JSON.Text())))
	case n.op == "starts" && a.is(json.String) && b.is(json.String):
		return truthOf(strings.HasPrefix(a.JSON.Text(), b.JSON.Text()))
	case n.op == "like_regex" || n.op == "starts":
		return isUnknown
	case a.is(json.Null) != b.is(json.Null):
		return truthOf(n.op == "!=")
	}
	order, ok := r.compare(a, b)
	switch {
	case !ok:
		return isUnknown
	case n.op == "!=":
		return truthOf(order != 0)
	}
	// The other operators hold if they contain the symbol of the order, as <= contains < and =.
	return truthOf(strings.Contains(n.op, "<=>"[order+1:order+2]))
}

// compare orders two items, if they can be compared.
func (r *run) compare(a, b Item) (order int, ok bool) {
	if a.Time != nil && b.Time != nil {
		return r.compareTimes(*a.Time, *b.Time)
	}
	if kind := a.JSON.Kind(); !kind.IsScalar() || !a.is(kind) || !b.is(kind) {
		return 0, false
	}
	return json.Compare(a.JSON, b.JSON), true
}

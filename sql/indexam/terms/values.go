package terms

import (
	"iter"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// The term of a whole value, and of an array's element, is its key form.

func (k Key) keyForm(v types.Value) string {
	return string(k.Type.AppendKey(nil, v, types.KeyOrder{Collator: k.Collator}))
}

func wholeTerms(k Key, v types.Value, _ function.Env, add func(string)) { add(k.keyForm(v)) }

func wholeQuery(k Key, c Condition, _ function.Env) Query {
	const least, aboveAll = "", "\xff"
	key := k.keyForm(c.Value)
	var q Query
	switch c.Operator {
	case "=":
		return term(key)
	case "<>":
		return AnyOf(between(least, key), between(PrefixEnd(key), aboveAll))
	case "<":
		q = between(least, key)
	case "<=":
		q = between(least, PrefixEnd(key))
	case ">":
		q = between(PrefixEnd(key), aboveAll)
	default:
		q = between(key, aboveAll)
	}
	q.OnlyTerm = true
	return q
}

// elements yields the terms of an array's elements, apart from NULL.
func (k Key) elements(array types.Value) iter.Seq[string] {
	order := types.KeyOrder{Collator: k.Collator.Equality()}
	return func(yield func(string) bool) {
		for _, elem := range array.Array().Elems {
			if !elem.IsNull() && !yield(string(k.Type.Elem.AppendKey(nil, elem, order))) {
				return
			}
		}
	}
}

func elementTerms(k Key, v types.Value, _ function.Env, add func(string)) {
	empty := true
	for t := range k.elements(v) {
		add(t)
		empty = false
	}
	if empty {
		add(emptyTerm)
	}
}

func elementQuery(k Key, c Condition, _ function.Env) Query {
	parts := gather(k.elements(c.Value))
	switch {
	case c.Operator == "&&":
		return AnyOf(parts...)
	case c.Operator == "<@" || c.Operator == "=" && len(parts) == 0:
		return AnyOf(append(parts, term(emptyTerm))...)
	}
	return AllOf(parts...)
}

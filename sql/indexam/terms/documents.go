package terms

import (
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/jsonpath"
)

// A jsonb and an hstore have terms for their keys, and hashes of their values together with the keys that lead there.

func keyTerm(key string) string { return word("k" + key) }

func valueTerm(path uint64, value string) string { return "v" + bigEndian(extended(path, value)) }

func extended(path uint64, step string) uint64 {
	d := xxhash.NewWithSeed(path)
	_, _ = d.WriteString(step) // it never fails
	return d.Sum64()
}

// keyQuery serves ?, ?| and ?&, which ignore NULL in a list.
func keyQuery(c Condition) Query {
	if c.Operator == "?" {
		return term(keyTerm(c.Value.Str()))
	}
	parts := gather(func(yield func(string) bool) {
		for _, key := range c.Value.Array().Elems {
			if !key.IsNull() && !yield(keyTerm(key.Str())) {
				return
			}
		}
	})
	if c.Operator == "?|" {
		return AnyOf(parts...)
	}
	return AllOf(parts...)
}

// scalarText is the same for equal scalars.
func scalarText(b json.Binary) string {
	kind := strconv.Itoa(int(b.Kind()))
	if b.Kind() == json.Number {
		return kind + string(types.Numeric.AppendKey(nil, types.NewNumeric(b.Number()), types.KeyOrder{}))
	}
	return kind + b.Text()
}

// eachScalar yields the term of each scalar. An array adds nothing to the path, so a scalar at the top is like an array of it.
func eachScalar(b json.Binary, path uint64, yield func(string) bool) bool {
	if b.Kind().IsScalar() {
		return yield(valueTerm(path, scalarText(b)))
	}
	for i := range b.Len() {
		inner := path
		if b.Kind() == json.Object {
			inner = extended(path, b.Key(i))
		}
		if !eachScalar(b.At(i), inner, yield) {
			return false
		}
	}
	return true
}

// topKeys yields the terms of what the operator ? finds.
func topKeys(b json.Binary) func(func(string) bool) {
	return func(yield func(string) bool) {
		if b.Kind().IsScalar() {
			b = b.AsArray()
		}
		for i := range b.Len() {
			more := true
			if b.Kind() == json.Object {
				more = yield(keyTerm(b.Key(i)))
			} else if item := b.At(i); item.Kind() == json.String {
				more = yield(keyTerm(item.Text()))
			}
			if !more {
				return
			}
		}
	}
}

func jsonTerms(k Key, v types.Value, _ function.Env, add func(string)) {
	eachScalar(v.JSONB(), 0, func(t string) bool {
		add(t)
		return true
	})
	if k.Scheme == indexam.JSONKeys {
		for t := range topKeys(v.JSONB()) {
			add(t)
		}
	}
}

func jsonQuery(k Key, c Condition, _ function.Env) Query {
	switch c.Operator {
	case "@?":
		return requirementQuery(pgerr.Must(jsonpath.Parse(c.Value.Str())).RequiredToExist())
	case "@@":
		return requirementQuery(pgerr.Must(jsonpath.Parse(c.Value.Str())).RequiredToMatch())
	case "?", "?|", "?&":
		return keyQuery(c)
	}
	parts := gather(func(yield func(string) bool) { eachScalar(c.Value.JSONB(), 0, yield) })
	if len(parts) == 0 && k.Scheme == indexam.JSONKeys {
		parts = gather(topKeys(c.Value.JSONB()))
	}
	return AllOf(parts...)
}

func requirementQuery(r jsonpath.Requirement) Query {
	if r.Scalar != "" {
		var path uint64
		for _, key := range r.Keys {
			path = extended(path, key)
		}
		return term(valueTerm(path, scalarText(r.Scalar)))
	}
	parts := make([]Query, len(r.Parts))
	for i, part := range r.Parts {
		parts[i] = requirementQuery(part)
	}
	if r.Either {
		return AnyOf(parts...)
	}
	return AllOf(parts...)
}

// eachPair yields the term of each pair of an hstore.
func eachPair(v types.Value) func(func(string) bool) {
	return func(yield func(string) bool) {
		m := v.Hstore()
		for i := range m.Len() {
			if p := m.At(i); !yield(valueTerm(extended(0, p.Key), p.Value)) {
				return
			}
		}
	}
}

func pairTerms(_ Key, v types.Value, _ function.Env, add func(string)) {
	m := v.Hstore()
	for i := range m.Len() {
		add(keyTerm(m.At(i).Key))
	}
	for t := range eachPair(v) {
		add(t)
	}
}

func pairQuery(_ Key, c Condition, _ function.Env) Query {
	if c.Operator != "@>" {
		return keyQuery(c)
	}
	return AllOf(gather(eachPair(c.Value))...)
}

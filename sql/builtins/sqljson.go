package builtins

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

// The functions of the sqljson files stand for the SQL standard's JSON syntax. The binder uses them directly.

// JSONScalar is JSON_SCALAR.
var JSONScalar = &function.Func{Name: "json_scalar", Result: types.JSON, Volatility: function.Stable, PrintsArguments: true, Eval: toJSON}

// UniqueJSON is JSON(text WITH UNIQUE KEYS).
var UniqueJSON = &function.Func{Name: "json", Result: types.JSON, Eval: try1(func(text string) (string, error) {
	n, err := json.Parse(text)
	if err == nil && n.RepeatsKey() {
		err = pgerr.New(pgerr.DuplicateJSONObjectKeyValue, "duplicate JSON object key value")
	}
	return text, err
})}

// IsJSON returns the predicate IS JSON. kinds lists the kinds of document that it accepts, and nil accepts all. With
// uniqueKeys, no object may have a key twice.
func IsJSON(kinds []json.Kind, uniqueKeys bool) *function.Func {
	accepts := func(doc json.Value) bool { return kinds == nil || slices.Contains(kinds, doc.Kind()) }
	test := func(c *function.Call, v value) (bool, error) {
		if c.ArgTypes[0] == types.JSONB {
			return accepts(v.JSONB()), nil
		}
		n, err := json.Parse(v.Str())
		if pgerr.Is(err, pgerr.StatementTooComplex) {
			return false, err
		}
		return err == nil && accepts(n) && (!uniqueKeys || !n.RepeatsKey()), nil
	}
	return &function.Func{Name: "is_json", Clauses: fmt.Sprintf("%q %t", kinds, uniqueKeys), Result: types.Bool, Eval: with1(test)}
}

// Func returns the builder as JSON_OBJECT or JSON_ARRAY, a function of any arguments.
func (b JSONBuilder) Func(result *types.Type) *function.Func {
	fn := b.function("", result)
	fn.Eval = b.build
	return fn
}

// AggregateFunc returns the builder as JSON_OBJECTAGG or JSON_ARRAYAGG.
func (b JSONBuilder) AggregateFunc(result *types.Type) *function.Func {
	b.aggregate = true
	fn := b.function("agg", result)
	fn.NewAggregate = collectThen(b.build)
	return fn
}

func (b JSONBuilder) function(suffix string, result *types.Type) *function.Func {
	name := "json_array"
	if b.Object {
		name = "json_object"
	}
	return &function.Func{
		Name: name + suffix, Clauses: fmt.Sprint(b), Result: result,
		Volatility: function.Stable, PrintsArguments: true, CalledOnNull: true,
	}
}

package extension

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// registerBtree adds btree_gin and btree_gist. Package indexam lists their operator classes.
func registerBtree(r *function.Registry) {
	r.AddExtension("btree_gin", "1.3", "support for indexing common datatypes in GIN")
	e := r.AddExtension("btree_gist", "1.8", "support for indexing common datatypes in GiST")
	for _, d := range []struct {
		name            string
		operand, result *types.Type
	}{
		{"int2", types.Int2, types.Int2}, {"int4", types.Int4, types.Int4}, {"int8", types.Int8, types.Int8},
		{"float4", types.Float4, types.Float4}, {"float8", types.Float8, types.Float8}, {"cash", types.Money, types.Money},
		{"date", types.Date, types.Int4}, {"time", types.Time, types.Interval}, {"interval", types.Interval, types.Interval},
		{"ts", types.Timestamp, types.Interval}, {"tstz", types.Timestamptz, types.Interval},
	} {
		signature := "(" + d.operand.Name + ", " + d.operand.Name + ") " + d.result.Name
		declareOperator(e, "<-> "+d.name+"_dist", signature, distance(d.operand, e.BodyOf("-", d.operand, d.operand).Eval))
	}
	declareOperator(e, "<-> oid_dist", "(oid, oid) oid", distance(types.OID, e.BodyOf("-", types.Int8, types.Int8).Eval))
}

// distance returns the function that subtracts the lesser of two values from the greater.
func distance(t *types.Type, subtract function.Eval) function.Eval {
	return func(c *function.Call, args []value) (value, error) {
		if t.Compare(args[0], args[1]) < 0 {
			return commuted(subtract)(c, args)
		}
		return subtract(c, args)
	}
}

package builtins

import (
	"testing"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func TestAggregates(t *testing.T) {
	for _, c := range [][4]string{
		{"sum", "int8", "{9223372036854775807,9223372036854775807,1}", "18446744073709551615"},
		{"avg", "int4", "{1,2,4}", "2.3333333333333333"},
		{"avg", "interval", "{1 mon,1 day}", "15 days 12:00:00"},
		{"stddev", "int4", "{1,2,4}", "1.5275252316519467"},
		{"var_pop", "float8", "{1,3}", "1"},
		{"max", "text", "{a,B}", "a"},
		{"json_agg", "text", "{a,NULL}", `["a", null]`},
		{"array_agg", "int4", "{1,NULL}", "{1,NULL}"},
		{"mode", "int4", "{1,2,2,3,3}", "2"},
	} {
		typ, s := registry.MustType(c[1]), types.DefaultStyle()
		r, err := registry.ResolveFunc(c[0], []*types.Type{typ})
		input, parseErr := typ.Array.Parse(s, c[2])
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		state := r.Func.NewAggregate(&function.Call{Env: testEnv{}, ArgTypes: r.ArgTypes, Result: r.Result})
		for _, v := range input.Array().Elems {
			if _, err := state.Add([]value{v}); err != nil {
				t.Fatal(err)
			}
		}
		if v, err := state.Result(); err != nil || r.Result.Text(s, v) != c[3] {
			t.Errorf("%v: got %s, %v", c, r.Result.Text(s, v), err)
		}
	}
}

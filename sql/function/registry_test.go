package function

import (
	"fmt"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func first(_ *Call, args []types.Value) (types.Value, error) { return args[0], nil }

func last(_ *Call, args []types.Value) (types.Value, error) { return args[len(args)-1], nil }

func sample() *Registry {
	r := NewRegistry()
	r.AddTypes(types.Builtin()...)
	r.Cast("int4", "int8 float8 numeric", Implicit, Immutable, nil)
	r.Cast("int8", "int4", Assignment, Immutable, first)
	r.Scalar("widen(int8) int8; widen(float8) float8; either(int8) int8; either(numeric) numeric", first)
	r.Scalar("label(text) text; label(int4) text", first)
	r.Scalar("append(anyarray, anyelement) anyarray; common(anycompatible, anycompatible) anycompatible", first)
	r.Scalar("pad(s text, width int4=8) int4; many(int4...) int4", last)
	for op := Eq; op <= Ge; op++ {
		r.Declare(op.Operator()+"(int4, int4) bool", Func{Comparison: op, Eval: first})
	}
	return r
}

func TestResolveFunc(t *testing.T) {
	r := sample()
	for _, c := range []struct {
		name string
		args []string
		want string
	}{
		{"widen", []string{"int8"}, "[bigint] bigint"},
		{"widen", []string{"int4"}, "[double precision] double precision"}, // the category's preferred type
		{"either", []string{"int4"}, "42725"},
		{"widen", []string{"text"}, "42883"},
		{"label", []string{"unknown"}, "[text] text"},
		{"append", []string{"int4[]", "unknown"}, "[integer[] integer] integer[]"},
		{"append", []string{"int4[]", "int8"}, "42883"},
		{"append", []string{"unknown", "unknown"}, "42804"},
		{"common", []string{"int4", "int8"}, "[bigint bigint] bigint"},
		{"many", []string{"int4", "int4", "int4"}, "[integer integer integer] integer"},
		{"many", nil, "42883"},
		{"xml_is_well_formed", []string{"text"}, "0A000"}, // PostgreSQL has it
	} {
		var args []*types.Type
		for _, name := range c.args {
			args = append(args, r.MustType(name))
		}
		resolved, err := r.ResolveFunc(c.name, args)
		got := fmt.Sprint(resolved.ArgTypes, " ", resolved.Result)
		if err != nil {
			got = string(pgerr.From(err).Code)
		}
		if got != c.want {
			t.Errorf("%s%v: got %s, want %s", c.name, c.args, got, c.want)
		}
	}
}

func TestDefaultsAndNames(t *testing.T) {
	r := sample()
	short, err := r.ResolveFunc("pad", []*types.Type{types.Text})
	if err != nil {
		t.Fatal(err)
	}
	if v, _ := short.Func.Eval(nil, []types.Value{types.NewString("a")}); v.Int() != 8 {
		t.Errorf("the default width is %d", v.Int())
	}
	named, err := r.ResolveNamed("pad", []*types.Type{types.Int4, types.Text}, []string{"width", "s"})
	if err != nil || fmt.Sprint(named.Order) != "[1 0]" {
		t.Errorf("got the order %v, %v", named.Order, err)
	}
}

func TestCastsObeyTheirContext(t *testing.T) {
	r := sample()
	for _, c := range []struct {
		from, to string
		least    CastContext
	}{{"int4", "int8", Implicit}, {"int8[]", "int4[]", Assignment}, {"int4", "text", Assignment}, {"text", "int4", Explicit}} {
		for context := Implicit; context <= Explicit; context++ {
			if _, ok := r.FindCast(r.MustType(c.from), r.MustType(c.to), context); ok != (context >= c.least) {
				t.Errorf("%s to %s in context %d: got %t", c.from, c.to, context, ok)
			}
		}
	}
}

func TestNegatorsAndSignatures(t *testing.T) {
	here, there := sample(), sample()
	for _, f := range here.Operators() {
		for order := -1; order <= 1; order++ {
			if f.Negator.Comparison.Holds(order) == f.Comparison.Holds(order) {
				t.Errorf("%s is no negator of %s", f.Negator.Name, f.Name)
			}
		}
		if found := there.BySignature(f.Signature()); found == nil || found.Name != f.Name {
			t.Errorf("another registry does not find %s", f.Name)
		}
		if OverArray(f).Signature() != "" {
			t.Errorf("a modified copy of %s passes for it", f.Name)
		}
	}
}

package fragment

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/hashagg"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

var functions = builtinFunctions()

func builtinFunctions() *function.Registry {
	registry := function.NewRegistry()
	builtins.Register(registry)
	return registry
}

// The columns of a table (k int, g int), and a column of an outer query.
const (
	refCol plan.Col = iota + 1
	kCol
	gCol
	outerCol
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func column(c plan.Col) *plan.Expr {
	return &plan.Expr{Op: plan.Column, Col: c, Type: types.Int4, Typmod: -1}
}

func integer(i int64) *plan.Expr { return plan.Constant(types.Int4, types.NewInt(i)) }

func operator(t *testing.T, left *plan.Expr, name string, right *plan.Expr) *plan.Expr {
	resolved, err := functions.ResolveOperator(name, left.Type, right.Type)
	must(t, err)
	return plan.NewCall(resolved, plan.AsOperator, left, right)
}

func call(t *testing.T, name string, args ...*plan.Expr) *plan.Expr {
	var argTypes []*types.Type
	for _, arg := range args {
		argTypes = append(argTypes, arg.Type)
	}
	resolved, err := functions.ResolveFunc(name, argTypes)
	must(t, err)
	return plan.NewCall(resolved, plan.AsFunction, args...)
}

// newCompiler returns the compiler of a statement in which the outer column is 4.
func newCompiler() *eval.Compiler {
	compiler := &eval.Compiler{Env: newSessionlessEnv(time.Now().Add(time.Hour)), Slots: make([]types.Value, outerCol+1)}
	compiler.Slots[outerCol] = types.NewInt(4)
	return compiler
}

func encode(grouping *Grouping, conditions ...*plan.Expr) []byte {
	table := &plan.Table{Relation: &catalog.Relation{Columns: make([]catalog.Column, 2)}, Ref: refCol, First: kCol}
	scan := &plan.Scan{Table: table, Needed: plan.SetOf(kCol, gCol), Filter: plan.Conjunction(conditions)}
	return Encode(newCompiler(), scan, grouping)
}

// run runs a fragment over the rows k = 1 to 6, with g = k % 2. It returns the k of each row that is sent, and the partial aggregates.
func run(t *testing.T, encoded []byte) (sent []int64, partials []byte) {
	r, err := compile(functions, encoded)
	must(t, err)
	for k := int64(1); k <= 6; k++ {
		row := types.AppendValue(nil, types.NewInt(k))
		row = types.AppendValue(row, types.NewInt(k%2))
		keeps, err := r.Keeps(row)
		must(t, err)
		if keeps {
			sent = append(sent, k)
		}
	}
	partials, err = r.Summary()
	must(t, err)
	return sent, partials
}

func TestRowsThatAreSent(t *testing.T) {
	above4 := operator(t, column(kCol), ">", column(outerCol))
	volatile := operator(t, call(t, "random"), "<", plan.Constant(types.Float8, types.NewFloat(2)))
	failing := operator(t, column(kCol), "=", operator(t, integer(1), "/", integer(0)))
	sum := &Grouping{Calls: []plan.AggregateCall{{Call: call(t, "sum", column(kCol))}}}
	distinctSum := &Grouping{Calls: []plan.AggregateCall{{Call: call(t, "sum", column(kCol)), Distinct: true}}}
	for name, test := range map[string]struct {
		fragment []byte
		want     []int64
	}{
		"an outer column is sent as a constant":        {encode(nil, above4), []int64{5, 6}},
		"a volatile condition must see every row":      {encode(nil, above4, volatile), []int64{1, 2, 3, 4, 5, 6}},
		"a condition that cannot be sent is left out":  {encode(nil, above4, failing), []int64{5, 6}},
		"rows are not aggregated before that is known": {encode(sum, above4, failing), []int64{5, 6}},
		"DISTINCT cannot be computed in parts":         {encode(distinctSum, above4), []int64{5, 6}},
	} {
		if sent, partials := run(t, test.fragment); !slices.Equal(sent, test.want) || len(partials) > 0 {
			t.Errorf("%s: sent rows %v and %d bytes of partials, want rows %v alone", name, sent, len(partials), test.want)
		}
	}
}

func TestPartialsOfTwoPiecesAreMerged(t *testing.T) {
	grouping := &Grouping{
		Group: []*plan.Expr{column(gCol)},
		Calls: []plan.AggregateCall{
			{Call: call(t, "count")},
			{Call: call(t, "sum", column(kCol)), Filter: operator(t, column(kCol), "<", integer(3))},
		},
	}
	sent, partials := run(t, encode(grouping, operator(t, column(kCol), ">", integer(1))))
	if len(sent) > 0 {
		t.Errorf("rows %v were sent as well", sent)
	}

	var merged hashagg.Table
	for _, c := range grouping.Calls {
		merged.Calls = append(merged.Calls, hashagg.CompileCall(newCompiler(), c))
	}
	groupOf := func(values []byte) int {
		if group, found := merged.Find(values); found {
			return group
		}
		return merged.Insert(values, hashagg.Group{Values: values})
	}
	must(t, MergePartials(partials, &merged, groupOf))
	must(t, MergePartials(partials, &merged, groupOf))

	var got []string
	for n, group := range merged.Groups() {
		g, _ := types.DecodeValue(group.Values)
		count, err := merged.States(n)[0].Result()
		must(t, err)
		sum, err := merged.States(n)[1].Result()
		must(t, err)
		sumText := "NULL"
		if !sum.IsNull() {
			sumText = fmt.Sprint(sum.Int())
		}
		got = append(got, fmt.Sprintf("g=%d count=%d sum=%s", g.Int(), count.Int(), sumText))
	}
	if want := []string{"g=0 count=6 sum=4", "g=1 count=4 sum=NULL"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnknownFunctionIsRefused(t *testing.T) {
	encoded, err := proto.Marshal(&Fragment{Filter: []*Expr{{Op: uint32(plan.Call), Type: types.Bool.OID, Function: "of_a_later_build()"}}})
	must(t, err)
	if _, err := compile(functions, encoded); !errors.Is(err, errUnknown) {
		t.Errorf("got %v, want %v", err, errUnknown)
	}
}

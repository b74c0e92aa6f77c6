package eval

import (
	"testing"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

type unmetered struct{ function.Env }

func (unmetered) Memory() *quota.Account { return nil }

// failing returns a condition that raises an error.
func failing(err *pgerr.Error, tentative bool) *plan.Expr {
	fn := &function.Func{Eval: func(*function.Call, []types.Value) (types.Value, error) { return types.Null, err }}
	e := plan.NewCall(function.Resolved{Func: fn, Result: types.Bool}, plan.AsFunction)
	e.Tentative = tentative
	return e
}

func TestFilterRaisesOnlyForRowsThatPass(t *testing.T) {
	division, canceled := pgerr.New(pgerr.DivisionByZero, "division"), pgerr.New(pgerr.QueryCanceled, "canceled")
	stored := &pgerr.Error{Code: pgerr.DivisionByZero, InStoredCode: true}
	slot := &plan.Expr{Op: plan.Column, Type: types.Bool}
	for name, c := range map[string]struct {
		first            *plan.Expr
		second           types.Value
		passes, deferred bool
		err              error
	}{
		"a later condition rejects the row": {first: failing(division, false), second: types.NewBool(false)},
		"so does NULL":                      {first: failing(division, false), second: types.Null},
		"nothing rejects it":                {first: failing(division, false), second: types.NewBool(true), err: division},
		"a tentative condition lets it by":  {first: failing(division, true), second: types.NewBool(true), passes: true, deferred: true},
		"a cancellation is never dropped":   {first: failing(canceled, true), second: types.NewBool(false), err: canceled},
		"nor is an error of stored code":    {first: failing(stored, false), second: types.NewBool(false), err: stored},
	} {
		compiler := &Compiler{Env: unmetered{}, Slots: []types.Value{c.second}}
		passes, err := compiler.Filter(plan.New(plan.And, types.Bool, c.first, slot))()
		if passes != c.passes || err != c.err || compiler.Deferred != c.deferred {
			t.Errorf("%s: got %v, error %v, deferred %v", name, passes, err, compiler.Deferred)
		}
	}
}

func TestLogicHasThreeValues(t *testing.T) {
	// In this order, AND is the lesser of two values and OR the greater.
	truth := []types.Value{types.NewBool(false), types.Null, types.NewBool(true)}
	for i, a := range truth {
		for j, b := range truth {
			for op, want := range map[plan.Op]types.Value{plan.And: truth[min(i, j)], plan.Or: truth[max(i, j)]} {
				e := plan.New(op, types.Bool, plan.Constant(types.Bool, a), plan.Constant(types.Bool, b))
				if got, err := (&Compiler{}).Compile(e)(); got != want || err != nil {
					t.Errorf("operation %d of values %d and %d: got %v, %v", op, i, j, got, err)
				}
			}
		}
	}
}

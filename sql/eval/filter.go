package eval

import (
	"errors"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

// Deferrable reports whether an error comes from the values in hand, and so
// need not be raised for a row that is rejected anyway. A cancellation, a
// conflict or a lack of resources always ends the statement.
func Deferrable(err error) bool {
	e, ok := errors.AsType[*pgerr.Error](err)
	if !ok || e.InStoredCode { // which may have written before it failed
		return false
	}
	switch e.Code[:2] {
	case "0A", "21", "22", "3D", "3F", "42", "54":
		return true
	}
	return false
}

// Filter compiles the conditions that a row must all meet. Unlike Test it does
// not depend on their order: it raises a condition's error only if no other
// rejects the row. A tentative condition that fails counts as met.
func (c *Compiler) Filter(e *plan.Expr) Test {
	if !e.MayFail() {
		return c.Test(e)
	}
	conditions := plan.Conjuncts(e)
	if len(conditions) == 1 && !conditions[0].Tentative {
		return c.Test(e)
	}
	tests := make([]Test, len(conditions))
	for i, condition := range conditions {
		tests[i] = c.Test(condition)
	}
	return func() (bool, error) {
		var failure error
		for i, test := range tests {
			switch ok, err := test(); {
			case err == nil && !ok:
				return false, nil
			case err == nil:
			case !Deferrable(err):
				return false, err
			case conditions[i].Tentative:
				c.Deferred = true
			case failure == nil:
				failure = err
			}
		}
		return failure == nil, failure
	}
}

// LazyFilter is Filter for conditions that are seldom tested. It compiles them on first use.
func (c *Compiler) LazyFilter(e *plan.Expr) Test {
	var test Test
	return func() (bool, error) {
		if test == nil {
			test = c.Filter(e)
		}
		return test()
	}
}

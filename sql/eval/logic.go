package eval

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Test compiles a condition. A nil one is true.
func (c *Compiler) Test(e *plan.Expr) Test {
	switch {
	case e == nil:
		return func() (bool, error) { return true, nil }
	case e.Op == plan.And || e.Op == plan.Or:
		tests, decisive := make([]Test, len(e.Args)), e.Op == plan.Or
		for i, arg := range e.Args {
			tests[i] = c.Test(arg)
		}
		return func() (bool, error) {
			for _, test := range tests {
				if result, err := test(); err != nil || result == decisive {
					return result, err
				}
			}
			return !decisive, nil
		}
	case e.Comparison() != function.NotComparison:
		return c.comparison(e)
	case e.Op == plan.IsNull || e.Op == plan.IsNotNull:
		return c.nullTest(e)
	}
	wanted := e.Op != plan.IsFalse
	if e.Op == plan.IsTrue || e.Op == plan.IsFalse {
		e = e.Args[0]
	}
	operand := c.Operand(e)
	return func() (bool, error) {
		v, err := operand.Get()
		return !v.IsNull() && v.Bool() == wanted, err
	}
}

// outcomes says whether each comparison holds when the left side is less, equal and greater.
var outcomes = [...][3]bool{
	function.Eq: {false, true, false}, function.Ne: {true, false, true},
	function.Lt: {true, false, false}, function.Le: {true, true, false},
	function.Gt: {false, false, true}, function.Ge: {false, true, true},
}

func (c *Compiler) comparison(e *plan.Expr) Test {
	left := c.Operand(e.Args[0])
	right := c.Operand(e.Args[1])
	holds := outcomes[e.Comparison()]
	t := e.Args[0].Type.Collated(e.Collator())
	if a, b := left.place, right.place; a != nil && b != nil && (t == types.Int4 || t == types.Int8) {
		return func() (bool, error) {
			return !a.IsNull() && !b.IsNull() && holds[cmp.Compare(a.Int(), b.Int())+1], nil
		}
	}
	if a, b := left.fn, right.place; a != nil && b != nil && (t == types.Int4 || t == types.Int8) {
		return func() (bool, error) {
			v, err := a()
			return !v.IsNull() && !b.IsNull() && holds[cmp.Compare(v.Int(), b.Int())+1] && err == nil, err
		}
	}
	return func() (bool, error) {
		a, err := left.Get()
		if err != nil {
			return false, err
		}
		b, err := right.Get()
		if err != nil || a.IsNull() || b.IsNull() {
			return false, err
		}
		return holds[cmp.Compare(t.Compare(a, b), 0)+1], nil
	}
}

// nullTest treats a record as NULL if all its fields are, and as not NULL if none is.
func (c *Compiler) nullTest(e *plan.Expr) Test {
	operand := c.Operand(e.Args[0])
	wanted := e.Op == plan.IsNull
	isRecord := e.Args[0].Type.IsRow()
	return func() (bool, error) {
		v, err := operand.Get()
		if isRecord && !v.IsNull() {
			return !slices.ContainsFunc(v.Record().Values, func(field types.Value) bool { return field.IsNull() != wanted }), err
		}
		return v.IsNull() == wanted, err
	}
}

// logical compiles AND or OR. The decisive value, false for AND, settles the result at once.
func (c *Compiler) logical(e *plan.Expr) Func {
	operands, decisive := c.List(e.Args).operands, e.Op == plan.Or
	return func() (types.Value, error) {
		result := types.NewBool(!decisive)
		for i := range operands {
			switch v, err := operands[i].Get(); {
			case err != nil:
				return types.Null, err
			case v.IsNull():
				result = types.Null
			case v.Bool() == decisive:
				return v, nil
			}
		}
		return result, nil
	}
}

func (c *Compiler) distinctOrNullIf(e *plan.Expr) Func {
	args, site := c.List(e.Args), c.Site(e)
	site.Result = types.Bool
	return func() (types.Value, error) {
		values, anyNull, err := args.Get()
		if err != nil {
			return types.Null, err
		}
		equal := types.NewBool(values[0].IsNull() && values[1].IsNull())
		if !anyNull {
			equal, err = e.Func.Eval(site, values)
		}
		switch {
		case e.Op == plan.IsDistinct:
			return types.NewBool(!equal.Bool()), err
		case equal.Bool():
			return types.Null, err
		}
		return values[0], err
	}
}

func (c *Compiler) caseExpr(e *plan.Expr) Func {
	var tests []Test
	var results []Operand
	for i := 0; i+1 < len(e.Args); i += 2 {
		tests = append(tests, c.Test(e.Args[i]))
		results = append(results, c.Operand(e.Args[i+1]))
	}
	otherwise := c.Operand(e.Args[len(e.Args)-1])
	return func() (types.Value, error) {
		for i, test := range tests {
			if ok, err := test(); err != nil {
				return types.Null, err
			} else if ok {
				return results[i].Get()
			}
		}
		return otherwise.Get()
	}
}

func (c *Compiler) coalesce(e *plan.Expr) Func {
	operands := c.List(e.Args).operands
	return func() (types.Value, error) {
		for i := range operands {
			if v, err := operands[i].Get(); err != nil || !v.IsNull() {
				return v, err
			}
		}
		return types.Null, nil
	}
}

func (c *Compiler) greatestOrLeast(e *plan.Expr) Func {
	args, sign := c.List(e.Args), 1
	if e.Op == plan.Least {
		sign = -1
	}
	t := e.Type.Collated(e.Collator())
	return func() (best types.Value, err error) {
		values, _, err := args.Get()
		for _, v := range values {
			if !v.IsNull() && (best.IsNull() || sign*t.Compare(v, best) > 0) {
				best = v
			}
		}
		return best, err
	}
}

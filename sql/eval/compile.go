// Package eval compiles scalar expressions to closures over one frame of
// slots. The optimizer uses it to fold constants, and the executor for the rest.
// Compiled code keeps scratch space, so it serves one goroutine at a time.
package eval

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Func computes a value from the frame's present contents.
type Func func() (types.Value, error)

// Test reports whether a condition is true, as opposed to false or NULL.
type Test func() (bool, error)

// Compiler binds expressions to a frame. Slots and Params must never be reallocated.
type Compiler struct {
	Env    function.Env
	Slots  []types.Value
	Params []types.Value
	// Query compiles what needs the executor: subqueries and CURRENT OF.
	Query func(*plan.Expr) Func
	// Deferred is set once a tentative condition has failed and let its row pass.
	Deferred bool
}

// Operand is a compiled expression that is read in place when it is a slot or a constant.
type Operand struct {
	place *types.Value
	fn    Func
}

// Get computes the operand.
func (o *Operand) Get() (types.Value, error) {
	if o.place != nil {
		return *o.place, nil
	}
	return o.fn()
}

// Operand compiles e.
func (c *Compiler) Operand(e *plan.Expr) Operand {
	e = e.Bare()
	switch e.Op {
	case plan.Const:
		return Operand{place: &e.Value}
	case plan.Param:
		return Operand{place: &c.Params[e.Index]}
	case plan.Column:
		return Operand{place: &c.Slots[e.Col]}
	}
	return Operand{fn: c.Compile(e)}
}

// List is several expressions, computed together into a reused slice.
type List struct {
	operands []Operand
	values   []types.Value
}

// List compiles exprs.
func (c *Compiler) List(exprs []*plan.Expr) *List {
	l := &List{operands: make([]Operand, len(exprs)), values: make([]types.Value, len(exprs))}
	for i, e := range exprs {
		l.operands[i] = c.Operand(e)
	}
	return l
}

// Get computes the values, and reports whether any is NULL.
func (l *List) Get() (values []types.Value, anyNull bool, err error) {
	for i := range l.operands {
		v, err := l.operands[i].Get()
		if err != nil {
			return nil, false, err
		}
		l.values[i], anyNull = v, anyNull || v.IsNull()
	}
	return l.values, anyNull, nil
}

// Assign compiles assignments into one step.
func (c *Compiler) Assign(assignments []plan.Assignment) func() error {
	operands := make([]Operand, len(assignments))
	for i, a := range assignments {
		operands[i] = c.Operand(a.Expr)
	}
	return func() (err error) {
		for i := range operands {
			c.Slots[assignments[i].Col], err = operands[i].Get()
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Site returns the context for one call site of e's function.
func (c *Compiler) Site(e *plan.Expr) *function.Call {
	site := &function.Call{Env: c.Env, Result: e.Type, ArgTypes: make([]*types.Type, len(e.Args))}
	for i, arg := range e.Args {
		site.ArgTypes[i] = arg.Type
	}
	if e.Input == nil {
		return site
	}
	site.Collation = e.Input
	switch e.Func.CollationUse() {
	case function.Localizes:
		site.Locale = e.Input.Collator().Locale()
	case function.Equates, function.Orders:
		for i, t := range site.ArgTypes {
			if t.Collation() != nil {
				site.ArgTypes[i] = t.Collated(e.Collator())
			}
		}
	}
	return site
}

// Compile compiles e.
func (c *Compiler) Compile(e *plan.Expr) Func {
	switch e.Op {
	case plan.Const, plan.Param, plan.Column, plan.Relabel:
		operand := c.Operand(e)
		return operand.Get
	case plan.Call:
		return c.call(e)
	case plan.FitTypmod:
		return c.fitTypmod(e)
	case plan.And, plan.Or:
		return c.logical(e)
	case plan.Not:
		return c.strict(e.Args[0], func(v types.Value) (types.Value, error) { return types.NewBool(!v.Bool()), nil })
	case plan.IsNull, plan.IsNotNull, plan.IsTrue, plan.IsFalse:
		test := c.Test(e)
		return func() (types.Value, error) {
			result, err := test()
			return types.NewBool(result), err
		}
	case plan.IsDistinct, plan.NullIf:
		return c.distinctOrNullIf(e)
	case plan.Case:
		return c.caseExpr(e)
	case plan.Let:
		value := c.Operand(e.Args[0])
		slot := &c.Slots[e.Col]
		body := c.Compile(e.Args[1])
		return func() (_ types.Value, err error) {
			*slot, err = value.Get()
			if err != nil {
				return types.Null, err
			}
			return body()
		}
	case plan.Coalesce:
		return c.coalesce(e)
	case plan.Greatest, plan.Least:
		return c.greatestOrLeast(e)
	case plan.AnyOf, plan.AllOf:
		return c.arrayTest(e)
	case plan.Array, plan.Row:
		return c.arrayOrRow(e)
	case plan.Field:
		return c.strict(e.Args[0], func(v types.Value) (types.Value, error) { return field(v.Record(), e) })
	case plan.Element, plan.Slice, plan.SetElem, plan.SetSlice:
		return c.subscript(e)
	case plan.Exists, plan.Scalar, plan.ArrayOf, plan.AnyRow, plan.CurrentOf:
		return c.Query(e)
	}
	panic(fmt.Sprintf("expression of unknown kind %d", e.Op))
}

func (c *Compiler) fitTypmod(e *plan.Expr) Func {
	explicit, site := e.Syntax != plan.AsImplicitCast, &function.Call{Env: c.Env}
	pads := e.Type == types.Bpchar || e.Type.Elem == types.Bpchar || e.Type == types.Bit || e.Type.Elem == types.Bit
	return c.strict(e.Args[0], func(v types.Value) (types.Value, error) {
		if pads {
			padded := int64(e.Typmod)
			if e.Type == types.Bit || e.Type.Elem == types.Bit {
				padded /= 8
			}
			if e.Type.Elem != nil {
				padded *= int64(len(v.Array().Elems))
			}
			if err := site.Reserve(padded); err != nil {
				return types.Null, err
			}
		}
		return e.Type.ApplyTypmod(v, e.Typmod, explicit)
	})
}

// strict applies f to arg unless it is NULL.
func (c *Compiler) strict(arg *plan.Expr, f func(types.Value) (types.Value, error)) Func {
	operand := c.Operand(arg)
	return func() (types.Value, error) {
		v, err := operand.Get()
		if err != nil || v.IsNull() {
			return types.Null, err
		}
		return f(v)
	}
}

func (c *Compiler) call(e *plan.Expr) Func {
	if len(e.Args) == 2 && !e.Func.CalledOnNull {
		return c.binary(e)
	}
	args := c.List(e.Args)
	site := c.Site(e)
	strict := !e.Func.CalledOnNull
	fn := e.Func.Metered(site)
	return func() (types.Value, error) {
		values, anyNull, err := args.Get()
		if err != nil || anyNull && strict {
			return types.Null, err
		}
		return fn(site, values)
	}
}

// binary is call for the commonest shape, a strict function of two arguments.
func (c *Compiler) binary(e *plan.Expr) Func {
	left := c.Operand(e.Args[0])
	right := c.Operand(e.Args[1])
	site := c.Site(e)
	fn := e.Func.Metered(site)
	pair, operation := new([2]types.Value), integerOperation(e)
	addsBigints := operation == '+' && e.Type == types.Int8
	return func() (a types.Value, err error) {
		var b types.Value
		if left.place != nil {
			a = *left.place
		} else {
			a, err = left.fn()
			if err != nil {
				return types.Null, err
			}
		}
		if right.place != nil {
			b = *right.place
		} else {
			b, err = right.fn()
			if err != nil {
				return types.Null, err
			}
		}
		if a.IsNull() || b.IsNull() {
			return types.Null, nil
		}
		if x, y := a.Int(), b.Int(); addsBigints && (x+y > x) == (y > 0) { // the sum has not wrapped around
			return types.NewInt(x + y), nil
		}
		if x, y := a.Int(), b.Int(); operation != 0 && x == int64(int32(x)) && y == int64(int32(y)) {
			if n, ok := smallArithmetic(operation, x, y); ok {
				return types.NewInt(n), nil
			}
		}
		pair[0] = a
		pair[1] = b
		return fn(site, pair[:])
	}
}

// integerOperation returns the operator of a call that is int4 or int8 arithmetic, or else 0.
func integerOperation(e *plan.Expr) byte {
	wide := func(t *types.Type) bool { return t == types.Int4 || t == types.Int8 }
	name := e.Func.Name
	isArithmetic := len(name) == 1 && strings.Contains("+-*/%", name)
	if isArithmetic && wide(e.Type) && wide(e.Args[0].Type) && wide(e.Args[1].Type) {
		return name[0]
	}
	return 0
}

// smallArithmetic spares a call where operands and result fit in 32 bits, so that nothing can fail.
func smallArithmetic(operation byte, x, y int64) (n int64, ok bool) {
	switch {
	case operation == '+':
		n = x + y
	case operation == '-':
		n = x - y
	case operation == '*':
		n = x * y
	case y <= 0:
		return 0, false
	case operation == '/':
		n = int64(int32(x) / int32(y))
	default:
		n = int64(int32(x) % int32(y))
	}
	return n, n == int64(int32(n))
}

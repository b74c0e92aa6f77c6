package routine

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// assignElement replaces the subscripted part of a target. It computes the
// operands, and then the expression that UPDATE would for the same subscripts.
func (f *frame) assignElement(s *plpgsql.Assign) error {
	old, t, err := f.read(s.Target)
	if err != nil {
		return err
	}
	e, part := plan.New(plan.SetElem, t.Type, plan.Constant(t.Type, old)), t.Elem
	isSlice := slices.ContainsFunc(s.Subscripts, func(s plpgsql.Subscript) bool { return s.IsSlice })
	switch {
	case t.Type == types.JSONB && isSlice:
		return pgerr.New(pgerr.DatatypeMismatch, "jsonb subscript does not support slices")
	case t.Type == types.JSONB:
		e.Op, e.Func, part = plan.Call, builtins.AssignJSONB, t.Type
	case t.Elem == nil:
		return pgerr.New(pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.Type)
	case len(s.Subscripts) > types.MaxDims:
		return pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(s.Subscripts), types.MaxDims)
	case isSlice:
		e.Op, part = plan.SetSlice, t.Type
	}
	for _, subscript := range s.Subscripts {
		bounds := []*plpgsql.Query{subscript.Upper}
		if subscript.IsSlice {
			bounds = []*plpgsql.Query{subscript.Lower, subscript.Upper}
		} else if isSlice {
			e.Args = append(e.Args, plan.Constant(types.Int4, types.NewInt(1)))
		}
		for _, bound := range bounds {
			operand, err := f.subscript(bound, t.Type)
			if err != nil {
				return err
			}
			e.Args = append(e.Args, operand)
		}
	}
	value, err := f.evaluateAs(s.Value, part)
	if err != nil {
		return err
	}
	if index := e.Args[1].Value; e.Op == plan.SetElem && len(s.Subscripts) == 1 && !index.IsNull() && f.isList(s.Target) {
		dim := old.Array().Dims[0]
		if position := index.Int() - int64(dim.Lower); 0 <= position && position <= int64(dim.Len) {
			return f.setInList(s.Target.Variable.Slot, int(position), typed{value, part})
		}
	}
	e.Args = append(e.Args, plan.Constant(part, value))
	memory := f.session.Memory()
	defer memory.EndNested(memory.BeginNested())
	changed, err := (&eval.Compiler{Env: f.session}).Compile(e)()
	if err != nil {
		return err
	}
	return f.assign(s.Target, typed{changed, t.Type})
}

// subscript computes a subscript of a value of type of. An absent bound of a slice is a NULL of type void.
func (f *frame) subscript(bound *plpgsql.Query, of *types.Type) (*plan.Expr, error) {
	if bound == nil {
		return plan.Constant(types.Void, types.Null), nil
	}
	value, err := f.evaluate(bound)
	if err != nil {
		return nil, err
	}
	t := types.Int4
	if of == types.JSONB && value.of.Category != types.CategoryNumeric {
		t = types.Text
	}
	v, err := f.convert(value, plainType(t))
	return plan.Constant(t, v), err
}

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

// assignPart replaces the part of a target that subscripts and fields lead to.
func (f *frame) assignPart(s *plpgsql.Assign) error {
	old, t, err := f.read(s.Target)
	if err != nil {
		return err
	}
	if first := s.Steps[0]; len(s.Steps) == 1 && first.Field == "" && !first.IsSlice && f.isList(s.Target) {
		return f.assignInList(s, old, t)
	}
	changed, err := f.withPart(old, t, s.Steps, s.Value)
	if err != nil {
		return err
	}
	return f.assign(s.Target, typed{changed, t.Type})
}

// assignInList is assignPart for one element of a target that isList.
func (f *frame) assignInList(s *plpgsql.Assign, old types.Value, t declared) error {
	index, err := f.subscript(s.Steps[0].Upper, t.Type)
	if err != nil {
		return err
	}
	value, err := f.evaluateAs(s.Value, t.Elem)
	if err != nil {
		return err
	}
	dim := old.Array().Dims[0]
	if position := index.Value.Int() - int64(dim.Lower); !index.IsNullConst() && 0 <= position && position <= int64(dim.Len) {
		return f.setInList(s.Target.Variable.Slot, int(position), typed{value, t.Elem})
	}
	changed, err := f.computeOnce(plan.New(plan.SetElem, t.Type, plan.Constant(t.Type, old), index, plan.Constant(t.Elem, value)))
	if err != nil {
		return err
	}
	return f.assign(s.Target, typed{changed, t.Type})
}

// withPart returns whole, which has type t, with the part that steps lead to replaced by the value of an expression.
func (f *frame) withPart(whole types.Value, t declared, steps []plpgsql.Step, value *plpgsql.Query) (types.Value, error) {
	t.Type = f.current(t.Type)
	switch {
	case len(steps) == 0:
		v, err := f.evaluate(value)
		if err != nil {
			return types.Null, err
		}
		return f.convert(v, t)
	case t.Base != nil:
		changed, err := f.withPart(whole, declared{Type: t.Base, typmod: t.BaseTypmod}, steps, value)
		if err != nil {
			return types.Null, err
		}
		return changed, t.Check(f.session.Style(), changed)
	case steps[0].Field != "":
		return f.withPartOfField(whole, t.Type, steps, value)
	}
	count := slices.IndexFunc(steps, func(s plpgsql.Step) bool { return s.Field != "" })
	if count < 0 {
		count = len(steps)
	}
	return f.withPartOfElement(whole, t, steps[:count], steps[count:], value)
}

func (f *frame) withPartOfField(whole types.Value, t *types.Type, steps []plpgsql.Step, value *plpgsql.Query) (types.Value, error) {
	name := steps[0].Field
	i := fieldIndex(t.Fields, name)
	switch {
	case !t.IsComposite():
		return types.Null, pgerr.New(pgerr.DatatypeMismatch,
			`cannot assign to field "%s" because its type %s is not a composite type`, name, t)
	case i < 0:
		return types.Null, pgerr.New(pgerr.UndefinedColumn,
			`cannot assign to field "%s" because there is no such column in data type %s`, name, t)
	}
	values := make([]types.Value, len(t.Fields))
	if !whole.IsNull() {
		old, err := t.Conform(whole.Record())
		if err != nil {
			return types.Null, err
		}
		copy(values, old.Values)
	}
	changed, err := f.withPart(values[i], fieldType(t.Fields[i]), steps[1:], value)
	values[i] = changed
	return types.NewRecord(&types.Record{Fields: t.Fields, Values: values}), err
}

// withPartOfElement computes the operands, and then the expression that UPDATE would for the same subscripts.
func (f *frame) withPartOfElement(
	whole types.Value, t declared, subscripts, rest []plpgsql.Step, value *plpgsql.Query,
) (types.Value, error) {
	set, get, part := plan.New(plan.SetElem, t.Type), plan.Element, t.Elem
	isSlice := slices.ContainsFunc(subscripts, func(s plpgsql.Step) bool { return s.IsSlice })
	only := f.conn.Catalog().Registry.SubscriptsOf(t.Type)
	switch {
	case only != nil && (isSlice || len(subscripts) > 1):
		return types.Null, pgerr.New(pgerr.FeatureNotSupported, "%s allows only one subscript", t.Type)
	case only != nil:
		set.Op, set.Func, part = plan.Call, only.Assign, only.Fetch.Result
	case t.Type == types.JSONB && isSlice:
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "jsonb subscript does not support slices")
	case t.Type == types.JSONB:
		set.Op, set.Func, part = plan.Call, builtins.AssignJSONB, t.Type
	case t.Elem == nil:
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.Type)
	case len(subscripts) > types.MaxDims:
		return types.Null, pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(subscripts), types.MaxDims)
	case isSlice:
		set.Op, get, part = plan.SetSlice, plan.Slice, t.Type
	}
	bounds, err := f.bounds(subscripts, isSlice, t.Type)
	if err != nil {
		return types.Null, err
	}
	operands := append([]*plan.Expr{plan.Constant(t.Type, whole)}, bounds...)
	old := types.Null
	if len(rest) > 0 && t.Elem != nil {
		old, err = f.computeOnce(plan.New(get, part, operands...))
		if err != nil {
			return types.Null, err
		}
	}
	changed, err := f.withPart(old, declared{Type: part, typmod: t.typmod}, rest, value)
	if err != nil {
		return types.Null, err
	}
	set.Args = append(slices.Clone(operands), plan.Constant(part, changed))
	return f.computeOnce(set)
}

func (f *frame) computeOnce(e *plan.Expr) (types.Value, error) {
	memory := f.session.Memory()
	defer memory.EndNested(memory.BeginNested())
	return (&eval.Compiler{Env: f.session}).Compile(e)()
}

// bounds computes the subscripts of a value of type of. In a slice, each gives two bounds.
func (f *frame) bounds(subscripts []plpgsql.Step, isSlice bool, of *types.Type) (bounds []*plan.Expr, err error) {
	for _, subscript := range subscripts {
		written := []*plpgsql.Query{subscript.Upper}
		if subscript.IsSlice {
			written = []*plpgsql.Query{subscript.Lower, subscript.Upper}
		} else if isSlice {
			bounds = append(bounds, plan.Constant(types.Int4, types.NewInt(1)))
		}
		for _, query := range written {
			bound, err := f.subscript(query, of)
			if err != nil {
				return nil, err
			}
			bounds = append(bounds, bound)
		}
	}
	return bounds, nil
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
	} else if subscripts := f.conn.Catalog().Registry.SubscriptsOf(of); subscripts != nil {
		t = subscripts.Fetch.Args[1]
	}
	v, err := f.convert(value, plainType(t))
	return plan.Constant(t, v), err
}

package routine

import (
	"math"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// Code often fills an array one element at a time, which would take quadratic time if each step copied it. So the first
// step copies it, and later ones change the copy, until an expression returns something that could share its elements.
// What is kept of a query's rows is a copy, so a query shares an array only if code runs while it is suspended.

// isList reports whether a target is a variable that holds an array of one dimension, with room to grow.
func (f *frame) isList(target plpgsql.Target) bool {
	t, v := &f.variables[target.Variable.Slot], f.values[target.Variable.Slot]
	if target.Field != "" || t.Elem == nil || t.Elem.Array != t.Type || v.IsNull() || len(v.Array().Dims) != 1 {
		return false
	}
	dim := v.Array().Dims[0]
	return int(dim.Len) < types.MaxElems && int64(dim.Lower)+int64(dim.Len) < math.MaxInt32
}

// setInList sets an element of a variable that isList, counting from zero. The position after the last appends.
func (f *frame) setInList(slot, position int, element typed) error {
	t := f.variables[slot]
	v, err := f.convert(element, declared{Type: t.Elem, typmod: t.typmod})
	if err != nil {
		return err
	}
	array := f.values[slot].Array()
	if !f.unshared[slot] {
		if err := f.claim(slot, int64(f.values[slot].Size())); err != nil {
			return err
		}
		array = &types.Array{Elems: slices.Clone(array.Elems), Dims: slices.Clone(array.Dims)}
		f.values[slot] = types.NewArray(array)
		f.unshared[slot] = true
	}
	grows := position == len(array.Elems)
	bytes := f.claims[slot] + int64(v.Size())
	if grows {
		bytes += int64(types.ValueSize)
	} else {
		bytes -= int64(array.Elems[position].Size())
	}
	if err := types.CheckSize(bytes); err != nil {
		return err
	}
	if err := f.claim(slot, bytes); err != nil {
		return err
	}
	if grows {
		array.Elems = append(array.Elems, v)
		array.Dims[0].Len++
	} else {
		array.Elems[position] = v
	}
	return nil
}

// appendedBy returns, for an assignment such as a := a || x, the scalar that computes x. It returns nil for any other.
func (f *frame) appendedBy(s *plpgsql.Assign) (*query, *scalar) {
	if !f.isList(s.Target) {
		return nil, nil
	}
	q := f.queryOf(s.Value)
	whole := f.scalarOf(q)
	if whole == nil || !appendsElement(whole.expr) || q.slots[whole.expr.Args[0].Index] != s.Target.Variable.Slot {
		return nil, nil
	}
	if whole.appended == nil {
		whole.appended = newScalar(whole.expr.Args[1], whole.slots)
	}
	return q, whole.appended
}

// appendsElement reports whether e adds one element to the end of a variable.
func appendsElement(e *plan.Expr) bool {
	return e.Op == plan.Call && (e.Func.Name == "array_append" || e.Func.Name == "||") && len(e.Args) == 2 &&
		e.Args[0].Op == plan.Param && e.Args[0].Type.Elem != nil && sameType(e.Args[0].Type.Elem, e.Args[1].Type)
}

// share ends the changes in place of the variables that a query reads.
func (f *frame) share(q *query) {
	for _, slot := range q.slots {
		delete(f.unshared, slot)
	}
}

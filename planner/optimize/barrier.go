package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
)

// barrier plans a node that hides rows. A filter moves below it, where it can serve an index, only if testing it on a
// hidden row has no effect that a user can see. The others are tested by a node of their own, above.
func (o *optimizer) barrier(n *plan.Barrier, r request) plan.Node {
	own := plan.Output(n)
	operands := &plan.Values{Tuples: make([][]*plan.Expr, 1)}
	var kept, pushed []*plan.Expr
	for _, e := range r.filters {
		if isSafeBelow(e, own) {
			pushed = append(pushed, e)
		} else if keyed := o.withOperandAbove(e, own, operands); keyed != nil {
			pushed = append(pushed, keyed)
		} else {
			kept = append(kept, e)
		}
	}
	return o.withTentativeFilters(r, kept, pushed, func(r request) plan.Node {
		visible := o.planJoins(&plan.Filter{Input: n.Input, Condition: n.Condition}, r)
		visible.Props().Conceals = true
		if len(operands.Cols) == 0 {
			return visible
		}
		return withInputEstimates(&plan.Join{Left: o.values(operands), Right: visible}, visible, 0)
	})
}

// isSafeBelow reports whether e may be computed for hidden rows, which have the columns own.
func isSafeBelow(e *plan.Expr, own plan.ColSet) bool {
	safe := e.OperationIsLeakproof() || !e.Cols().Overlaps(own) && onlyFailsTentatively(e)
	return safe && every(e.Args, func(arg *plan.Expr) bool { return isSafeBelow(arg, own) })
}

// onlyFailsTentatively recognizes the operations that have no effect, and whose errors a tentative condition ignores.
// Even a part of a condition that reads no hidden value would otherwise tell, by running, that a hidden row came so far.
func onlyFailsTentatively(e *plan.Expr) bool {
	if e.Op != plan.Call {
		return e.Op == plan.FitTypmod
	}
	runsUserCode := e.Func.OID != 0 || e.Func.Operator != 0 || e.Type.Base != nil || e.Type.Elem != nil || e.Type.IsRow() ||
		e.Type.Family != nil // a conversion to any of these may check a domain
	isSimple := e.Syntax != plan.AsFunction || len(e.Args) == 0 || e.Func.Name == "current_setting"
	return isSimple && !runsUserCode && e.Func.Volatility != function.Volatile
}

// withOperandAbove takes a condition such as id = my_id(), which compares an indexed column with a value that is unsafe to compute
// below the barrier. It adds that value to operands, to be computed beforehand, and returns a condition that reads it there.
// For any other condition it returns nil.
func (o *optimizer) withOperandAbove(e *plan.Expr, own plan.ColSet, operands *plan.Values) *plan.Expr {
	if e.Comparison() == function.NotComparison && e.Op != plan.AnyOf || !e.OperationIsLeakproof() {
		return nil
	}
	for side, key := range e.Args {
		value := e.Args[1-side]
		if !o.isIndexKey(key.Bare(), own) || !isFixed(value, own) {
			continue
		}
		col := o.columns.Add(plan.ColInfo{Name: "operand", Type: value.Type, Typmod: value.Typmod, Collation: value.Collation()})
		operands.Cols = append(operands.Cols, col)
		operands.Tuples[0] = append(operands.Tuples[0], value)
		keyed := e.Copy()
		keyed.Args = slices.Clone(e.Args)
		keyed.Args[1-side] = o.columns.Ref(col)
		return keyed
	}
	return nil
}

// isIndexKey reports whether e is one of the columns own, and a key of some index.
func (o *optimizer) isIndexKey(e *plan.Expr, own plan.ColSet) bool {
	if e.Op != plan.Column || !own.Has(e.Col) {
		return false
	}
	t := o.columns.Info[e.Col].Table
	return t != nil && slices.ContainsFunc(t.Indexed, func(ix *plan.Index) bool { return contains(ix.Exprs, e) })
}

package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// setCall adds a set-returning call to the scope, and returns a reference to the columns that its rows go to.
func (b *binder) setCall(s *scope, e *plan.Expr) *plan.Expr {
	if !s.allows(allowSets) {
		fail(e.Location, pgerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause.name)
	}
	i := slices.IndexFunc(s.sets, func(c plan.SetCall) bool { return plan.Equal(c.Expr, e) })
	if i < 0 {
		i = len(s.sets)
		s.sets = append(s.sets, plan.SetCall{Expr: e, Cols: b.resultColumns(e, e.Func.Name)})
	}
	cols := s.sets[i].Cols
	for _, col := range cols {
		b.owner[col] = s
	}
	if len(cols) == 1 && (e.Type != types.RecordType || len(e.Func.Columns) == 0) {
		return at(e.Location, b.columns.Ref(cols[0]))
	}
	names := make([]string, len(cols))
	for i, col := range cols {
		names[i] = b.columns.Info[col].Name
	}
	return b.rowOf(names, b.columns.Refs(cols))
}

// resultColumns makes the columns that a function's rows go to.
func (b *binder) resultColumns(e *plan.Expr, name string) []plan.Col {
	if e.Op != plan.Call || len(e.Func.Columns) == 0 {
		return []plan.Col{b.columnFor(name, e)}
	}
	cols := make([]plan.Col, len(e.Func.Columns))
	for i, f := range e.Func.Columns {
		if f.Type == types.AnyElement {
			f.Type = e.Args[0].Type.Elem
			f.Collation = e.Args[0].Collation().Implicit()
		}
		cols[i] = b.addColumn(plan.ColInfo{Name: f.Name, Type: f.Type, Typmod: f.Modifier(), Collation: f.Collation})
	}
	return cols
}

// runSetCalls puts ProjectSet nodes on top of a node to run set-returning calls. A call in the arguments of another runs below it.
func runSetCalls(node plan.Node, calls []plan.SetCall) plan.Node {
	for len(calls) > 0 {
		var pending plan.ColSet
		for _, call := range calls {
			pending = pending.With(call.Cols...)
		}
		var ready, later []plan.SetCall
		for _, call := range calls {
			if call.Expr.Cols().Overlaps(pending) {
				later = append(later, call)
			} else {
				ready = append(ready, call)
			}
		}
		node = &plan.ProjectSet{Input: node, Calls: ready}
		calls = later
	}
	return node
}

// refuseSet fails for a set-returning call in a place that cannot have one.
func refuseSet(location int32, message string) {
	pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "%s", message).
		WithHint("You might be able to move the set-returning function into a LATERAL FROM item.").At(location))
}

// refuseSetsIn returns a function to defer, which fails if a set-returning call has been bound since.
func (s *scope) refuseSetsIn(construct string) func() {
	before := len(s.sets)
	return func() {
		if len(s.sets) > before {
			refuseSet(s.sets[before].Expr.Location, "set-returning functions are not allowed in "+construct)
		}
	}
}

package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
)

// planExpr folds an expression, which may be nil, and plans its subqueries.
func (o *optimizer) planExpr(e *plan.Expr) *plan.Expr {
	if e == nil {
		return nil
	}
	return o.planSubqueries(o.fold(e))
}

func (o *optimizer) planExprs(exprs []*plan.Expr) []*plan.Expr {
	planned := make([]*plan.Expr, len(exprs))
	for i, e := range exprs {
		planned[i] = o.planExpr(e)
	}
	return planned
}

func (o *optimizer) planAssignments(assignments []plan.Assignment) []plan.Assignment {
	planned := slices.Clone(assignments)
	for i := range planned {
		planned[i].Expr = o.planExpr(planned[i].Expr)
	}
	return planned
}

// planConditions plans the subqueries of folded conditions. It puts the conditions that have one last, as they cost the most.
func (o *optimizer) planConditions(conditions []*plan.Expr) []*plan.Expr {
	withSubquery, planned := partition(conditions, (*plan.Expr).HasSubquery)
	for _, e := range withSubquery {
		planned = append(planned, o.planSubqueries(e))
	}
	return planned
}

// planSubqueries returns e with a plan for each subquery in it.
func (o *optimizer) planSubqueries(e *plan.Expr) *plan.Expr {
	if e.Op == plan.Const || !e.HasSubquery() {
		return e
	}
	e = e.MapArgs(o.planSubqueries)
	if e.Sub == nil {
		return e
	}
	planned := e.Copy()
	planned.Sub = o.planSubquery(e)
	return planned
}

// planSubquery plans e.Sub. An expression may be copied to several places, and all copies share one plan.
func (o *optimizer) planSubquery(e *plan.Expr) *plan.Subquery {
	if planned := o.subqueries[e.Sub]; planned != nil {
		return planned
	}
	r := request{needed: plan.SetOf(e.Sub.Cols...)}
	if e.Op == plan.Exists {
		r.rows = 1
	}
	loops := 1.0
	if correlated := !plan.Free(e.Sub.Plan).Empty(); correlated {
		loops = guessedLoops
	}
	planned := &plan.Subquery{Plan: o.optimizeRepeated(loops, e.Sub.Plan, r), Cols: e.Sub.Cols, Equalities: e.Sub.Equalities}
	put(&o.subqueries, e.Sub, planned)
	return planned
}

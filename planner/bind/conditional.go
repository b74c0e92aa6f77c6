package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (b *binder) caseExpr(s *scope, n *pg.CaseExpr) *plan.Expr {
	defer s.refuseSetsIn("CASE")()
	if n.Arg == nil {
		return b.caseArms(s, n, nil)
	}
	subject := b.resolveUnknown(b.expr(s, n.Arg))
	return b.evaluateOnce(subject, func(subject *plan.Expr) *plan.Expr { return b.caseArms(s, n, subject) })
}

// caseArms binds WHEN and ELSE. Unless subject is nil, each WHEN has a value to compare it with.
func (b *binder) caseArms(s *scope, n *pg.CaseExpr, subject *plan.Expr) *plan.Expr {
	var conditions []*plan.Expr
	// The result of ELSE comes first, since PostgreSQL prefers its type.
	results := []*plan.Expr{plan.Constant(types.Unknown, types.Null)}
	for _, arm := range n.Args {
		when := arm.GetCaseWhen()
		condition := b.expr(s, when.Expr)
		if subject != nil {
			condition = b.operator("=", subject, condition, when.Location)
		}
		conditions = append(conditions, b.argumentOf("CASE/WHEN", condition, types.Bool))
		results = append(results, b.expr(s, when.Result))
	}
	if n.Defresult != nil {
		results[0] = b.expr(s, n.Defresult)
	}
	info := b.unify("CASE", results)
	var args []*plan.Expr
	for i, condition := range conditions {
		args = append(args, condition, results[i+1])
	}
	return combine(plan.Case, info, n.Location, append(args, results[0]))
}

func (b *binder) coalesce(s *scope, n *pg.CoalesceExpr) *plan.Expr {
	defer s.refuseSetsIn("COALESCE")()
	args := b.exprs(s, n.Args)
	info := b.unify("COALESCE", args)
	return combine(plan.Coalesce, info, n.Location, args)
}

// nullIf binds NULLIF, which has the type of the equality's left operand. PostgreSQL compares dates and timestamps
// of different types directly. Here the left one must be converted, so for those that is done only for the comparison.
func (b *binder) nullIf(left, right *plan.Expr, location int32) *plan.Expr {
	e := b.test("=", left, right, location)
	if left.Type.Category == types.CategoryComposite { // the equality is that of record
		e.Args[0] = withoutDomain(left)
	}
	e.Op = plan.NullIf
	e.Type = e.Args[0].Type
	e.Typmod = e.Args[0].Typmod
	e.Fields = e.Args[0].Fields
	if left.Type == e.Type || left.Type != types.Date && left.Type != types.Timestamp {
		return e
	}
	return b.evaluateOnce(left, func(value *plan.Expr) *plan.Expr {
		equal := b.operator("=", value, right, location)
		result := plan.ColInfo{Type: left.Type, Typmod: left.Typmod}
		return combine(plan.Case, result, location, []*plan.Expr{equal, plan.Constant(left.Type, types.Null), value})
	})
}

func (b *binder) minMax(s *scope, n *pg.MinMaxExpr) *plan.Expr {
	op, name := plan.Greatest, "GREATEST"
	if n.Op == pg.MinMaxOp_IS_LEAST {
		op, name = plan.Least, "LEAST"
	}
	args := b.exprs(s, n.Args)
	info := b.unify(name, args)
	if !info.Type.Ordered() {
		fail(noLocation, pgerr.UndefinedFunction, "could not identify a comparison function for type %s", info.Type)
	}
	e := combine(op, info, n.Location, args)
	b.compareBy(e, e.Collation(), function.Orders)
	return e
}

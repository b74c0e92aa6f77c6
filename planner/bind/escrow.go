package bind

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

// maxEscrowColumns bounds the reservable columns in one check, which is tested for each combination of their extremes.
const maxEscrowColumns = 8

// CheckReservable refuses a table in which something cannot be combined with a reservable column.
func CheckReservable(ctx Context, r *catalog.Relation) (err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	t := b.target(r, r.Name)
	t.InPartition = b.partitionCondition(t.Table)
	_, err = b.escrow(t)
	return err
}

// escrow returns what the reservations of a table must keep true, or why it can take none. It is nil if no column is reservable.
func (b *binder) escrow(t *plan.Target) (*plan.Escrow, error) {
	positions := t.ReservableColumns()
	if positions == nil {
		return nil, nil
	}
	var checks []plan.EscrowCheck
	var reservable plan.ColSet
	for _, position := range positions {
		if obstacle := obstacleTo(t, position); obstacle != "" {
			return nil, errUnreservable(t, position, obstacle)
		}
		reservable = reservable.With(t.Col(position))
		checks = append(checks, b.domainChecks(t, position)...)
	}
	for i, condition := range t.Conditions {
		checks = append(checks, plan.EscrowCheck{Name: t.Checks[i].Name, Condition: condition})
	}
	escrow := &plan.Escrow{}
	for _, check := range checks {
		isUnread := func(position int) bool { return !check.Condition.Cols().Has(t.Col(position)) }
		check.Columns = slices.DeleteFunc(slices.Clone(positions), isUnread)
		if len(check.Columns) == 0 {
			continue
		}
		if err := requireConvex(t, check, reservable); err != nil {
			return nil, err
		}
		escrow.Checks = append(escrow.Checks, check)
	}
	return escrow, nil
}

func errUnreservable(t *plan.Target, position int, obstacle string) *pgerr.Error {
	return pgerr.New(pgerr.FeatureNotSupported, `column "%s" of relation "%s" cannot be reservable and %s`,
		t.Columns[position].Name, t.Name, obstacle)
}

// obstacleTo says what needs a column's value when the row is written, before a reservation knows it. It is empty if nothing does.
func obstacleTo(t *plan.Target, position int) string {
	c, col, use := &t.Columns[position], t.Col(position), catalog.Use{OID: t.OID, Attnum: position + 1}
	switch {
	case !isExactNumber(t.Types[position]):
		return fmt.Sprintf("have type %s, which is not an integer type or numeric", t.Types[position])
	case c.Generated || c.Identity != "":
		return "be generated"
	case t.ShardKey() == position:
		return "be the shard key"
	case t.Partitioning.Needs(t.OID, use) || t.InPartition.Cols().Has(col):
		return "be part of a partition key"
	}
	for _, ix := range t.Indexed {
		if plan.ColsOf(ix.Exprs...).Has(col) || ix.Where.Cols().Has(col) || slices.Contains(ix.Include, position) {
			return fmt.Sprintf(`be used by index "%s"`, ix.Name)
		}
	}
	for _, generated := range t.Generated {
		if generated.Expr.Cols().Has(col) {
			return fmt.Sprintf(`be used by generated column "%s"`, t.Columns[generated.Col-t.First].Name)
		}
	}
	for _, fk := range t.ForeignKeys {
		if slices.Contains(fk.Columns, position) {
			return fmt.Sprintf(`be part of foreign key "%s"`, fk.Name)
		}
	}
	for _, p := range t.Policies {
		if p.Using.Needs(use) || p.Check.Needs(use) {
			return fmt.Sprintf(`be used by policy "%s"`, p.Name)
		}
	}
	return ""
}

// domainChecks binds those of a column's domain to the column.
func (b *binder) domainChecks(t *plan.Target, position int) (checks []plan.EscrowCheck) {
	for _, d := range b.Catalog.DomainChain(t.Columns[position].Type) {
		for _, check := range d.Checks {
			value := b.domainValue(d)
			column := map[plan.Col]*plan.Expr{value: withoutDomain(b.columns.Ref(t.Col(position)))}
			condition := b.storedDomainCondition(check.Expr, value).Substitute(column)
			checks = append(checks, plan.EscrowCheck{Name: check.Name, OfDomain: true, Condition: condition})
		}
	}
	return checks
}

// requireConvex refuses a check that cannot be judged by the extremes of its reservable columns.
func requireConvex(t *plan.Target, check plan.EscrowCheck, reservable plan.ColSet) error {
	err := errUnreservable(t, check.Columns[0], fmt.Sprintf(`be used by check constraint "%s"`, check.Name))
	err.Constraint = check.Name
	isImpure := func(e *plan.Expr) bool {
		return e.Func != nil && (!isBuiltIn(e) || e.Func.VolatilityFor(typesOf(e.Args)) != function.Immutable)
	}
	switch {
	case len(check.Columns) > maxEscrowColumns:
		return err.WithDetail("A check can read at most %d reservable columns.", maxEscrowColumns)
	case check.Condition.Find(isImpure) != nil:
		return err.WithDetail("A check on a reservable column can call only functions that are built in and immutable.")
	case !(shapes{reservable}).isConvex(check.Condition, false):
		return err.WithDetail("The check could fail for a value between two that pass it.").
			WithHint("Bound the column, or a sum of such columns, with <, <=, =, >=, > or BETWEEN.")
	}
	return nil
}

// shapes tells how expressions vary with some columns, which only ever have finite amounts added.
type shapes struct{ varying plan.ColSet }

// isConstant relies on no addition making a value NULL, or ending that.
func (s shapes) isConstant(e *plan.Expr) bool {
	switch {
	case !e.Cols().Overlaps(s.varying):
		return true
	case e.Op == plan.Column:
		return false
	case (e.Op == plan.IsNull || e.Op == plan.IsNotNull) && s.isLinear(e.Args[0]):
		return true
	}
	return !slices.ContainsFunc(e.Args, s.varies)
}

func (s shapes) varies(e *plan.Expr) bool { return !s.isConstant(e) }

// isLinear reports whether e is a sum of the columns, each times a constant, and a constant.
func (s shapes) isLinear(e *plan.Expr) bool {
	switch {
	case e.Op == plan.Column || !e.Cols().Overlaps(s.varying):
		return true
	case isArithmetic(e, "*") && s.varies(e.Args[0]) && s.varies(e.Args[1]):
		return false
	case isExactCast(e), isArithmetic(e, "+"), isArithmetic(e, "-"), isArithmetic(e, "*"), e.Op == plan.Coalesce:
		return !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return !s.isLinear(arg) })
	}
	return false
}

// isConvex reports whether the values for which a condition, or its negation, is not false have no gap between them.
func (s shapes) isConvex(e *plan.Expr, negated bool) bool {
	if s.isConstant(e) {
		return true
	}
	isConcave := func(arg *plan.Expr) bool { return !s.isConvex(arg, negated) }
	switch e.Op {
	case plan.Not:
		return s.isConvex(e.Args[0], !negated)
	case plan.And, plan.Or:
		isUnion := (e.Op == plan.Or) != negated
		varying := slices.DeleteFunc(slices.Clone(e.Args), s.isConstant)
		return (!isUnion || len(varying) == 1) && !slices.ContainsFunc(varying, isConcave)
	case plan.Case:
		for i := 0; i+1 < len(e.Args); i += 2 {
			if s.varies(e.Args[i]) {
				return false
			}
		}
		return !slices.ContainsFunc(e.Args, isConcave)
	case plan.Call:
		return s.isBound(e, negated)
	}
	return false
}

// isBound reports whether a call compares two linear expressions, and is not an inequality that leaves out one value.
func (s shapes) isBound(e *plan.Expr, negated bool) bool {
	names := []string{"<", "<=", ">=", ">", "="}
	if negated {
		names = []string{"<", "<=", ">=", ">", "<>"}
	}
	isOperand := func(arg *plan.Expr) bool { return isExactNumber(arg.Type) && s.isLinear(arg) }
	return slices.Contains(names, e.Func.Name) && len(e.Args) == 2 && isOperand(e.Args[0]) && isOperand(e.Args[1])
}

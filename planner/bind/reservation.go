package bind

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// withReservation marks an UPDATE that has just been bound, policies included, if it is a reservation.
func (b *binder) withReservation(q *query) *query {
	node := q.node
	for project, ok := node.(*plan.Project); ok; project, ok = node.(*plan.Project) { // RETURNING
		node = project.Input
	}
	modify := node.(*plan.Modify)
	old := modify.Old
	if modify.Target.Escrow == nil || old.SystemRead.Has(old.SystemCol(plan.XMin)) {
		return q
	}
	u := &columnUses{copies: map[plan.Col]plan.Col{}, read: plan.SetOf(q.cols...)}
	u.addNode(q.node)
	reservation := &plan.Reservation{}
	for position, value := range modify.Actions[0].Values {
		if value == nil {
			continue
		}
		if !u.addAddition(value, old.Col(position)) {
			return q
		}
		reservation.Columns = append(reservation.Columns, old.Columns[position].Name)
	}
	for _, col := range u.read.List() {
		info := b.columns.Info[u.original(col)]
		if (info.Table == old || info.Table == modify.Target.Table) && info.Position >= 0 {
			reservation.Read = append(reservation.Read, old.Columns[info.Position].Name)
		}
	}
	if reservation.Suits(old.Relation) {
		old.Reservation = reservation
	}
	return q
}

// columnUses gathers the columns whose values an UPDATE reads, other than to add to them.
type columnUses struct {
	read plan.ColSet
	// copies maps the plain columns of a view to those behind them.
	copies map[plan.Col]plan.Col
}

func (u *columnUses) original(col plan.Col) plan.Col {
	for u.copies[col] != 0 {
		col = u.copies[col]
	}
	return col
}

func (u *columnUses) add(exprs ...*plan.Expr) { u.read = u.read.Union(plan.ColsOf(exprs...)) }

// addNode adds all that a node and its inputs read, apart from the values of SET.
func (u *columnUses) addNode(node plan.Node) {
	parts := plan.PartsOf(node)
	switch n := node.(type) {
	case *plan.Modify:
		u.add(n.Actions[0].Check)
		for _, shared := range n.Actions[0].Prepare {
			u.add(shared.Expr)
		}
		for _, view := range n.Target.ViewChecks {
			u.add(view.Condition)
		}
	case *plan.Project:
		for _, a := range n.Compute {
			if a.Expr.Op == plan.Column {
				u.copies[a.Col] = a.Expr.Col
			} else {
				u.add(a.Expr)
			}
		}
	default:
		u.add(parts.Exprs...)
	}
	for _, input := range parts.Inputs {
		u.addNode(input)
	}
}

// addAddition reports whether a value of SET is a column with amounts added or subtracted, and adds what those read.
func (u *columnUses) addAddition(value *plan.Expr, col plan.Col) bool {
	for value.IsAssignmentCast() {
		if !isExactNumber(value.Args[0].Type) || value.Op == plan.Call && !isBuiltIn(value) {
			return false
		}
		value = value.Args[0]
	}
	isColumn := func(e *plan.Expr) bool { return e.Op == plan.Column && u.original(e.Col) == col }
	hasAmount := false
	for !isColumn(value) {
		isSum := isArithmetic(value, "+") && len(value.Args) == 2
		isDifference := isArithmetic(value, "-") && len(value.Args) == 2
		switch {
		case isExactCast(value):
			value = value.Args[0]
			continue
		case value.Op == plan.Coalesce && isColumn(withoutExactCasts(value.Args[0])):
			// Where it replaces a NULL, the executor makes an ordinary write.
			u.add(value.Args[1:]...)
			value = value.Args[0]
			continue
		case (isSum || isDifference) && value.Args[0].Find(isColumn) != nil:
			u.add(value.Args[1])
			value = value.Args[0]
		case isSum:
			u.add(value.Args[0])
			value = value.Args[1]
		default:
			return false
		}
		hasAmount = true
	}
	return hasAmount
}

func isInteger(t *types.Type) bool {
	base := t.Underlying()
	return base == types.Int2 || base == types.Int4 || base == types.Int8
}

// isExactNumber reports whether additions commute in a type.
func isExactNumber(t *types.Type) bool { return isInteger(t) || t.Underlying() == types.Numeric }

// isBuiltIn reports whether a call is of a function that no user has defined.
func isBuiltIn(call *plan.Expr) bool { return call.Func.OID == 0 && call.Func.Operator == 0 }

// isArithmetic reports whether e is the built-in operator of that name on exact numbers.
func isArithmetic(e *plan.Expr, name string) bool {
	return e.Op == plan.Call && e.Func.Name == name && isBuiltIn(e) && isExactNumber(e.Type) &&
		isExactNumber(e.Args[0].Type) && isExactNumber(e.Args[len(e.Args)-1].Type)
}

func withoutExactCasts(e *plan.Expr) *plan.Expr {
	for isExactCast(e) {
		e = e.Args[0]
	}
	return e
}

// isExactCast reports whether e converts a number without changing it, or else fails because it is out of range.
func isExactCast(e *plan.Expr) bool {
	isCall := e.Op == plan.Call && (e.Syntax == plan.AsExplicitCast || e.Syntax == plan.AsImplicitCast) && isBuiltIn(e)
	if !isCall && e.Op != plan.Relabel || e.Type.Base != nil {
		return false
	}
	from := e.Args[0].Type
	return isInteger(from) && isInteger(e.Type) || isExactNumber(from) && e.Type == types.Numeric
}

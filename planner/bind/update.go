package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (b *binder) update(parent *scope, n *pg.UpdateStmt) *query {
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	modify, scan := b.scanTarget(s, n.Relation, "UPDATE")
	modify.Input = b.joinTarget(s, scan, n.FromClause, n.WhereClause)
	modify.Actions = []plan.Action{b.setList(s, modify.Old, n.TargetList)}
	return b.returning(s, modify, n.ReturningList, "UPDATE")
}

func (b *binder) delete(parent *scope, n *pg.DeleteStmt) *query {
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	modify, scan := b.scanTarget(s, n.Relation, "DELETE")
	b.needWrite(modify.Old, acl.Delete, catalog.AnyColumn)
	modify.Input = b.joinTarget(s, scan, n.UsingClause, n.WhereClause)
	modify.Actions = []plan.Action{{Kind: plan.DoDelete}}
	return b.returning(s, modify, n.ReturningList, "DELETE")
}

// scanTarget starts an UPDATE, DELETE or MERGE with a scan of its table.
func (b *binder) scanTarget(s *scope, n *pg.RangeVar, command string) (*plan.Modify, plan.Node) {
	target := b.writable(n, command)
	scan := &plan.Scan{Table: b.indexedTable(target.Relation, target.Alias), WillLock: true}
	modify := &plan.Modify{Target: target, Old: scan.Table}
	w := b.writtenThrough[target.Table]
	if w == nil {
		b.scanAsNamed(scan.Table, n)
		s.items = []*fromItem{b.tableItem(scan.Table, target.Alias)}
		if target.Kind == catalog.KindView {
			return modify, b.viewRows(scan.Table)
		}
		return modify, b.visibleRows(scan, true)
	}
	view := b.expandUpdatableView(w.Relation, target.Alias, command, scan.Table)
	if base, ok := view.nodes[0].(*plan.Scan); ok {
		base.WillLock = true
	}
	view.item.table = scan.Table
	b.writtenThrough[scan.Table] = w
	s.items = []*fromItem{view.item}
	return modify, view.nodes[len(view.nodes)-1]
}

// joinTarget joins the target's scan to the other tables of an UPDATE or DELETE, and applies WHERE.
func (b *binder) joinTarget(s *scope, scan plan.Node, from []*pg.Node, where *pg.Node) plan.Node {
	target := s.items
	s.items = nil
	s.unreachable = target
	node := b.from(s, scan, from)
	s.items = joinNamespaces(target, s.items)
	s.unreachable = nil
	if current := where.GetCurrentOfExpr(); current != nil {
		table := target[0].table
		if b.writtenThrough[table] != nil || table.Kind == catalog.KindView {
			unsupported(noLocation, "WHERE CURRENT OF on a view")
		}
		row := plan.New(plan.CurrentOf, types.Bool, b.columns.Ref(table.Ref))
		row.Value = types.NewString(current.CursorName)
		row.Index = int(table.OID)
		return filtered(node, row)
	}
	return filtered(node, b.condition(s, where, "WHERE", allowNone))
}

// setList binds SET over the old row.
func (b *binder) setList(s *scope, old *plan.Table, list []*pg.Node) plan.Action {
	defer s.enter("UPDATE", allowSubqueries)()
	action := plan.Action{Kind: plan.DoUpdate, Values: make([]*plan.Expr, len(old.Columns))}
	var tuple []*plan.Expr          // the values of the current SET (a, b) = ...
	assignedWhole := map[int]bool{} // only assignments to parts may share a column
	for _, node := range list {
		target := node.GetResTarget()
		var value *plan.Expr
		if multi := target.Val.GetMultiAssignRef(); multi != nil {
			if multi.Colno == 1 {
				tuple = b.assignedTuple(s, multi, &action)
			}
			value = tuple[multi.Colno-1]
		} else {
			value = b.valueOrDefault(s, target.Val)
		}
		position := b.columnPosition(old, target.Name, target.Location)
		b.needWrite(old, acl.Update, position)
		previous := action.Values[position]
		if previous != nil && (len(target.Indirection) == 0 || assignedWhole[position]) {
			fail(noLocation, pgerr.SyntaxError, `multiple assignments to same column "%s"`, old.Columns[position].Name)
		}
		assignedWhole[position] = len(target.Indirection) == 0
		if previous == nil {
			previous = b.columns.Ref(old.Col(position))
		}
		if why := generatedAlways(&old.Columns[position]); why != "" && value != nil && !b.replicates {
			pgerr.Raise(pgerr.New(pgerr.GeneratedAlways, `column "%s" can only be updated to DEFAULT`, target.Name).WithDetail("%s", why))
		}
		if value == nil && b.writtenThrough[old] != nil && len(target.Indirection) == 0 && !old.Columns[position].Generated {
			value = b.updatedViewDefault(old, position)
		}
		action.Values[position] = b.assignedValue(s, old, position, target, previous, value)
	}
	return action
}

// assignedTuple binds the right side of SET (a, b) = ....
func (b *binder) assignedTuple(s *scope, n *pg.MultiAssignRef, action *plan.Action) []*plan.Expr {
	var values []*plan.Expr
	if row := n.Source.GetRowExpr(); row != nil {
		values = b.valuesOrDefaults(s, row.Args)
	} else if sub := n.Source.GetSubLink(); sub.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		row := b.rowSubquery(b.subquery(s, sub), sub.Location)
		col := b.columnFor("row", row)
		action.Prepare = append(action.Prepare, plan.Assignment{Col: col, Expr: row})
		for i := range row.Fields {
			values = append(values, fieldOf(b.columns.Ref(col), i))
		}
	} else {
		fail(noLocation, pgerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(values) != int(n.Ncolumns) {
		fail(noLocation, pgerr.SyntaxError, "number of columns does not match number of values")
	}
	return values
}

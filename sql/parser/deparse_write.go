package parser

import pg "github.com/pganalyze/pg_query_go/v6"

// statement writes a query, an INSERT, an UPDATE or a DELETE. It reports false, and writes nothing, for any other node.
func (d *deparser) statement(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		d.query(n.SelectStmt)
	case *pg.Node_InsertStmt:
		d.insert(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		d.writeTarget(n.UpdateStmt.WithClause, "UPDATE ", n.UpdateStmt.Relation)
		d.assignments(n.UpdateStmt.TargetList)
		d.listClause(" FROM ", n.UpdateStmt.FromClause, d.fromItem)
		d.clause(" WHERE ", n.UpdateStmt.WhereClause)
		d.listClause(" RETURNING ", n.UpdateStmt.ReturningList, d.output)
	case *pg.Node_DeleteStmt:
		d.writeTarget(n.DeleteStmt.WithClause, "DELETE FROM ", n.DeleteStmt.Relation)
		d.listClause(" USING ", n.DeleteStmt.UsingClause, d.fromItem)
		d.clause(" WHERE ", n.DeleteStmt.WhereClause)
		d.listClause(" RETURNING ", n.DeleteStmt.ReturningList, d.output)
	default:
		return false
	}
	return true
}

func (d *deparser) writeTarget(with *pg.WithClause, keywords string, table *pg.RangeVar) {
	d.with(with)
	d.put(keywords)
	d.fromItem(&pg.Node{Node: &pg.Node_RangeVar{RangeVar: table}})
}

// Overridings gives the clause for each way in which an INSERT overrides an identity.
var Overridings = map[pg.OverridingKind]string{
	pg.OverridingKind_OVERRIDING_SYSTEM_VALUE: " OVERRIDING SYSTEM VALUE",
	pg.OverridingKind_OVERRIDING_USER_VALUE:   " OVERRIDING USER VALUE",
}

func (d *deparser) insert(n *pg.InsertStmt) {
	d.writeTarget(n.WithClause, "INSERT INTO ", n.Relation)
	if len(n.Cols) > 0 {
		d.list(" (", n.Cols, d.assignedColumn, ")")
	}
	d.put(Overridings[n.Override], " ")
	if n.SelectStmt == nil {
		d.put("DEFAULT VALUES")
	} else {
		d.subquery(n.SelectStmt)
	}
	if conflict := n.OnConflictClause; conflict != nil {
		d.onConflict(conflict)
	}
	d.listClause(" RETURNING ", n.ReturningList, d.output)
}

func (d *deparser) onConflict(n *pg.OnConflictClause) {
	d.put(" ON CONFLICT")
	if len(n.Infer.GetIndexElems()) > 0 {
		d.list(" (", n.Infer.IndexElems, func(node *pg.Node) {
			if key := node.GetIndexElem(); key.Expr != nil {
				d.list("(", []*pg.Node{key.Expr}, d.expr, ")")
			} else {
				d.put(quoted(key.Name))
			}
		}, ")")
		d.clause(" WHERE ", n.Infer.WhereClause)
	}
	if n.Action == pg.OnConflictAction_ONCONFLICT_NOTHING {
		d.put(" DO NOTHING")
		return
	}
	d.put(" DO UPDATE")
	d.assignments(n.TargetList)
	d.clause(" WHERE ", n.WhereClause)
}

// assignedColumn writes a column's name. The assignment of a part of it is left out, and so refused by Deparse.
func (d *deparser) assignedColumn(node *pg.Node) { d.put(quoted(node.GetResTarget().Name)) }

func (d *deparser) assignments(list []*pg.Node) {
	d.listClause(" SET ", list, func(node *pg.Node) {
		d.assignedColumn(node)
		d.clause(" = ", node.GetResTarget().Val)
	})
}

package parser

import pg "github.com/pganalyze/pg_query_go/v6"

func (d *deparser) subquery(node *pg.Node) {
	if node.GetSelectStmt() == nil {
		d.refuse(node)
		return
	}
	d.put("(")
	d.query(node.GetSelectStmt())
	d.put(")")
}

func (d *deparser) with(n *pg.WithClause) {
	if n != nil {
		d.put("WITH ")
		d.putIf(n.Recursive, "RECURSIVE ")
		d.list("", n.Ctes, d.withQuery, " ")
	}
}

// output writes an entry of a select list.
func (d *deparser) output(node *pg.Node) {
	target := node.GetResTarget()
	d.expr(target.Val)
	d.putIf(target.Name != "", " AS "+quoted(target.Name))
}

func (d *deparser) query(n *pg.SelectStmt) {
	d.with(n.WithClause)
	switch {
	case n.Larg != nil:
		d.put("(")
		d.query(n.Larg)
		d.put(") ", enumWords(n.Op.String(), "SETOP_"))
		d.putIf(n.All, " ALL")
		d.put(" (")
		d.query(n.Rarg)
		d.put(")")
	case len(n.ValuesLists) > 0:
		d.listClause("VALUES ", n.ValuesLists, func(row *pg.Node) { d.list("(", row.GetList().Items, d.expr, ")") })
	default:
		d.simpleSelect(n)
	}
	d.listClause(" ORDER BY ", n.SortClause, d.sortKey)
	if n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		d.clause(" FETCH FIRST (", n.LimitCount)
		d.put(") ROWS WITH TIES")
	} else {
		d.clause(" LIMIT ", n.LimitCount)
	}
	d.clause(" OFFSET ", n.LimitOffset)
	for _, node := range n.LockingClause {
		d.locking(node.GetLockingClause())
	}
}

// simpleSelect writes a query from SELECT through WINDOW.
func (d *deparser) simpleSelect(n *pg.SelectStmt) {
	d.put("SELECT")
	d.putIf(len(n.DistinctClause) > 0, " DISTINCT")
	if len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil { // a plain DISTINCT is a list of one empty node
		d.list(" ON (", n.DistinctClause, d.expr, ")")
	}
	d.listClause(" ", n.TargetList, d.output)
	d.listClause(" FROM ", n.FromClause, d.fromItem)
	d.clause(" WHERE ", n.WhereClause)
	d.putIf(len(n.GroupClause) > 0, " GROUP BY")
	d.putIf(n.GroupDistinct, " DISTINCT")
	d.listClause(" ", n.GroupClause, d.grouping)
	d.clause(" HAVING ", n.HavingClause)
	d.listClause(" WINDOW ", n.WindowClause, func(node *pg.Node) {
		d.put(quoted(node.GetWindowDef().Name), " AS ")
		d.window(node.GetWindowDef())
	})
}

var groupingKeywords = map[pg.GroupingSetKind]string{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP",
	pg.GroupingSetKind_GROUPING_SET_CUBE:   "CUBE",
	pg.GroupingSetKind_GROUPING_SET_SETS:   "GROUPING SETS",
}

func (d *deparser) grouping(node *pg.Node) {
	if set := node.GetGroupingSet(); set != nil {
		d.list(groupingKeywords[set.Kind]+"(", set.Content, d.grouping, ")")
	} else {
		d.expr(node)
	}
}

// LockStrengths gives the words that follow FOR in a locking clause.
var LockStrengths = map[pg.LockClauseStrength]string{
	pg.LockClauseStrength_LCS_FORKEYSHARE:    "KEY SHARE",
	pg.LockClauseStrength_LCS_FORSHARE:       "SHARE",
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: "NO KEY UPDATE",
	pg.LockClauseStrength_LCS_FORUPDATE:      "UPDATE",
}

func (d *deparser) locking(n *pg.LockingClause) {
	d.put(" FOR ", LockStrengths[n.Strength])
	d.listClause(" OF ", n.LockedRels, d.fromItem)
	d.putIf(n.WaitPolicy == pg.LockWaitPolicy_LockWaitSkip, " SKIP LOCKED")
	d.putIf(n.WaitPolicy == pg.LockWaitPolicy_LockWaitError, " NOWAIT")
}

func (d *deparser) withQuery(node *pg.Node) {
	n := node.GetCommonTableExpr()
	d.put(quoted(n.Ctename))
	d.columnNames(n.Aliascolnames)
	d.put(" AS ")
	d.putIf(n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways, "MATERIALIZED ")
	d.putIf(n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeNever, "NOT MATERIALIZED ")
	d.subquery(n.Ctequery)
	if search := n.SearchClause; search != nil {
		d.putIf(search.SearchBreadthFirst, " SEARCH BREADTH")
		d.putIf(!search.SearchBreadthFirst, " SEARCH DEPTH")
		d.list(" FIRST BY ", search.SearchColList, d.name, " SET "+quoted(search.SearchSeqColumn))
	}
	if cycle := n.CycleClause; cycle != nil {
		d.list(" CYCLE ", cycle.CycleColList, d.name, " SET "+quoted(cycle.CycleMarkColumn)+" TO ")
		d.literal(cycle.CycleMarkValue)
		d.put(" DEFAULT ")
		d.literal(cycle.CycleMarkDefault)
		d.put(" USING ", quoted(cycle.CyclePathColumn))
	}
}

// literal writes a constant where the grammar takes no cast, only a type's name before a string.
func (d *deparser) literal(node *pg.Node) {
	if cast := node.GetTypeCast(); cast != nil {
		d.typeName(cast.TypeName)
		d.clause(" ", cast.Arg)
	} else {
		d.expr(node)
	}
}

func (d *deparser) sortKey(node *pg.Node) {
	n := node.GetSortBy()
	d.expr(n.Node)
	if n.SortbyDir != pg.SortByDir_SORTBY_DEFAULT {
		d.put(enumWords(n.SortbyDir.String(), "SORTBY"))
	}
	if len(n.UseOp) > 0 {
		d.put(" ")
		d.operator(n.UseOp)
	}
	if n.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_DEFAULT {
		d.put(enumWords(n.SortbyNulls.String(), "SORTBY"))
	}
}

package parser

import pg "github.com/pganalyze/pg_query_go/v6"

func (w *writer) subquery(node *pg.Node) {
	if node.GetSelectStmt() == nil {
		w.refuse(node)
		return
	}
	w.put("(")
	w.query(node.GetSelectStmt())
	w.put(")")
}

func (w *writer) query(n *pg.SelectStmt) {
	if n.WithClause != nil {
		w.put("WITH ")
		w.putIf(n.WithClause.Recursive, "RECURSIVE ")
		w.list("", n.WithClause.Ctes, w.withQuery, " ")
	}
	switch {
	case n.Larg != nil:
		w.put("(")
		w.query(n.Larg)
		w.put(") ", enumWords(n.Op.String(), "SETOP_"))
		w.putIf(n.All, " ALL")
		w.put(" (")
		w.query(n.Rarg)
		w.put(")")
	case len(n.ValuesLists) > 0:
		w.listClause("VALUES ", n.ValuesLists, func(row *pg.Node) { w.list("(", row.GetList().Items, w.expr, ")") })
	default:
		w.selection(n)
	}
	w.listClause(" ORDER BY ", n.SortClause, w.sortKey)
	if n.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		w.clause(" FETCH FIRST (", n.LimitCount)
		w.put(") ROWS WITH TIES")
	} else {
		w.clause(" LIMIT ", n.LimitCount)
	}
	w.clause(" OFFSET ", n.LimitOffset)
	for _, node := range n.LockingClause {
		w.locking(node.GetLockingClause())
	}
}

func (w *writer) selection(n *pg.SelectStmt) {
	w.put("SELECT")
	w.putIf(len(n.DistinctClause) > 0, " DISTINCT")
	if len(n.DistinctClause) > 0 && n.DistinctClause[0].GetNode() != nil {
		w.list(" ON (", n.DistinctClause, w.expr, ")")
	}
	w.listClause(" ", n.TargetList, func(node *pg.Node) {
		target := node.GetResTarget()
		w.expr(target.Val)
		w.putIf(target.Name != "", " AS "+quoted(target.Name))
	})
	w.listClause(" FROM ", n.FromClause, w.fromItem)
	w.clause(" WHERE ", n.WhereClause)
	w.putIf(len(n.GroupClause) > 0, " GROUP BY")
	w.putIf(n.GroupDistinct, " DISTINCT")
	w.listClause(" ", n.GroupClause, w.grouping)
	w.clause(" HAVING ", n.HavingClause)
	w.listClause(" WINDOW ", n.WindowClause, func(node *pg.Node) {
		w.put(quoted(node.GetWindowDef().Name), " AS ")
		w.window(node.GetWindowDef())
	})
}

var groupingKeywords = map[pg.GroupingSetKind]string{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP",
	pg.GroupingSetKind_GROUPING_SET_CUBE:   "CUBE",
	pg.GroupingSetKind_GROUPING_SET_SETS:   "GROUPING SETS",
}

func (w *writer) grouping(node *pg.Node) {
	if set := node.GetGroupingSet(); set != nil {
		w.list(groupingKeywords[set.Kind]+"(", set.Content, w.grouping, ")")
	} else {
		w.expr(node)
	}
}

// LockStrengths gives the words that follow FOR in a locking clause.
var LockStrengths = map[pg.LockClauseStrength]string{
	pg.LockClauseStrength_LCS_FORKEYSHARE:    "KEY SHARE",
	pg.LockClauseStrength_LCS_FORSHARE:       "SHARE",
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: "NO KEY UPDATE",
	pg.LockClauseStrength_LCS_FORUPDATE:      "UPDATE",
}

func (w *writer) locking(n *pg.LockingClause) {
	w.put(" FOR ", LockStrengths[n.Strength])
	w.listClause(" OF ", n.LockedRels, w.fromItem)
	w.putIf(n.WaitPolicy == pg.LockWaitPolicy_LockWaitSkip, " SKIP LOCKED")
	w.putIf(n.WaitPolicy == pg.LockWaitPolicy_LockWaitError, " NOWAIT")
}

func (w *writer) withQuery(node *pg.Node) {
	n := node.GetCommonTableExpr()
	w.put(quoted(n.Ctename))
	w.columnNames(n.Aliascolnames)
	w.put(" AS ")
	w.putIf(n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways, "MATERIALIZED ")
	w.putIf(n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeNever, "NOT MATERIALIZED ")
	w.subquery(n.Ctequery)
	if search := n.SearchClause; search != nil {
		w.putIf(search.SearchBreadthFirst, " SEARCH BREADTH")
		w.putIf(!search.SearchBreadthFirst, " SEARCH DEPTH")
		w.list(" FIRST BY ", search.SearchColList, w.name, " SET "+quoted(search.SearchSeqColumn))
	}
	if cycle := n.CycleClause; cycle != nil {
		w.list(" CYCLE ", cycle.CycleColList, w.name, " SET "+quoted(cycle.CycleMarkColumn)+" TO ")
		w.literal(cycle.CycleMarkValue)
		w.put(" DEFAULT ")
		w.literal(cycle.CycleMarkDefault)
		w.put(" USING ", quoted(cycle.CyclePathColumn))
	}
}

// literal writes a constant where the grammar takes no cast, only a type's name before a string.
func (w *writer) literal(node *pg.Node) {
	if cast := node.GetTypeCast(); cast != nil {
		w.typeName(cast.TypeName)
		w.clause(" ", cast.Arg)
	} else {
		w.expr(node)
	}
}

func (w *writer) columnNames(names []*pg.Node) {
	if len(names) > 0 {
		w.list("(", names, w.name, ")")
	}
}

func (w *writer) alias(n *pg.Alias) {
	if n != nil {
		w.put(" AS ", quoted(n.Aliasname))
		w.columnNames(n.Colnames)
	}
}

func (w *writer) fromItem(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		w.putIf(!n.RangeVar.Inh, "ONLY ")
		w.putIf(n.RangeVar.Catalogname != "", quoted(n.RangeVar.Catalogname)+".")
		w.putIf(n.RangeVar.Schemaname != "", quoted(n.RangeVar.Schemaname)+".")
		w.put(quoted(n.RangeVar.Relname))
		w.alias(n.RangeVar.Alias)
	case *pg.Node_RangeSubselect:
		w.putIf(n.RangeSubselect.Lateral, "LATERAL ")
		w.subquery(n.RangeSubselect.Subquery)
		w.alias(n.RangeSubselect.Alias)
	case *pg.Node_RangeFunction:
		w.functions(n.RangeFunction)
	case *pg.Node_JoinExpr:
		w.putIf(n.JoinExpr.Alias != nil, "(")
		w.join(n.JoinExpr)
		w.putIf(n.JoinExpr.Alias != nil, ")")
		w.alias(n.JoinExpr.Alias)
	default:
		w.refuse(node)
	}
}

func (w *writer) join(n *pg.JoinExpr) {
	w.fromItem(n.Larg)
	w.putIf(n.IsNatural, " NATURAL")
	if n.IsNatural || n.Quals != nil || len(n.UsingClause) > 0 {
		w.put(enumWords(n.Jointype.String(), "JOIN"), " JOIN ")
	} else {
		w.put(" CROSS JOIN ")
	}
	nested := n.Rarg.GetJoinExpr() != nil && n.Rarg.GetJoinExpr().Alias == nil
	w.putIf(nested, "(")
	w.fromItem(n.Rarg)
	w.putIf(nested, ")")
	w.clause(" ON ", n.Quals)
	w.putIf(len(n.UsingClause) > 0, " USING ")
	w.columnNames(n.UsingClause)
	w.alias(n.JoinUsingAlias)
}

func (w *writer) functions(n *pg.RangeFunction) {
	w.putIf(n.Lateral, "LATERAL ")
	if n.IsRowsfrom {
		w.list("ROWS FROM (", n.Functions, w.function, ")")
	} else {
		w.function(n.Functions[0])
	}
	w.putIf(n.Ordinality, " WITH ORDINALITY")
	w.alias(n.Alias)
	if len(n.Coldeflist) > 0 {
		w.putIf(n.Alias == nil, " AS")
		w.list(" (", n.Coldeflist, w.columnDefinition, ")")
	}
}

// function writes an entry of RangeFunction.Functions: a call and its column definitions.
func (w *writer) function(entry *pg.Node) {
	call, columns := entry.GetList().Items[0], entry.GetList().Items[1].GetList().GetItems()
	if cast := call.GetTypeCast(); cast != nil {
		w.clause("CAST(", cast.Arg)
		w.put(" AS ")
		w.typeName(cast.TypeName)
		w.put(")")
	} else {
		w.expr(call)
	}
	if len(columns) > 0 {
		w.list(" AS (", columns, w.columnDefinition, ")")
	}
}

func (w *writer) columnDefinition(node *pg.Node) {
	n := node.GetColumnDef()
	w.put(quoted(n.Colname), " ")
	w.typeName(n.TypeName)
	if n.CollClause != nil {
		w.put(" COLLATE ")
		w.objectName(n.CollClause.Collname)
	}
}

package parser

import pg "github.com/pganalyze/pg_query_go/v6"

func (d *deparser) fromItem(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		d.putIf(!n.RangeVar.Inh, "ONLY ")
		d.putIf(n.RangeVar.Catalogname != "", quoted(n.RangeVar.Catalogname)+".")
		d.putIf(n.RangeVar.Schemaname != "", quoted(n.RangeVar.Schemaname)+".")
		d.put(quoted(n.RangeVar.Relname))
		d.alias(n.RangeVar.Alias)
	case *pg.Node_RangeSubselect:
		d.putIf(n.RangeSubselect.Lateral, "LATERAL ")
		d.subquery(n.RangeSubselect.Subquery)
		d.alias(n.RangeSubselect.Alias)
	case *pg.Node_RangeFunction:
		d.rangeFunction(n.RangeFunction)
	case *pg.Node_JsonTable:
		d.jsonTable(n.JsonTable)
	case *pg.Node_JoinExpr:
		d.putIf(n.JoinExpr.Alias != nil, "(")
		d.join(n.JoinExpr)
		d.putIf(n.JoinExpr.Alias != nil, ")")
		d.alias(n.JoinExpr.Alias)
	default:
		d.refuse(node)
	}
}

func (d *deparser) join(n *pg.JoinExpr) {
	d.fromItem(n.Larg)
	d.putIf(n.IsNatural, " NATURAL")
	if n.IsNatural || n.Quals != nil || len(n.UsingClause) > 0 {
		d.put(enumWords(n.Jointype.String(), "JOIN"), " JOIN ")
	} else {
		d.put(" CROSS JOIN ")
	}
	nested := n.Rarg.GetJoinExpr() != nil && n.Rarg.GetJoinExpr().Alias == nil
	d.putIf(nested, "(")
	d.fromItem(n.Rarg)
	d.putIf(nested, ")")
	d.clause(" ON ", n.Quals)
	d.putIf(len(n.UsingClause) > 0, " USING ")
	d.columnNames(n.UsingClause)
	d.alias(n.JoinUsingAlias)
}

// rangeFunction writes a function call in FROM, or ROWS FROM (...).
func (d *deparser) rangeFunction(n *pg.RangeFunction) {
	d.putIf(n.Lateral, "LATERAL ")
	if n.IsRowsfrom {
		d.list("ROWS FROM (", n.Functions, d.function, ")")
	} else {
		d.function(n.Functions[0])
	}
	d.putIf(n.Ordinality, " WITH ORDINALITY")
	d.alias(n.Alias)
	if len(n.Coldeflist) > 0 {
		d.putIf(n.Alias == nil, " AS")
		d.list(" (", n.Coldeflist, d.columnDefinition, ")")
	}
}

// function writes an entry of RangeFunction.Functions: a call and its column definitions.
func (d *deparser) function(entry *pg.Node) {
	call := entry.GetList().Items[0]
	columns := entry.GetList().Items[1].GetList().GetItems()
	if cast := call.GetTypeCast(); cast != nil {
		d.clause("CAST(", cast.Arg)
		d.put(" AS ")
		d.typeName(cast.TypeName)
		d.put(")")
	} else {
		d.expr(call)
	}
	if len(columns) > 0 {
		d.list(" AS (", columns, d.columnDefinition, ")")
	}
}

func (d *deparser) columnDefinition(node *pg.Node) {
	n := node.GetColumnDef()
	d.put(quoted(n.Colname), " ")
	d.typeName(n.TypeName)
	if n.CollClause != nil {
		d.put(" COLLATE ")
		d.objectName(n.CollClause.Collname)
	}
}

func (d *deparser) alias(n *pg.Alias) {
	if n != nil {
		d.put(" AS ", quoted(n.Aliasname))
		d.columnNames(n.Colnames)
	}
}

func (d *deparser) columnNames(names []*pg.Node) {
	if len(names) > 0 {
		d.list("(", names, d.name, ")")
	}
}

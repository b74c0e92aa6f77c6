package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

func (l *lowerer) query(node ast.Node) (sql string) {
	defer l.enter(&sql)()
	column, aggregates := l.column, l.aggregates
	defer func() { l.column, l.aggregates = column, aggregates }()
	l.column = nil
	l.aggregates = 0
	switch n := node.(type) {
	case *ast.SelectStmt:
		return l.with(n.With) + l.selectStmt(n)
	case *ast.SetOprStmt:
		return l.with(n.With) + "(" + l.query(n.SelectList) + ")" + l.orderBy(n.OrderBy) + l.limit(n.Limit)
	case *ast.SetOprSelectList:
		return l.with(n.With) + l.setOperations(n.Selects) + l.orderBy(n.OrderBy) + l.limit(n.Limit)
	case *ast.SubqueryExpr:
		return l.query(n.Query)
	}
	unsupported("this kind of query")
	return ""
}

func (l *lowerer) setOperations(operands []ast.Node) string {
	var sql strings.Builder
	for i, operand := range operands {
		if n, ok := operand.(*ast.SelectStmt); ok && i > 0 {
			sql.WriteString(" " + n.AfterSetOperator.String() + " ")
		} else if i > 0 {
			sql.WriteString(" " + operand.(*ast.SetOprSelectList).AfterSetOperator.String() + " ")
		}
		sql.WriteString("(" + l.query(operand) + ")")
	}
	return sql.String()
}

func (l *lowerer) with(n *ast.WithClause) string {
	if n == nil {
		return ""
	}
	return "WITH " + when(n.IsRecursive, "RECURSIVE ") + commas(mapped(n.CTEs, func(cte *ast.CommonTableExpression) string {
		return name(cte.Name.L) + nameList(cte.ColNameList) + " AS (" + l.query(cte.Query) + ")"
	})) + " "
}

func nameList(names []ast.CIStr) string {
	return when(len(names) > 0, " ("+commas(mapped(names, func(n ast.CIStr) string { return name(n.L) }))+")")
}

func (l *lowerer) selectStmt(n *ast.SelectStmt) string {
	refuse(n.SelectIntoOpt != nil, "SELECT INTO a file")
	refuse(n.SelectStmtOpts != nil && n.CalcFoundRows, "SQL_CALC_FOUND_ROWS")
	if n.Kind == ast.SelectStmtKindValues {
		rows := mapped(n.Lists, func(row *ast.RowExpr) string { return "(" + commas(mapped(row.Values, l.value)) + ")" })
		var columns []string
		for i := range n.Lists[0].Values {
			columns = append(columns, fmt.Sprintf("column_%d", i))
		}
		return "SELECT * FROM (VALUES " + commas(rows) + ") v (" + commas(columns) + ")" + l.orderBy(n.OrderBy) + l.limit(n.Limit)
	}
	fields, aliases := []string{"*"}, map[string]string{}
	if n.Fields != nil {
		fields = mapped(n.Fields.Fields, func(f *ast.SelectField) string { return l.field(f, aliases) })
	}
	var from string
	if n.From != nil {
		from = l.from(n.From.TableRefs)
	}
	where := l.optionalCondition(n.Where)
	groupBy := l.groupBy(n.GroupBy)
	having := ""
	// HAVING and ORDER BY may use the list's aliases, where no grouped column has the name.
	l.column = func(c *ast.ColumnName) (string, bool) {
		expr, ok := aliases[c.Name.L]
		return expr, ok && c.Table.L == ""
	}
	orderBy := l.orderBy(n.OrderBy)
	if n.Having != nil {
		if n.GroupBy != nil {
			for _, item := range n.GroupBy.Items {
				if c, ok := item.Expr.(*ast.ColumnNameExpr); ok && strings.Contains(aliases[c.Name.Name.L], name(c.Name.Name.L)) {
					delete(aliases, c.Name.Name.L)
				}
			}
		}
		having = l.condition(n.Having.Expr)
		if n.GroupBy == nil && l.aggregates == 0 {
			where = and(where, having)
			having = ""
		}
	}
	l.column = nil
	windows := mapped(n.WindowSpecs, func(w ast.WindowSpec) string { return name(w.Name.L) + " AS " + l.window(&w) })
	lock := locking(n.LockInfo)
	if table := onlyTable(n.From); lock != "" && table != "" && (n.Distinct || groupBy != "" || l.aggregates > 0) {
		// The rows are locked before they are combined.
		from = "(SELECT * FROM " + from + clause("WHERE", where) + lock + ") AS " + name(table)
		where = ""
		lock = ""
	}
	return "SELECT " + when(n.Distinct, "DISTINCT ") + commas(fields) + clause("FROM", from) + clause("WHERE", where) + groupBy +
		clause("HAVING", having) + clause("WINDOW", windows...) + orderBy + l.limit(n.Limit) + lock
}

// onlyTable returns the name or alias of a query's one table, if it has no other.
func onlyTable(from *ast.TableRefsClause) string {
	if from == nil || from.TableRefs.Right != nil {
		return ""
	}
	if source, ok := from.TableRefs.Left.(*ast.TableSource); ok {
		if table, ok := source.Source.(*ast.TableName); ok {
			return cmp.Or(source.AsName.L, table.Name.L)
		}
	}
	return ""
}

func and(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(conditions, func(c string) bool { return c == "" }), " AND ")
}

// field lowers an item of the select list. As in MySQL, an expression is named by its text.
func (l *lowerer) field(f *ast.SelectField, aliases map[string]string) string {
	if f.WildCard != nil {
		return when(f.WildCard.Table.L != "", name(f.WildCard.Table.L)+".") + "*"
	}
	expr := l.value(f.Expr)
	if f.AsName.L != "" {
		aliases[f.AsName.L] = expr
		return expr + " AS " + name(f.AsName.L)
	}
	label := strings.TrimSpace(f.OriginalText())
	if text, ok := constant(f.Expr).(string); ok {
		label = text
	}
	if _, isColumn := f.Expr.(*ast.ColumnNameExpr); isColumn || label == "" {
		return expr
	}
	return expr + " AS " + quoted(truncated(label, maxName))
}

func (l *lowerer) groupBy(n *ast.GroupByClause) string {
	if n == nil {
		return ""
	}
	keys := commas(mapped(n.Items, func(item *ast.ByItem) string {
		refuse(!item.NullOrder, "ASC or DESC in GROUP BY")
		return l.value(item.Expr)
	}))
	if n.Rollup {
		return " GROUP BY ROLLUP (" + keys + ")"
	}
	return " GROUP BY " + keys
}

func (l *lowerer) orderBy(n *ast.OrderByClause) string {
	if n == nil {
		return ""
	}
	var keys []string
	for _, item := range n.Items {
		var key string
		switch e := item.Expr.(type) {
		case ast.ValueExpr: // ORDER BY NULL asks for no order
			continue
		case *ast.ColumnNameExpr: // the binder looks among the aliases itself
			key = columnName(e.Name)
		default:
			key = l.value(e)
		}
		keys = append(keys, key+direction(item.Desc))
	}
	return clause("ORDER BY", keys...)
}

// direction makes NULL the smallest value.
func direction(descending bool) string {
	return cmp.Or(when(descending, " DESC NULLS LAST"), " NULLS FIRST")
}

func (l *lowerer) limit(n *ast.Limit) string {
	if n == nil {
		return ""
	}
	count := func(e ast.ExprNode) string {
		if rows, ok := constant(e).(uint64); ok {
			return fmt.Sprint(min(rows, 1<<63-1))
		}
		return l.value(e)
	}
	sql := " LIMIT " + count(n.Count)
	if n.Offset != nil {
		sql += " OFFSET " + count(n.Offset)
	}
	return sql
}

func locking(n *ast.SelectLockInfo) string {
	if n == nil || n.LockType == ast.SelectLockNone {
		return ""
	}
	mode, ok := map[ast.SelectLockType][2]string{
		ast.SelectLockForUpdate:           {"UPDATE", ""},
		ast.SelectLockForUpdateNoWait:     {"UPDATE", " NOWAIT"},
		ast.SelectLockForUpdateSkipLocked: {"UPDATE", " SKIP LOCKED"},
		ast.SelectLockForShare:            {"SHARE", ""},
		ast.SelectLockForShareNoWait:      {"SHARE", " NOWAIT"},
		ast.SelectLockForShareSkipLocked:  {"SHARE", " SKIP LOCKED"},
	}[n.LockType]
	refuse(!ok, "FOR UPDATE WAIT")
	return " FOR " + mode[0] + clause("OF", mapped(n.Tables, func(t *ast.TableName) string { return name(t.Name.L) })...) + mode[1]
}

// from drops index hints and STRAIGHT_JOIN, which change only the plan.
func (l *lowerer) from(node ast.ResultSetNode) (sql string) {
	defer l.enter(&sql)()
	switch n := node.(type) {
	case *ast.TableName:
		return l.tableName(n)
	case *ast.TableSource:
		return l.from(n.Source) + when(n.AsName.L != "", " AS "+name(n.AsName.L))
	case *ast.Join:
		if n.Right == nil {
			return l.from(n.Left)
		}
		kind := map[ast.JoinType]string{ast.LeftJoin: "LEFT ", ast.RightJoin: "RIGHT "}[n.Tp]
		on := ""
		switch {
		case n.NaturalJoin:
			kind = "NATURAL " + kind
		case n.On != nil:
			on = " ON " + l.condition(n.On.Expr)
		case len(n.Using) > 0:
			on = " USING (" + commas(mapped(n.Using, func(c *ast.ColumnName) string { return name(c.Name.L) })) + ")"
		case kind != "":
			fail(pgerr.SyntaxError, "an outer join needs ON or USING")
		default:
			kind = "CROSS "
		}
		return "(" + l.from(n.Left) + " " + kind + "JOIN " + l.from(n.Right) + on + ")"
	}
	return "(" + l.query(node) + ")"
}

func (l *lowerer) window(w *ast.WindowSpec) string {
	if w.OnlyAlias {
		return name(w.Name.L)
	}
	sql := when(w.Ref.L != "", name(w.Ref.L))
	if w.PartitionBy != nil {
		sql += clause("PARTITION BY", mapped(w.PartitionBy.Items, func(item *ast.ByItem) string { return l.value(item.Expr) })...)
	}
	sql += l.orderBy(w.OrderBy)
	if w.Frame != nil {
		sql += map[ast.FrameType]string{ast.Rows: " ROWS", ast.Ranges: " RANGE", ast.Groups: " GROUPS"}[w.Frame.Type] +
			" BETWEEN " + l.frameBound(&w.Frame.Extent.Start) + " AND " + l.frameBound(&w.Frame.Extent.End)
	}
	return "(" + sql + ")"
}

func (l *lowerer) frameBound(b *ast.FrameBound) string {
	side := cmp.Or(when(b.Type == ast.Preceding, " PRECEDING"), " FOLLOWING")
	switch {
	case b.Type == ast.CurrentRow:
		return "CURRENT ROW"
	case b.UnBounded:
		return "UNBOUNDED" + side
	case b.Unit != ast.TimeUnitInvalid:
		return l.interval(b.Expr, b.Unit) + side
	}
	return l.value(b.Expr) + side
}

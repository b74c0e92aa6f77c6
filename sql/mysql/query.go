package mysql

import (
	"fmt"
	"math"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// query lowers a SELECT, a set operation or a subquery, without brackets around it.
func (l *lowerer) query(node ast.Node) (sql string) {
	defer l.enter(&sql)()
	outerReplacer, outerAggregates := l.replaceColumn, l.aggregates
	defer func() {
		l.replaceColumn = outerReplacer
		l.aggregates = outerAggregates
	}()
	l.replaceColumn = nil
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
		if i > 0 {
			sql.WriteString(" " + operatorBefore(operand).String() + " ")
		}
		sql.WriteString("(" + l.query(operand) + ")")
	}
	return sql.String()
}

// operatorBefore returns the UNION, INTERSECT or EXCEPT that precedes an operand other than the first.
func operatorBefore(operand ast.Node) *ast.SetOprType {
	if n, ok := operand.(*ast.SelectStmt); ok {
		return n.AfterSetOperator
	}
	return operand.(*ast.SetOprSelectList).AfterSetOperator
}

func (l *lowerer) with(n *ast.WithClause) string {
	if n == nil {
		return ""
	}
	queries := mapped(n.CTEs, func(cte *ast.CommonTableExpression) string {
		return ident(cte.Name.L) + nameList(cte.ColNameList) + " AS (" + l.query(cte.Query) + ")"
	})
	return "WITH " + when(n.IsRecursive, "RECURSIVE ") + commas(queries) + " "
}

// nameList lowers an optional list of column names, with a space and brackets.
func nameList(names []ast.CIStr) string {
	if len(names) == 0 {
		return ""
	}
	quotedNames := mapped(names, func(n ast.CIStr) string { return ident(n.L) })
	return " (" + commas(quotedNames) + ")"
}

func (l *lowerer) selectStmt(n *ast.SelectStmt) string {
	refuseIf(n.SelectIntoOpt != nil, "SELECT INTO a file")
	refuseIf(n.SelectStmtOpts != nil && n.CalcFoundRows, "SQL_CALC_FOUND_ROWS")
	if n.Kind == ast.SelectStmtKindValues {
		return l.valuesStmt(n)
	}
	fields, aliases := l.selectList(n.Fields)
	var from string
	if n.From != nil {
		from = l.from(n.From.TableRefs)
	}
	where := l.optionalCondition(n.Where)
	groupBy := l.groupBy(n.GroupBy)
	orderBy, having := l.orderByAndHaving(n, aliases)
	if n.GroupBy == nil && l.aggregates == 0 {
		// In a query that does not aggregate, MySQL's HAVING filters single rows.
		where = and(where, having)
		having = ""
	}
	windows := mapped(n.WindowSpecs, func(w ast.WindowSpec) string { return ident(w.Name.L) + " AS " + l.window(&w) })

	lock := lockingClause(n.LockInfo)
	combinesRows := n.Distinct || groupBy != "" || l.aggregates > 0
	if table := onlyTable(n.From); lock != "" && table != "" && combinesRows {
		// PostgreSQL refuses FOR UPDATE here, so a subquery locks the rows before they are combined.
		from = "(SELECT * FROM " + from + clause("WHERE", where) + lock + ") AS " + ident(table)
		where = ""
		lock = ""
	}
	return "SELECT " + when(n.Distinct, "DISTINCT ") + commas(fields) + clause("FROM", from) + clause("WHERE", where) +
		groupBy + clause("HAVING", having) + clause("WINDOW", windows...) + orderBy + l.limit(n.Limit) + lock
}

// valuesStmt lowers VALUES ROW(...), ..., whose columns MySQL calls column_0, column_1 and so on.
func (l *lowerer) valuesStmt(n *ast.SelectStmt) string {
	rows := mapped(n.Lists, func(row *ast.RowExpr) string { return "(" + commas(mapped(row.Values, l.value)) + ")" })
	var columns []string
	for i := range n.Lists[0].Values {
		columns = append(columns, fmt.Sprintf("column_%d", i))
	}
	return "SELECT * FROM (VALUES " + commas(rows) + ") v (" + commas(columns) + ")" + l.orderBy(n.OrderBy) + l.limit(n.Limit)
}

// selectList lowers the select list. It also returns the SQL of the expression behind each alias.
func (l *lowerer) selectList(list *ast.FieldList) (fields []string, aliases map[string]string) {
	if list == nil { // TABLE t
		return []string{"*"}, nil
	}
	aliases = map[string]string{}
	for _, f := range list.Fields {
		fields = append(fields, l.field(f, aliases))
	}
	return fields, aliases
}

// orderByAndHaving lowers the two clauses whose expressions may use the aliases of the select
// list. PostgreSQL does not allow that, so each alias is replaced by its expression.
func (l *lowerer) orderByAndHaving(n *ast.SelectStmt, aliases map[string]string) (orderBy, having string) {
	l.replaceColumn = func(c *ast.ColumnName) (string, bool) {
		expr, ok := aliases[c.Name.L]
		return expr, ok && c.Table.L == ""
	}
	defer func() { l.replaceColumn = nil }()
	orderBy = l.orderBy(n.OrderBy)
	if n.Having == nil {
		return orderBy, ""
	}
	if n.GroupBy != nil {
		// In HAVING, a grouped column hides an alias of the same name that is computed from it.
		for _, item := range n.GroupBy.Items {
			c, isColumn := item.Expr.(*ast.ColumnNameExpr)
			if isColumn && strings.Contains(aliases[c.Name.Name.L], ident(c.Name.Name.L)) {
				delete(aliases, c.Name.Name.L)
			}
		}
	}
	return orderBy, l.condition(n.Having.Expr)
}

// field lowers an item of the select list, and adds its alias to aliases.
// As in MySQL, an expression without an alias is named by its text.
func (l *lowerer) field(f *ast.SelectField, aliases map[string]string) string {
	if f.WildCard != nil {
		return when(f.WildCard.Table.L != "", ident(f.WildCard.Table.L)+".") + "*"
	}
	expr := l.value(f.Expr)
	if f.AsName.L != "" {
		aliases[f.AsName.L] = expr
		return expr + " AS " + ident(f.AsName.L)
	}
	label := strings.TrimSpace(f.OriginalText())
	if text, ok := constant(f.Expr).(string); ok {
		label = text
	}
	if _, isColumn := f.Expr.(*ast.ColumnNameExpr); isColumn || label == "" {
		return expr
	}
	return expr + " AS " + exactIdent(truncated(label, maxName))
}

func (l *lowerer) groupBy(n *ast.GroupByClause) string {
	if n == nil {
		return ""
	}
	keys := commas(mapped(n.Items, func(item *ast.ByItem) string {
		refuseIf(!item.NullOrder, "ASC or DESC in GROUP BY")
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

// direction returns the options of a sort key. In MySQL, NULL is the smallest value.
func direction(descending bool) string {
	return ifElse(descending, " DESC NULLS LAST", " NULLS FIRST")
}

func (l *lowerer) limit(n *ast.Limit) string {
	if n == nil {
		return ""
	}
	count := func(e ast.ExprNode) string {
		if rows, ok := constant(e).(uint64); ok {
			return fmt.Sprint(min(rows, math.MaxInt64))
		}
		return l.value(e)
	}
	sql := " LIMIT " + count(n.Count)
	if n.Offset != nil {
		sql += " OFFSET " + count(n.Offset)
	}
	return sql
}

func lockingClause(n *ast.SelectLockInfo) string {
	if n == nil || n.LockType == ast.SelectLockNone {
		return ""
	}
	mode, ok := lockModes[n.LockType]
	refuseIf(!ok, "FOR UPDATE WAIT")
	tables := mapped(n.Tables, func(t *ast.TableName) string { return ident(t.Name.L) })
	return " FOR " + mode.strength + clause("OF", tables...) + mode.waitPolicy
}

var lockModes = map[ast.SelectLockType]struct{ strength, waitPolicy string }{
	ast.SelectLockForUpdate:           {"UPDATE", ""},
	ast.SelectLockForUpdateNoWait:     {"UPDATE", " NOWAIT"},
	ast.SelectLockForUpdateSkipLocked: {"UPDATE", " SKIP LOCKED"},
	ast.SelectLockForShare:            {"SHARE", ""},
	ast.SelectLockForShareNoWait:      {"SHARE", " NOWAIT"},
	ast.SelectLockForShareSkipLocked:  {"SHARE", " SKIP LOCKED"},
}

package mysql

import (
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// selection is the part of an UPDATE or a DELETE that chooses its rows.
type selection struct {
	*target
	from  *ast.Join
	where ast.ExprNode
	order *ast.OrderByClause
	limit *ast.Limit
}

// needsKey reports whether PostgreSQL's UPDATE ... FROM and DELETE ... USING cannot express the
// selection. The rows must then be chosen by a subquery, and found again by a unique key.
func (s *selection) needsKey() bool {
	needs := s.limit != nil
	checkJoin := func(j *ast.Join) {
		if j.Tp == ast.LeftJoin || j.Tp == ast.RightJoin || j.NaturalJoin || len(j.Using) > 0 {
			needs = true
		}
	}
	walkJoins(s.from, checkJoin, func(*ast.TableSource) {})
	return needs
}

// flattenJoins lowers a selection that has only inner joins. It returns the tables other than
// the target, and the conjunction of all ON and WHERE conditions. It drops ORDER BY, which
// without LIMIT does not change which rows are written.
func (l *lowerer) flattenJoins(s *selection) (others []string, where string) {
	var conditions []string
	addCondition := func(j *ast.Join) {
		if j.On != nil {
			conditions = append(conditions, l.condition(j.On.Expr))
		}
	}
	addTable := func(source *ast.TableSource) {
		if source != s.source {
			others = append(others, l.from(source))
		}
	}
	walkJoins(s.from, addCondition, addTable)
	conditions = append(conditions, l.optionalCondition(s.where))
	return others, and(conditions...)
}

// keySubquery returns a derived table that chooses and locks the rows of a selection, and the
// condition that joins it to the target. Its columns are the given values, as "V1", "V2", ..., and
// the rows' key, as "K1", "K2", .... Names with capitals cannot clash with a user's, which are folded.
func (l *lowerer) keySubquery(s *selection, values []string) (table, where string) {
	key := identifyingKey(s.Relation)
	refuseIf(key == nil, "UPDATE or DELETE with LIMIT, USING or an outer join, on a table without a primary key,")
	var fields, matches []string
	for i, value := range values {
		fields = append(fields, fmt.Sprintf(`%s AS "V%d"`, value, i+1))
	}
	for i, position := range key {
		fields = append(fields, fmt.Sprintf(`%s AS "K%d"`, s.qualified(position), i+1))
		matches = append(matches, fmt.Sprintf(`%s = "K%d"`, s.qualified(position), i+1))
	}
	query := "SELECT " + commas(fields) + " FROM " + l.from(s.from) + clause("WHERE", l.optionalCondition(s.where)) +
		l.orderBy(s.order) + l.limit(s.limit) + " FOR UPDATE OF " + ident(s.alias)
	return "(" + query + `) "Chosen"`, and(matches...)
}

// identifyingKey returns the columns of a unique key that covers every row and has no NULLs, or nil.
func identifyingKey(r *catalog.Relation) []int {
	nullable := func(position int) bool { return !r.Columns[position].NotNull }
	for _, ix := range uniqueKeys(r) {
		columns := ix.KeyColumns()
		if columns != nil && ix.Predicate == nil && !slices.ContainsFunc(columns, nullable) {
			return columns
		}
	}
	return nil
}

// updatedTable returns the one table whose columns an UPDATE assigns.
func (l *lowerer) updatedTable(n *ast.UpdateStmt) (found *ast.TableSource) {
	all := sources(n.TableRefs.TableRefs)
	if len(all) == 1 {
		return all[0]
	}
	for _, a := range n.List {
		owners := l.sourcesWithColumn(all, a.Column)
		if len(owners) == 0 {
			fail(pgerr.UndefinedColumn, `column "%s" does not exist`, a.Column.Name.L)
		}
		if len(owners) > 1 {
			fail(pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, a.Column.Name.L)
		}
		refuseIf(found != nil && found != owners[0], "updating several tables in one statement")
		found = owners[0]
	}
	return found
}

// sourcesWithColumn returns the sources that a column reference may belong to.
func (l *lowerer) sourcesWithColumn(all []*ast.TableSource, column *ast.ColumnName) (owners []*ast.TableSource) {
	for _, source := range all {
		matches := false
		if column.Table.L != "" {
			matches = aliasOf(source) == column.Table.L
		} else if table, ok := source.Source.(*ast.TableName); ok {
			r := l.lookup(table)
			matches = r != nil && r.ColumnIndex(column.Name.L) >= 0
		}
		if matches {
			owners = append(owners, source)
		}
	}
	return owners
}

func (l *lowerer) update(n *ast.UpdateStmt) string {
	refuseIf(n.IgnoreErr, "UPDATE IGNORE")
	s := &selection{target: l.target(l.updatedTable(n)), from: n.TableRefs.TableRefs, where: n.Where, order: n.Order, limit: n.Limit}
	head := l.with(n.With) + "UPDATE " + s.sql + " SET "
	list := l.assignments(s.target, n.List)
	if !s.needsKey() {
		others, where := l.flattenJoins(s)
		return head + s.setList(list) + clause("FROM", others...) + clause("WHERE", where)
	}
	// The subquery computes the new values, since only it sees the joined tables.
	var values []string
	for i, a := range list {
		if a.value != "DEFAULT" {
			values = append(values, a.value+"::"+l.columnType(&s.Columns[a.position], -1))
			list[i].value = fmt.Sprintf(`"V%d"`, len(values))
		}
	}
	table, where := l.keySubquery(s, values)
	return head + s.setList(list) + " FROM " + table + " WHERE " + where
}

func (l *lowerer) delete(n *ast.DeleteStmt) string {
	refuseIf(n.IgnoreErr, "DELETE IGNORE")
	all := sources(n.TableRefs.TableRefs)
	if n.IsMultiTable {
		refuseIf(len(n.Tables.Tables) > 1, "deleting from several tables in one statement")
		wanted := n.Tables.Tables[0].Name.L
		all = slices.DeleteFunc(all, func(source *ast.TableSource) bool { return aliasOf(source) != wanted })
		if len(all) == 0 {
			fail(pgerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, wanted)
		}
	}
	s := &selection{target: l.target(all[0]), from: n.TableRefs.TableRefs, where: n.Where, order: n.Order, limit: n.Limit}
	head := l.with(n.With) + "DELETE FROM " + s.sql
	if !s.needsKey() {
		others, where := l.flattenJoins(s)
		return head + clause("USING", others...) + clause("WHERE", where)
	}
	table, where := l.keySubquery(s, nil)
	return head + " USING " + table + " WHERE " + where
}

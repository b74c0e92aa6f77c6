package mysql

import (
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// sources lists the tables and derived tables of a join.
func sources(node ast.ResultSetNode) (list []*ast.TableSource) {
	walkJoins(node, func(*ast.Join) {}, func(source *ast.TableSource) { list = append(list, source) })
	return list
}

func walkJoins(node ast.ResultSetNode, join func(*ast.Join), leaf func(*ast.TableSource)) {
	switch n := node.(type) {
	case *ast.Join:
		walkJoins(n.Left, join, leaf)
		walkJoins(n.Right, join, leaf)
		join(n)
	case *ast.TableSource:
		leaf(n)
	}
}

// selection is the part of an UPDATE or a DELETE that chooses its rows.
type selection struct {
	*target
	from  *ast.Join
	where ast.ExprNode
	order *ast.OrderByClause
	limit *ast.Limit
}

// needsKey reports whether the rows must be chosen by a query and then found by their key.
func (s *selection) needsKey() bool {
	needs := s.limit != nil
	walkJoins(s.from, func(j *ast.Join) {
		needs = needs || j.Tp == ast.LeftJoin || j.Tp == ast.RightJoin || j.NaturalJoin || len(j.Using) > 0
	}, func(*ast.TableSource) {})
	return needs
}

// joined returns the other tables of an inner join, and all conditions. Without
// LIMIT, an order changes nothing about the rows that are written.
func (l *lowerer) joined(s *selection) (others []string, where string) {
	var conditions []string
	walkJoins(s.from, func(j *ast.Join) {
		if j.On != nil {
			conditions = append(conditions, l.condition(j.On.Expr))
		}
	}, func(source *ast.TableSource) {
		if source != s.source {
			others = append(others, l.from(source))
		}
	})
	return others, and(append(conditions, l.optionalCondition(s.where))...)
}

// chosen returns a derived table of the rows' keys and the given values, as
// v1 and so on, and the condition that joins it to the target.
func (l *lowerer) chosen(s *selection, values []string) (table, where string) {
	keys := uniqueKeys(s.Relation)
	i := slices.IndexFunc(keys, func(ix catalog.Index) bool {
		columns := ix.KeyColumns()
		return columns != nil && ix.Predicate == nil && !slices.ContainsFunc(columns, func(c int) bool { return !s.Columns[c].NotNull })
	})
	refuse(i < 0, "UPDATE or DELETE with LIMIT, USING or an outer join, on a table without a primary key,")
	var fields, matches []string
	for n, value := range values {
		fields = append(fields, fmt.Sprintf(`%s AS "V%d"`, value, n+1))
	}
	for n, position := range keys[i].KeyColumns() {
		fields = append(fields, fmt.Sprintf(`%s AS "K%d"`, s.qualified(position), n+1))
		matches = append(matches, fmt.Sprintf(`%s = "K%d"`, s.qualified(position), n+1))
	}
	return "(SELECT " + commas(fields) + " FROM " + l.from(s.from) + clause("WHERE", l.optionalCondition(s.where)) +
		l.orderBy(s.order) + l.limit(s.limit) + " FOR UPDATE OF " + name(s.alias) + `) "Chosen"`, and(matches...)
}

// updated returns the one table whose columns are assigned.
func (l *lowerer) updated(n *ast.UpdateStmt) (found *ast.TableSource) {
	all := sources(n.TableRefs.TableRefs)
	if len(all) == 1 {
		return all[0]
	}
	for _, a := range n.List {
		owners := slices.DeleteFunc(slices.Clone(all), func(source *ast.TableSource) bool {
			if a.Column.Table.L != "" {
				return aliasOf(source) != a.Column.Table.L
			}
			table, ok := source.Source.(*ast.TableName)
			return !ok || l.lookup(table) == nil || l.lookup(table).ColumnIndex(a.Column.Name.L) < 0
		})
		if len(owners) == 0 {
			fail(pgerr.UndefinedColumn, `column "%s" does not exist`, a.Column.Name.L)
		}
		if len(owners) > 1 {
			fail(pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, a.Column.Name.L)
		}
		refuse(found != nil && found != owners[0], "updating several tables in one statement")
		found = owners[0]
	}
	return found
}

func (l *lowerer) update(n *ast.UpdateStmt) string {
	refuse(n.IgnoreErr, "UPDATE IGNORE")
	s := &selection{l.target(l.updated(n)), n.TableRefs.TableRefs, n.Where, n.Order, n.Limit}
	head, list := l.with(n.With)+"UPDATE "+s.sql+" SET ", l.assignments(s.target, n.List)
	if !s.needsKey() {
		others, where := l.joined(s)
		return head + s.setList(list) + clause("FROM", others...) + clause("WHERE", where)
	}
	var values []string
	for i, a := range list {
		if a.value != "DEFAULT" {
			values = append(values, a.value+"::"+l.columnType(&s.Columns[a.position], -1))
			list[i].value = fmt.Sprintf(`"V%d"`, len(values))
		}
	}
	table, where := l.chosen(s, values)
	return head + s.setList(list) + " FROM " + table + " WHERE " + where
}

func (l *lowerer) delete(n *ast.DeleteStmt) string {
	refuse(n.IgnoreErr, "DELETE IGNORE")
	all := sources(n.TableRefs.TableRefs)
	if n.IsMultiTable {
		refuse(len(n.Tables.Tables) > 1, "deleting from several tables in one statement")
		wanted := n.Tables.Tables[0].Name.L
		all = slices.DeleteFunc(all, func(source *ast.TableSource) bool { return aliasOf(source) != wanted })
		if len(all) == 0 {
			fail(pgerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, wanted)
		}
	}
	s := &selection{l.target(all[0]), n.TableRefs.TableRefs, n.Where, n.Order, n.Limit}
	head := l.with(n.With) + "DELETE FROM " + s.sql
	if !s.needsKey() {
		others, where := l.joined(s)
		return head + clause("USING", others...) + clause("WHERE", where)
	}
	table, where := l.chosen(s, nil)
	return head + " USING " + table + " WHERE " + where
}

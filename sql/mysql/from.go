package mysql

import (
	"cmp"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/txdb/txdb/sql/pgerr"
)

// from lowers an item of FROM. It drops index hints and STRAIGHT_JOIN, which change only the plan.
func (l *lowerer) from(node ast.ResultSetNode) (sql string) {
	defer l.enter(&sql)()
	switch n := node.(type) {
	case *ast.TableName:
		return l.tableName(n)
	case *ast.TableSource:
		return l.from(n.Source) + when(n.AsName.L != "", " AS "+ident(n.AsName.L))
	case *ast.Join:
		return l.join(n)
	}
	return "(" + l.query(node) + ")"
}

func (l *lowerer) join(n *ast.Join) string {
	if n.Right == nil { // the parser wraps a lone table in a join
		return l.from(n.Left)
	}
	var kind, on string
	switch n.Tp {
	case ast.LeftJoin:
		kind = "LEFT "
	case ast.RightJoin:
		kind = "RIGHT "
	}
	switch {
	case n.NaturalJoin:
		kind = "NATURAL " + kind
	case n.On != nil:
		on = " ON " + l.condition(n.On.Expr)
	case len(n.Using) > 0:
		columns := mapped(n.Using, func(c *ast.ColumnName) string { return ident(c.Name.L) })
		on = " USING (" + commas(columns) + ")"
	case kind != "":
		fail(pgerr.SyntaxError, "an outer join needs ON or USING")
	default:
		kind = "CROSS "
	}
	return "(" + l.from(n.Left) + " " + kind + "JOIN " + l.from(n.Right) + on + ")"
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

// sources lists the tables and derived tables of a join, from left to right.
func sources(node ast.ResultSetNode) []*ast.TableSource {
	var list []*ast.TableSource
	walkJoins(node, func(*ast.Join) {}, func(source *ast.TableSource) { list = append(list, source) })
	return list
}

// walkJoins visits the sources and the joins of a FROM clause, each join after its two sides.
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

package mysql

import (
	"github.com/pingcap/tidb/pkg/parser/ast"
)

var frameUnits = map[ast.FrameType]string{ast.Rows: " ROWS", ast.Ranges: " RANGE", ast.Groups: " GROUPS"}

// window lowers what follows OVER, or AS in a WINDOW clause.
func (l *lowerer) window(w *ast.WindowSpec) string {
	if w.OnlyAlias {
		return ident(w.Name.L)
	}
	sql := when(w.Ref.L != "", ident(w.Ref.L))
	if w.PartitionBy != nil {
		keys := mapped(w.PartitionBy.Items, func(item *ast.ByItem) string { return l.value(item.Expr) })
		sql += clause("PARTITION BY", keys...)
	}
	sql += l.orderBy(w.OrderBy)
	if w.Frame != nil {
		sql += frameUnits[w.Frame.Type] + " BETWEEN " + l.frameBound(&w.Frame.Extent.Start) + " AND " + l.frameBound(&w.Frame.Extent.End)
	}
	return "(" + sql + ")"
}

func (l *lowerer) frameBound(b *ast.FrameBound) string {
	side := ifElse(b.Type == ast.Preceding, " PRECEDING", " FOLLOWING")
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

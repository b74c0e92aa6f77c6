package bind

import (
	"cmp"
	"slices"
	"unsafe"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

func (b *binder) join(s *scope, n *pg.JoinExpr) (plan.Node, []*item) {
	left, leftItems := b.fromItem(s, n.Larg)
	before := s.items
	s.items = slices.Concat(before, leftItems)
	right, rightItems := b.fromItem(s, n.Rarg)
	s.items = before
	items := joinNamespaces(leftItems, rightItems)
	leftSide, rightSide := leftItems[len(leftItems)-1], rightItems[len(rightItems)-1]

	join := &plan.Join{Left: left, Right: right}
	if plan.Free(right).Overlaps(plan.Output(left)) && (n.Jointype == pg.JoinType_JOIN_RIGHT || n.Jointype == pg.JoinType_JOIN_FULL) {
		pgerr.Raise(pgerr.New(pgerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, leftItems[0].name).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	using := Strings(n.UsingClause)
	if n.IsNatural {
		for _, c := range leftSide.columns {
			if slices.ContainsFunc(rightSide.columns, func(other column) bool { return other.name == c.name }) {
				using = append(using, c.name)
			}
		}
	}
	restore := s.seeing(items)
	join.On = b.condition(s, n.Quals, joinClause, 0)
	merged := b.using(s, join, n.Jointype, using, leftSide, rightSide)
	restore()

	switch n.Jointype {
	case pg.JoinType_JOIN_LEFT:
		join.Kind, join.RightMarker = plan.LeftJoin, b.makeNullable(rightItems)
	case pg.JoinType_JOIN_RIGHT:
		join.Kind, join.Left, join.Right, join.RightMarker = plan.LeftJoin, right, left, b.makeNullable(leftItems)
	case pg.JoinType_JOIN_FULL:
		join.Kind, join.LeftMarker, join.RightMarker = plan.FullJoin, b.makeNullable(leftItems), b.makeNullable(rightItems)
	}
	whole, p := &item{using: using}, projection{b: b, input: join}
	for i, name := range using {
		whole.columns = append(whole.columns, column{name: name, col: p.add(name, merged[i])})
	}
	if n.JoinUsingAlias != nil {
		items = joinNamespaces(items, []*item{{name: n.JoinUsingAlias.Aliasname, columns: slices.Clone(whole.columns)}})
	}
	for _, c := range slices.Concat(leftSide.columns, rightSide.columns) {
		if !slices.Contains(using, c.name) {
			whole.columns = append(whole.columns, c)
		}
	}
	check(-1, b.Env.Memory().Take(int64(cap(whole.columns))*int64(unsafe.Sizeof(column{}))))
	for _, it := range items {
		it.hideColumns = true
	}
	if n.Alias != nil { // the alias hides the tables inside, but they can still be locked
		whole.rename(n.Alias)
		for _, it := range items {
			whole.scans = append(whole.scans, it.scans...)
			if it.nullable {
				whole.unlockable = nullableSide
			}
		}
		items = nil
	}
	return p.node(), append(items, whole)
}

// makeNullable puts items on a side that an outer join may replace by NULLs, and returns that side's marker.
func (b *binder) makeNullable(items []*item) plan.Col {
	marker := b.columnFor("*", plan.Boolean(true))
	for _, it := range items {
		it.nullable = true
		it.marker = cmp.Or(it.marker, marker) // that of a join inside becomes NULL too
	}
	return marker
}

// using makes the join's condition from the named columns, and returns the value that each pair merges into.
func (b *binder) using(s *scope, join *plan.Join, kind pg.JoinType, names []string, left, right *item) []*plan.Expr {
	find := func(it *item, name, side string) *plan.Expr {
		matches := slices.DeleteFunc(slices.Clone(it.columns), func(c column) bool { return c.name != name })
		if len(matches) == 0 {
			fail(-1, pgerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
		} else if len(matches) > 1 {
			fail(-1, pgerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
		}
		return b.read(s, matches[0], -1)
	}
	var merged, conditions []*plan.Expr
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			fail(-1, pgerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
		l, r := find(left, name, "left"), find(right, name, "right")
		pair := []*plan.Expr{l, r}
		info := b.unify("JOIN/USING", pair)
		conditions = append(conditions, b.operator("=", l, r, -1))
		switch kind {
		case pg.JoinType_JOIN_FULL:
			merged = append(merged, combine(plan.Coalesce, info, -1, pair))
		case pg.JoinType_JOIN_RIGHT:
			merged = append(merged, pair[1])
		default:
			merged = append(merged, pair[0])
		}
	}
	if len(conditions) > 0 {
		join.On = plan.Conjunction(conditions)
	}
	return merged
}

package bind

import (
	"cmp"
	"slices"
	"unsafe"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
)

// join binds a JOIN. It returns the entries of both sides, and last an entry with the join's own columns.
func (b *binder) join(s *scope, n *pg.JoinExpr) (plan.Node, []*fromItem) {
	left, leftItems := b.fromItem(s, n.Larg)
	before := s.items
	s.items = slices.Concat(before, leftItems) // for LATERAL
	right, rightItems := b.fromItem(s, n.Rarg)
	s.items = before
	items := joinNamespaces(leftItems, rightItems)
	leftSide := leftItems[len(leftItems)-1]
	rightSide := rightItems[len(rightItems)-1]

	isLateral := plan.Free(right).Overlaps(plan.Output(left))
	if isLateral && (n.Jointype == pg.JoinType_JOIN_RIGHT || n.Jointype == pg.JoinType_JOIN_FULL) {
		pgerr.Raise(pgerr.New(pgerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, leftItems[0].name).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	using := Strings(n.UsingClause)
	if n.IsNatural {
		using = commonColumns(leftSide, rightSide)
	}
	join := &plan.Join{Left: left, Right: right}
	restore := s.setVisible(items)
	join.On = b.condition(s, n.Quals, joinClause, allowNone)
	merged := b.using(s, join, n.Jointype, using, leftSide, rightSide)
	restore()

	switch n.Jointype {
	case pg.JoinType_JOIN_LEFT:
		join.Kind = plan.LeftJoin
		join.RightMarker = b.makeNullable(rightItems)
	case pg.JoinType_JOIN_RIGHT:
		join.Kind = plan.LeftJoin
		join.Left = right
		join.Right = left
		join.RightMarker = b.makeNullable(leftItems)
	case pg.JoinType_JOIN_FULL:
		join.Kind = plan.FullJoin
		join.LeftMarker = b.makeNullable(leftItems)
		join.RightMarker = b.makeNullable(rightItems)
	}

	// The join's own columns are the merged ones, and then the others of both sides.
	joined := &fromItem{using: using}
	p := projection{b: b, input: join}
	for i, name := range using {
		joined.columns = append(joined.columns, column{name: name, col: p.add(name, merged[i])})
	}
	if n.JoinUsingAlias != nil {
		items = joinNamespaces(items, []*fromItem{{name: n.JoinUsingAlias.Aliasname, columns: slices.Clone(joined.columns)}})
	}
	for _, c := range slices.Concat(leftSide.columns, rightSide.columns) {
		if !slices.Contains(using, c.name) {
			joined.columns = append(joined.columns, c)
		}
	}
	// Each join lists all columns below it, so a long chain of joins takes quadratic memory.
	listBytes := int64(cap(joined.columns)) * int64(unsafe.Sizeof(column{}))
	check(noLocation, b.Env.Memory().Take(listBytes))

	for _, it := range items {
		it.hideColumns = true
	}
	if n.Alias != nil {
		joined.rename(n.Alias)
		joined.absorb(items)
		items = nil
	}
	return p.node(), append(items, joined)
}

// commonColumns returns the names that a natural join is on.
func commonColumns(left, right *fromItem) (names []string) {
	for _, c := range left.columns {
		if slices.ContainsFunc(right.columns, func(other column) bool { return other.name == c.name }) {
			names = append(names, c.name)
		}
	}
	return names
}

// absorb lets a join stand for the entries that its alias hides, since FOR UPDATE can still lock their tables.
func (it *fromItem) absorb(hidden []*fromItem) {
	for _, inner := range hidden {
		it.scans = append(it.scans, inner.scans...)
		if inner.nullable {
			it.unlockable = nullableSide
		}
	}
}

// makeNullable puts items on a side that an outer join may replace by NULLs, and returns that side's marker.
func (b *binder) makeNullable(items []*fromItem) plan.Col {
	marker := b.columnFor("*", plan.Boolean(true))
	for _, it := range items {
		it.nullable = true
		it.marker = cmp.Or(it.marker, marker) // keep the marker of a join further in, which this join makes NULL too
	}
	return marker
}

// using makes the join's condition from the named columns, and returns the value that each pair merges into.
func (b *binder) using(s *scope, join *plan.Join, kind pg.JoinType, names []string, left, right *fromItem) []*plan.Expr {
	find := func(it *fromItem, name, side string) *plan.Expr {
		matches := slices.DeleteFunc(slices.Clone(it.columns), func(c column) bool { return c.name != name })
		if len(matches) == 0 {
			fail(noLocation, pgerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
		}
		if len(matches) > 1 {
			fail(noLocation, pgerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
		}
		return b.read(s, matches[0], noLocation)
	}
	var merged, conditions []*plan.Expr
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			fail(noLocation, pgerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
		l := find(left, name, "left")
		r := find(right, name, "right")
		pair := []*plan.Expr{l, r}
		info := b.unify("JOIN/USING", pair)
		conditions = append(conditions, b.operator("=", l, r, noLocation))
		switch kind {
		case pg.JoinType_JOIN_FULL:
			merged = append(merged, combine(plan.Coalesce, info, noLocation, pair))
		case pg.JoinType_JOIN_RIGHT:
			merged = append(merged, pair[1])
		case pg.JoinType_JOIN_LEFT:
			merged = append(merged, pair[0])
		default:
			side := 0
			if pair[0] != l && pair[1] == r { // as in PostgreSQL, the side that needs no conversion
				side = 1
			}
			merged = append(merged, pair[side])
		}
	}
	if len(conditions) > 0 {
		join.On = plan.Conjunction(conditions)
	}
	return merged
}

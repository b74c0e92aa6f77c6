package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// grouping is a query's GROUP BY.
type grouping struct {
	b *binder
	s *scope
	// exprs holds each expression that is grouped by, once. sets holds the grouping sets, as positions in exprs.
	exprs []*plan.Expr
	sets  [][]int
	// constants maps the position of each constant output that is grouped by to its position in exprs.
	constants map[int]int

	// build sets these. input holds the columns of the rows that are grouped.
	input plan.ColSet
	node  *plan.Aggregate
}

// groupBy binds GROUP BY, which may be absent. Its grouping sets are the cross product of those of its items.
func (b *binder) groupBy(s *scope, n *pg.SelectStmt, outputs *outputList) *grouping {
	defer s.enter("GROUP BY", allowSets|allowSubqueries)()
	g := &grouping{b: b, s: s, sets: [][]int{nil}, constants: map[int]int{}}
	for _, node := range n.GroupClause {
		var product [][]int
		choices := g.expand(node, outputs)
		if len(choices)*len(g.sets) > maxGroupingSets {
			fail(noLocation, pgerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
		}
		for _, set := range g.sets {
			for _, choice := range choices {
				union := slices.Concat(set, choice)
				slices.Sort(union)
				product = append(product, slices.Compact(union))
			}
		}
		g.sets = product
	}
	if n.GroupDistinct {
		slices.SortFunc(g.sets, slices.Compare)
		g.sets = slices.CompactFunc(g.sets, slices.Equal)
	}
	return g
}

// expand returns the grouping sets that one item of GROUP BY stands for.
func (g *grouping) expand(node *pg.Node, outputs *outputList) [][]int {
	n := node.GetGroupingSet()
	if n == nil {
		return [][]int{g.element(node, outputs)}
	}
	if n.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		var sets [][]int
		for _, inner := range n.Content {
			sets = append(sets, g.expand(inner, outputs)...)
		}
		return sets
	}
	var elements [][]int
	for _, inner := range n.Content {
		elements = append(elements, g.element(inner, outputs))
	}
	if n.Kind != pg.GroupingSetKind_GROUPING_SET_CUBE { // ROLLUP, or the empty set, which is a ROLLUP of nothing
		return rollup(elements)
	}
	if len(elements) > maxCubeElements {
		fail(n.Location, pgerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
	}
	return cube(elements)
}

// rollup returns a set for each prefix of the elements, the longest first.
func rollup(elements [][]int) (sets [][]int) {
	for length := len(elements); length >= 0; length-- {
		sets = append(sets, slices.Concat(elements[:length]...))
	}
	return sets
}

// cube returns a set for each subset of the elements, the full one first.
func cube(elements [][]int) (sets [][]int) {
	for mask := 1<<len(elements) - 1; mask >= 0; mask-- {
		var set []int
		for i, element := range elements {
			if mask>>(len(elements)-1-i)&1 != 0 {
				set = append(set, element...)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// element binds an expression, or a list of them in parentheses, and returns their positions in exprs.
func (g *grouping) element(node *pg.Node, outputs *outputList) []int {
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		var positions []int
		for _, arg := range row.Args {
			positions = append(positions, g.element(arg, outputs)...)
		}
		return positions
	}
	var e *plan.Expr
	output := outputs.find(g.s, node, "GROUP BY")
	if output >= 0 {
		e = outputs.resolveType(output)
	} else {
		e = g.b.resolveUnknown(g.b.expr(g.s, node))
		output = slices.IndexFunc(outputs.exprs, func(have *plan.Expr) bool { return sameKey(have, e) })
	}
	if col := g.s.firstAggregateIn(e.Cols()); col != 0 {
		fail(g.s.locations[col], pgerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
	}
	if col := g.s.firstWindowIn(e.Cols()); col != 0 {
		fail(g.s.locations[col], pgerr.WindowingError, "window functions are not allowed in GROUP BY")
	}
	g.b.requireEquality(e)
	if e.Op == plan.Const && output >= 0 {
		if _, grouped := g.constants[output]; !grouped {
			g.constants[output] = len(g.exprs)
			g.exprs = append(g.exprs, e)
		}
		return []int{g.constants[output]}
	}
	i := slices.IndexFunc(g.exprs, func(key *plan.Expr) bool { return sameKey(key, e) })
	if i < 0 {
		i = len(g.exprs)
		g.exprs = append(g.exprs, e)
	}
	return []int{i}
}

// position returns where e is in exprs, or -1. A key with e's own collation comes first.
func (g *grouping) position(e *plan.Expr) int {
	if i := slices.IndexFunc(g.exprs, func(key *plan.Expr) bool { return sameKey(key, e) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(g.exprs, func(key *plan.Expr) bool { return plan.Equal(key, e) })
}

// apply puts the aggregation and HAVING on top of input, and rewrites all that is computed above them to read the groups.
func (g *grouping) apply(input plan.Node, outputs *outputList, having *plan.Expr) plan.Node {
	node := g.build(input)
	// Rewriting can add columns to the aggregation. It must end before anything asks for the node's cached properties.
	for i, e := range outputs.exprs {
		outputs.exprs[i] = g.rewrite(e).WithCollation(e.Collation())
	}
	g.rewriteConstants(outputs)
	for i, call := range g.s.sets {
		g.s.sets[i].Expr = call.Expr.MapArgs(g.rewrite)
	}
	node = filtered(node, g.rewrite(having))
	for _, w := range g.s.windows {
		w.rewrite(g.rewrite)
	}
	return node
}

// build returns the Aggregate node over input, with the values of GROUPING() on top.
func (g *grouping) build(input plan.Node) plan.Node {
	s := g.s
	p := projection{b: g.b, input: g.runGroupedSetCalls(input)}
	g.input = plan.Output(p.input)
	g.node = &plan.Aggregate{Calls: s.aggregates}
	for _, e := range g.exprs {
		g.node.Keys = append(g.node.Keys, p.add("", e))
	}
	g.node.Input = p.node()
	if len(g.sets) > 1 {
		g.node.SetNumber = g.b.addColumn(plan.ColInfo{Name: "set", Type: types.Int4, Typmod: -1})
		for _, set := range g.sets {
			var cols plan.ColSet
			for _, i := range set {
				cols = cols.With(g.node.Keys[i])
			}
			g.node.Sets = append(g.node.Sets, cols)
		}
	}
	if len(s.groupings) == 0 {
		return g.node
	}
	masks := &plan.Project{Input: g.node}
	for _, call := range s.groupings {
		masks.Compute = append(masks.Compute, plan.Assignment{Col: call.col, Expr: g.mask(call)})
	}
	return masks
}

// runGroupedSetCalls runs the set-returning calls that are grouped by, since they must
// come before the aggregation. It leaves the others in the scope, to run after it.
func (g *grouping) runGroupedSetCalls(input plan.Node) plan.Node {
	reads := plan.ColsOf(g.exprs...)
	var before, after []plan.SetCall
	for _, call := range slices.Backward(g.s.sets) { // a call may read the results of earlier ones
		if reads.Overlaps(plan.SetOf(call.Cols...)) {
			before = append(before, call)
			reads = reads.Union(call.Expr.Cols())
		} else {
			after = append(after, call)
		}
	}
	slices.Reverse(after)
	g.s.sets = after
	return runSetCalls(input, before)
}

// mask computes GROUPING() by looking the set's number up in a constant array.
func (g *grouping) mask(call groupingCall) *plan.Expr {
	masks := make([]types.Value, len(g.sets))
	for n, set := range g.sets {
		var mask int64
		for _, arg := range call.args {
			i := g.position(arg)
			if i < 0 {
				fail(arg.Location, pgerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
			}
			mask <<= 1
			if !slices.Contains(set, i) {
				mask |= 1
			}
		}
		masks[n] = types.NewInt(mask)
	}
	if len(masks) == 1 {
		return plan.Constant(types.Int4, masks[0])
	}
	return plan.New(plan.Element, types.Int4, plan.Constant(types.Int4.Array, types.ArrayOf(masks)), g.b.columns.Ref(g.node.SetNumber))
}

// rewriteConstants makes the constant outputs that are grouped by read their keys,
// which are NULL in the sets that lack them. An equal constant elsewhere stays as it is.
func (g *grouping) rewriteConstants(outputs *outputList) {
	for output, key := range g.constants {
		outputs.exprs[output] = g.b.columns.Ref(g.node.Keys[key]).WithCollation(outputs.exprs[output].Collation())
	}
}

// rewrite makes e read the groups' keys, and fails if it needs anything else of the input.
func (g *grouping) rewrite(e *plan.Expr) *plan.Expr {
	if e == nil || e.Op == plan.Const {
		return e
	}
	if i := g.position(e); i >= 0 {
		return at(e.Location, g.b.columns.Ref(g.node.Keys[i])).WithCollation(e.Collation())
	}
	if e.Op == plan.Column && g.input.Has(e.Col) && !g.carry(e.Col) {
		fail(e.Location, pgerr.GroupingError,
			`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, g.name(e.Col))
	}
	if e.Sub != nil {
		for col := range plan.Free(e.Sub.Plan).Intersect(g.input).All() {
			if !slices.Contains(g.node.Keys, col) && !g.carry(col) {
				fail(e.Location, pgerr.GroupingError, `subquery uses ungrouped column "%s" from outer query`, g.name(col))
			}
		}
	}
	return e.MapArgs(g.rewrite)
}

// name returns a column's name for an error message.
func (g *grouping) name(col plan.Col) string {
	for _, it := range g.s.items {
		for _, c := range it.columns {
			if c.col == col && it.name != "" {
				return it.name + "." + c.name
			}
		}
	}
	return g.b.columns.Info[col].Name
}

// carry lets the query read an ungrouped column if its table's primary key is in every grouping
// set, so that it has one value in each group. It then adds the column to the node's Carried.
func (g *grouping) carry(col plan.Col) bool {
	table := g.b.columns.Info[col].Table
	if table == nil || !slices.ContainsFunc(g.s.items, func(it *fromItem) bool { return it.table == table }) {
		return false
	}
	key := table.PrimaryKey()
	if key == nil || key.Deferrable() {
		return false
	}
	for _, position := range key.KeyColumns() {
		i := slices.Index(g.node.Keys, table.Col(position))
		if slices.ContainsFunc(g.sets, func(set []int) bool { return !slices.Contains(set, i) }) {
			return false
		}
	}
	g.b.recordUse(catalog.Use{OID: key.OID})
	if !slices.Contains(g.node.Carried, col) {
		g.node.Carried = append(g.node.Carried, col)
	}
	return true
}

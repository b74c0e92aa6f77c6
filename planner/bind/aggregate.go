package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// PostgreSQL's limits on grouping.
const (
	maxGroupingSets = 4096
	maxCubeElements = 12
	maxGroupingArgs = 31
)

// groupingCall is a use of GROUPING().
type groupingCall struct {
	col  plan.Col
	args []*plan.Expr
}

// levelOf returns the query that an aggregate belongs to: the innermost whose columns it reads.
func (b *binder) levelOf(s *scope, cols plan.ColSet) *scope {
	for level := s; level != nil; level = level.parent {
		for col := range cols.All() {
			if b.owner[col] == level {
				return level
			}
		}
	}
	return s
}

func (b *binder) aggregateCall(s *scope, n *pg.FuncCall, e *plan.Expr) *plan.Expr {
	name := e.Func.Name
	switch {
	case e.Func.OrderedSet && !n.AggWithinGroup:
		fail(n.Location, pgerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case !e.Func.OrderedSet && n.AggWithinGroup:
		fail(n.Location, pgerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case len(e.Args) == 0 && !n.AggStar:
		fail(n.Location, pgerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	}
	call := plan.AggregateCall{Call: e, Distinct: n.AggDistinct, Filter: b.condition(s, n.AggFilter, "FILTER", 0)}
	for i, by := range n.AggOrder {
		var key *plan.Expr
		if n.AggWithinGroup {
			key = e.Args[len(n.Args)+i]
		} else {
			key = b.known(b.expr(s, by.GetSortBy().Node))
		}
		requireOrder(key)
		if n.AggDistinct && !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return plan.Equal(arg.Bare(), key.Bare()) }) {
			fail(key.Location, pgerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
		call.OrderBy, call.Orders = append(call.OrderBy, key), append(call.Orders, b.sortOrder(by.GetSortBy()))
	}
	if n.AggDistinct {
		for _, arg := range e.Args {
			requireEquality(arg)
		}
	}
	reads := plan.ColsOf(append([]*plan.Expr{e, call.Filter}, call.OrderBy...)...)
	level := b.levelOf(s, reads)
	if col := level.firstAggregateIn(reads); col != 0 {
		fail(level.located[col], pgerr.GroupingError, "aggregate function calls cannot be nested")
	}
	if col := s.firstWindowIn(reads); col != 0 {
		fail(s.located[col], pgerr.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	if level.clause.allowed&allowAggregates == 0 {
		fail(n.Location, pgerr.GroupingError, "aggregate functions are not allowed in %s", level.clause.name)
	}
	i := slices.IndexFunc(level.aggregates, func(other plan.AggregateCall) bool {
		return !e.Volatile() && plan.Equal(other.Call, e) && other.Distinct == call.Distinct && plan.Equal(other.Filter, call.Filter) &&
			slices.EqualFunc(other.OrderBy, call.OrderBy, plan.Equal) && slices.Equal(other.Orders, call.Orders)
	})
	if i < 0 {
		call.Col = b.columnFor(name, e)
		i, level.aggregates = len(level.aggregates), append(level.aggregates, call)
	}
	return b.computedAt(level, level.aggregates[i].Col, n.Location)
}

func (b *binder) computedAt(level *scope, col plan.Col, location int32) *plan.Expr {
	level.locate(col, location)
	return b.read(level, column{col: col}, location)
}

func (s *scope) firstAggregateIn(cols plan.ColSet) plan.Col {
	for _, call := range s.aggregates {
		if cols.Has(call.Col) {
			return call.Col
		}
	}
	for _, call := range s.groupings {
		if cols.Has(call.col) {
			return call.col
		}
	}
	return 0
}

func (b *binder) groupingFunc(s *scope, n *pg.GroupingFunc) *plan.Expr {
	if len(n.Args) > maxGroupingArgs {
		fail(n.Location, pgerr.TooManyArguments, "GROUPING must have fewer than 32 arguments")
	}
	args := b.exprs(s, n.Args)
	level := b.levelOf(s, plan.ColsOf(args...))
	if level.clause.allowed&allowAggregates == 0 {
		fail(n.Location, pgerr.GroupingError, "grouping operations are not allowed in %s", level.clause.name)
	}
	i := slices.IndexFunc(level.groupings, func(g groupingCall) bool { return slices.EqualFunc(g.args, args, plan.Equal) })
	if i < 0 {
		col := b.addColumn(plan.ColInfo{Name: "grouping", Type: types.Int4, Typmod: -1})
		i, level.groupings = len(level.groupings), append(level.groupings, groupingCall{col, args})
	}
	return b.computedAt(level, level.groupings[i].col, n.Location)
}

// grouping is a query's GROUP BY.
type grouping struct {
	b     *binder
	s     *scope
	exprs []*plan.Expr
	sets  [][]int // positions in exprs
	// constants gives the position in exprs of each constant output that is grouped by.
	constants map[int]int
	input     plan.ColSet
	node      *plan.Aggregate
}

func (b *binder) groupBy(s *scope, n *pg.SelectStmt, outputs *outputList) *grouping {
	defer s.enter("GROUP BY", allowSets|allowSubqueries)()
	g := &grouping{b: b, s: s, sets: [][]int{nil}, constants: map[int]int{}}
	for _, node := range n.GroupClause {
		var product [][]int
		choices := g.expand(node, outputs)
		if len(choices)*len(g.sets) > maxGroupingSets {
			fail(-1, pgerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
		}
		for _, set := range g.sets {
			for _, choice := range choices {
				product = append(product, slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, choice)))))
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
		return [][]int{g.unit(node, outputs)}
	}
	var sets, units [][]int
	if n.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		for _, inner := range n.Content {
			sets = append(sets, g.expand(inner, outputs)...)
		}
		return sets
	}
	for _, inner := range n.Content {
		units = append(units, g.unit(inner, outputs))
	}
	if n.Kind != pg.GroupingSetKind_GROUPING_SET_CUBE {
		for length := len(units); length >= 0; length-- {
			sets = append(sets, slices.Concat(units[:length]...))
		}
		return sets
	}
	if len(units) > maxCubeElements {
		fail(n.Location, pgerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
	}
	for mask := 1<<len(units) - 1; mask >= 0; mask-- {
		var set []int
		for i, unit := range units {
			if mask>>(len(units)-1-i)&1 != 0 {
				set = append(set, unit...)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// unit binds an expression, or a bracketed list of them.
func (g *grouping) unit(node *pg.Node, outputs *outputList) []int {
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		var positions []int
		for _, arg := range row.Args {
			positions = append(positions, g.unit(arg, outputs)...)
		}
		return positions
	}
	var e *plan.Expr
	output := outputs.refer(g.s, node, "GROUP BY")
	if output >= 0 {
		e = outputs.settle(output)
	} else {
		e = g.b.known(g.b.expr(g.s, node))
		output = slices.IndexFunc(outputs.exprs, func(have *plan.Expr) bool { return plan.Equal(have, e) })
	}
	if col := g.s.firstAggregateIn(e.Cols()); col != 0 {
		fail(g.s.located[col], pgerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
	}
	if col := g.s.firstWindowIn(e.Cols()); col != 0 {
		fail(g.s.located[col], pgerr.WindowingError, "window functions are not allowed in GROUP BY")
	}
	requireEquality(e)
	if e.Op == plan.Const && output >= 0 {
		if _, grouped := g.constants[output]; !grouped {
			g.constants[output], g.exprs = len(g.exprs), append(g.exprs, e)
		}
		return []int{g.constants[output]}
	}
	i := g.position(e)
	if i < 0 {
		i, g.exprs = len(g.exprs), append(g.exprs, e)
	}
	return []int{i}
}

func (g *grouping) position(e *plan.Expr) int {
	return slices.IndexFunc(g.exprs, func(key *plan.Expr) bool { return plan.Equal(key, e) })
}

// build puts the aggregation on top of input. Expressions above it must then go through rewrite.
func (g *grouping) build(input plan.Node) plan.Node {
	// Set-returning calls that are grouped by run first.
	reads, s := plan.ColsOf(g.exprs...), g.s
	var early, late []plan.SetCall
	for _, call := range slices.Backward(s.sets) {
		if reads.Overlaps(plan.SetOf(call.Cols...)) {
			early, reads = append(early, call), reads.Union(call.Expr.Cols())
		} else {
			late = append(late, call)
		}
	}
	slices.Reverse(late)
	s.sets = late
	p := projection{b: g.b, input: expandSets(input, early)}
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
		return at(e.Location, g.b.columns.Ref(g.node.Keys[i]))
	}
	if e.Op == plan.Column && g.input.Has(e.Col) && !g.carry(e.Col) {
		fail(e.Location, pgerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, g.name(e.Col))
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

// carry admits a column whose table's primary key is in every grouping set.
func (g *grouping) carry(col plan.Col) bool {
	table := g.b.columns.Info[col].Table
	if table == nil || !slices.ContainsFunc(g.s.items, func(it *item) bool { return it.table == table }) {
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
	g.b.use(catalog.Use{OID: key.OID})
	if !slices.Contains(g.node.Carried, col) {
		g.node.Carried = append(g.node.Carried, col)
	}
	return true
}

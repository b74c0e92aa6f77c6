package optimize

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// pullUpSubqueries turns "x IN (query)" into a join with the query's distinct rows if x is indexed,
// so that those rows can drive index lookups. The executor hashes any other IN where it stands.
func (g *joinGraph) pullUpSubqueries() {
	for i := 0; i < len(g.conditions); i++ {
		e := g.conditions[i]
		if !g.isIndexedSemiJoin(e) {
			g.pullUpExists(i)
			continue
		}
		g.add(&plan.Distinct{Input: e.Sub.Plan, Keys: e.Sub.Cols})
		equalities := plan.Conjuncts(e.Args[0])
		if e.Tentative {
			equalities, _ = tentative(equalities)
		}
		g.conditions = slices.Concat(g.conditions[:i], equalities, g.conditions[i+1:])
	}
}

func (g *joinGraph) isIndexedSemiJoin(e *plan.Expr) bool {
	if e.Op != plan.AnyRow || len(e.Args) == 1 || e.Volatile() {
		return false
	}
	correlated := plan.Free(e.Sub.Plan).Overlaps(g.output)
	alreadyJoined := plan.SetOf(e.Sub.Cols...).Overlaps(g.output)
	return !correlated && !alreadyJoined && slices.ContainsFunc(e.Args[1:], g.isIndexed)
}

// isIndexed reports whether e is a column of the graph that leads an index, or is a key of a system table.
func (g *joinGraph) isIndexed(e *plan.Expr) bool {
	e = e.Bare()
	if e.Op != plan.Column || !g.output.Has(e.Col) {
		return false
	}
	info := &g.o.columns.Info[e.Col]
	switch {
	case info.Table == nil:
		return false
	case info.Table.Identified && e.Col == info.Table.SystemCol(plan.CTID):
		return true
	case info.Table.System != nil:
		return slices.Contains(info.Table.System.Keyed, info.Name)
	}
	return slices.ContainsFunc(info.Table.Indexed, func(ix *plan.Index) bool { return plan.Equal(ix.Exprs[0], e) })
}

// pullUpExists turns condition i, if it is EXISTS or NOT EXISTS of a query that is correlated by equalities, into a join
// with the query's distinct keys. Either side can then drive it. For NOT EXISTS it is a left join that finds no match.
func (g *joinGraph) pullUpExists(i int) {
	e := g.conditions[i]
	negated := e.Op == plan.Not
	if negated {
		e = e.Args[0]
	}
	if e.Op != plan.Exists || g.conditions[i].Tentative || !e.Cols().Overlaps(g.output) || !g.o.mayReplan() {
		return
	}
	if nestsDeeper(e.Sub.Plan, maxNesting) {
		return
	}
	c := g.o.correlationOf(e.Sub.Plan)
	if c == nil || plan.Output(c.from).Overlaps(g.output) {
		return
	}
	replacement := c.equalities
	switch isExact := len(c.others) == 0 && !slices.ContainsFunc(c.local, mayFailForRow); {
	case isExact && negated:
		rel := g.add(c.distinctKeys())
		rel.nullable = true
		rel.on = c.equalities
		replacement = []*plan.Expr{plan.New(plan.IsNull, types.Bool, g.o.columns.Ref(c.keys[0]))}
	case isExact:
		g.add(c.distinctKeys())
	case negated || !g.o.isWorthNarrowing(c):
		return
	default:
		replacement = g.narrow(e, c)
	}
	g.conditions = slices.Concat(g.conditions[:i], replacement, g.conditions[i+1:])
}

// maxNesting is how many levels of subqueries an EXISTS may hold and still become a join.
// A relation is planned several times, and each time so are the joins that those become.
const maxNesting = 2

// nestsDeeper reports whether a node has more than so many levels of subqueries in its expressions.
func nestsDeeper(node plan.Node, levels int) bool {
	isDeep := func(e *plan.Expr) bool { return e.Sub != nil && (levels == 0 || nestsDeeper(e.Sub.Plan, levels-1)) }
	parts := plan.PartsOf(node)
	return slices.ContainsFunc(parts.Exprs, func(e *plan.Expr) bool { return e.HasSubquery() && e.Find(isDeep) != nil }) ||
		slices.ContainsFunc(parts.Inputs, func(input plan.Node) bool { return nestsDeeper(input, levels) })
}

// correlation is the query of an EXISTS, taken apart.
type correlation struct {
	from plan.Node
	// local holds the conditions that read no outer value, equalities those that compare keys with one, and others the rest.
	local, equalities, others []*plan.Expr
	keys                      []plan.Col
}

func (c *correlation) distinctKeys() *plan.Distinct {
	return &plan.Distinct{Input: &plan.Filter{Input: c.from, Condition: plan.Conjunction(c.local)}, Keys: c.keys}
}

// correlationOf returns nil unless a query's WHERE has an equality with an outer value, and nothing else of it reads one.
func (o *optimizer) correlationOf(query plan.Node) *correlation {
	filter, ok := existenceOf(query).(*plan.Filter)
	if !ok || plan.Volatile(query) || !plan.Free(filter.Input).Empty() || plan.MayFail(filter.Input) || !isRepeatable(filter.Input) {
		return nil
	}
	c := &correlation{from: filter.Input}
	own := plan.Output(filter.Input)
	for _, e := range o.movedConditions(filter.Condition, false) {
		switch key := o.equatedKey(e, own); {
		case e.Cols().SubsetOf(own):
			c.local = append(c.local, e)
		case key == 0:
			c.others = append(c.others, e)
		default:
			c.equalities = append(c.equalities, e)
			c.keys = append(c.keys, key)
		}
	}
	if len(c.keys) == 0 {
		return nil
	}
	c.keys = plan.SetOf(c.keys...).List()
	return c
}

// equatedKey returns the one of the columns own that e compares with an outer value, by the equality that DISTINCT has for it, or zero.
func (o *optimizer) equatedKey(e *plan.Expr, own plan.ColSet) plan.Col {
	operand, _ := hashOperands(e, own)
	if operand == nil || e.MayFail() || e.HasSubquery() {
		return 0
	}
	key := operand.Bare()
	if key.Op != plan.Column || key.Type.IsRow() || !isKeyOperand(operand, key) ||
		e.Collator().Equality() != o.columns.GroupOrder(key.Col).Collator {
		return 0
	}
	return key.Col
}

// maxNarrowed is the share of its rows that the query of an EXISTS may keep, if it is to narrow the outer rows.
const maxNarrowed = 0.1

// isWorthNarrowing reports whether narrow can be applied, and few of the query's rows pass its own conditions.
func (o *optimizer) isWorthNarrowing(c *correlation) bool {
	scan, isTable := c.from.(*plan.Scan)
	if !isTable || scan.Table.FileNode == 0 || scan.Table.Family != nil || slices.ContainsFunc(c.local, (*plan.Expr).HasSubquery) {
		return false
	}
	// A condition that fails is tried on rows that the query would not have read, so it must have no effect.
	if !every(c.local, func(e *plan.Expr) bool { return !e.MayFail() || e.Sessionless() || isBuiltInOperator(e) }) {
		return false
	}
	return o.selectivity(c.local) < maxNarrowed || o.searchScan(*scan, c.local, plan.Output(scan), request{}, 1) != nil
}

// narrow serves an EXISTS that has other correlated conditions, or could fail for a row that its equalities keep it from. It
// adds a relation with all the keys that may match, and returns the equalities. The EXISTS itself still decides where needed.
// It then overwrites its table's slots, so the relation copies the keys to columns of its own.
func (g *joinGraph) narrow(exists *plan.Expr, c *correlation) (equalities []*plan.Expr) {
	local, _ := tentative(c.local)
	copies := map[plan.Col]*plan.Expr{}
	var keys []plan.Col
	for _, key := range c.keys {
		keys = append(keys, g.o.columns.Add(g.o.columns.Info[key]))
		copies[key] = g.o.columns.Ref(keys[len(keys)-1])
	}
	passing := &plan.Filter{Input: c.from, Condition: plan.Conjunction(local)}
	g.add(&plan.Distinct{Input: &plan.Project{Input: passing, Compute: g.o.renames(keys, c.keys)}, Keys: keys})
	for _, e := range c.equalities {
		equalities = append(equalities, e.Substitute(copies))
	}
	if len(c.others) > 0 {
		g.deferred = append(g.deferred, exists)
	} else {
		g.unverified = append(g.unverified, exists)
	}
	return equalities
}

// existenceOf strips the nodes at the top of a query that do not decide whether it has a row.
func existenceOf(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project, *plan.Sort, *plan.Distinct:
		return existenceOf(plan.PartsOf(n).Inputs[0])
	case *plan.Limit:
		if n.Offset == nil && n.Count != nil && isConst(n.Count.Bare()) && n.Count.Bare().Value.Int() > 0 {
			return existenceOf(n.Input)
		}
	}
	return node
}

// mayFailForRow reports whether e may raise an error for some rows and not for others.
func mayFailForRow(e *plan.Expr) bool {
	if !e.MayFail() || e.Cols().Empty() && !e.HasSubquery() {
		return false
	}
	return e.OperationMayFail() || slices.ContainsFunc(e.Args, mayFailForRow)
}

// dropUnusedRelations removes each table that is left joined on a unique key, and that nothing else reads.
func (g *joinGraph) dropUnusedRelations() {
	g.relations = slices.DeleteFunc(g.relations, func(rel *relation) bool {
		scan, isTable := rel.node.(*plan.Scan)
		if !rel.nullable || !isTable || !rel.needed.Empty() || scan.Table.Family != nil || scan.Table.FileNode == 0 || scan.WillLock {
			return false
		}
		if slices.ContainsFunc(rel.on, func(e *plan.Expr) bool { return e.MayFail() || e.Volatile() }) {
			return false
		}
		return slices.ContainsFunc(scan.Table.Indexed, func(ix *plan.Index) bool {
			s := g.o.indexScan(scan, ix, rel.on, rel.output)
			return s != nil && !ix.RunsCode && findsOneRow(s)
		})
	})
}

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

// pullUpExists turns condition i, if it is EXISTS or NOT EXISTS of a query that is correlated only by equalities, into a
// join with the query's distinct keys. Either side can then drive it. For NOT EXISTS it is a left join that finds no match.
func (g *joinGraph) pullUpExists(i int) {
	e := g.conditions[i]
	negated := e.Op == plan.Not
	if negated {
		e = e.Args[0]
	}
	if e.Op != plan.Exists || g.conditions[i].Tentative || !e.Cols().Overlaps(g.output) || !g.o.mayReplan() {
		return
	}
	keys, equalities := g.o.decorrelate(e.Sub.Plan)
	if keys == nil || plan.Output(keys).Overlaps(g.output) {
		return
	}
	rel := g.add(keys)
	if negated {
		rel.nullable = true
		rel.on = equalities
		equalities = []*plan.Expr{plan.New(plan.IsNull, types.Bool, g.o.columns.Ref(keys.Keys[0]))}
	}
	g.conditions = slices.Concat(g.conditions[:i], equalities, g.conditions[i+1:])
}

// decorrelate splits the query of an EXISTS into its equalities with outer values, and the distinct keys that those compare.
// It returns nil if the query reads outer values in another way, or could fail for a row that the equalities keep it from.
func (o *optimizer) decorrelate(query plan.Node) (keys *plan.Distinct, equalities []*plan.Expr) {
	filter, ok := existenceOf(query).(*plan.Filter)
	if !ok || plan.Volatile(query) || !plan.Free(filter.Input).Empty() || plan.MayFail(filter.Input) || !isRepeatable(filter.Input) {
		return nil, nil
	}
	own := plan.Output(filter.Input)
	local, equalities := partition(o.movedConditions(filter.Condition, false), func(e *plan.Expr) bool { return e.Cols().SubsetOf(own) })
	if len(equalities) == 0 || slices.ContainsFunc(local, mayFailForRow) {
		return nil, nil
	}
	keys = &plan.Distinct{Input: &plan.Filter{Input: filter.Input, Condition: plan.Conjunction(local)}}
	for _, e := range equalities {
		operand, _ := hashOperands(e, own)
		if operand == nil || e.MayFail() || e.HasSubquery() {
			return nil, nil
		}
		key := operand.Bare()
		if key.Op != plan.Column || key.Type.IsRow() || !isKeyOperand(operand, key) ||
			e.Collator().Equality() != o.columns.GroupOrder(key.Col).Collator {
			return nil, nil
		}
		if !slices.Contains(keys.Keys, key.Col) {
			keys.Keys = append(keys.Keys, key.Col)
		}
	}
	return keys, equalities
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

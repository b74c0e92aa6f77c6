package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// onConflict binds ON CONFLICT, and adds it to an INSERT.
func (b *binder) onConflict(s *scope, modify *plan.Modify, n *pg.OnConflictClause) {
	t := modify.Target.Table
	conflict := b.conflictTarget(s, t, n.Infer)
	modify.OnConflict = conflict
	if n.Action != pg.OnConflictAction_ONCONFLICT_UPDATE {
		return
	}
	if n.Infer == nil {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).").At(n.Location))
	}
	isExclusion := func(ix *plan.Index) bool { return ix.Exclusion != nil }
	if n.Infer.Conname != "" && slices.ContainsFunc(conflict.Arbiters, isExclusion) {
		fail(noLocation, pgerr.WrongObjectType, "ON CONFLICT DO UPDATE not supported with exclusion constraints")
	}
	conflict.Arbiters = slices.DeleteFunc(conflict.Arbiters, isExclusion)
	modify.Old = b.newTable(t.Relation, t.Alias)
	modify.Old.Identified = true
	modify.Old.Family = t.Family
	conflict.Excluded = b.newTable(t.Relation, "excluded")
	existing, fromExisting := b.targetRowItem(t, modify.Old)
	excluded, fromExcluded := b.targetRowItem(t, conflict.Excluded)
	s.items = []*fromItem{existing, excluded}
	action := b.setList(s, modify.Old, n.TargetList)
	computed := slices.Concat(fromExisting, fromExcluded)
	action.Condition = withComputed(b.condition(s, n.WhereClause, "WHERE", allowNone), computed)
	for i, shared := range action.Prepare {
		action.Prepare[i].Expr = withComputed(shared.Expr, computed)
	}
	for i, value := range action.Values {
		action.Values[i] = withComputed(value, computed)
	}
	conflict.Action = action
	// RETURNING cannot refer to "excluded".
	s.unreachable = s.items[1:]
	s.items = nil
}

// conflictTarget binds the part of ON CONFLICT that chooses the arbiter indexes. n may be nil.
// It resolves ON CONSTRAINT at once. The optimizer matches a list of keys against the indexes.
func (b *binder) conflictTarget(s *scope, t *plan.Table, n *pg.InferClause) *plan.OnConflict {
	it, computed := b.targetRowItem(t, t)
	s.items = []*fromItem{it}
	unique := slices.DeleteFunc(slices.Clone(t.Indexed), func(ix *plan.Index) bool {
		return !ix.Ready() || !ix.Unique && ix.Exclusion == nil || !b.Catalog.CoversPartitions(t.Relation, ix.Index)
	})
	conflict := &plan.OnConflict{Arbiters: unique}
	if name := n.GetConname(); name != "" {
		if t.Constraint(name) == nil {
			fail(noLocation, pgerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, t.Name)
		}
		conflict.Arbiters = slices.DeleteFunc(conflict.Arbiters, func(ix *plan.Index) bool {
			if original := t.Index(ix.TwinOf); original != nil {
				return original.Constraint != t.Constraint(name)
			}
			return ix.Constraint != t.Constraint(name)
		})
		if len(conflict.Arbiters) == 0 {
			fail(noLocation, pgerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		}
		b.needKey(it, conflict.Arbiters[0])
		return conflict
	}
	if len(n.GetIndexElems()) == 0 { // MySQL's upserts have an empty target
		conflict.AnyKey = true
		return conflict
	}
	defer s.enter("index expressions", allowNone)()
	for _, node := range n.IndexElems {
		element := node.GetIndexElem()
		if element.Ordering > pg.SortByDir_SORTBY_DEFAULT {
			fail(n.Location, pgerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
		}
		if element.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT {
			fail(n.Location, pgerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
		}
		expr := element.Expr
		if expr == nil {
			expr = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, n.Location)
		}
		key := inlineViewColumns(b.expr(s, expr), computed)
		conflict.Keys = append(conflict.Keys, key)
		if len(element.Collation) > 0 {
			keepArbitersWith(conflict, key, b.collationNamed(Strings(element.Collation), n.Location))
		}
	}
	if n.WhereClause != nil {
		s.enter("index predicates", allowNone)
		conflict.Where = inlineViewColumns(b.argumentOf("WHERE", b.expr(s, n.WhereClause), types.Bool), computed)
	}
	return conflict
}

// maxInlinedViews bounds the levels of views whose columns a conflict target is traced through, as each may double it.
const maxInlinedViews = 12

// inlineViewColumns replaces a view's computed columns in e by their definitions, so that it can match an index.
func inlineViewColumns(e *plan.Expr, computed []plan.Assignment) *plan.Expr {
	levels := 0
	for _, a := range slices.Backward(computed) {
		if e.Cols().Has(a.Col) && levels < maxInlinedViews {
			e = e.Substitute(map[plan.Col]*plan.Expr{a.Col: a.Expr})
			levels++
		}
	}
	return e
}

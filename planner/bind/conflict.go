package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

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
	modify.Old, conflict.Excluded = b.newTable(t.Relation, t.Alias), b.newTable(t.Relation, "excluded")
	existing, fromExisting := b.storedItem(t, modify.Old)
	excluded, fromExcluded := b.storedItem(t, conflict.Excluded)
	s.items = []*item{existing, excluded}
	action, computed := b.setList(s, modify.Old, n.TargetList), slices.Concat(fromExisting, fromExcluded)
	action.Condition = withComputed(b.condition(s, n.WhereClause, "WHERE", 0), computed)
	for i, shared := range action.Prepare {
		action.Prepare[i].Expr = withComputed(shared.Expr, computed)
	}
	for i, value := range action.Values {
		action.Values[i] = withComputed(value, computed)
	}
	conflict.Action = action
	s.items, s.unreachable = nil, s.items[1:]
}

// conflictTarget binds what ON CONFLICT says of the unique indexes that it is about.
func (b *binder) conflictTarget(s *scope, t *plan.Table, n *pg.InferClause) *plan.OnConflict {
	it, computed := b.storedItem(t, t)
	s.items = []*item{it}
	conflict := &plan.OnConflict{Arbiters: slices.DeleteFunc(slices.Clone(t.Indexed), func(ix *plan.Index) bool { return !ix.Unique })}
	if name := n.GetConname(); name != "" {
		if t.Constraint(name) == nil {
			fail(-1, pgerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, t.Name)
		}
		conflict.Arbiters = slices.DeleteFunc(conflict.Arbiters, func(ix *plan.Index) bool {
			return ix.Constraint == nil || ix.Constraint.Name != name
		})
		if len(conflict.Arbiters) == 0 {
			fail(-1, pgerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		}
		b.needKey(it, conflict.Arbiters[0])
		return conflict
	}
	if len(n.GetIndexElems()) == 0 { // MySQL's upserts have an empty target
		return conflict
	}
	defer s.enter("index expressions", 0)()
	for _, node := range n.IndexElems {
		element := node.GetIndexElem()
		if element.Ordering > pg.SortByDir_SORTBY_DEFAULT {
			fail(n.Location, pgerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
		} else if element.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT {
			fail(n.Location, pgerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
		}
		check(n.Location, CheckCollation(element.Collation))
		expr := element.Expr
		if expr == nil {
			expr = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, n.Location)
		}
		conflict.Keys = append(conflict.Keys, spelledOut(b.expr(s, expr), computed))
	}
	if n.WhereClause != nil {
		s.enter("index predicates", 0)
		conflict.Where = spelledOut(b.argumentOf("WHERE", b.expr(s, n.WhereClause), types.Bool), computed)
	}
	return conflict
}

// maxSpelledOut bounds the levels of views whose columns a conflict target is traced through, as each may double it.
const maxSpelledOut = 12

// spelledOut replaces a view's computed columns in e by their definitions, so that it can match an index.
func spelledOut(e *plan.Expr, computed []plan.Assignment) *plan.Expr {
	levels := 0
	for _, a := range slices.Backward(computed) {
		if e.Cols().Has(a.Col) && levels < maxSpelledOut {
			e = e.Substitute(map[plan.Col]*plan.Expr{a.Col: a.Expr})
			levels++
		}
	}
	return e
}

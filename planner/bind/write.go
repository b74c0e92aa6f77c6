package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// writable resolves and locks the table that a command writes.
func (b *binder) writable(n *pg.RangeVar, command string) *plan.Target {
	if b.transitionTable(n) != nil {
		fail(noLocation, pgerr.FeatureNotSupported, `relation "%s" cannot be the target of a modifying statement`, n.Relname)
	}
	r := b.relation(n)
	b.writesView = b.writesView || r.Kind == catalog.KindView
	switch {
	case r.System != nil && (r.System.Update == nil || command != "UPDATE" || !b.Catalog.User.Super):
		fail(noLocation, pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, r.Name)
	case r.Kind == catalog.KindView && r.InsteadOf()&commandEvents[command] == 0:
		return b.viewTarget(r, aliasOf(n), command)
	case r.Kind == catalog.KindMaterialized:
		fail(noLocation, pgerr.WrongObjectType, `cannot change materialized view "%s"`, r.Name)
	case r.Kind == catalog.KindSequence:
		fail(noLocation, pgerr.WrongObjectType, `cannot change sequence "%s"`, r.Name)
	}
	b.lock(r, rowExclusive)
	b.needsWrite(r, command)
	target := b.writeTarget(r, aliasOf(n), command)
	b.protect(target.Table)
	return target
}

// returning binds RETURNING, in which the table's name stands for the row as written.
func (b *binder) returning(s *scope, modify *plan.Modify, list []*pg.Node, command string) *query {
	b.traceRows(modify.Target.Table, modify.Old)
	if modify.OnConflict != nil {
		b.traceRows(modify.OnConflict.Excluded)
	}
	q := &query{node: modify, command: command}
	if len(list) == 0 {
		return q
	}
	written := b.tableItem(modify.Target.Table, modify.Target.Alias)
	if w := b.writtenThrough[modify.Target.Table]; w != nil {
		view := b.expandUpdatableView(w.Relation, modify.Target.Alias, w.command, modify.Target.Table)
		for _, a := range view.computed(len(view.nodes)) {
			q.node = &plan.Project{Input: q.node, Compute: []plan.Assignment{a}}
		}
		written = view.item
	}
	if i := slices.IndexFunc(s.items, func(it *fromItem) bool { return modify.Old != nil && it.table == modify.Old }); i >= 0 {
		s.items[i] = written
	} else {
		s.items = []*fromItem{written}
	}
	s.enter("RETURNING", allowSubqueries)
	outputs := b.outputs(s, list)
	p := projection{b: b, input: q.node}
	for i, name := range outputs.names {
		q.cols = append(q.cols, p.add(name, outputs.resolveType(i)))
	}
	if modify.Old != nil { // a deleted row is returned as it was
		modify.Old.ReadSystemColumnsOf(modify.Target.Table)
	}
	q.node = p.node()
	q.names = outputs.names
	return q
}

func columnPosition(t *catalog.Relation, name string, location int32) int {
	position := t.ColumnIndex(name)
	if position < 0 {
		fail(location, pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, t.Name)
	}
	return position
}

// generatedAlways explains why a column takes no value, or returns "".
func generatedAlways(c *catalog.Column) string {
	switch {
	case c.Generated:
		return `Column "` + c.Name + `" is a generated column.`
	case c.Identity == catalog.IdentityAlways:
		return `Column "` + c.Name + `" is an identity column defined as GENERATED ALWAYS.`
	}
	return ""
}

// valueOrDefault returns nil for the keyword DEFAULT.
func (b *binder) valueOrDefault(s *scope, node *pg.Node) *plan.Expr {
	if node.GetSetToDefault() != nil {
		return nil
	}
	return b.expr(s, node)
}

// valuesOrDefaults is valueOrDefault for a list, in which t.* stands for t's columns.
func (b *binder) valuesOrDefaults(s *scope, nodes []*pg.Node) []*plan.Expr {
	values := make([]*plan.Expr, 0, len(nodes))
	for _, node := range nodes {
		if _, expanded, ok := b.expandStar(s, node); ok {
			values = append(values, expanded...)
		} else {
			values = append(values, b.valueOrDefault(s, node))
		}
	}
	return values
}

// assignedValue returns the new value of a column. That is value, converted, or the default if value
// is nil. If target has subscripts or fields, it is previous with that part replaced by value.
func (b *binder) assignedValue(s *scope, t *plan.Table, position int, target *pg.ResTarget, previous, value *plan.Expr) *plan.Expr {
	c := &t.Columns[position]
	to := t.Types[position]
	steps := target.GetIndirection()
	switch {
	case len(steps) == 0 && value == nil:
		return b.insertedDefault(t, position)
	case len(steps) == 0:
		return b.assign(value, c.Name, to, c.Typmod, "expression")
	case value == nil && steps[0].GetAIndices() != nil:
		fail(target.Location, pgerr.FeatureNotSupported, "cannot set an array element to DEFAULT")
	case value == nil:
		fail(target.Location, pgerr.FeatureNotSupported, "cannot set a subfield to DEFAULT")
	}
	return partAssignment{b, s, c.Name, value, target.Location}.into(previous, c.Typmod, steps)
}

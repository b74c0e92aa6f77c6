package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// writable resolves and locks the table that a command writes.
func (b *binder) writable(n *pg.RangeVar, command string) *plan.Target {
	r := b.relation(n)
	switch {
	case r.System != nil:
		fail(-1, pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, r.Name)
	case r.Kind == catalog.KindView:
		return b.viewTarget(r, aliasOf(n), command)
	case r.Kind == catalog.KindSequence:
		fail(-1, pgerr.WrongObjectType, `cannot change sequence "%s"`, r.Name)
	}
	b.lock(r, rowExclusive)
	b.needsWrite(r, command)
	target := b.target(r, aliasOf(n))
	requireCurrent(target, command)
	return target
}

// scanTarget starts an UPDATE, DELETE or MERGE with a scan of its table.
func (b *binder) scanTarget(s *scope, n *pg.RangeVar, command string) (*plan.Modify, plan.Node) {
	target := b.writable(n, command)
	scan := &plan.Scan{Table: b.indexedTable(target.Relation, target.Alias), WillLock: true}
	modify, w := &plan.Modify{Target: target, Old: scan.Table}, b.through[target.Table]
	if w == nil {
		s.items = []*item{b.tableItem(scan.Table, target.Alias)}
		return modify, scan
	}
	l := b.peel(w.Relation, target.Alias, command, scan.Table)
	l.scan().WillLock, l.item.table, b.through[scan.Table], s.items = true, scan.Table, w, []*item{l.item}
	return modify, l.nodes[len(l.nodes)-1]
}

// joinTarget joins the target's scan to the other tables of an UPDATE or DELETE, and applies WHERE.
func (b *binder) joinTarget(s *scope, scan plan.Node, from []*pg.Node, where *pg.Node) plan.Node {
	target := s.items
	s.items, s.unreachable = nil, target
	node := b.from(s, scan, from)
	s.items, s.unreachable = joinNamespaces(target, s.items), nil
	if current := where.GetCurrentOfExpr(); current != nil {
		table := target[0].table
		if b.through[table] != nil {
			unsupported(-1, "WHERE CURRENT OF on a view")
		}
		row := plan.New(plan.CurrentOf, types.Bool, b.columns.Ref(table.Ref))
		row.Value, row.Index = types.NewString(current.CursorName), int(table.OID)
		return filtered(node, row)
	}
	return filtered(node, b.condition(s, where, "WHERE", 0))
}

// returning binds RETURNING, in which the table's name stands for the row as written.
func (b *binder) returning(s *scope, modify *plan.Modify, list []*pg.Node, command string) *query {
	q := &query{node: modify, command: command}
	if len(list) == 0 {
		return q
	}
	written := b.tableItem(modify.Target.Table, modify.Target.Alias)
	if w := b.through[modify.Target.Table]; w != nil {
		l := b.peel(w.Relation, modify.Target.Alias, w.command, modify.Target.Table)
		for _, a := range l.computed(len(l.nodes)) {
			q.node = &plan.Project{Input: q.node, Compute: []plan.Assignment{a}}
		}
		written = l.item
	}
	if i := slices.IndexFunc(s.items, func(it *item) bool { return modify.Old != nil && it.table == modify.Old }); i >= 0 {
		s.items[i] = written
	} else {
		s.items = []*item{written}
	}
	s.enter("RETURNING", allowSubqueries)
	outputs, p := b.outputs(s, list), projection{b: b, input: q.node}
	for i, name := range outputs.names {
		q.cols = append(q.cols, p.add(name, outputs.settle(i)))
	}
	q.node, q.names = p.node(), outputs.names
	return q
}

func (b *binder) delete(parent *scope, n *pg.DeleteStmt) *query {
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	modify, scan := b.scanTarget(s, n.Relation, "DELETE")
	b.needWrite(modify.Old, acl.Delete, catalog.AnyColumn)
	modify.Input, modify.Actions = b.joinTarget(s, scan, n.UsingClause, n.WhereClause), []plan.Action{{Kind: plan.DoDelete}}
	return b.returning(s, modify, n.ReturningList, "DELETE")
}

func (b *binder) update(parent *scope, n *pg.UpdateStmt) *query {
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	modify, scan := b.scanTarget(s, n.Relation, "UPDATE")
	modify.Input = b.joinTarget(s, scan, n.FromClause, n.WhereClause)
	modify.Actions = []plan.Action{b.setList(s, modify.Old, n.TargetList)}
	return b.returning(s, modify, n.ReturningList, "UPDATE")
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

// setList binds SET over the old row.
func (b *binder) setList(s *scope, old *plan.Table, list []*pg.Node) plan.Action {
	defer s.enter("UPDATE", allowSubqueries)()
	action := plan.Action{Kind: plan.DoUpdate, Values: make([]*plan.Expr, len(old.Columns))}
	var tuple []*plan.Expr // of the multiple assignment in hand
	for _, node := range list {
		target := node.GetResTarget()
		var value *plan.Expr
		if multi := target.Val.GetMultiAssignRef(); multi != nil {
			if multi.Colno == 1 {
				tuple = b.assignedTuple(s, multi, &action)
			}
			value = tuple[multi.Colno-1]
		} else {
			value = b.valueOrDefault(s, target.Val)
		}
		position := b.columnPosition(old, target.Name, target.Location)
		b.needWrite(old, acl.Update, position)
		previous := action.Values[position]
		if previous != nil && (len(target.Indirection) == 0 || previous.Op != plan.SetElem && previous.Op != plan.SetSlice && previous.Func != builtins.AssignJSONB) {
			fail(-1, pgerr.SyntaxError, `multiple assignments to same column "%s"`, old.Columns[position].Name)
		} else if previous == nil {
			previous = b.columns.Ref(old.Col(position))
		}
		if why := generatedAlways(&old.Columns[position]); why != "" && value != nil {
			pgerr.Raise(pgerr.New(pgerr.GeneratedAlways, `column "%s" can only be updated to DEFAULT`, target.Name).WithDetail("%s", why))
		}
		if value == nil && b.through[old] != nil && len(target.Indirection) == 0 && !old.Columns[position].Generated {
			value = plan.Constant(types.Unknown, types.Null) // the view's own default
		}
		action.Values[position] = b.store(s, old, position, target, previous, value)
	}
	return action
}

// valueOrDefault returns nil for the keyword DEFAULT.
func (b *binder) valueOrDefault(s *scope, node *pg.Node) *plan.Expr {
	if node.GetSetToDefault() != nil {
		return nil
	}
	return b.expr(s, node)
}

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

// assignedTuple binds the right side of SET (a, b) = ....
func (b *binder) assignedTuple(s *scope, n *pg.MultiAssignRef, action *plan.Action) []*plan.Expr {
	var values []*plan.Expr
	if row := n.Source.GetRowExpr(); row != nil {
		values = b.valuesOrDefaults(s, row.Args)
	} else if sub := n.Source.GetSubLink(); sub.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		row := b.rowSubquery(b.subquery(s, sub), sub.Location)
		col := b.columnFor("row", row)
		action.Prepare = append(action.Prepare, plan.Assignment{Col: col, Expr: row})
		for i := range row.Fields {
			values = append(values, fieldOf(b.columns.Ref(col), i))
		}
	} else {
		fail(-1, pgerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(values) != int(n.Ncolumns) {
		fail(-1, pgerr.SyntaxError, "number of columns does not match number of values")
	}
	return values
}

// store converts a value, or DEFAULT if it is nil, for a column or for part of the array previous.
func (b *binder) store(s *scope, t *plan.Table, position int, target *pg.ResTarget, previous, value *plan.Expr) *plan.Expr {
	c, to, steps := &t.Columns[position], t.Types[position], target.GetIndirection()
	switch {
	case len(steps) == 0 && value == nil:
		return b.defaultValue(t, position)
	case len(steps) == 0:
		return b.assign(value, c.Name, to, c.Typmod, "expression")
	case value == nil:
		fail(target.Location, pgerr.FeatureNotSupported, "cannot set an array element to DEFAULT")
	case slices.ContainsFunc(steps, func(n *pg.Node) bool { return n.GetAIndices() == nil }):
		fail(target.Location, pgerr.DatatypeMismatch, `cannot assign to field "%s" of column "%s" because its type %s is not a composite type`,
			strings.Join(Strings(steps), ""), c.Name, to)
	}
	if to == types.JSONB {
		args := []*plan.Expr{previous}
		for _, step := range steps {
			args = append(args, b.jsonbStep(s, step))
		}
		return b.applyExactly(builtins.AssignJSONB, append(args, b.assign(value, c.Name, to, -1, "expression")), target.Location)
	}
	bounds, slice := b.subscripts(s, previous, steps)
	op, part := plan.SetElem, to.Elem
	if slice {
		op, part = plan.SetSlice, to
	}
	return plan.New(op, to, slices.Concat([]*plan.Expr{previous}, bounds, []*plan.Expr{b.assign(value, c.Name, part, c.Typmod, "expression")})...)
}

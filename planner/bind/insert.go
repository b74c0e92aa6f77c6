package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// insertion is the column list of an INSERT.
type insertion struct {
	b       *binder
	table   *plan.Table
	targets []*pg.Node // empty if the statement names no columns
	// positions gives the table's column for each value. It is -1 for a column of a view that cannot be written.
	positions []int
	override  pg.OverridingKind
}

func (b *binder) insertion(t *plan.Table, targets []*pg.Node, override pg.OverridingKind) *insertion {
	in := &insertion{b: b, table: t, targets: targets, override: override}
	b.needWrite(t, acl.Insert, catalog.AnyColumn)
	if w := b.writtenThrough[t]; len(targets) == 0 && w != nil {
		in.positions = w.positions
	} else if len(targets) == 0 {
		in.positions = t.LiveColumns()
	}
	for _, node := range targets {
		target := node.GetResTarget()
		position := b.columnPosition(t, target.Name, target.Location)
		// A column may be named twice only to set parts of it, as in (a[1], a[2]).
		earlier := slices.Index(in.positions, position)
		if earlier >= 0 && (len(target.Indirection) == 0 || len(targets[earlier].GetResTarget().Indirection) == 0) {
			fail(target.Location, pgerr.DuplicateColumn, `column "%s" specified more than once`, target.Name)
		}
		in.positions = append(in.positions, position)
	}
	return in
}

// row converts the given values, of which a nil is DEFAULT, and returns them by column.
func (in *insertion) row(s *scope, values []*plan.Expr) []*plan.Expr {
	if len(values) > len(in.positions) {
		location := int32(noLocation)
		if extra := values[len(in.positions)]; extra != nil {
			location = extra.Location
		}
		fail(location, pgerr.SyntaxError, "INSERT has more expressions than target columns")
	}
	if len(values) < len(in.targets) {
		fail(in.targets[len(values)].GetResTarget().Location, pgerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	row := make([]*plan.Expr, len(in.table.Columns))
	for i, value := range values {
		position := in.positions[i]
		if position < 0 {
			in.b.writtenThrough[in.table].refuseColumn(i)
		}
		if len(in.targets) == 0 && row[position] != nil { // a view may show a column twice
			fail(noLocation, pgerr.SyntaxError, `multiple assignments to same column "%s"`, in.table.Columns[position].Name)
		}
		in.b.needWrite(in.table, acl.Insert, position)
		in.b.recordUse(catalog.Use{OID: in.table.OID, Attnum: position + 1})
		c := &in.table.Columns[position]
		if c.Identity != "" && in.override == pg.OverridingKind_OVERRIDING_USER_VALUE {
			value = nil
		}
		if value != nil {
			requireWritable(c, in.override == pg.OverridingKind_OVERRIDING_SYSTEM_VALUE)
		}
		var target *pg.ResTarget
		previous := row[position]
		if len(in.targets) > 0 {
			target = in.targets[i].GetResTarget()
			if previous == nil && len(target.Indirection) > 0 {
				previous = plan.Constant(in.table.Types[position], types.Null)
			}
		}
		row[position] = in.b.assignedValue(s, in.table, position, target, previous, value)
	}
	return row
}

// requireWritable refuses a value for a generated column or, without OVERRIDING SYSTEM VALUE, an identity column.
func requireWritable(c *catalog.Column, overriding bool) {
	why := generatedAlways(c)
	if why == "" || !c.Generated && overriding {
		return
	}
	err := pgerr.New(pgerr.GeneratedAlways, `cannot insert a non-DEFAULT value into column "%s"`, c.Name).WithDetail("%s", why)
	if !c.Generated {
		err.Hint = "Use OVERRIDING SYSTEM VALUE to override."
	}
	pgerr.Raise(err)
}

// insertAction inserts a row, with defaults where it has no value.
func (b *binder) insertAction(t *plan.Table, row []*plan.Expr) plan.Action {
	if w := b.writtenThrough[t]; w != nil {
		w.requireStorableDefaults()
	}
	for _, position := range t.LiveColumns() {
		if row[position] == nil {
			row[position] = b.insertedDefault(t, position)
		}
	}
	return plan.Action{Kind: plan.DoInsert, When: plan.OnlyInSource, Values: row}
}

func (b *binder) insert(parent *scope, n *pg.InsertStmt) *query {
	s := &scope{parent: parent}
	b.with(s, n.WithClause)
	modify := &plan.Modify{Target: b.writable(n.Relation, "INSERT"), Input: oneRow()}
	t := modify.Target.Table
	in := b.insertion(t, n.Cols, n.Override)
	var row []*plan.Expr
	switch source := n.SelectStmt.GetSelectStmt(); {
	case source == nil: // DEFAULT VALUES
		row = in.row(s, nil)
	case !isPlainValues(source):
		q := b.query(s, source, keepUntyped)
		values := make([]*plan.Expr, len(q.cols))
		for i := range values {
			values[i] = b.outputValue(q, i)
		}
		modify.Input = q.node
		row = in.row(s, values)
	case len(source.ValuesLists) == 1:
		s.enter("VALUES", allowSubqueries|allowSets)
		row = in.row(s, b.valuesOrDefaults(s, source.ValuesLists[0].GetList().Items))
		modify.Input = runSetCalls(modify.Input, s.sets)
	default:
		modify.Input, row = in.manyRows(s, source.ValuesLists)
	}
	modify.Actions = []plan.Action{b.insertAction(t, row)}
	if n.OnConflictClause != nil {
		b.onConflict(s, modify, n.OnConflictClause)
	}
	return b.returning(s, modify, n.ReturningList, "INSERT 0")
}

// isPlainValues reports whether a query is VALUES with no other clause. Only that may contain DEFAULT.
func isPlainValues(n *pg.SelectStmt) bool {
	return len(n.ValuesLists) > 0 && len(n.SortClause) == 0 && n.LimitCount == nil && n.LimitOffset == nil && n.WithClause == nil
}

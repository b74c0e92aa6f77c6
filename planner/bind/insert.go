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
	b         *binder
	table     *plan.Table
	targets   []*pg.Node // empty if the statement names no columns
	positions []int
	override  pg.OverridingKind
}

func (b *binder) insertion(t *plan.Table, targets []*pg.Node, override pg.OverridingKind) *insertion {
	in := &insertion{b: b, table: t, targets: targets, override: override}
	b.needWrite(t, acl.Insert, catalog.AnyColumn)
	if w := b.through[t]; len(targets) == 0 && w != nil {
		in.positions = w.positions
	} else if len(targets) == 0 {
		in.positions = t.LiveColumns()
	}
	for _, node := range targets {
		target := node.GetResTarget()
		position := b.columnPosition(t, target.Name, target.Location)
		if i := slices.Index(in.positions, position); i >= 0 && (len(target.Indirection) == 0 || len(targets[i].GetResTarget().Indirection) == 0) {
			fail(target.Location, pgerr.DuplicateColumn, `column "%s" specified more than once`, target.Name)
		}
		in.positions = append(in.positions, position)
	}
	return in
}

// row converts the given values, of which a nil is DEFAULT, and returns them by column.
func (in *insertion) row(s *scope, values []*plan.Expr) []*plan.Expr {
	if len(values) > len(in.positions) {
		location := int32(-1)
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
			in.b.through[in.table].position(i) // fails
		}
		in.b.needWrite(in.table, acl.Insert, position)
		c := &in.table.Columns[position]
		if c.Identity != "" && in.override == pg.OverridingKind_OVERRIDING_USER_VALUE {
			value = nil
		}
		if why := generatedAlways(c); why != "" && value != nil && (c.Generated || in.override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE) {
			err := pgerr.New(pgerr.GeneratedAlways, `cannot insert a non-DEFAULT value into column "%s"`, c.Name).WithDetail("%s", why)
			if !c.Generated {
				err.Hint = "Use OVERRIDING SYSTEM VALUE to override."
			}
			pgerr.Raise(err)
		}
		var target *pg.ResTarget
		previous := row[position]
		if len(in.targets) > 0 {
			target = in.targets[i].GetResTarget()
			if previous == nil && len(target.Indirection) > 0 {
				previous = plan.Constant(in.table.Types[position], types.Null)
			}
		}
		row[position] = in.b.store(s, in.table, position, target, previous, value)
	}
	return row
}

// insertAction inserts a row, with defaults where it has no value.
func (b *binder) insertAction(t *plan.Table, row []*plan.Expr) plan.Action {
	for _, position := range t.LiveColumns() {
		if row[position] == nil {
			row[position] = b.defaultValue(t, position)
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
	case source == nil:
		row = in.row(s, nil)
	case len(source.ValuesLists) == 0 || len(source.SortClause) > 0 || source.LimitCount != nil || source.LimitOffset != nil || source.WithClause != nil:
		q := b.query(s, source, true)
		values := make([]*plan.Expr, len(q.cols))
		for i := range values {
			values[i] = b.value(q, i)
		}
		modify.Input, row = q.node, in.row(s, values)
	case len(source.ValuesLists) == 1:
		s.enter("VALUES", allowSubqueries|allowSets)
		row = in.row(s, b.valuesOrDefaults(s, source.ValuesLists[0].GetList().Items))
		modify.Input = expandSets(modify.Input, s.sets)
	default:
		modify.Input, row = in.manyRows(s, source.ValuesLists)
	}
	modify.Actions = []plan.Action{b.insertAction(t, row)}
	if n.OnConflictClause != nil {
		b.onConflict(s, modify, n.OnConflictClause)
	}
	return b.returning(s, modify, n.ReturningList, "INSERT 0")
}

// manyRows binds VALUES of several rows, each converted for the table on its own.
func (in *insertion) manyRows(s *scope, lists []*pg.Node) (plan.Node, []*plan.Expr) {
	b := in.b
	defer s.enter("VALUES", allowSubqueries)()
	node := &plan.Values{Tuples: b.tuples(lists, func(items []*pg.Node) []*plan.Expr { return b.valuesOrDefaults(s, items) })}
	row := make([]*plan.Expr, len(in.table.Columns))
	for r, tuple := range node.Tuples {
		converted := in.row(s, tuple)
		for position, e := range converted {
			if r == 0 && e != nil {
				node.Cols = append(node.Cols, b.columnFor(numberedName(len(node.Cols)), e))
				row[position] = b.columns.Ref(node.Cols[len(node.Cols)-1])
			}
		}
		node.Tuples[r] = slices.DeleteFunc(converted, func(e *plan.Expr) bool { return e == nil })
	}
	return node, row
}

// Load binds the insertion of rows that the caller feeds, as COPY does: to the
// named columns or else to all that are not generated, if they pass where.
// The statement's Names and Output describe the fed columns.
// With defaults, each row fed ends with a flag per column that asks for its default.
func Load(ctx Context, table *pg.RangeVar, columns []string, where *pg.Node, defaults bool) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.noParams = true
	target := b.writable(table, "COPY FROM")
	fed := b.newTable(target.Relation, target.Alias)
	positions, err := CopyColumns(target.Relation, columns)
	check(-1, err)
	feed, row := &plan.Feed{}, make([]*plan.Expr, len(fed.Columns))
	values := &plan.Project{Input: feed}
	var flags []plan.Col
	b.needWrite(fed, acl.Insert, catalog.AnyColumn)
	for _, position := range positions {
		b.needWrite(fed, acl.Insert, position)
		col := fed.Col(position)
		if defaults {
			flag := b.addColumn(plan.ColInfo{Name: "default", Type: types.Bool, Typmod: -1})
			col, flags = b.addColumn(plan.ColInfo{Name: fed.Columns[position].Name, Type: fed.Types[position], Typmod: fed.Columns[position].Typmod}), append(flags, flag)
			values.Compute = append(values.Compute, plan.Assignment{Col: fed.Col(position), Expr: &plan.Expr{
				Op: plan.Case, Type: fed.Types[position], Typmod: fed.Columns[position].Typmod,
				Args: []*plan.Expr{b.columns.Ref(flag), b.defaultValue(target.Table, position), b.columns.Ref(col)},
			}})
		}
		feed.Cols, row[position] = append(feed.Cols, col), b.columns.Ref(fed.Col(position))
	}
	for _, position := range fed.LiveColumns() {
		if where != nil && row[position] == nil && !fed.Columns[position].Generated { // the condition may read a default
			values.Compute = append(values.Compute, plan.Assignment{Col: fed.Col(position), Expr: b.defaultValue(target.Table, position)})
			row[position] = b.columns.Ref(fed.Col(position))
		}
	}
	output := feed.Cols
	feed.Cols = slices.Concat(output, flags)
	it := b.tableItem(fed, fed.Alias)
	it.columns = slices.DeleteFunc(it.columns, func(c column) bool { return row[c.col-fed.First] == nil })
	b.exempt = true // the condition reads only what the client sends
	input := filtered(values, b.condition(&scope{items: []*item{it}}, where, "COPY FROM WHERE conditions", 0))
	modify := &plan.Modify{Input: input, Target: target, Actions: []plan.Action{b.insertAction(target.Table, row)}}
	statement := b.finish(&query{node: modify, command: "COPY"})
	statement.Output, statement.Names = output, target.ColumnNames(positions)
	return statement, nil
}

// CopyColumns resolves the column list of COPY.
func CopyColumns(r *catalog.Relation, names []string) (positions []int, err error) {
	defer pgerr.Catch(&err)
	if len(names) == 0 {
		return slices.DeleteFunc(r.LiveColumns(), func(i int) bool { return r.Columns[i].Generated }), nil
	}
	for _, name := range names {
		position := columnPosition(r, name, -1)
		if r.Columns[position].Generated {
			pgerr.Raise(pgerr.New(pgerr.InvalidColumnReference, `column "%s" is a generated column`, name).WithDetail("Generated columns cannot be used in COPY."))
		} else if slices.Contains(positions, position) {
			fail(-1, pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		positions = append(positions, position)
	}
	return positions, nil
}

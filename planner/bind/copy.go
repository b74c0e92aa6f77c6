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

// Load binds COPY FROM, as the insertion of rows that the caller feeds. They go to the named columns, or else to
// all that are not generated, if they pass where. The statement's Names and Output describe the fed columns.
// With defaults, each fed row ends with a flag for each column, which asks for the column's default.
func Load(ctx Context, table *pg.RangeVar, columns []string, where *pg.Node, defaults bool) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.noParams = true
	target := b.writable(table, "COPY FROM")
	if b.protected[target.Table] != nil {
		b.statement.Refusal = pgerr.New(pgerr.FeatureNotSupported, "COPY FROM not supported with row-level security").
			WithHint("Use INSERT statements instead.")
	}
	fed := b.newTable(target.Relation, target.Alias) // holds a row before it is inserted
	positions, err := CopyColumns(target.Relation, columns)
	check(noLocation, err)

	feed := &plan.Feed{}
	project := &plan.Project{Input: feed}
	row := make([]*plan.Expr, len(fed.Columns))
	var values, flags []plan.Col
	b.needWrite(fed, acl.Insert, catalog.AnyColumn)
	for _, position := range positions {
		b.needWrite(fed, acl.Insert, position)
		col := fed.Col(position)
		row[position] = b.columns.Ref(col)
		if !defaults {
			values = append(values, col)
			continue
		}
		c := &fed.Columns[position]
		info := plan.ColInfo{Name: c.Name, Type: fed.Types[position], Typmod: c.Typmod}
		flag := b.addColumn(plan.ColInfo{Name: "default", Type: types.Bool, Typmod: -1})
		value := b.addColumn(info)
		flags = append(flags, flag)
		values = append(values, value)
		arms := []*plan.Expr{b.columns.Ref(flag), b.defaultValue(target.Table, position), b.columns.Ref(value)}
		project.Compute = append(project.Compute, plan.Assignment{Col: col, Expr: combine(plan.Case, info, noLocation, arms)})
	}
	feed.Cols = slices.Concat(values, flags)

	// WHERE may read the default of a column that is not fed, so that is computed before it.
	for _, position := range fed.LiveColumns() {
		if where != nil && row[position] == nil && !fed.Columns[position].Generated {
			col := fed.Col(position)
			project.Compute = append(project.Compute, plan.Assignment{Col: col, Expr: b.defaultValue(target.Table, position)})
			row[position] = b.columns.Ref(col)
		}
	}
	it := b.tableItem(fed, fed.Alias)
	it.columns = slices.DeleteFunc(it.columns, func(c column) bool { return row[c.col-fed.First] == nil })
	b.exempt = true // the condition reads only what the client sends
	condition := b.condition(&scope{items: []*fromItem{it}}, where, "COPY FROM WHERE conditions", allowNone)

	modify := &plan.Modify{Input: filtered(project, condition), Target: target, Actions: []plan.Action{b.insertAction(target.Table, row)}}
	statement := b.finish(&query{node: modify, command: "COPY"})
	statement.Output = values
	statement.Names = target.ColumnNames(positions)
	return statement, nil
}

// CopyColumns resolves the column list of COPY.
func CopyColumns(r *catalog.Relation, names []string) (positions []int, err error) {
	defer pgerr.Catch(&err)
	if len(names) == 0 {
		return slices.DeleteFunc(r.LiveColumns(), func(i int) bool { return r.Columns[i].Generated }), nil
	}
	for _, name := range names {
		position := columnPosition(r, name, noLocation)
		if r.Columns[position].Generated {
			pgerr.Raise(pgerr.New(pgerr.InvalidColumnReference,
				`column "%s" is a generated column`, name).WithDetail("Generated columns cannot be used in COPY."))
		}
		if slices.Contains(positions, position) {
			fail(noLocation, pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		positions = append(positions, position)
	}
	return positions, nil
}

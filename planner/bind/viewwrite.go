package bind

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// updatableView is the expansion of a view that only filters, projects and sorts one table, perhaps through other views.
type updatableView struct {
	item *fromItem
	// table is the one behind the view, or a view whose INSTEAD OF triggers take the write.
	table *plan.Table
	// nodes runs from the one that reads table up to the one with the view's own rows.
	nodes []plan.Node
	// viewRows is the first of nodes if table is a view.
	viewRows *plan.Project
	// viewsAt gives the views whose rows a node produces, the innermost first.
	viewsAt map[plan.Node][]*catalog.Relation
	// outputs holds the columns of each of those views.
	outputs map[*catalog.Relation][]plan.Col
}

// writtenView is the view through which a command writes a table.
type writtenView struct {
	*catalog.Relation
	command string
	// positions gives the table's column behind each of the view's, or -1.
	positions []int
	route     []access
	defaults  []viewColumn
}

var commandVerbs = map[string]string{"INSERT": "insert into", "UPDATE": "update", "DELETE": "delete from", "MERGE": "merge into"}

// expandUpdatableView expands a view for a write, and fails if it is not automatically updatable.
// It stops at a view that has an INSTEAD OF trigger for the command, which may be empty.
// over, if not nil, takes the place of its table, so that the view's columns are computed from that row.
func (b *binder) expandUpdatableView(view *catalog.Relation, name, command string, over *plan.Table) *updatableView {
	v := &updatableView{viewsAt: map[plan.Node][]*catalog.Relation{}, outputs: map[*catalog.Relation][]plan.Col{}}
	b.substitute = over
	b.updatable = v
	b.writeEvent = commandEvents[command]
	node, it := b.expandView(view, name)
	b.substitute = nil
	b.updatable = nil
	b.writeEvent = 0
	v.item = it
	for node != nil && it.unlockable == "" {
		v.nodes = slices.Insert(v.nodes, 0, node)
		switch n := node.(type) {
		case *plan.Project:
			if n == v.viewRows {
				return v
			}
			node = n.Input
		case *plan.Filter:
			node = n.Input
		case *plan.Barrier:
			node = n.Input
		case *plan.Sort:
			node = n.Input
		case *plan.Scan:
			node = nil
			if n.Table.FileNode != 0 && n.Table.Kind != catalog.KindMaterialized {
				v.table = n.Table
				return v
			}
		default:
			node = nil
		}
	}
	pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot %s view "%s"`, commandVerbs[command], view.Name).
		WithDetail("Only a view that selects from one table, without grouping, DISTINCT, LIMIT or set operations, " +
			"is automatically updatable."))
	return nil
}

// CheckUpdatable reports whether commands can write through a view.
func CheckUpdatable(ctx Context, view *catalog.Relation) (err error) {
	defer pgerr.Catch(&err)
	newBinder(ctx).expandUpdatableView(view, view.Name, "UPDATE", nil)
	return nil
}

// UpdatableColumns returns the positions of the view's columns that a command can assign to.
// There are none if the view is not automatically updatable, or cannot be bound.
func UpdatableColumns(ctx Context, view *catalog.Relation) (positions []int) {
	var notUpdatable error
	defer pgerr.Catch(&notUpdatable)
	b := newBinder(ctx)
	v := b.expandUpdatableView(view, view.Name, "", nil)
	for i, c := range v.item.columns {
		if v.position(b.columns, c.col) >= 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

// viewTarget returns the table behind a view, with the view's check options.
func (b *binder) viewTarget(view *catalog.Relation, alias, command string) *plan.Target {
	if command == "COPY FROM" {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `cannot copy to view "%s"`, view.Name).
			WithHint("To enable copying to a view, provide an INSTEAD OF INSERT trigger."))
	}
	b.lock(view, rowExclusive)
	base := b.expandUpdatableView(view, alias, command, nil).table.Relation
	b.lock(base, rowExclusive)
	b.needsWrite(base, command)
	target := b.writeTarget(base, alias, command)
	v := b.expandUpdatableView(view, alias, command, target.Table)
	w := &writtenView{Relation: view, command: command, route: b.route(target.Table), defaults: v.defaults(b.columns)}
	for _, c := range v.item.columns {
		w.positions = append(w.positions, v.position(b.columns, c.col))
	}
	b.writtenThrough[target.Table] = w
	target.ViewChecks = v.checks()
	return target
}

// position returns the position of the table's column that col is a plain copy of, or -1.
func (v *updatableView) position(columns *plan.Columns, col plan.Col) int {
	for _, a := range slices.Backward(v.computed(len(v.nodes))) {
		if a.Col == col && a.Expr.Op == plan.Column {
			col = a.Expr.Col
		}
	}
	if info := columns.Info[col]; info.Table == v.table {
		return info.Position
	}
	return -1
}

// computed returns the assignments of the lowest few nodes, in the order in which they run.
func (v *updatableView) computed(nodes int) (all []plan.Assignment) {
	for _, node := range v.nodes[1:nodes] {
		if project, ok := node.(*plan.Project); ok {
			all = append(all, project.Compute...)
		}
	}
	return all
}

// CheckOption returns a view's check option: "local", "cascaded" or "".
func CheckOption(view *catalog.Relation) string {
	for _, option := range view.Options {
		if value, ok := strings.CutPrefix(option, "check_option="); ok {
			return value
		}
	}
	return ""
}

// checks returns the conditions that a written row must meet, the innermost first.
func (v *updatableView) checks() (checks []plan.ViewCheck) {
	var view *catalog.Relation
	var cascaded bool
	for i, node := range slices.Backward(v.nodes) {
		for _, view = range slices.Backward(v.viewsAt[node]) {
			cascaded = cascaded || CheckOption(view) == "cascaded"
		}
		filter, ok := node.(*plan.Filter)
		if !ok || !cascaded && CheckOption(view) == "" {
			continue
		}
		checks = slices.Insert(checks, 0, plan.ViewCheck{View: view.Name, Condition: withComputed(filter.Condition, v.computed(i))})
	}
	return checks
}

// columnPosition finds a column that a command assigns to, by the name that the command knows.
func (b *binder) columnPosition(t *plan.Table, name string, location int32) int {
	w := b.writtenThrough[t]
	if w == nil && b.definition == nil && b.recording == nil {
		return columnPosition(t.Relation, name, location)
	}
	if w == nil {
		position := slices.Index(b.columnNames(t.Relation), name)
		if position < 0 {
			return columnPosition(t.Relation, name, location)
		}
		b.recordUse(catalog.Use{OID: t.OID, Attnum: position + 1})
		return position
	}
	return w.position(columnPosition(w.Relation, name, location))
}

// position returns the table's column behind one of the view's, and fails if there is none.
func (w *writtenView) position(column int) int {
	if w.positions[column] < 0 {
		w.refuseColumn(column)
	}
	return w.positions[column]
}

func (w *writtenView) refuseColumn(column int) {
	verb := commandVerbs[w.command]
	pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `cannot %s column "%s" of view "%s"`, verb, w.Columns[column].Name, w.Name).
		WithDetail("View columns that are not columns of their base relation are not updatable."))
}

// withComputed makes e, which may be nil, compute those of a view's columns that it reads.
// Each is computed at the place where it is read, so any condition in e that guards it still does.
func withComputed(e *plan.Expr, computed []plan.Assignment) *plan.Expr {
	if e == nil || len(computed) == 0 {
		return e
	}
	if e.Op != plan.Column && e.Sub == nil {
		return e.MapArgs(func(arg *plan.Expr) *plan.Expr { return withComputed(arg, computed) })
	}
	for _, a := range slices.Backward(computed) {
		if e.Cols().Has(a.Col) {
			body := e
			e = plan.New(plan.Let, body.Type, a.Expr, body)
			e.Col = a.Col
			e.Typmod = body.Typmod
			e.Fields = body.Fields
		}
	}
	return e
}

// targetRowItem makes a FROM entry of t, which holds a row of the target's table. If the command writes through a view,
// the entry has the view's columns, and the assignments compute those that are not plain columns of t.
func (b *binder) targetRowItem(target, t *plan.Table) (*fromItem, []plan.Assignment) {
	w := b.writtenThrough[target]
	if w == nil {
		return b.tableItem(t, t.Alias), nil
	}
	v := b.expandUpdatableView(w.Relation, t.Alias, w.command, t)
	b.writtenThrough[t] = w
	v.item.table = t
	for i, position := range w.positions {
		if position >= 0 {
			v.item.columns[i].col = t.Col(position)
			v.item.rowColumns[i].col = t.Col(position)
		}
	}
	return v.item, v.computed(len(v.nodes))
}

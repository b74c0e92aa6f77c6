package bind

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// layers is a view that only filters and projects one table, perhaps through other views.
type layers struct {
	item *item
	// nodes runs from the scan of the table up to the view's own rows.
	nodes []plan.Node
	// tops gives the views whose rows a node produces, the innermost first.
	tops map[plan.Node][]*catalog.Relation
}

func (l *layers) scan() *plan.Scan { return l.nodes[0].(*plan.Scan) }

// writtenView is the view through which a command writes a table.
type writtenView struct {
	*catalog.Relation
	command string
	// positions gives the table's column behind each of the view's, or -1.
	positions []int
	route     []step
}

var commandVerbs = map[string]string{"INSERT": "insert into", "UPDATE": "update", "DELETE": "delete from"}

// peel expands a view for a write. over, if not nil, takes the place of its table.
func (b *binder) peel(view *catalog.Relation, name, command string, over *plan.Table) *layers {
	l := &layers{tops: map[plan.Node][]*catalog.Relation{}}
	b.standIn, b.viewTops = over, l.tops
	node, it := b.expandView(view, name)
	b.standIn, b.viewTops, l.item = nil, nil, it
	for node != nil && it.unlockable == "" {
		l.nodes = slices.Insert(l.nodes, 0, node)
		switch n := node.(type) {
		case *plan.Project:
			node = n.Input
		case *plan.Filter:
			node = n.Input
		case *plan.Sort:
			node = n.Input
		case *plan.Scan:
			node = nil
			if n.Table.Store != 0 {
				return l
			}
		default:
			node = nil
		}
	}
	pgerr.Raise(pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot %s view "%s"`, commandVerbs[command], view.Name).
		WithDetail("Only a view that selects from one table, without grouping, DISTINCT, LIMIT or set operations, is automatically updatable."))
	return nil
}

// CheckUpdatable reports whether commands can write through a view.
func CheckUpdatable(ctx Context, view *catalog.Relation) (err error) {
	defer pgerr.Catch(&err)
	newBinder(ctx).peel(view, view.Name, "UPDATE", nil)
	return nil
}

// viewTarget returns the table behind a view, with the view's check options.
func (b *binder) viewTarget(view *catalog.Relation, alias, command string) *plan.Target {
	if command == "COPY FROM" {
		fail(-1, pgerr.WrongObjectType, `cannot copy to view "%s"`, view.Name)
	} else if commandVerbs[command] == "" {
		unsupported(-1, `%s on view "%s"`, command, view.Name)
	}
	b.lock(view, rowExclusive)
	base := b.peel(view, alias, command, nil).scan().Table.Relation
	b.lock(base, rowExclusive)
	b.needsWrite(base, command)
	target := b.target(base, alias)
	requireCurrent(target, command)
	l := b.peel(view, alias, command, target.Table)
	w := &writtenView{Relation: view, command: command, route: b.route(target.Table)}
	for _, c := range l.item.columns {
		w.positions = append(w.positions, l.position(b.columns, c.col))
	}
	b.through[target.Table], target.ViewChecks = w, l.checks()
	return target
}

// position follows a column down through plain copies to the table.
func (l *layers) position(columns *plan.Columns, col plan.Col) int {
	for _, a := range slices.Backward(l.computed(len(l.nodes))) {
		if a.Col == col && a.Expr.Op == plan.Column {
			col = a.Expr.Col
		}
	}
	if info := columns.Info[col]; info.Table == l.scan().Table {
		return info.Position
	}
	return -1
}

// computed returns what the lowest nodes compute, in order.
func (l *layers) computed(nodes int) (all []plan.Assignment) {
	for _, node := range l.nodes[:nodes] {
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
func (l *layers) checks() (checks []plan.ViewCheck) {
	var view *catalog.Relation
	var cascaded bool
	for i, node := range slices.Backward(l.nodes) {
		for _, view = range slices.Backward(l.tops[node]) {
			cascaded = cascaded || CheckOption(view) == "cascaded"
		}
		filter, ok := node.(*plan.Filter)
		if !ok || !cascaded && CheckOption(view) == "" {
			continue
		}
		checks = slices.Insert(checks, 0, plan.ViewCheck{View: view.Name, Condition: withComputed(filter.Condition, l.computed(i))})
	}
	return checks
}

// columnPosition finds a column that a command assigns to, by the name that the command knows.
func (b *binder) columnPosition(t *plan.Table, name string, location int32) int {
	w := b.through[t]
	if w == nil {
		return columnPosition(t.Relation, name, location)
	}
	return w.position(columnPosition(w.Relation, name, location))
}

func (w *writtenView) position(column int) int {
	if w.positions[column] < 0 {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `cannot %s column "%s" of view "%s"`, commandVerbs[w.command], w.Columns[column].Name, w.Name).
			WithDetail("View columns that are not columns of their base relation are not updatable."))
	}
	return w.positions[column]
}

// withComputed makes e, which may be nil, compute those of a view's columns
// that it reads. Each is computed where it is read, and so stays behind its guards.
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
			e.Col, e.Typmod, e.Fields = a.Col, body.Typmod, body.Fields
		}
	}
	return e
}

// storedItem shows t, a row of the target's table, as the command's table or as
// its view. It also returns how the view's other columns are computed from t.
func (b *binder) storedItem(target, t *plan.Table) (*item, []plan.Assignment) {
	w := b.through[target]
	if w == nil {
		return b.tableItem(t, t.Alias), nil
	}
	l := b.peel(w.Relation, t.Alias, w.command, t)
	b.through[t], l.item.table = w, t
	for i, position := range w.positions {
		if position >= 0 {
			l.item.columns[i].col = t.Col(position)
		}
	}
	return l.item, l.computed(len(l.nodes))
}

package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// addTriggers binds the conditions of a table's triggers, for a write that fires them.
func (b *binder) addTriggers(t *plan.Target) {
	for i := range t.Triggers {
		trigger := plan.Trigger{Trigger: &t.Triggers[i]}
		if trigger.When != nil {
			if t.OldRow == nil {
				t.OldRow = b.newTable(t.Relation, "old")
			}
			trigger.Condition = b.storedCondition(trigger.When, t.OldRow, t.Table)
		}
		t.Fired = append(t.Fired, trigger)
	}
}

func (b *binder) storedCondition(source *catalog.Source, old, updated *plan.Table) *plan.Expr {
	return b.inTableDefinition(source, func(tree *pg.Node) *plan.Expr { return b.triggerCondition(tree, old, updated) })
}

// triggerCondition binds a WHEN, in which OLD and NEW are the two tables.
func (b *binder) triggerCondition(node *pg.Node, old, updated *plan.Table) *plan.Expr {
	s := &scope{clause: clause{name: "trigger WHEN conditions"}, items: []*fromItem{b.tableItem(old, "old"), b.tableItem(updated, "new")}}
	return b.argumentOf("WHEN", b.expr(s, node), types.Bool)
}

// DefineCondition checks a trigger's WHEN and returns its stored form.
func DefineCondition(ctx Context, r *catalog.Relation, t *catalog.Trigger, node *pg.Node) (_ *catalog.Source, err error) {
	defer pgerr.Catch(&err)
	b := newRecorder(ctx)
	old, updated := b.newTable(r, "old"), b.newTable(r, "new")
	if t.Before {
		b.unwrittenRow = updated
	}
	reads := b.triggerCondition(node, old, updated).Cols()
	readsOld, readsNew := reads.Overlaps(old.AllCols()), reads.Overlaps(updated.AllCols())
	switch {
	case !t.ForEachRow && (readsOld || readsNew):
		fail(noLocation, pgerr.InvalidObjectDefinition, "statement trigger's WHEN condition cannot reference column values")
	case readsOld && t.Events&catalog.OnInsert != 0:
		fail(noLocation, pgerr.InvalidObjectDefinition, "INSERT trigger's WHEN condition cannot reference OLD values")
	case readsNew && t.Events&catalog.OnDelete != 0:
		fail(noLocation, pgerr.InvalidObjectDefinition, "DELETE trigger's WHEN condition cannot reference NEW values")
	}
	for i, c := range r.Columns {
		if t.Before && c.Generated && reads.Has(updated.Col(i)) {
			fail(noLocation, pgerr.InvalidObjectDefinition, "BEFORE trigger's WHEN condition cannot reference NEW generated columns")
		}
	}
	b.recording.SQL, err = parser.Deparse(node)
	return b.recording, err
}

// TraceCondition binds a trigger's WHEN by itself, to print it or, for TRUNCATE, to run it.
func TraceCondition(ctx Context, r *catalog.Relation, t *catalog.Trigger) (_ *plan.Expr, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	return b.storedCondition(t.When, b.newTable(r, "old"), b.newTable(r, "new")), b.trace, nil
}

// commandEvents gives the events that a command may cause.
var commandEvents = map[string]catalog.TriggerEvents{
	"INSERT": catalog.OnInsert, "COPY FROM": catalog.OnInsert, "UPDATE": catalog.OnUpdate, "DELETE": catalog.OnDelete,
	"MERGE": catalog.OnInsert | catalog.OnUpdate | catalog.OnDelete,
}

// viewRows reads a view into t, where its INSTEAD OF triggers find the old row.
func (b *binder) viewRows(t *plan.Table) *plan.Project {
	node, it := b.expandView(t.Relation, t.Alias)
	rows := &plan.Project{Input: node}
	rows.Compute = append(rows.Compute, plan.Assignment{Col: t.Ref, Expr: plan.Constant(types.Bytea, types.NewString(""))})
	for i, c := range it.rowColumns {
		rows.Compute = append(rows.Compute, plan.Assignment{Col: t.Col(i), Expr: b.columns.Ref(c.col)})
	}
	return rows
}

// requireInsteadOf refuses a MERGE into a view that has INSTEAD OF triggers for only some of the actions.
func requireInsteadOf(modify *plan.Modify) {
	view := modify.Target.Relation
	for _, a := range modify.Actions {
		if view.Kind == catalog.KindView && a.Kind.Event()&^view.InsteadOf() != 0 {
			pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `cannot merge into view "%s"`, view.Name).
				WithDetail("MERGE is not supported for views with INSTEAD OF triggers for some actions but not all."))
		}
	}
}

// transitionTable returns the transition table that a name stands for, or nil. A stored definition sees none.
func (b *binder) transitionTable(n *pg.RangeVar) *catalog.Relation {
	if b.Variables == nil || n.Schemaname != "" || b.definition != nil || b.recording != nil {
		return nil
	}
	return b.Variables.TransitionTable(n.Relname)
}

func (b *binder) scanTransitionTable(r *catalog.Relation, n *pg.RangeVar) (plan.Node, *fromItem) {
	t := b.newTable(r, aliasOf(n))
	it := &fromItem{name: r.Name, unlockable: "a transition table"}
	for _, i := range r.LiveColumns() {
		it.columns = append(it.columns, column{name: r.Columns[i].Name, col: t.Col(i)})
	}
	return &plan.Scan{Table: t}, it
}

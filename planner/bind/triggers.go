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

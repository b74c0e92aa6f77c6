package table

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/types"
)

// Firing is one call of a trigger.
type Firing struct {
	Table   *catalog.Relation
	Trigger *catalog.Trigger
	Event   catalog.TriggerEvents
	// Role is the one to call it as, or zero for the present one.
	Role catalog.OID
	// Old and New have a value for each column, dropped ones too. One that the event lacks is nil.
	Old, New []types.Value
	// Assigns reports whether the UPDATE sets a column. It is set for a BEFORE ROW trigger.
	Assigns func(position int) bool
	// Transition is set if the trigger has transition tables.
	Transition *Transition
}

// Transition holds the rows that one command has written in a table, before and after, with a value for each column.
type Transition struct{ Old, New *spill.Buffer }

// TransitionEvent returns the event of kind OldRow or NewRow.
func TransitionEvent(kind EventKind, table catalog.OID, command catalog.TriggerEvents, row []types.Value) Event {
	return Event{Kind: kind, Table: table, Values: slices.Concat([]types.Value{types.NewInt(int64(command))}, row)}
}

// AsEvent returns the firing in the form that is queued.
func (f Firing) AsEvent() Event {
	kind := RowTrigger
	switch {
	case f.Trigger.ForEachRow:
	case f.Trigger.Before:
		kind = BeforeStatement
	default:
		kind = AfterStatement
	}
	values := slices.Concat([]types.Value{types.NewInt(int64(f.Event)), types.NewInt(int64(f.Role))}, f.Old, f.New)
	return Event{Kind: kind, Table: f.Table.OID, Constraint: f.Trigger.OID, Values: values}
}

// IsTrigger reports whether the event came from AsEvent or TransitionEvent.
func (e Event) IsTrigger() bool { return e.Kind >= RowTrigger }

// Firing is the inverse of AsEvent. Its Trigger is nil if that has been dropped.
func (e Event) Firing(r *catalog.Relation) Firing {
	f := Firing{Table: r, Trigger: r.Trigger(e.Constraint), Event: catalog.TriggerEvents(e.Values[0].Int())}
	f.Role = catalog.OID(e.Values[1].Int())
	switch rows := e.Values[2:]; {
	case e.Kind != RowTrigger:
	case f.Event == catalog.OnInsert:
		f.New = rows
	case f.Event == catalog.OnDelete:
		f.Old = rows
	default:
		f.Old = rows[:len(rows)/2]
		f.New = rows[len(rows)/2:]
	}
	return f
}

package catalog

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Trigger is a trigger of a table or a view. Only a constraint trigger can be deferrable.
type Trigger struct {
	Constraint
	IsConstraint bool          `json:"is_constraint,omitempty"`
	Function     OID           `json:"function"`
	Args         []string      `json:"args,omitempty"`
	Before       bool          `json:"before,omitempty"`
	Instead      bool          `json:"instead,omitempty"` // implies Before and ForEachRow
	ForEachRow   bool          `json:"for_each_row,omitempty"`
	Events       TriggerEvents `json:"events"`
	// Columns holds the positions of those in UPDATE OF.
	Columns []int   `json:"columns,omitempty"`
	When    *Source `json:"when,omitempty"`
	Firing  Firing  `json:"firing"`
	// These name the transition tables, if it has them.
	OldTable string `json:"old_table,omitempty"`
	NewTable string `json:"new_table,omitempty"`
}

// The built-in trigger functions, which are not Routines.
const (
	SuppressRedundantUpdates OID = 1291
	UpdateTSVector           OID = 3752
	UpdateTSVectorByColumn   OID = 3753
)

// BuiltinTriggers has their names.
var BuiltinTriggers = map[OID]string{
	SuppressRedundantUpdates: "suppress_redundant_updates_trigger",
	UpdateTSVector:           "tsvector_update_trigger",
	UpdateTSVectorByColumn:   "tsvector_update_trigger_column",
}

// Equal reports whether two triggers would be stored alike.
func (t *Trigger) Equal(other *Trigger) bool {
	return bytes.Equal(pgerr.Must(json.Marshal(t)), pgerr.Must(json.Marshal(other)))
}

// HasTransitionTables reports whether the trigger has a REFERENCING clause.
func (t *Trigger) HasTransitionTables() bool { return t.OldTable != "" || t.NewTable != "" }

// InsteadOf returns the commands for which a view has INSTEAD OF triggers.
func (r *Relation) InsteadOf() (events TriggerEvents) {
	for _, t := range r.Triggers {
		if t.Instead {
			events |= t.Events
		}
	}
	return events
}

// TriggerEvents is a set of commands, with the bits of pg_trigger.tgtype.
type TriggerEvents uint8

// The commands that fire triggers.
const (
	OnInsert TriggerEvents = 4 << iota
	OnDelete
	OnUpdate
	OnTruncate
)

// AllTriggerEvents lists them in the order in which PostgreSQL prints them.
var AllTriggerEvents = []TriggerEvents{OnInsert, OnDelete, OnUpdate, OnTruncate}

// Keyword names one command.
func (e TriggerEvents) Keyword() string {
	return []string{"INSERT", "DELETE", "UPDATE", "TRUNCATE"}[slices.Index(AllTriggerEvents, e)]
}

// Firing says under which session_replication_role a trigger fires, as in pg_trigger.tgenabled.
type Firing string

// The choices of ENABLE and DISABLE TRIGGER.
const (
	FiresOnOrigin  Firing = "O"
	FiresOnReplica Firing = "R"
	FiresAlways    Firing = "A"
	FiresNever     Firing = "D"
)

// FiresOn reports whether a command fires the trigger, in a session that is a replica or not.
func (t *Trigger) FiresOn(event TriggerEvents, replica bool) bool {
	enabled := t.Firing == FiresAlways || t.Firing == FiresOnReplica && replica || t.Firing == FiresOnOrigin && !replica
	return enabled && t.Events&event != 0
}

// Timing returns BEFORE, AFTER or INSTEAD OF.
func (t *Trigger) Timing() string {
	switch {
	case t.Instead:
		return "INSTEAD OF"
	case t.Before:
		return "BEFORE"
	}
	return "AFTER"
}

// Level returns ROW or STATEMENT.
func (t *Trigger) Level() string {
	if t.ForEachRow {
		return "ROW"
	}
	return "STATEMENT"
}

// Needs reports whether a trigger of a table depends on an object or a column.
func (t *Trigger) Needs(table OID, use Use) bool {
	return t.Function == use.OID || t.When.Needs(use) || use.OID == table && slices.Contains(t.Columns, use.Attnum-1)
}

func (r *Relation) triggerWhere(match func(Trigger) bool) *Trigger {
	if i := slices.IndexFunc(r.Triggers, match); i >= 0 {
		return &r.Triggers[i]
	}
	return nil
}

// Trigger returns the trigger with an OID, or nil.
func (r *Relation) Trigger(oid OID) *Trigger {
	return r.triggerWhere(func(t Trigger) bool { return t.OID == oid })
}

// TriggerNamed returns the trigger with a name, or nil.
func (r *Relation) TriggerNamed(name string) *Trigger {
	return r.triggerWhere(func(t Trigger) bool { return t.Name == name })
}

package subscriber

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// conflict is a way in which the local rows do not suit a change.
type conflict int

const (
	insertExists conflict = iota
	updateExists
	updateMissing
	deleteMissing
	conflictKinds
)

// conflictNames are PostgreSQL's.
var conflictNames = [conflictKinds]string{"insert_exists", "update_exists", "update_missing", "delete_missing"}

// conflictExists counts a change that breaks a unique key, and returns the error that stops the subscription.
func (a *applier) conflictExists(t *target, command byte, violation error) error {
	kind := insertExists
	if command == updateRow {
		kind = updateExists
	}
	a.report(func(st *status) { st.counts.conflicts[kind]++ })
	e := pgerr.From(violation)
	e.Message = `conflict detected on relation "` + t.name() + `": conflict=` + conflictNames[kind] + ": " + e.Message
	return e.WithHint("Remove the local row, or leave the transaction out with ALTER SUBSCRIPTION ... SKIP.")
}

// conflictMissing notes a change whose row is not here. As in PostgreSQL that stops nothing: it
// is what a subscription without a first copy, or to a publication without insertions, must expect.
func (a *applier) conflictMissing(t *target, command byte) {
	kind := updateMissing
	if command == deleteRow {
		kind = deleteMissing
	}
	a.missing[kind]++
	if a.missing[kind] == 1 && a.missed[kind] == 0 { // once in a batch
		a.Log().Warn("conflict detected: the row to change was not found", "subscription", a.sub.Name, "relation", t.name(),
			"conflict", conflictNames[kind], "lsn", types.FormatLSN(a.finish()))
	}
}

// mayBeSuppressed reports whether a trigger, and not a missing row, may be why a command wrote nothing.
func (t *target) mayBeSuppressed(command byte) bool {
	event := catalog.OnUpdate
	if command == deleteRow {
		event = catalog.OnDelete
	}
	return slices.ContainsFunc(t.local.Triggers, func(trigger catalog.Trigger) bool {
		return trigger.Before && trigger.ForEachRow && trigger.FiresOn(event, true)
	})
}

// describe puts an error on one line.
func describe(e *pgerr.Error) string {
	parts := slices.DeleteFunc([]string{e.Message, e.Detail, e.Where}, func(part string) bool { return part == "" })
	for i, part := range parts {
		parts[i] = strings.TrimSuffix(strings.ReplaceAll(part, "\n", "; "), ".")
	}
	return strings.Join(parts, "; ")
}

package table

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// EventKind is the kind of work that a write leaves for later.
type EventKind uint8

// The kinds of event, with what their Values hold.
const (
	CheckParent    EventKind = iota // the referencing values
	ParentDeleted                   // the old key
	ParentUpdated                   // the old key and then the new
	CheckUnique                     // the key
	CheckExclusion                  // none
	// These hold what Firing.AsEvent puts there.
	RowTrigger
	BeforeStatement
	AfterStatement
	// These add a row to a transition table. They hold the command, as a firing does, and then the row.
	OldRow
	NewRow
)

// Event is work on a constraint that involves other rows, or a call of a trigger.
type Event struct {
	Kind EventKind
	// Table has the constraint: for a foreign key, it is the referencing table.
	Table, Constraint catalog.OID
	Values            []types.Value
	// Row is what a deferrable check is about: the referencing row, or the entry in the unique index.
	// For a parent row in a partition, it is just the prefix of that partition.
	Row txn.Ref
	// Value is the lock that the writers of one value in a unique index share.
	Value txn.Ref
}

// pick adds some columns of a row to the values of the next event.
func (w *Writer) pick(from []types.Value, columns []int) {
	for _, position := range columns {
		w.eventValues = append(w.eventValues, from[position])
	}
}

// queueReferences queues the actions of foreign keys whose parent row has changed from old to row, or is deleted if that is nil.
func (w *Writer) queueReferences(references []catalog.Reference, old, row []types.Value) error {
	for _, r := range references {
		columns := r.Key.ParentColumns
		if old == nil || row != nil && !w.anyChanged(columns) {
			continue
		}
		kind := ParentDeleted
		w.eventValues = w.eventValues[:0]
		w.pick(old, columns)
		if slices.ContainsFunc(w.eventValues, types.Value.IsNull) {
			continue
		}
		if row != nil {
			kind = ParentUpdated
			w.pick(row, columns)
		}
		event := Event{Kind: kind, Table: r.Child.OID, Constraint: r.Key.OID, Values: w.eventValues}
		if r.Key.Parent != w.target.OID && !w.target.IsPartitioned() {
			event.Row.Key = Prefix(w.target.FileNode)
		}
		if err := w.queueForeignKey(event); err != nil {
			return err
		}
	}
	return nil
}

// queueForeignKeys takes the row before a write, or nil, the row after, and where it now is. movedOwn says that
// the write moved a row which this transaction had written, so that checks queued earlier will not find it.
func (w *Writer) queueForeignKeys(old, row []types.Value, now txn.Ref, movedOwn bool) error {
	if err := w.queueReferences(w.target.References, old, row); err != nil {
		return err
	}
	for i := range w.target.ForeignKeys {
		fk := &w.target.ForeignKeys[i]
		needsCheck := old == nil || movedOwn && fk.Deferrable || w.anyChanged(fk.Columns)
		if !needsCheck {
			continue
		}
		w.eventValues = w.eventValues[:0]
		w.pick(row, fk.Columns)
		someValue := slices.ContainsFunc(w.eventValues, func(v types.Value) bool { return !v.IsNull() })
		if slices.ContainsFunc(w.eventValues, types.Value.IsNull) && (!fk.MatchFull || !someValue) {
			continue
		}
		event := Event{Kind: CheckParent, Table: w.target.OID, Constraint: fk.OID, Values: w.eventValues}
		if fk.Deferrable {
			event.Row = now
		}
		if err := w.queueForeignKey(event); err != nil {
			return err
		}
	}
	return nil
}

// check enforces NOT NULL and CHECK on Row, and claims the memory to store it.
func (w *Writer) check() error {
	t := w.target
	if err := w.memory.ReserveRow(w.Row, quota.Copies); err != nil {
		return err
	}
	for i, v := range w.Row {
		if c := &t.Columns[i]; v.IsNull() && c.NotNull && !c.Dropped {
			if t.Rebuilding {
				return NullsFound(t.Schema, t.Relation, c.Name)
			}
			err := w.rowViolation(pgerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`,
				c.Name, t.Name)
			err.Column = c.Name
			return err
		}
	}
	for i, condition := range w.checks {
		v, err := condition()
		if err != nil {
			return err
		}
		if name := t.Checks[i].Name; !v.IsNull() && !v.Bool() {
			if t.Rebuilding {
				return CheckFailed(t.Schema, t.Relation, name)
			}
			err := w.rowViolation(pgerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, t.Name, name)
			err.Constraint = name
			return err
		}
	}
	return nil
}

// CheckViews tests Row against the check options of the views that it is written through.
func (w *Writer) CheckViews() error {
	for i, isVisible := range w.viewChecks {
		ok, err := isVisible()
		if err != nil {
			return err
		}
		if !ok {
			return w.rowViolation(pgerr.WithCheckOptionViolation, `new row violates check option for view "%s"`,
				w.target.ViewChecks[i].View)
		}
	}
	return nil
}

// Violation returns an error that names a table and, if not empty, a constraint in its fields.
func Violation(code pgerr.Code, schema string, r *catalog.Relation, constraint, format string, args ...any) *pgerr.Error {
	err := pgerr.New(code, format, args...)
	err.Schema = schema
	err.Table = r.Name
	err.Constraint = constraint
	return err
}

// NullsFound is the error for existing rows that break a new NOT NULL.
func NullsFound(schema string, r *catalog.Relation, column string) error {
	err := Violation(pgerr.NotNullViolation, schema, r, "", `column "%s" of relation "%s" contains null values`, column, r.Name)
	err.Column = column
	return err
}

// CheckFailed is the error for existing rows that break a new CHECK.
func CheckFailed(schema string, r *catalog.Relation, name string) error {
	return Violation(pgerr.CheckViolation, schema, r, name, `check constraint "%s" of relation "%s" is violated by some row`, name, r.Name)
}

// Duplicate is the error for a second row with the key that KeyText rendered. The user sees it only with the right to read it.
func Duplicate(cat *catalog.Path, r *catalog.Relation, ix *catalog.Index, key string, building bool) error {
	message := `duplicate key value violates unique constraint "%s"`
	detail := "Key %s already exists."
	if building {
		message = `could not create unique index "%s"`
		detail = "Key %s is duplicated."
	}
	err := Violation(pgerr.UniqueViolation, cat.Schema(r.Parent).Name, r, ix.Name, message, ix.Name)
	if cat.User.MayBeShown(r, ix.KeyColumns()...) {
		return err.WithDetail(detail, key)
	}
	return err
}

// maxShownBytes is where PostgreSQL cuts a value of a failing row.
const maxShownBytes = 64

// rowViolation shows the columns of Row that the user may read.
func (w *Writer) rowViolation(code pgerr.Code, format string, args ...any) *pgerr.Error {
	var texts []string
	r, user := w.target.Relation, w.conn.Catalog().User
	shown := slices.DeleteFunc(r.LiveColumns(), func(i int) bool { return !user.MayBeShown(r, i) })
	for _, i := range shown {
		text := valueText(w.env.Style(), w.target.Types[i], w.Row[i])
		if len(text) > maxShownBytes {
			text = strings.ToValidUTF8(text[:maxShownBytes], "") + "..."
		}
		texts = append(texts, text)
	}
	err := Violation(code, w.target.Schema, r, "", format, args...)
	switch {
	case user.MayBeShown(r):
		return err.WithDetail("Failing row contains (%s).", strings.Join(texts, ", "))
	case len(shown) > 0:
		return err.WithDetail("Failing row contains (%s) = (%s).", strings.Join(r.ColumnNames(shown), ", "), strings.Join(texts, ", "))
	}
	return err
}

func (w *Writer) duplicate(ix *index) error {
	ts := make([]*types.Type, len(ix.Exprs))
	for i, e := range ix.Exprs {
		ts[i] = e.Type
	}
	key := KeyText(w.env.Style(), w.conn.KeyNames(w.target.Relation, ix.Index.Index), ts, ix.updated.values)
	return Duplicate(w.conn.Catalog(), w.target.Relation, ix.Index.Index, key, w.target.Rebuilding)
}

func (w *Writer) keyTooLong(ix *index, size int) error {
	return Violation(pgerr.ProgramLimitExceeded, w.target.Schema, w.target.Relation, ix.Name,
		`index row size %d exceeds maximum %d for index "%s"`, size, txn.MaxKeyBytes, ix.Name).
		WithHint("Consider an index on a hash of the value.")
}

// queueForeignKey drops the event where PostgreSQL's trigger for the key would not fire.
func (w *Writer) queueForeignKey(e Event) error {
	if w.conn.IsReplica() || slices.Contains(w.target.DisabledKeys, e.Constraint) {
		return nil
	}
	return w.conn.Queue(e)
}

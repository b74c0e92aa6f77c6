package plan

import "github.com/txdb/txdb/sql/catalog"

// Target is a table that is written. Its columns hold the new row, and its
// indexes and constraints are bound to them.
type Target struct {
	*Table
	Schema     string
	Generated  []Assignment        // computes the generated columns
	Conditions []*Expr             // one for each of the relation's Checks
	References []catalog.Reference // the foreign keys that refer to the table
	ViewChecks []ViewCheck
	// InPartition, for a partition, tests that the new row belongs in it.
	InPartition *Expr
	// Lineage holds the links from the table up to all its ancestors.
	Lineage []Link
	// Fired holds the table's triggers, unless DDL is writing it. Their conditions read the old row from OldRow.
	Fired  []Trigger
	OldRow *Table
	// Escrow is set for an UPDATE of a table that can take reservations.
	Escrow *Escrow
	// Rebuilding says that the rows already exist, and DDL is storing them anew.
	Rebuilding bool
}

// Trigger is a trigger with its WHEN, if it has one, bound.
type Trigger struct {
	*catalog.Trigger
	Condition *Expr
}

// ViewCheck is the condition of a view WITH CHECK OPTION, over the new row.
type ViewCheck struct {
	View      string
	Condition *Expr
}

// ActionKind is what a write does to a row.
type ActionKind uint8

// The kinds of action.
const (
	DoNothing ActionKind = iota
	DoInsert
	DoUpdate
	DoDelete
	DoBackfill // adds the row to the target's indexes
)

// String returns the action's keyword.
func (k ActionKind) String() string {
	return [...]string{"NOTHING", "INSERT", "UPDATE", "DELETE", "BACKFILL"}[k]
}

// Event returns the event for which the action fires triggers, or zero.
func (k ActionKind) Event() catalog.TriggerEvents {
	return [...]catalog.TriggerEvents{DoInsert: catalog.OnInsert, DoUpdate: catalog.OnUpdate, DoDelete: catalog.OnDelete, DoBackfill: 0}[k]
}

// MatchKind is the kind of joined row that an action of MERGE applies to.
type MatchKind uint8

// The kinds of joined row.
const (
	Matched MatchKind = iota
	OnlyInSource
	OnlyInTarget
)

// Action is one way to write a row.
type Action struct {
	Kind      ActionKind
	When      MatchKind
	Condition *Expr
	// Prepare computes what several of Values share, as the subquery of SET (a, b) = (SELECT ...).
	Prepare []Assignment
	// Values has an entry for each column. Nil leaves the column as it was,
	// or NULL in a new row.
	Values []*Expr
	// Sums, in the plan of a Reservation, gives for each of Values the column of Prepare that has it before any rounding.
	Sums []Col
	// Check, if set, reads the new row as the BEFORE triggers have left it, and raises an error if a policy forbids that row.
	Check *Expr
}

// OnConflict says what an INSERT does about a duplicate in one of Arbiters.
// The existing row goes to Modify.Old and the proposed one to Excluded.
type OnConflict struct {
	Arbiters []*Index
	// AnyKey says that there is no conflict target, so that a partition's own keys are arbiters too.
	AnyKey bool
	// Keys and Where are the conflict target, if it lists columns. The optimizer
	// then keeps those of Arbiters that have these keys, and whose predicate Where implies.
	Keys     []*Expr
	Where    *Expr
	Action   Action
	Excluded *Table
}

// Merge holds what only MERGE needs.
type Merge struct {
	On *Expr
	// View, if the target is written through one, produces its rows. The optimizer turns it into Modify.Recheck.
	View Node
	// InSource is NULL in a row that only the target has.
	InSource Col
	// SourceCols are nulled when a recheck finds that the rows no longer match.
	SourceCols []Col
	// Performed receives the action's keyword, for merge_action().
	Performed Col
}

// Modify applies the first action that fits to each input row, and produces
// the rows that it wrote.
type Modify struct {
	Properties
	Input      Node
	Target     *Target
	Old        *Table // holds the existing row; nil for an INSERT that cannot update
	Actions    []Action
	OnConflict *OnConflict
	Merge      *Merge
	Recheck    []RecheckStep
	// OneRow stops it once it has written a row.
	OneRow bool
}

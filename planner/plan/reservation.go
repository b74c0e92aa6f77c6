package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
)

// Reservation describes an UPDATE that does nothing but add to reservable columns, and reads none of them otherwise.
type Reservation struct {
	// Columns names those that it adds to, and Read those that it reads. A descendant has them under the same names.
	Columns, Read []string
}

// Suits reports whether a table, which may be a descendant of the one named, can take the update as a reservation.
func (r *Reservation) Suits(table *catalog.Relation) bool {
	isReservable := func(name string) bool { return table.Columns[table.ColumnIndex(name)].Reservable() }
	isOrdinary := func(name string) bool { return !isReservable(name) }
	return !slices.ContainsFunc(r.Columns, isOrdinary) && !slices.ContainsFunc(r.Read, isReservable)
}

// isShownToTriggers reports whether a trigger of the table gets the rows of the update.
func (r *Reservation) isShownToTriggers(table *catalog.Relation) bool {
	isSet := func(position int) bool { return slices.Contains(r.Columns, table.Columns[position].Name) }
	isGenerated := func(position int) bool { return table.Columns[position].Generated } // which a BEFORE trigger makes count as set
	return slices.ContainsFunc(table.Triggers, func(t catalog.Trigger) bool {
		getsRows := t.ForEachRow || t.OldTable != "" || t.NewTable != ""
		mayFire := t.Columns == nil || slices.ContainsFunc(t.Columns, isSet) || slices.ContainsFunc(t.Columns, isGenerated)
		return t.Events&catalog.OnUpdate != 0 && getsRows && mayFire
	})
}

// IgnoresReservations reports whether the scan's table has reservable columns, and the statement uses nothing that a reservation changes.
func (s *Scan) IgnoresReservations() bool {
	t := s.Table
	reservable := t.ReservableColumns()
	if reservable == nil || t.SystemRead.Has(t.SystemCol(XMin)) {
		return false
	}
	if root := t.Root(); root.Reservation != nil {
		r := root.Reservation
		return r.Suits(t.Relation) && !r.isShownToTriggers(t.Relation) && !r.isShownToTriggers(root.Relation)
	}
	read := s.Needed.Union(s.Filter.Cols())
	return !slices.ContainsFunc(reservable, func(position int) bool { return read.Has(t.Col(position)) })
}

// EscrowCheck is a check, of a table or of a column's domain, that reads reservable columns. If it
// holds for each combination of their least and greatest values, it holds for all values between.
type EscrowCheck struct {
	Name      string
	OfDomain  bool
	Condition *Expr
	Columns   []int // the positions of the reservable columns that it reads
}

// Escrow is what a table's reservations must keep true.
type Escrow struct{ Checks []EscrowCheck }

// IsAssignmentCast reports whether e is one of the implicit steps that fit a value to a column.
func (e *Expr) IsAssignmentCast() bool {
	return e.Syntax == AsImplicitCast && (e.Op == Call || e.Op == Relabel || e.Op == FitTypmod)
}

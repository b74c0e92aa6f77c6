package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/escrow"
)

// Reserver makes a Writer's updates as reservations.
type Reserver struct {
	w       *Writer
	columns []reservableColumn // by rising position
	checks  []escrowCheck
	decoder *Decoder
	admit   txn.Admission

	delta escrow.Delta // what Measure found
	saved []types.Value
}

type reservableColumn struct {
	position int
	base     *types.Type
	typmod   int32
	// unrounded, if set, is the new value before it was rounded for the column.
	unrounded *types.Value
	// extremes is the least and the greatest value that the column could come to have.
	extremes [2]types.Value
}

type escrowCheck struct {
	plan.EscrowCheck
	holds   eval.Func
	columns []*reservableColumn
}

// NewReserver compiles the Escrow of a writer's target. unrounded gives, by position, the slots of the sums that are numeric.
func NewReserver(c *eval.Compiler, w *Writer, unrounded map[int]*types.Value) *Reserver {
	t := w.target
	r := &Reserver{w: w, decoder: NewDecoder(t.Table, t.DataCols(), c.Slots), saved: make([]types.Value, len(w.Row))}
	r.admit = r.judge
	positions := t.ReservableColumns()
	for _, position := range positions {
		typ := t.Types[position]
		column := reservableColumn{position: position, base: typ, typmod: t.Columns[position].Typmod, unrounded: unrounded[position]}
		if typ.Base != nil {
			column.base, column.typmod = typ.Base, typ.BaseTypmod
		}
		r.columns = append(r.columns, column)
	}
	for _, bound := range t.Escrow.Checks {
		check := escrowCheck{EscrowCheck: bound, holds: c.Compile(bound.Condition)}
		for _, position := range bound.Columns {
			check.columns = append(check.columns, &r.columns[slices.Index(positions, position)])
		}
		r.checks = append(r.checks, check)
	}
	return r
}

// Measure notes what the writer's Row adds to old. It reports false if the same update would not add as much to any other value.
func (r *Reserver) Measure(old []types.Value) (commutes bool, err error) {
	w := r.w
	if _, err := w.Compare(old); err != nil {
		return false, err
	}
	for position, changed := range w.changed {
		if changed && !w.target.Columns[position].Reservable() { // a generated column that follows newer rules
			return false, nil
		}
	}
	r.delta = nil
	for i := range r.columns {
		c := &r.columns[i]
		before, wasFinite := finiteNumber(c.base, old[c.position])
		after, isFinite := finiteNumber(c.base, w.Row[c.position])
		switch {
		case wasFinite && isFinite && c.isRoundedFromHalf(after):
			return false, nil
		case !w.changed[c.position]:
		case !wasFinite || !isFinite:
			return false, nil
		default:
			r.delta = append(r.delta, escrow.Amount{Column: c.position, Value: after.AddFinite(before.Neg())})
		}
	}
	return true, nil
}

// isRoundedFromHalf reports whether the sum lay midway between two values of the column. Which it then gets depends on its sign.
func (c *reservableColumn) isRoundedFromHalf(stored numeric.Number) bool {
	if c.unrounded == nil {
		return false
	}
	scale := 0
	if c.typmod >= 0 {
		_, scale = types.NumericTypmod(c.typmod)
	}
	lost := c.unrounded.Numeric().AddFinite(stored.Neg())
	twice := lost.AddFinite(lost)
	return !lost.IsZero() && twice.Round(scale).Cmp(twice) == 0
}

// RequireUnchangedBy calls the BEFORE triggers, and fails if they go on with another row than was measured.
func (r *Reserver) RequireUnchangedBy(fire func() (proceed bool, err error)) (proceed bool, err error) {
	w := r.w
	copy(r.saved, w.Row)
	if proceed, err := fire(); !proceed {
		return false, err
	}
	if _, err := w.Compare(r.saved); err != nil {
		return false, err
	}
	if position := slices.Index(w.changed, true); position >= 0 {
		return false, Violation(pgerr.FeatureNotSupported, w.target.Schema, w.target.Relation, "",
			`a BEFORE trigger cannot change the row of a reservation in relation "%s"`, w.target.Name).
			WithDetail(`A trigger changed column "%s".`, w.target.Columns[position].Name).
			WithHint("Limit the trigger to the other columns, with UPDATE OF.")
	}
	return true, nil
}

// Reserve makes the measured update of a row that is locked ForReservation. The row as the transaction sees it is checked too.
func (r *Reserver) Reserve(view *txn.View, row txn.Ref) error {
	w := r.w
	if err := w.check(); err != nil {
		return err
	}
	if err := w.relock(view, row, txn.ForReservation, plan.DoUpdate); err != nil {
		return err
	}
	copy(r.saved, w.Row)
	err := view.Reserve(row, r.delta, r.admit)
	copy(w.Row, r.saved)
	if err != nil {
		return err
	}
	w.Written = row.Key
	return w.CheckViews()
}

// judge is a txn.Admission. It overwrites the writer's Row.
func (r *Reserver) judge(row []byte, outcomes escrow.Range) error {
	r.decoder.Columns(row)
	for i := range r.columns {
		c := &r.columns[i]
		for end, delta := range [...]escrow.Delta{outcomes.Low, outcomes.High} {
			value, fits := c.plus(r.w.Row[c.position], delta.Of(c.position))
			if !fits {
				return r.errOutOfRange(c)
			}
			c.extremes[end] = value
		}
	}
	for i := range r.checks {
		if err := r.testExtremes(&r.checks[i]); err != nil {
			return err
		}
	}
	return nil
}

// plus returns a value of the column with an amount added, and whether the column can hold that.
func (c *reservableColumn) plus(v types.Value, amount numeric.Number) (_ types.Value, fits bool) {
	before, isFinite := finiteNumber(c.base, v)
	if !isFinite {
		return v, true
	}
	sum, err := before.Add(amount)
	if err != nil {
		return types.Null, false
	}
	if c.base == types.Numeric {
		v, err = c.base.ApplyTypmod(types.NewNumeric(sum), c.typmod, false)
		return v, err == nil
	}
	n, fits := sum.Int64()
	unused := 64 - 8*int(c.base.Len)
	return types.NewInt(n), fits && n<<unused>>unused == n
}

func (r *Reserver) testExtremes(check *escrowCheck) error {
	for combination := range 1 << len(check.columns) {
		for i, c := range check.columns {
			r.w.Row[c.position] = c.extremes[combination>>i&1]
		}
		holds, err := check.holds()
		if err != nil {
			return err
		}
		if !holds.IsNull() && !holds.Bool() {
			return r.errCouldViolate(check)
		}
	}
	return nil
}

const (
	escrowCause = "With the reservations that other transactions have made"
	escrowHint  = "A reservation must be valid whichever of the pending ones commit."
)

func (r *Reserver) errOutOfRange(c *reservableColumn) error {
	t := r.w.target
	name := t.Columns[c.position].Name
	err := Violation(pgerr.NumericValueOutOfRange, t.Schema, t.Relation, "", "%s out of range", c.base.Format(c.typmod))
	err.Column = name
	return err.WithDetail(`%s, column "%s" could overflow.`, escrowCause, name).WithHint(escrowHint)
}

// errCouldViolate shows the values that fail the check, if the user may read them.
func (r *Reserver) errCouldViolate(check *escrowCheck) error {
	w, t := r.w, r.w.target
	cat := w.conn.Catalog()
	err := Violation(pgerr.CheckViolation, t.Schema, t.Relation, check.Name,
		`new row for relation "%s" violates check constraint "%s"`, t.Name, check.Name)
	if check.OfDomain {
		domain := t.Types[check.Columns[0]]
		err.Message = fmt.Sprintf(`value for domain %s violates check constraint "%s"`, cat.TypeName(domain, -1), check.Name)
		err.DataType = domain.Name
	}
	var outcome string
	if cat.User.MayBeShown(t.Relation, check.Columns...) {
		texts := make([]string, len(check.Columns))
		for i, position := range check.Columns {
			texts[i] = valueText(w.env.Style(), t.Types[position], w.Row[position])
		}
		outcome = fmt.Sprintf("could have (%s)=(%s)", strings.Join(t.ColumnNames(check.Columns), ", "), strings.Join(texts, ", "))
	}
	return err.WithDetail("%s, the row %s.", escrowCause, cmp.Or(outcome, "could fail the check")).WithHint(escrowHint)
}

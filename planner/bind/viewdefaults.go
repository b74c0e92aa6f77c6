package bind

import (
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// viewColumn is a column of a view that a command writes through.
type viewColumn struct {
	view   *catalog.Relation
	column int
	// position is that of the table's column behind it, or -1.
	position int
}

// defaults returns the columns that have a default, those of the outermost view first.
func (v *updatableView) defaults(columns *plan.Columns) (found []viewColumn) {
	for _, node := range slices.Backward(v.nodes) {
		for _, view := range slices.Backward(v.viewsAt[node]) {
			for i, c := range view.Columns {
				if c.Default != nil {
					found = append(found, viewColumn{view, i, v.position(columns, v.outputs[view][i])})
				}
			}
		}
	}
	return found
}

// viewDefault returns the default that the views of a write give one of their table's columns, or nil.
func (b *binder) viewDefault(t *plan.Table, position int, outermostOnly bool) *plan.Expr {
	w := b.writtenThrough[t]
	if w == nil {
		return nil
	}
	for _, c := range w.defaults {
		if c.position == position && (c.view == w.Relation || !outermostOnly) {
			return b.storedValue(b.newTable(c.view, c.view.Name), c.column)
		}
	}
	return nil
}

// insertedDefault returns the value of a column that an INSERT leaves out, or gives as DEFAULT.
func (b *binder) insertedDefault(t *plan.Table, position int) *plan.Expr {
	if e := b.viewDefault(t, position, false); e != nil {
		requireWritable(&t.Columns[position], false)
		return e
	}
	return b.defaultValue(t, position)
}

// updatedViewDefault returns what SET ... = DEFAULT stands for in a view: its own default, and never the table's.
func (b *binder) updatedViewDefault(t *plan.Table, position int) *plan.Expr {
	if e := b.viewDefault(t, position, true); e != nil {
		return e
	}
	return plan.Constant(types.Unknown, types.Null)
}

// requireStorableDefaults refuses an INSERT through a view that has a default for a computed column.
func (w *writtenView) requireStorableDefaults() {
	for _, c := range w.defaults {
		if c.position < 0 {
			(&writtenView{Relation: c.view, command: w.command}).refuseColumn(c.column)
		}
	}
}

package plan

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// Table is one use of a relation. Its columns are consecutive from First,
// dropped ones included.
type Table struct {
	*catalog.Relation
	Alias string
	First Col
	Types []*types.Type
	// Ref is a hidden column that says which version of which row was read, for locking or changing it.
	Ref Col
	// Indexed holds the relation's indexes, bound to these columns.
	Indexed []*Index
	// Identified says that its rows are stored ones, which have system columns. SystemRead holds those that the statement reads.
	Identified bool
	SystemRead ColSet
	// Family is set if this use includes the table's children. Parent is set on the uses that it expands to.
	Family *Family
	Parent *Table
	// Concealed says that it is read below a Barrier, so that no estimate or counter may depend on its values.
	Concealed bool
	// Reservation is set on the Old of an UPDATE that is one.
	Reservation *Reservation
}

// Col returns the column at a position.
func (t *Table) Col(position int) Col { return t.First + Col(position) }

// DataCols returns the table's live columns.
func (t *Table) DataCols() ColSet {
	var cols []Col
	for _, position := range t.LiveColumns() {
		cols = append(cols, t.Col(position))
	}
	return SetOf(cols...)
}

// AllCols returns the table's live columns, its Ref, and the system columns that the statement reads.
func (t *Table) AllCols() ColSet { return t.DataCols().With(t.Ref).Union(t.SystemRead) }

// Index is an index with its expressions bound to one Table.
type Index struct {
	*catalog.Index
	Exprs []*Expr
	// Collators has that of each key, which is nil for the order of code points.
	Collators []*locale.Collator
	Where     *Expr
	// Terms says, for an inverted index, how each key is taken apart.
	Terms []terms.Key
	// RunsCode says that its entries are only as right as some stored code is immutable.
	RunsCode bool
	// Outdated says that it was built under another version of some rules that its keys
	// follow, such as the time zones. It must not be read until it is rebuilt.
	Outdated bool
}

// Order returns how key i sorts.
func (ix *Index) Order(i int) types.KeyOrder {
	return types.KeyOrder{Desc: ix.Keys[i].Desc, NullsFirst: ix.Keys[i].NullsFirst, Collator: ix.Collators[i]}
}

// Covered returns the positions of the columns whose values a secondary
// index's entries carry, in their stored order.
func (ix *Index) Covered() []int {
	var covered []int
	for _, key := range ix.Keys {
		if key.Expr == nil {
			covered = append(covered, key.Column)
		}
	}
	return append(covered, ix.Include...)
}

// RowKeyColumns returns the positions of the primary key's first columns, as many as can be read back exactly from a row's key.
// Every entry of a secondary index holds that key.
func (t *Table) RowKeyColumns() (positions []int) {
	ix := t.Clustered()
	for i := 0; ix != nil && i < len(ix.Keys) && ix.Collators[i] == nil; i++ {
		switch position := ix.Keys[i].Column; t.Types[position] {
		case types.Int2, types.Int4, types.Int8, types.Date, types.Timestamp, types.Timestamptz, types.UUID, types.Text, types.Varchar:
			positions = append(positions, position)
		default:
			return positions
		}
	}
	return positions
}

// Clustered returns the primary key that the rows are stored by, or nil.
func (t *Table) Clustered() *Index {
	for _, ix := range t.Indexed {
		if ix.Clustered() {
			return ix
		}
	}
	return nil
}

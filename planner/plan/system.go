package plan

// SystemColumn is one of the columns that PostgreSQL gives every table.
type SystemColumn int

// The system columns that txdb has.
const (
	TableOID SystemColumn = iota
	CTID
	XMin
	XMax

	SystemColumns // their number
)

// SystemCol returns a system column of a stored table. These come just before Ref.
func (t *Table) SystemCol(c SystemColumn) Col { return t.Ref - Col(SystemColumns-c) }

// Filled returns all the columns that a reader or a writer of the table can fill. Unlike AllCols, it never changes.
func (t *Table) Filled() []Col {
	cols := t.AllCols().List()
	if t.FileNode != 0 {
		for c := range SystemColumns {
			cols = append(cols, t.SystemCol(c))
		}
	}
	return cols
}

// ReadSystemColumnsOf notes that the statement reads, of this table, the system columns that it reads of a related one.
func (t *Table) ReadSystemColumnsOf(other *Table) {
	t.SystemRead = t.SystemRead.With(other.Counterparts(other.SystemRead.List(), t)...)
}

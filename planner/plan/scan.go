package plan

import "slices"

// Scan reads a table, a sequence or a system table.
type Scan struct {
	Properties
	Table *Table
	// WillLock says that a node above locks the rows that it keeps.
	WillLock bool
	// NoLockWait says that this node has NOWAIT or SKIP LOCKED, so the scan must not wait for locks either.
	NoLockWait bool

	// The optimizer fills in the rest.

	Needed    ColSet // the columns to decode
	Filter    *Expr  // all conditions, also those that Range serves
	Index     *Index // nil for a table without a primary key
	Range     Range
	Address   *Match  // if set, the rows are looked up by their ctid
	Search    *Search // if set, it finds the rows, and Index is nil
	Arms      []*Scan // if set, it reads each row that the Range or the Search of one of these finds, and Index is nil
	Ordered   bool    // a node above relies on the index's order
	Reverse   bool
	IndexOnly bool
	Limit     int     // how many rows will probably be read, if few
	Entries   float64 // how many rows or index entries it probably takes to read them all

	// KeyColumn, for a system table, is the column by which its rows are looked up. The values
	// to look up are Range.Equal[0] or, if NameFilter is set, the names of relations that pass it.
	KeyColumn  string
	NameFilter *Expr
	// NamePattern is NameFilter's LIKE pattern, if it has one. Its prefix narrows the names to try.
	NamePattern *Expr
}

// UsesIndex reports whether it is an index scan. A table is stored in its primary key's order, so reading all of that is not one.
func (s *Scan) UsesIndex() bool {
	return s.Index != nil && (!s.Index.Clustered() || len(s.Range.Served) > 0 || s.Ordered)
}

// Residual returns the conditions that Range does not guarantee.
func (s *Scan) Residual() []*Expr {
	return slices.DeleteFunc(Conjuncts(s.Filter), func(e *Expr) bool { return slices.Contains(s.Range.Served, e) })
}

// Range is the part of an index to read: given values for the first keys,
// and then bounds for the next.
type Range struct {
	Equal     []Match
	Low, High Bound
	// NotNull leaves out the NULLs of the next key, as either bound would.
	NotNull bool
	// Served lists the conditions that the range stands for.
	Served []*Expr
}

// Match fixes a key to Value, to any element of the array Value, or, if Value
// is nil, to NULL. With Skip it takes, in turn, each value that the key has in the index.
type Match struct {
	Value     *Expr
	Any, Skip bool
}

// IsOneValue reports whether the key has one value throughout a scan.
func (m Match) IsOneValue() bool { return !m.Any && !m.Skip }

// Bound is one end of a range, open if Value is nil.
type Bound struct {
	Value     *Expr
	Inclusive bool
	// Then holds values for the following keys. They bound, inclusively, the entries that equal Value.
	Then []*Expr
}

// Indexes returns those that the scan finds its rows by.
func (s *Scan) Indexes() (indexes []*Index) {
	switch {
	case s.Search != nil:
		return s.Search.Indexes()
	case s.UsesIndex():
		return []*Index{s.Index}
	}
	for _, arm := range s.Arms {
		for _, ix := range arm.Indexes() {
			if !slices.Contains(indexes, ix) {
				indexes = append(indexes, ix)
			}
		}
	}
	return indexes
}

package catalog

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/partitioning"
)

// IndexState says how far an index is kept up to date. Only a valid one is read.
type IndexState string

// The states, in the order that DROP INDEX CONCURRENTLY passes through them.
const (
	IndexValid IndexState = ""
	// IndexWriteOnly is written like a valid index, but may lack the entries of older rows.
	IndexWriteOnly IndexState = "write-only"
	// IndexDeleteOnly loses entries with their rows, and gains none.
	IndexDeleteOnly IndexState = "delete-only"
	// IndexDead is never touched.
	IndexDead IndexState = "dead"
)

// ExclusionOperator is the built-in operator, or that of an extension, by which an exclusion constraint compares a key.
type ExclusionOperator struct {
	Name      string `json:"name"`
	Extension string `json:"extension,omitempty"`
}

// Valid reports whether the index has the entries of every row.
func (ix *Index) Valid() bool { return ix.State == IndexValid }

// Ready reports whether writers add entries to the index.
func (ix *Index) Ready() bool { return ix.Valid() || ix.State == IndexWriteOnly }

// AccessMethod returns the name of the index's method.
func (ix *Index) AccessMethod() string { return cmp.Or(ix.Method, indexam.Btree) }

// Inverted reports whether the index has an entry for each term of each key, rather than one for each row.
func (ix *Index) Inverted() bool { return ix.Method != "" || ix.Exclusion != nil }

// Uses returns what the index's expressions and predicate depend on.
func (ix *Index) Uses() (oids []OID) {
	for _, key := range ix.Keys {
		oids = append(oids, key.Expr.usedObjects()...)
	}
	return append(oids, ix.Predicate.usedObjects()...)
}

// RunsStoredCode reports whether an index's entries depend on a user's routine, operator or cast.
func (s *Snapshot) RunsStoredCode(ix *Index) bool {
	return slices.ContainsFunc(ix.Uses(), func(oid OID) bool {
		switch o := s.Object(oid).(type) {
		case *Routine:
			return !o.Constructs
		case *Operator, *Cast:
			return true
		}
		return false
	})
}

// IsIndexed reports whether the expressions or the predicate of some index call a routine.
func (s *Snapshot) IsIndexed(routine OID) bool {
	calls := func(ix Index) bool { return slices.Contains(ix.Uses(), routine) }
	for user := range s.Dependents(routine) {
		if r, ok := user.(*Relation); ok && slices.ContainsFunc(r.Indexes, calls) {
			return true
		}
	}
	return false
}

// Method returns the access method whose operator classes the partition keys have.
func (p *Partitioning) Method() string {
	if p.Strategy == partitioning.Hash {
		return "hash"
	}
	return indexam.Btree
}

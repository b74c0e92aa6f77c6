package plan

import "slices"

// Search finds the rows that may meet some conditions, in a table's inverted indexes.
// It combines Args by And or Or. If it has none it is "key Operator Value", for one key of Index.
type Search struct {
	Op   Op
	Args []*Search

	Index    *Index
	Key      int
	Operator string
	Value    *Expr
	// Any says that Value is an array, and the condition must hold for one of its elements.
	Any bool

	// Condition is what it stands for. Fraction estimates the part of the table that it finds.
	Condition *Expr
	Fraction  float64
	// Guessed says that no statistics lie behind Fraction.
	Guessed bool
}

// Indexes returns those that the search reads.
func (s *Search) Indexes() (indexes []*Index) {
	if s.Index != nil {
		return []*Index{s.Index}
	}
	for _, arg := range s.Args {
		for _, ix := range arg.Indexes() {
			if !slices.Contains(indexes, ix) {
				indexes = append(indexes, ix)
			}
		}
	}
	return indexes
}

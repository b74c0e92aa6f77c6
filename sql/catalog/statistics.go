package catalog

import "slices"

// Statistics is what CREATE STATISTICS defines. It is recorded only: the optimizer takes columns to be independent.
type Statistics struct {
	Header
	Table   OID       `json:"table"`
	Columns []int     `json:"columns,omitempty"` // positions, in order
	Exprs   []*Source `json:"exprs,omitempty"`
	Kinds   []string  `json:"kinds"` // as in pg_statistic_ext.stxkind
	Target  *int      `json:"target,omitempty"`
}

// StatisticsKinds lists the kinds that can be asked for, each with its letter in Statistics.Kinds.
var StatisticsKinds = []struct{ Name, Letter string }{{"ndistinct", "d"}, {"dependencies", "f"}, {"mcv", "m"}}

// Needs reports whether it depends on an object or a column.
func (s *Statistics) Needs(use Use) bool {
	return use.OID == s.Table && (use.Attnum == 0 || slices.Contains(s.Columns, use.Attnum-1)) ||
		slices.ContainsFunc(s.Exprs, func(e *Source) bool { return e.Needs(use) })
}

func (s *Statistics) references() []OID {
	oids := []OID{s.Table}
	for _, e := range s.Exprs {
		oids = append(oids, e.usedObjects()...)
	}
	return oids
}

// ColumnTuning is what ALTER COLUMN says of a column's statistics and storage. Only n_distinct and ReservableOption have an effect.
type ColumnTuning struct {
	Options          []string `json:"options,omitempty"` // name=value
	StatisticsTarget *int     `json:"statistics_target,omitempty"`
	// These are spelled as in pg_attribute, and are empty for the default.
	Storage     string `json:"storage,omitempty"`
	Compression string `json:"compression,omitempty"`
}

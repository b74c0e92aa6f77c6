package optimize

import (
	"math"
	"slices"
	"strconv"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// Statistics describes a table's rows.
type Statistics struct {
	Rows    float64
	Columns []ColumnStatistics // by position; may be short
}

// ColumnStatistics describes one column's values. Its lists are in the type's own order, which for text is that of the bytes.
type ColumnStatistics struct {
	Type         uint32 // the OID that the column had
	Distinct     float64
	NullFraction float64
	Width        int // of a value, on average
	// Common holds the most common values, and Frequencies the fraction of the rows that has each.
	Common      []types.Value
	Frequencies []float64
	// Histogram divides the other values into buckets of equal size. It starts with the least, and ends with the greatest.
	Histogram []types.Value
}

// tableStatistics returns a relation's statistics, or a guess if it has no stored rows.
func (o *optimizer) tableStatistics(r *catalog.Relation) *Statistics {
	if o.statistics[r] == nil {
		s := &Statistics{Rows: guessedRows}
		if r.FileNode != 0 {
			s = o.Statistics(r)
		}
		put(&o.statistics, r, s)
	}
	return o.statistics[r]
}

// columnStatistics returns what is known of e if it is a table's column, or nil.
func (o *optimizer) columnStatistics(e *plan.Expr) *ColumnStatistics {
	e = e.Bare()
	if e.Op != plan.Column {
		return nil
	}
	info := &o.columns.Info[e.Col]
	if info.Table == nil || info.Position < 0 || info.Table.Family != nil {
		return nil
	}
	s := o.tableStatistics(info.Table.Relation)
	if info.Position >= len(s.Columns) || s.Columns[info.Position].Type != info.Table.Columns[info.Position].Type {
		return nil
	}
	column := &s.Columns[info.Position]
	if info.Table.Root().Concealed { // EXPLAIN would tell how common a hidden value is
		return &ColumnStatistics{Distinct: column.Distinct, NullFraction: column.NullFraction}
	}
	return column
}

// hasValues reports whether s, which may be nil, lists any value.
func (s *ColumnStatistics) hasValues() bool { return s != nil && len(s.Common)+len(s.Histogram) > 0 }

// uncommon returns the fraction of the rows that the histogram describes.
func (s *ColumnStatistics) uncommon() float64 {
	rest := 1 - s.NullFraction
	for _, frequency := range s.Frequencies {
		rest -= frequency
	}
	return max(0, rest)
}

// equalFraction estimates the rows that have the value v. tableRows gives the floor, since any value may have come since.
func (s *ColumnStatistics) equalFraction(t *types.Type, v types.Value, tableRows float64) float64 {
	if i, found := slices.BinarySearchFunc(s.Common, v, t.Compare); found {
		return s.Frequencies[i]
	}
	return max(s.uncommon()/max(1, s.Distinct-float64(len(s.Common))), 1/max(1, tableRows))
}

// fractionWhere estimates the rows whose value passes a test, by trying it on the listed values.
func (s *ColumnStatistics) fractionWhere(passes func(types.Value) bool) (fraction float64) {
	for i, v := range s.Common {
		if passes(v) {
			fraction += s.Frequencies[i]
		}
	}
	each := s.uncommon() / float64(len(s.Histogram))
	for _, v := range s.Histogram {
		if passes(v) {
			fraction += each
		}
	}
	return fraction
}

// belowFraction estimates the rows whose value is less than v, in the type's own order.
func (s *ColumnStatistics) belowFraction(t *types.Type, v types.Value) (fraction float64) {
	common, _ := slices.BinarySearchFunc(s.Common, v, t.Compare)
	for _, frequency := range s.Frequencies[:common] {
		fraction += frequency
	}
	switch i, _ := slices.BinarySearchFunc(s.Histogram, v, t.Compare); i {
	case 0:
		return fraction
	case len(s.Histogram):
		return fraction + s.uncommon()
	default:
		buckets := float64(i-1) + interpolate(t, s.Histogram[i-1], v, s.Histogram[i])
		return fraction + s.uncommon()*buckets/float64(len(s.Histogram)-1)
	}
}

// interpolate returns where v lies between low and high, from 0 to 1.
func interpolate(t *types.Type, low, v, high types.Value) float64 {
	var x [3]float64
	values := [3]types.Value{low, v, high}
	switch t.Underlying() {
	case types.Int2, types.Int4, types.Int8, types.Date, types.Time, types.Timestamp, types.Timestamptz:
		x = [3]float64{float64(low.Int()), float64(v.Int()), float64(high.Int())}
	case types.Float4, types.Float8:
		x = [3]float64{low.Float(), v.Float(), high.Float()}
	case types.Numeric:
		for i, value := range values {
			x[i], _ = strconv.ParseFloat(types.Numeric.Text(nil, value), 64) // one that is out of range is infinite
		}
	case types.Text, types.Varchar, types.Bytea, types.UUID:
		x = positions([3]string{low.Str(), v.Str(), high.Str()})
	}
	if place := (x[1] - x[0]) / (x[2] - x[0]); !math.IsNaN(place) {
		return min(max(place, 0), 1)
	}
	return 0.5
}

// positions reads three strings in order as numbers. Their digits are the
// bytes after the common prefix, in a base that the first and last span.
func positions(strs [3]string) (x [3]float64) {
	const digits = 8
	low, high := strs[0], strs[2]
	common := 0
	for common < min(len(low), len(high)) && low[common] == high[common] {
		common++
	}
	seen := []byte(low + high)
	least, most := slices.Min(seen), slices.Max(seen)
	base := float64(most-least) + 1
	for i, s := range strs {
		s = s[min(common, len(s)):]
		weight := 1.0
		for _, c := range []byte(s[:min(len(s), digits)]) {
			weight /= base
			x[i] += weight * min(max(float64(c)-float64(least), 0), base)
		}
	}
	return x
}

package statistics

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

const (
	// sampleRows is the size of a sample, and of the largest table that is read while a statement waits.
	sampleRows = 2048
	// histogramSize is how many evenly spaced values of a column's sample the optimizer gets.
	histogramSize = 256
	// Values wider than maxValueBytes are left out of samples, and counted as all different.
	maxValueBytes = 256
)

// sampler keeps a reservoir sample of the rows that it has read, in one scan or in several batches.
type sampler struct {
	relation *catalog.Relation
	unread   txn.Span
	random   *rand.Rand
	rows     int
	sample   [][]types.Value
}

func newSampler(r *catalog.Relation) *sampler {
	return &sampler{relation: r, unread: table.Whole(r), random: rand.New(rand.NewPCG(uint64(r.FileNode), 0))}
}

var errMoreRows = errors.New("table has more rows than asked for")

// read goes on through the table, and returns errMoreRows if limit rows do not finish it.
func (s *sampler) read(tx *txn.Txn, limit int) error {
	view := tx.Newest()
	defer view.Close()
	return view.Scan(s.unread, func(e txn.Entry) error {
		limit--
		if limit < 0 {
			s.unread.Start = slices.Clone(e.Key)
			return errMoreRows
		}
		s.rows++
		if len(s.sample) < sampleRows {
			s.sample = append(s.sample, decodeRow(s.relation, e.Value))
		} else if i := s.random.IntN(s.rows); i < sampleRows {
			s.sample[i] = decodeRow(s.relation, e.Value)
		}
		return nil
	})
}

// statistics describes the rows read so far.
func (s *sampler) statistics(cat *catalog.Snapshot) optimize.Statistics {
	r, rows := s.relation, float64(s.rows)
	columns := make([]optimize.ColumnStatistics, len(r.Columns))
	for _, position := range r.LiveColumns() {
		columns[position] = summarize(cat.Type(r.Columns[position].Type), s.sample, position, rows)
		// A negative n_distinct is a fraction of the rows.
		if given, _ := strconv.ParseFloat(catalog.Option(r.Columns[position].Options, "n_distinct"), 64); given != 0 {
			columns[position].Distinct = max(given, -given*rows)
		}
	}
	return optimize.Statistics{Rows: rows, Columns: columns}
}

// tooWide stands in a sample for a value that is too large to keep.
var tooWide = types.NewArray(&types.Array{})

// decodeRow returns values that do not alias the stored row.
func decodeRow(r *catalog.Relation, value []byte) []types.Value {
	row := make([]types.Value, len(r.Columns))
	for i := 0; i < len(row) && table.HasColumn(value); i++ {
		if rest := types.SkipValue(value); len(value)-len(rest) > maxValueBytes {
			row[i], value = tooWide, rest
		} else {
			row[i], value = types.DecodeValue(value)
			row[i] = row[i].Clone()
		}
	}
	return row
}

// summarize describes one column of a table of so many rows, from a sample of them.
func summarize(t *types.Type, sample [][]types.Value, position int, rows float64) optimize.ColumnStatistics {
	var values []types.Value
	var nulls, incomparable float64
	for _, row := range sample {
		switch v := row[position]; {
		case v.IsNull():
			nulls++
		case v == tooWide || !t.Ordered():
			incomparable++
		default:
			values = append(values, t.FromColumn(v))
		}
	}
	slices.SortFunc(values, t.Compare)
	distinct, singles := countDistinct(t, values)
	distinct += incomparable
	singles += incomparable

	s := optimize.ColumnStatistics{NullFraction: nulls / max(1, float64(len(sample)))}
	if sampled := float64(len(sample)) - nulls; sampled > 0 {
		total := rows * (1 - s.NullFraction)
		s.Distinct = sampled * distinct / (sampled - singles + singles*sampled/total) // Haas and Stokes' estimator
	}
	s.Width = averageWidth(t, values, int(incomparable))
	kept := min(len(values), histogramSize)
	for i := range kept {
		s.Sample = append(s.Sample, values[(2*i+1)*len(values)/(2*kept)]) // the middle of each of kept equal parts
	}
	return s
}

// averageWidth estimates the bytes in a value, from those that were kept and the number of those that were not.
func averageWidth(t *types.Type, kept []types.Value, others int) int {
	if t.Len > 0 {
		return int(t.Len)
	}
	total := others * maxValueBytes
	var stored []byte
	for _, v := range kept {
		stored = types.AppendValue(stored[:0], v)
		total += len(stored)
	}
	return total / max(1, len(kept)+others)
}

// countDistinct returns how many different values a sorted list has, and how many of them occur only once.
func countDistinct(t *types.Type, sorted []types.Value) (distinct, singles float64) {
	for start := 0; start < len(sorted); {
		end := start + 1
		for end < len(sorted) && t.Compare(sorted[start], sorted[end]) == 0 {
			end++
		}
		distinct++
		if end-start == 1 {
			singles++
		}
		start = end
	}
	return distinct, singles
}

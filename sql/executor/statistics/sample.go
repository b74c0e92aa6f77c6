package statistics

import (
	"errors"
	"math"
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
	// sampleRows is the least size of a sample, and that of the largest table that is read while a statement waits.
	sampleRows = 2048
	// A sample has up to maxSampleRows, and fewer if it would then have more than maxSampleValues.
	maxSampleRows   = 30_000
	maxSampleValues = 300_000
	// listedValues bounds a column's common values, and the buckets of its histogram. It is PostgreSQL's default.
	listedValues = 100
	// Values wider than maxValueBytes are left out of samples, and counted as all different.
	maxValueBytes = 256
)

// sampler keeps a reservoir sample of the rows that it has read, in one scan or in several batches.
type sampler struct {
	relation *catalog.Relation
	unread   txn.Span
	random   *rand.Rand
	rows     int
	size     int // of a full sample
	sample   [][]types.Value
}

func newSampler(r *catalog.Relation) *sampler {
	size := min(max(sampleRows, maxSampleValues/max(1, len(r.Columns))), maxSampleRows)
	return &sampler{relation: r, size: size, unread: table.Whole(r), random: rand.New(rand.NewPCG(uint64(r.FileNode), 0))}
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
		if len(s.sample) < s.size {
			s.sample = append(s.sample, decodeRow(s.relation, e.Value))
		} else if i := s.random.IntN(s.rows); i < s.size {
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
		columns[position].Type = r.Columns[position].Type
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
	runs := equalRuns(t, values)
	distinct, singles := float64(len(runs))+incomparable, incomparable
	for _, run := range runs {
		if len(run) == 1 {
			singles++
		}
	}

	s := optimize.ColumnStatistics{NullFraction: nulls / max(1, float64(len(sample)))}
	if sampled := float64(len(sample)) - nulls; sampled > 0 {
		total := rows * (1 - s.NullFraction)
		s.Distinct = sampled * distinct / (sampled - singles + singles*sampled/total) // Haas and Stokes' estimator
	}
	s.Width = averageWidth(t, values, int(incomparable))
	if t.HoldsComposites() { // its attributes may change, and the values would not follow
		return s
	}
	threshold := commonThreshold(runs, singles == 0, float64(len(sample)) == rows)
	var others []types.Value
	for _, run := range runs {
		if len(run) < threshold {
			others = append(others, run...)
			continue
		}
		s.Common = append(s.Common, run[0])
		s.Frequencies = append(s.Frequencies, float64(len(run))/float64(len(sample)))
	}
	bounds := min(len(runs)-len(s.Common), listedValues+1)
	for i := range bounds {
		s.Histogram = append(s.Histogram, others[i*(len(others)-1)/max(1, bounds-1)])
	}
	return s
}

// commonThreshold returns how many copies in a sample make a value one of the common ones.
// allRepeat says that the sample has no value only once, and isWhole that it is the whole table.
func commonThreshold(runs [][]types.Value, allRepeat, isWhole bool) int {
	if len(runs) == 0 || allRepeat && len(runs) <= listedValues {
		return 0
	}
	lengths, total := make([]int, len(runs)), 0
	for i, run := range runs {
		lengths[i] = len(run)
		total += len(run)
	}
	threshold := 2
	if !isWhole { // among many equally frequent values, some get more copies by chance
		average := float64(total) / float64(len(runs))
		threshold = int(min(average+4*math.Sqrt(average), reliableCopies)) + 1
	}
	if len(runs) > listedValues {
		slices.Sort(lengths)
		threshold = max(threshold, lengths[len(runs)-listedValues-1]+1)
	}
	return threshold
}

// reliableCopies is how many copies in a sample give a value's frequency well enough, however frequent the others are.
const reliableCopies = 10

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

// equalRuns divides a sorted list into the copies of each value.
func equalRuns(t *types.Type, sorted []types.Value) (runs [][]types.Value) {
	for start := 0; start < len(sorted); {
		end := start + 1
		for end < len(sorted) && t.Compare(sorted[start], sorted[end]) == 0 {
			end++
		}
		runs = append(runs, sorted[start:end])
		start = end
	}
	return runs
}

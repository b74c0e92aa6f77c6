package statistics

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

const (
	// sampleRows is the size of a sample, and of a table that is read on the spot.
	sampleRows = 2048
	keptValues = 256
	// Wider values are left out of samples, and counted as all different.
	maxValueBytes = 256
)

// sampler keeps a uniform sample of the rows that it has read, in one go or in stretches.
type sampler struct {
	relation *catalog.Relation
	unread   txn.Span
	random   *rand.Rand
	rows     int
	sample   [][]types.Value
}

func newSampler(r *catalog.Relation) *sampler {
	return &sampler{relation: r, unread: table.Whole(r), random: rand.New(rand.NewPCG(uint64(r.Store), 0))}
}

var errMore = errors.New("table has more rows than asked for")

// read goes on through the table, and returns errMore if limit rows do not finish it.
func (s *sampler) read(tx *txn.Txn, limit int) error {
	view := tx.Newest()
	defer view.Close()
	return view.Scan(s.unread, func(e txn.Entry) error {
		limit--
		if limit < 0 {
			s.unread.Start = slices.Clone(e.Key)
			return errMore
		}
		s.rows++
		if len(s.sample) < sampleRows {
			s.sample = append(s.sample, decode(s.relation, e.Value))
		} else if i := s.random.IntN(s.rows); i < sampleRows {
			s.sample[i] = decode(s.relation, e.Value)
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
	}
	return optimize.Statistics{Rows: rows, Columns: columns}
}

// wide stands in a sample for a value that is too large to keep.
var wide = types.NewArray(&types.Array{})

func decode(r *catalog.Relation, value []byte) []types.Value {
	row := make([]types.Value, len(r.Columns))
	for i := 0; i < len(row) && len(value) > 0; i++ {
		if rest := types.SkipValue(value); len(value)-len(rest) > maxValueBytes {
			row[i], value = wide, rest
		} else {
			row[i], value = types.DecodeValue(value)
			row[i] = row[i].Clone()
		}
	}
	return row
}

func summarize(t *types.Type, sample [][]types.Value, position int, rows float64) (s optimize.ColumnStatistics) {
	var values []types.Value
	var nulls, distinct, singles float64
	for _, row := range sample {
		if v := row[position]; v.IsNull() {
			nulls++
		} else if v == wide || !t.Ordered() {
			distinct, singles = distinct+1, singles+1
		} else {
			values = append(values, v)
		}
	}
	slices.SortFunc(values, t.Compare)
	for i, run := 0, 1; i < len(values); i, run = i+1, run+1 {
		if i+1 == len(values) || t.Compare(values[i], values[i+1]) != 0 {
			distinct++
			if run == 1 {
				singles++
			}
			run = 0
		}
	}
	s.NullFraction = nulls / max(1, float64(len(sample)))
	if n, total := float64(len(sample))-nulls, rows*(1-s.NullFraction); n > 0 {
		s.Distinct = n * distinct / (n - singles + singles*n/total) // Haas and Stokes' estimator
	}
	kept := min(len(values), keptValues)
	for i := range kept {
		s.Sample = append(s.Sample, values[(2*i+1)*len(values)/(2*kept)])
	}
	return s
}

package syscat

import (
	"math"
	"slices"
	"sort"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

func registerColumnStatistics(reg registrar) {
	reg.tables(table{
		name: "pg_stats", view: true, keyed: "tablename", rows: eachStored(addColumnStatistics),
		columns: `schemaname:name tablename:name attname:name inherited:bool null_frac:float4 avg_width:int4 n_distinct:float4
			most_common_vals:_text most_common_freqs:_float4 histogram_bounds:_text correlation:float4=null
			most_common_elems:_text most_common_elem_freqs:_float4 elem_count_histogram:_float4 range_length_histogram:_text
			range_empty_frac:float4=null range_bounds_histogram:_text`,
	})
}

func addColumnStatistics(s *scan, conn *executor.Conn, r *catalog.Relation, _ row) {
	sampled := conn.Sampled(r)
	if sampled == nil || sampled.Rows == 0 {
		return
	}
	for _, i := range r.LiveColumns() {
		if i >= len(sampled.Columns) || !s.Catalog.User.MayBeShown(r, i) {
			continue
		}
		c := &sampled.Columns[i]
		// As in PostgreSQL, a number of values that seems to grow with the table is given as a negative fraction of its rows.
		distinct := choose(c.Distinct > sampled.Rows/10, -c.Distinct/sampled.Rows, math.Round(c.Distinct))
		cells := row{
			"schemaname": s.schemaName(r), "tablename": r.Name, "attname": r.Columns[i].Name,
			"null_frac": c.NullFraction, "avg_width": c.Width, "n_distinct": distinct,
		}
		s.add(cells.With(s.distribution(s.Catalog.Type(r.Columns[i].Type), c.Sample, 1-c.NullFraction)))
	}
}

// maxListedValues is PostgreSQL's default for the common values, and for the buckets of a histogram.
const maxListedValues = 100

// distribution divides a sorted sample into the values that it repeats and a histogram of the others.
func (s *scan) distribution(t *types.Type, sample []types.Value, notNull float64) row {
	var runs [][]types.Value
	for rest := sample; len(rest) > 0; {
		length := sort.Search(len(rest), func(i int) bool { return t.Compare(rest[i], rest[0]) > 0 })
		runs = append(runs, rest[:length])
		rest = rest[length:]
	}
	slices.SortStableFunc(runs, func(a, b []types.Value) int { return len(b) - len(a) })
	var common, bounds []string
	var frequencies []float64
	for ; len(runs) > 0 && len(runs[0]) > 1 && len(common) < maxListedValues; runs = runs[1:] {
		common = append(common, t.Text(s.Env.Style(), runs[0][0]))
		frequencies = append(frequencies, notNull*float64(len(runs[0]))/float64(len(sample)))
	}
	others := slices.SortedFunc(slices.Values(slices.Concat(runs...)), t.Compare)
	buckets := min(len(runs)-1, maxListedValues)
	for i := 0; buckets > 0 && i <= buckets; i++ {
		bounds = append(bounds, t.Text(s.Env.Style(), others[i*(len(others)-1)/buckets]))
	}
	return row{
		"most_common_vals": common, "histogram_bounds": bounds,
		"most_common_freqs": when(common != nil, systable.Array(types.Float4, frequencies)),
	}
}

package syscat

import (
	"cmp"
	"math"
	"slices"

	"github.com/txdb/txdb/planner/optimize"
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
		if i >= len(sampled.Columns) || sampled.Columns[i].Type != r.Columns[i].Type || !s.Catalog.User.MayBeShown(r, i) {
			continue
		}
		c := &sampled.Columns[i]
		// As in PostgreSQL, a number of values that seems to grow with the table is given as a negative fraction of its rows.
		distinct := choose(c.Distinct > sampled.Rows/10, -c.Distinct/sampled.Rows, math.Round(c.Distinct))
		cells := row{
			"schemaname": s.schemaName(r), "tablename": r.Name, "attname": r.Columns[i].Name,
			"null_frac": c.NullFraction, "avg_width": c.Width, "n_distinct": distinct,
		}
		s.add(cells.With(s.distribution(s.Catalog.Type(r.Columns[i].Type), c)))
	}
}

// distribution lists a column's common values, the most common first, and its histogram.
func (s *scan) distribution(t *types.Type, c *optimize.ColumnStatistics) row {
	byFrequency := make([]int, len(c.Common))
	for i := range byFrequency {
		byFrequency[i] = i
	}
	slices.SortStableFunc(byFrequency, func(a, b int) int { return cmp.Compare(c.Frequencies[b], c.Frequencies[a]) })
	var common, bounds []string
	var frequencies []float64
	for _, i := range byFrequency {
		common = append(common, t.Text(s.Env.Style(), c.Common[i]))
		frequencies = append(frequencies, c.Frequencies[i])
	}
	for i := 0; len(c.Histogram) > 1 && i < len(c.Histogram); i++ {
		bounds = append(bounds, t.Text(s.Env.Style(), c.Histogram[i]))
	}
	return row{
		"most_common_vals": common, "histogram_bounds": bounds,
		"most_common_freqs": when(common != nil, systable.Array(types.Float4, frequencies)),
	}
}

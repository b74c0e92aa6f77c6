package extension

import "github.com/txdb/txdb/sql/function"

// registerBtree adds the extensions that hold only operator classes, which package indexam lists.
func registerBtree(r *function.Registry) {
	r.AddExtension("btree_gin", "1.3", "support for indexing common datatypes in GIN")
	gist := r.AddExtension("btree_gist", "1.8", "support for indexing common datatypes in GiST")
	gist.Unbuilt = []string{
		"cash_dist", "date_dist", "float4_dist", "float8_dist", "int2_dist", "int4_dist", "int8_dist", "interval_dist", "oid_dist",
		"time_dist", "ts_dist", "tstz_dist",
	}
}

package syscat

import (
	"strings"

	"github.com/txdb/txdb/sql/catalog"
)

// PostgreSQL's counters are not kept, and are NULL. Tools read these views to list tables with their sizes.
func registerStatistics(reg registrar) {
	const relation = `schemaname:name relname:name `
	views := []table{{
		name: "pg_stat_user_tables", view: true, keyed: "relid relname", rows: eachStored(func(s *scan, r *catalog.Relation, names row) {
			estimate := s.estimatedRows(r)
			s.add(names.With(row{"n_live_tup": when(estimate >= 0, int64(estimate))}))
		}),
		columns: `relid:oid ` + relation + `seq_scan:int8=null last_seq_scan:timestamptz seq_tup_read:int8=null idx_scan:int8=null
			last_idx_scan:timestamptz idx_tup_fetch:int8=null n_tup_ins:int8=null n_tup_upd:int8=null n_tup_del:int8=null
			n_tup_hot_upd:int8=null n_tup_newpage_upd:int8=null n_live_tup:int8 n_dead_tup:int8=null n_mod_since_analyze:int8=null
			n_ins_since_vacuum:int8=null last_vacuum:timestamptz last_autovacuum:timestamptz last_analyze:timestamptz
			last_autoanalyze:timestamptz vacuum_count:int8=null autovacuum_count:int8=null
			analyze_count:int8=null autoanalyze_count:int8=null`,
	}, {
		name: "pg_statio_user_tables", view: true, keyed: "relid relname", rows: eachStored(func(s *scan, _ *catalog.Relation, names row) {
			s.add(names)
		}),
		columns: `relid:oid ` + relation + `heap_blks_read:int8=null heap_blks_hit:int8=null idx_blks_read:int8=null idx_blks_hit:int8=null
			toast_blks_read:int8=null toast_blks_hit:int8=null tidx_blks_read:int8=null tidx_blks_hit:int8=null`,
	}, {
		name: "pg_stat_user_indexes", view: true, keyed: "indexrelid relid relname",
		rows: eachStored(func(s *scan, r *catalog.Relation, names row) {
			for _, ix := range r.Indexes {
				s.add(names.With(row{"indexrelid": ix.OID, "indexrelname": ix.Name}))
			}
		}),
		columns: `relid:oid indexrelid:oid ` + relation + `indexrelname:name idx_scan:int8=null last_idx_scan:timestamptz
			idx_tup_read:int8=null idx_tup_fetch:int8=null`,
	}}
	for _, t := range views {
		reg.tables(t)
		t.name = strings.Replace(t.name, "user", "all", 1) // system relations are not stored
		reg.tables(t)
	}
}

func eachStored(add func(s *scan, r *catalog.Relation, names row)) func(*scan) {
	return eachRelation(func(s *scan, r *catalog.Relation) {
		if r.FileNode != 0 {
			add(s, r, row{"relid": r.OID, "schemaname": s.schemaName(r), "relname": r.Name})
		}
	})
}

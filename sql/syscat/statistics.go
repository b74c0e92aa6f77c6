package syscat

import (
	"strings"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/counters"
)

// A counter is NULL if txdb has nothing that it could count, such as blocks or dead rows.
func registerStatistics(reg registrar) {
	const relation = `schemaname:name relname:name `
	const writes = `n_tup_ins:int8 n_tup_upd:int8 n_tup_del:int8 n_tup_hot_upd:int8 n_tup_newpage_upd:int8 `
	views := []table{{
		name: "pg_stat_user_tables", keyed: "relid relname", rows: eachStored(addTableTotals),
		columns: `relid:oid ` + relation + `seq_scan:int8 last_seq_scan:timestamptz seq_tup_read:int8 idx_scan:int8=null
			last_idx_scan:timestamptz idx_tup_fetch:int8=null ` + writes + `n_live_tup:int8 n_dead_tup:int8=null n_mod_since_analyze:int8
			n_ins_since_vacuum:int8 last_vacuum:timestamptz last_autovacuum:timestamptz last_analyze:timestamptz
			last_autoanalyze:timestamptz vacuum_count:int8 autovacuum_count:int8 analyze_count:int8 autoanalyze_count:int8`,
	}, {
		name: "pg_stat_xact_user_tables", keyed: "relid relname",
		rows: eachStored(func(s *scan, conn *executor.Conn, r *catalog.Relation, names row) {
			s.add(names.With(tableCounts(r, conn.Counts().Pending)))
		}),
		columns: `relid:oid ` + relation + `seq_scan:int8 seq_tup_read:int8 idx_scan:int8=null idx_tup_fetch:int8=null ` + writes,
	}, {
		name: "pg_stat_user_indexes", keyed: "indexrelid relid relname", rows: eachStored(addIndexTotals),
		columns: `relid:oid indexrelid:oid ` + relation + `indexrelname:name idx_scan:int8 last_idx_scan:timestamptz
			idx_tup_read:int8 idx_tup_fetch:int8`,
	}, {
		name: "pg_statio_user_tables", keyed: "relid relname",
		rows: eachStored(func(s *scan, _ *executor.Conn, _ *catalog.Relation, names row) { s.add(names) }),
		columns: `relid:oid ` + relation + `heap_blks_read:int8=null heap_blks_hit:int8=null idx_blks_read:int8=null idx_blks_hit:int8=null
			toast_blks_read:int8=null toast_blks_hit:int8=null tidx_blks_read:int8=null tidx_blks_hit:int8=null`,
	}, {
		name: "pg_statio_user_indexes", keyed: "indexrelid relid relname",
		rows: eachStored(func(s *scan, _ *executor.Conn, r *catalog.Relation, names row) {
			for _, ix := range r.Indexes {
				s.add(names.With(row{"indexrelid": ix.OID, "indexrelname": ix.Name}))
			}
		}),
		columns: `relid:oid indexrelid:oid ` + relation + `indexrelname:name idx_blks_read:int8=null idx_blks_hit:int8=null`,
	}}
	for _, t := range views {
		t.view = true
		reg.tables(t)
		t.name = strings.Replace(t.name, "user", "all", 1) // system relations are not stored
		reg.tables(t)
	}
}

func eachStored(add func(s *scan, conn *executor.Conn, r *catalog.Relation, names row)) func(*scan) {
	return eachRelation(func(s *scan, r *catalog.Relation) {
		conn, err := executor.ConnOf(s.Env)
		if err != nil {
			s.err = err
		} else if r.FileNode != 0 {
			conn.PollReaders()
			add(s, conn, r, row{"relid": r.OID, "schemaname": s.schemaName(r), "relname": r.Name})
		}
	})
}

// tableCounts returns the cells that the totals and the present transaction both have.
func tableCounts(r *catalog.Relation, count func(catalog.OID, counters.Counter) int64) row {
	var scans, fetched int64
	for _, ix := range r.Indexes {
		scans += count(ix.OID, counters.Scans)
		fetched += count(ix.OID, counters.FetchedRows)
	}
	return row{
		"seq_scan": count(r.OID, counters.Scans), "seq_tup_read": count(r.OID, counters.ScannedRows),
		"idx_scan": when(len(r.Indexes) > 0, scans), "idx_tup_fetch": when(len(r.Indexes) > 0, fetched),
		"n_tup_ins": count(r.OID, counters.Inserted), "n_tup_upd": count(r.OID, counters.Updated),
		"n_tup_del": count(r.OID, counters.Deleted),
	}
}

func addTableTotals(s *scan, conn *executor.Conn, r *catalog.Relation, names row) {
	var lastIndexScan time.Time
	for _, ix := range r.Indexes {
		if last := conn.Totals(ix.OID).Time(counters.LastScan); last.After(lastIndexScan) {
			lastIndexScan = last
		}
	}
	t, live := conn.Totals(r.OID), conn.LiveRows(r)
	names.With(tableCounts(r, func(oid catalog.OID, c counters.Counter) int64 { return conn.Totals(oid)[c].Load() }))
	s.add(names.With(row{
		"last_seq_scan": t.Time(counters.LastScan), "last_idx_scan": lastIndexScan, "n_live_tup": when(live >= 0, live),
		"n_mod_since_analyze": t[counters.ChangedSinceAnalyze].Load(), "n_ins_since_vacuum": t[counters.InsertedSinceVacuum].Load(),
		"last_vacuum": t.Time(counters.LastVacuum), "last_analyze": t.Time(counters.LastAnalyze),
		"vacuum_count": t[counters.Vacuums].Load(), "analyze_count": t[counters.Analyses].Load(),
	}))
}

func addIndexTotals(s *scan, conn *executor.Conn, r *catalog.Relation, names row) {
	for _, ix := range r.Indexes {
		t := conn.Totals(ix.OID)
		fetched := t[counters.FetchedRows].Load()
		s.add(names.With(row{
			"indexrelid": ix.OID, "indexrelname": ix.Name, "idx_scan": t[counters.Scans].Load(), "last_idx_scan": t.Time(counters.LastScan),
			"idx_tup_read": fetched + t[counters.IndexOnlyRows].Load(), "idx_tup_fetch": fetched,
		}))
	}
}

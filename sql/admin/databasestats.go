package admin

import (
	"cmp"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/types"
)

func registerDatabaseStats(reg registrar) {
	reg.view("pg_stat_database", `datid:oid datname:name numbackends:int4 xact_commit:int8 xact_rollback:int8 blks_read:int8
		blks_hit:int8 tup_returned:int8 tup_fetched:int8 tup_inserted:int8 tup_updated:int8 tup_deleted:int8 conflicts:int8
		temp_files:int8 temp_bytes:int8 deadlocks:int8 checksum_failures:int8 checksum_last_failure:timestamptz
		blk_read_time:float8 blk_write_time:float8 session_time:float8 active_time:float8 idle_in_transaction_time:float8
		sessions:int8 sessions_abandoned:int8 sessions_fatal:int8 sessions_killed:int8 stats_reset:timestamptz`, databaseStatRows)
	reg.scalar("pg_stat_reset() void", resetDatabaseStats)
	reg.scalar("pg_stat_reset_single_table_counters(oid) void", func(c caller, args []types.Value) (types.Value, error) {
		err := c.requireSuperuser("pg_stat_reset_single_table_counters")
		cat, oid := c.Executor().Catalog(), catalog.OID(args[0].Int())
		if r := cmp.Or(cat.Relation(oid), cat.TableOf(oid)); err == nil && r != nil && cat.Holds(r) && oid != r.FileNode {
			c.PollReaders()
			c.engine().Counters().Of(oid).Reset(time.Now())
		}
		return void, err
	})
	// Every transaction flushes its counts, and the views keep no snapshot.
	reg.scalar("pg_stat_force_next_flush|pg_stat_clear_snapshot() void", func(caller, []types.Value) (types.Value, error) {
		return void, nil
	})
}

func databaseStatRows(c caller, add func(row)) error {
	c.PollReaders()
	backends := map[catalog.OID]int{}
	for _, backend := range c.Server().Backends() {
		backends[backend.Activity().DatabaseOID]++
	}
	for object := range c.Executor().Catalog().Dependents(0) {
		database, ok := object.(*catalog.Database)
		if !ok {
			continue
		}
		t := c.engine().Counters().Of(database.OID)
		fetched := t[counters.FetchedRows].Load()
		add(row{
			"datid": database.OID, "datname": database.Name, "numbackends": backends[database.OID],
			"xact_commit": t[counters.Commits].Load(), "xact_rollback": t[counters.Rollbacks].Load(),
			"tup_returned": t[counters.ScannedRows].Load() + t[counters.IndexOnlyRows].Load() + fetched, "tup_fetched": fetched,
			"tup_inserted": t[counters.Inserted].Load(), "tup_updated": t[counters.Updated].Load(),
			"tup_deleted": t[counters.Deleted].Load(), "conflicts": 0, "deadlocks": t[counters.Deadlocks].Load(),
			"sessions": t[counters.Sessions].Load(), "stats_reset": t.Time(counters.LastReset),
		})
	}
	return nil
}

func resetDatabaseStats(c caller, _ []types.Value) (types.Value, error) {
	if err := c.requireSuperuser("pg_stat_reset"); err != nil {
		return types.Null, err
	}
	c.PollReaders()
	cat, all, now := c.Executor().Catalog(), c.engine().Counters(), time.Now()
	all.Of(cat.Database).Reset(now)
	for r := range cat.Relations() {
		if r.FileNode != 0 {
			all.Of(r.OID).Reset(now)
		}
		for _, ix := range r.Indexes {
			all.Of(ix.OID).Reset(now)
		}
	}
	return void, nil
}

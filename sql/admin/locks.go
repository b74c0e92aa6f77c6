package admin

import (
	"slices"

	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func registerLockViews(reg registrar) {
	reg.view("pg_locks", `locktype:text database:oid relation:oid page:int4 tuple:int2 virtualxid:text transactionid:xid
		classid:oid objid:oid objsubid:int2 virtualtransaction:text pid:int4 mode:text granted:bool fastpath:bool
		waitstart:timestamptz table_name:text key:text`, lockRows)
	reg.view("txdb_waits", "pid:int4 blocker_pid:int4 locktype:text mode:text object:text queued:bool", waitRows)
	reg.view("txdb_conflicts", "reader:int8 reader_pid:int4 writer:int8 writer_pid:int4 table_name:text key:text", conflictRows)
	reg.scalar("pg_blocking_pids(int4) int4[]", func(c caller, args []types.Value) (types.Value, error) {
		return systable.Array(types.Int4, c.db().BlockedBy(int32(args[0].Int()))), nil
	})
	reg.scalar("pg_isolation_test_session_is_blocked(int4, int4[]) bool", isBlockedBy)
}

// pidCell is NULL for a prepared transaction and for the server's own work.
func pidCell(pid int32) any { return when(pid > 0, pid) }

// visible returns a lock without its key, if the user may not read that.
func (c caller) visible(l txn.LockInfo) txn.LockInfo {
	if l.KeyText != "" && !c.Executor().MayReadKey(l.Key) {
		l.KeyText = ""
	}
	return l
}

func lockRows(c caller, add func(row)) error {
	for _, l := range c.Locks() {
		l = c.visible(l)
		r := row{
			"locktype": string(l.Kind), "relation": nullIfZero(l.TableID), "transactionid": when(l.Txn != 0, uint32(l.Txn)),
			"pid": pidCell(l.PID), "mode": l.Mode, "granted": l.Granted, "fastpath": false,
			"table_name": nullIfZero(l.Table), "key": nullIfZero(l.KeyText),
		}
		if l.Kind == txn.AdvisoryLock {
			r.With(advisoryCells(l.Advisory))
		} else if holder := c.Server().Backend(l.PID); holder != nil && l.Kind != txn.TransactionLock {
			r["database"] = holder.Activity().DatabaseOID
		}
		add(r)
	}
	return nil
}

// advisoryCells splits a key as PostgreSQL does. objsubid tells one bigint from two integers.
func advisoryCells(key txn.AdvisoryKey) row {
	cells := row{"database": key.Database, "classid": uint32(key.Key >> 32), "objid": uint32(key.Key), "objsubid": 1}
	if key.Pair {
		cells["objsubid"] = 2
	}
	return cells
}

func waitRows(c caller, add func(row)) error {
	for _, w := range c.db().Waits() {
		add(row{
			"pid": w.Lock.PID, "blocker_pid": pidCell(w.Blocker), "locktype": string(w.Lock.Kind), "mode": w.Lock.Mode,
			"object": c.visible(w.Lock).Object(), "queued": w.Queued,
		})
	}
	return nil
}

func conflictRows(c caller, add func(row)) error {
	for _, edge := range c.db().Conflicts() {
		add(row{
			"reader": edge.Reader, "reader_pid": pidCell(edge.ReaderPID), "writer": edge.Writer, "writer_pid": pidCell(edge.WriterPID),
			"table_name": edge.Table, "key": when(c.Executor().MayReadKey(edge.Key), edge.KeyText),
		})
	}
	return nil
}

func isBlockedBy(c caller, args []types.Value) (types.Value, error) {
	blockers := c.db().BlockedBy(int32(args[0].Int()))
	isBlocker := func(pid types.Value) bool { return !pid.IsNull() && slices.Contains(blockers, int32(pid.Int())) }
	return types.NewBool(slices.ContainsFunc(args[1].Array().Elems, isBlocker)), nil
}

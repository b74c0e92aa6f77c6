package session

import (
	"github.com/txdb/txdb/txn"
)

func init() {
	view("pg_locks", `locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text, transactionid xid,
		classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4, mode text, granted bool, fastpath bool,
		waitstart timestamptz, table_name text, key text`, lockRows)
	view("txdb_waits", "pid int4, blocker_pid int4, locktype text, mode text, object text, queued bool", func(s *Session, add addRow) {
		for _, w := range s.db().Waits() {
			add(w.Lock.PID, process(w.Blocker), string(w.Lock.Kind), w.Lock.Mode, s.visible(w.Lock).Object(), w.Queued)
		}
	})
	view("txdb_conflicts", "reader int8, reader_pid int4, writer int8, writer_pid int4, table_name text, key text", func(s *Session, add addRow) {
		for _, c := range s.db().Conflicts() {
			add(c.Reader, process(c.ReaderPID), c.Writer, process(c.WriterPID), c.Table, when(s.conn.MayReadKey(c.Key), c.KeyText))
		}
	})
	view("txdb_transactions", "id int8, pid int4, isolation text, read_only bool, snapshot timestamptz, prepared bool, gid text", func(s *Session, add addRow) {
		for _, t := range s.db().Transactions() {
			add(t.ID, process(t.PID), t.Level.String(), t.ReadOnly, when(t.Snapshot != 0, txn.TimeOf(t.Snapshot)), t.Prepared, when(t.Prepared, t.GID))
		}
	})
}

// process is NULL for a prepared transaction and for the server's own work.
func process(pid int32) any { return when(pid > 0, pid) }

func lockRows(s *Session, add addRow) {
	for _, l := range s.db().Locks() {
		l = s.visible(l)
		var database, class, object, subobject any
		if l.Kind == txn.AdvisoryLock {
			database, class, object, subobject = l.Advisory.Database, uint32(l.Advisory.Key>>32), uint32(l.Advisory.Key), 1
			if l.Advisory.Pair {
				subobject = 2
			}
		} else if holder := s.manager.find(l.PID); holder != nil && l.Kind != txn.TransactionLock {
			database = holder.activity.snapshot().databaseOID
		}
		add(string(l.Kind), database, when(l.TableID != 0, l.TableID), nil, nil, nil, when(l.Txn != 0, uint32(l.Txn)),
			class, object, subobject, nil, process(l.PID), l.Mode, l.Granted, false,
			nil, when(l.Table != "", l.Table), when(l.KeyText != "", l.KeyText))
	}
}

// lockWaits returns the kind of lock that each blocked process waits for.
func (s *Session) lockWaits() map[int32]string {
	kinds := map[int32]string{}
	for _, w := range s.db().Waits() {
		kinds[w.Lock.PID] = string(w.Lock.Kind)
	}
	return kinds
}

package locks

import (
	"errors"
	"testing"

	"github.com/txdb/txdb/lockmgr"
)

func mustLock(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectBusy(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, lockmgr.ErrBusy) {
		t.Fatalf("got %v, want ErrBusy", err)
	}
}

func TestAStrongLockFindsLocksOnTheFastPath(t *testing.T) {
	const tables = 2 * maxUnindexedLocks
	m := NewManager()
	reader, ddl := m.NewHolder(1), m.NewHolder(2)
	for table := range uint32(tables) {
		mustLock(t, reader.LockTable(table, AccessShare, table, lockmgr.NoWait))
	}
	if shared, all := len(m.tables.Requests()), len(m.Requests(TablePolicy)); shared != 0 || all != tables {
		t.Fatalf("%d of %d locks are in the shared table", shared, all)
	}
	reader.RollbackTo(tables - 1)
	expectBusy(t, ddl.LockTable(0, AccessExclusive, 0, lockmgr.NoWait))
	expectBusy(t, ddl.LockTable(tables-2, AccessExclusive, 0, lockmgr.NoWait))
	mustLock(t, ddl.LockTable(tables-1, AccessExclusive, 0, lockmgr.NoWait))
	expectBusy(t, reader.LockTable(tables-1, AccessShare, tables, lockmgr.NoWait))
}

func TestAPreparedTransactionKeepsOnlyItsOwnLocks(t *testing.T) {
	m := NewManager()
	client, prepared := m.NewHolder(1), m.NewHolder(0)
	mustLock(t, client.LockTable(7, RowExclusive, 0, lockmgr.NoWait))
	mustLock(t, client.LockAdvisory([]byte("txn"), TxnExclusive, 0, lockmgr.NoWait))
	mustLock(t, client.LockAdvisory([]byte("session"), SessionExclusive, 0, lockmgr.NoWait))
	restarted := NewManager()
	restarted.NewHolder(0).Restore(client.Save())
	client.HandOver(prepared)
	client.Close()

	for _, manager := range []*Manager{m, restarted} {
		other := manager.NewHolder(2)
		expectBusy(t, other.LockTable(7, Share, 0, lockmgr.NoWait))
		expectBusy(t, other.LockAdvisory([]byte("txn"), SessionShared, 0, lockmgr.NoWait))
		mustLock(t, other.LockAdvisory([]byte("session"), SessionShared, 0, lockmgr.NoWait))
	}
}

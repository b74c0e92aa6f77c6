package txn

import "github.com/txdb/txdb/txn/lease"

// Leases returns the database's leases, which are outside transactions.
func (db *DB) Leases() *lease.Manager { return db.leases }

// CheckLease fails, now and again at commit, unless token is the lease's latest.
// It also fails if the transaction reads from before the grant, and so could miss
// what an earlier holder wrote. A rollback to a savepoint does not undo the check.
func (t *Txn) CheckLease(name string, token int64) error {
	return t.db.leases.Check(&t.leaseChecks, lease.Check{Name: name, Token: token}, t.oldestSnapshot())
}

// oldestSnapshot returns the oldest time that the transaction is reading at.
func (t *Txn) oldestSnapshot() Timestamp {
	if t.started && t.UsesSnapshot() {
		return t.snapshot
	}
	oldest := latest
	for _, v := range t.views {
		oldest = min(oldest, v.Snapshot())
	}
	return oldest
}

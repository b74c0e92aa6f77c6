package txn

// While a shard of a cluster has no majority, transactions go on that need only the others.
// Shard 0 is the exception: every commit needs it, for the bound on timestamps.

import (
	"math/bits"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

// refuseKeysInDoubt keeps everybody from the keys of the commits that recovery could not decide.
func (db *DB) refuseKeysInDoubt() {
	leftOut := db.commits.LeftOut()
	if leftOut == 0 {
		return
	}
	refusal := pgerr.New(pgerr.CannotConnectNow, "a row was written by a commit whose outcome is on a shard that is unavailable").
		WithDetail("Shard %d has no majority. The row can be used again once the commit's shards are back.",
			bits.TrailingZeros64(uint64(leftOut))).
		WithHint("txdb_shards and txdb_nodes show which nodes are missing.")
	for i, s := range db.shards {
		s.Versions.SetInDoubt(db.commits.InDoubt(i), refusal)
	}
}

// checkTableLock refuses, in an outage, a lock for a statement that could not finish.
func (db *DB) checkTableLock(mode TableMode) error {
	switch {
	case mode == AccessExclusive:
		return db.dir.Outage()
	case mode >= RowExclusive:
		return db.shard0.Outage() // before the statement writes a sequence or a bound, which would wait
	}
	return nil
}

// checkWritable refuses, in an outage, a write that could not be committed.
func (db *DB) checkWritable(p *shard.Participant, key []byte) error {
	if keyspace.IsCatalog(key) {
		return db.dir.Outage()
	}
	return p.Versions.Disk().Outage()
}

// checkCommittable refuses a commit that changes the catalog in an outage, or that needs a shard which has one.
func (t *Txn) checkCommittable() error {
	if err := t.checkReservations(); err != nil {
		return err
	}
	db := t.db
	outage := db.dir.Outage()
	if outage == nil || !t.touched && len(t.relations) == 0 {
		return nil
	}
	if t.parts[0].WritesCatalog() {
		return outage
	}
	for _, p := range t.parts {
		if err := p.Versions.Disk().Outage(); err != nil && p.HasWrites() {
			return err
		}
	}
	return db.shard0.Outage()
}

// planForOutages adapts t.commit to a recovery that goes without some shard.
func (t *Txn) planForOutages() {
	db, commit := t.db, &t.commit
	if len(commit.Parts) < 2 {
		return
	}
	// No engine could start with its catalog in doubt, and a commit in two rounds never is.
	if db.dir.MayLeaveOut() && t.parts[0].WritesCatalog() {
		commit.HasRecords = true
	}
	// The records of earlier engines' transactions are still there, and their ids have started again.
	if commit.HasRecords && db.commits.LeftOut() != 0 {
		commit.Txn = uint64(db.clock.Reserve(1))
	}
}

// closableStores returns those that can be given a closed time. A standby would take a
// version in doubt for committed if that time passed it.
func (db *DB) closableStores() (stores []*storage.Store) {
	for i, store := range db.dir.Stores {
		if store.Outage() == nil && !db.shards[i].Versions.HasDoubts() {
			stores = append(stores, store)
		}
	}
	return stores
}

package txn

import (
	"slices"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/xarecord"
)

const (
	// preparedPID is the process id of a prepared transaction, which has no connection.
	preparedPID = 0
	// minPreparedSpillBytes is the least memory that a prepared transaction spills to save.
	minPreparedSpillBytes = 64 << 10
)

// Prepare is PREPARE TRANSACTION. It makes the transaction durable under gid, with its
// locks, and detaches it from its client. It cannot fail to commit afterwards. After an
// error it has rolled back. note is kept for DB.Prepared.
//
// A prepared transaction is one record on shard 0. Committing deletes the record in the
// batch that decides the commit, and rolling back deletes it alone, so exactly one of
// the two can ever happen.
func (t *Txn) Prepare(gid string, note []byte) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	err := t.prepare(PreparedInfo{GID: gid, ID: t.ID(), At: time.Now(), Note: slices.Clone(note)})
	if err != nil {
		t.Rollback()
	}
	return err
}

func (t *Txn) prepare(info PreparedInfo) error {
	db := t.db
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	if t.outbox.Len() > 0 {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has executed LISTEN, UNLISTEN, or NOTIFY")
	}
	if len(t.exports) > 0 {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has exported snapshots")
	}
	entry, err := db.prepared.reserve(info)
	if err != nil {
		return err
	}
	record, err := t.checkAndEncodePrepared(entry)
	if err != nil {
		db.prepared.remove(info.GID)
		return err
	}
	db.clock.AwaitDurable(t.seen)
	db.saveBetweenFreezes(record)
	db.prepared.setTxn(entry, t.detach())
	return nil
}

// checkAndEncodePrepared does every step of Prepare that can fail. It returns the record
// that prepares the transaction, and claims the memory that it will go on holding.
func (t *Txn) checkAndEncodePrepared(entry *preparedEntry) (storage.Record, error) {
	share := t.db.shares.prepared
	inMemory := int64(t.state.Bytes)
	if inMemory > minPreparedSpillBytes && share.Used()+inMemory > share.Limit/2 {
		if err := t.spill(); err != nil {
			return storage.Record{}, err
		}
	}
	if err := t.preCommit(t.isTooLargeForBatch(t.state.Bytes)); err != nil {
		return storage.Record{}, err
	}
	if t.ssi != nil {
		if err := t.db.ssi.Prepare(t.ssi, t.db.clock.Tick); err != nil {
			return storage.Record{}, t.db.ssiError(err)
		}
	}
	saved := t.save(entry.PreparedInfo)
	record, err := saved.Record()
	if err != nil {
		return storage.Record{}, err
	}
	// Writes that were overwritten or undone are not saved, but stay in memory.
	entry.memory = max(preparedMemory(saved), int64(t.state.Bytes))
	if !share.Take(entry.memory) {
		return storage.Record{}, pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("Prepared transactions can hold half of txdb.total_memory (%dkB), if that is free.", t.db.memory.Limit>>10).
			WithHint("Commit or roll back some of those in pg_prepared_xacts.")
	}
	return record, nil
}

// detach moves the transaction to a client of its own, and returns it there.
// t is left as a transaction that has ended.
func (t *Txn) detach() *Txn {
	from := t.client
	to := t.db.NewClient(preparedPID)
	for _, p := range t.parts {
		p.HandOver(to.owner)
	}
	from.locks.HandOver(to.locks)
	from.pin.Release()
	t.memory.Release()
	for i := range t.relations {
		t.stopHashing(&t.relations[i])
	}
	t.hashMemory.Release()
	t.state.Owner = to.owner

	to.txn = *t
	to.txn.client = to
	to.txn.views = nil
	to.listedOptions.Store(from.listedOptions.Load())
	to.listedTxn.Store(from.listedTxn.Swap(0))

	*t = Txn{client: from, db: t.db}
	from.releaseHeld()
	return &to.txn
}

// FinishPrepared commits or rolls back a prepared transaction.
func (db *DB) FinishPrepared(gid string, commit bool) error {
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	entry, err := db.prepared.claim(gid, commit)
	if entry == nil {
		return err
	}
	defer db.prepared.remove(gid)
	return db.finishPrepared(entry, commit)
}

// ResolvePrepared is FinishPrepared for an operator. The outcome stays on record,
// and asking for the opposite is an error, until ForgetHeuristic.
func (db *DB) ResolvePrepared(gid string, commit bool) error {
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	heuristic := &Heuristic{GID: gid, Committed: commit, At: time.Now()}
	saved := &xarecord.Heuristic{Gid: []byte(gid), Committed: commit, At: heuristic.At.UnixNano()}
	record, err := saved.Record()
	if err != nil {
		return err
	}
	entry, err := db.prepared.claim(gid, commit)
	if entry == nil {
		return err
	}
	err = db.finishPrepared(entry, commit, record)
	db.prepared.setHeuristic(entry, heuristic)
	return err
}

// finishPrepared ends a transaction that the caller has claimed, and writes the given
// records in the same batch.
func (db *DB) finishPrepared(entry *preparedEntry, commit bool, records ...storage.Record) error {
	defer pgerr.OnPanic(db.stopProcess)
	defer db.shares.prepared.Add(-entry.memory)
	defer entry.txn.client.Close() // rolls back what has not committed
	db.freezing.RLock()
	defer db.freezing.RUnlock()
	records = append(records, storage.Deletion(storage.XARecord, entry.GID))
	if commit {
		return entry.txn.commitWith(records...)
	}
	db.shard0.Save(records...)
	return nil
}

// ForgetHeuristic removes the record of a forced outcome.
func (db *DB) ForgetHeuristic(gid string) error {
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	db.prepared.mu.Lock()
	defer db.prepared.mu.Unlock()
	if entry := db.prepared.byGID[gid]; entry == nil || entry.heuristic == nil {
		return pgerr.New(pgerr.UndefinedObject, `there is no heuristic outcome for transaction identifier "%s"`, gid)
	}
	db.shard0.Save(storage.Deletion(storage.HeuristicRecord, gid))
	delete(db.prepared.byGID, gid)
	return nil
}

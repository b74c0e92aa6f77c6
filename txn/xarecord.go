package txn

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/arbiter"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// savedTxn is the record of a prepared transaction. The names of its fields,
// and of theirs, are part of the format.
type savedTxn struct {
	Info    PreparedInfo
	Options Options
	Shards  []shard.Saved
	Locks   []arbiter.SavedLock
	Stores  []savedStore
	Leases  []leaseCheck
	Tracked bool
	Marks   ssi.Marks
	Spill   Timestamp
	Undone  []mvcc.EpochRange
	XID     XID
}

type savedStore struct {
	Prefix                     [keyspace.RelationPrefixLen]byte
	Private, Dropped, Replaces bool
	Writes                     int64
}

func encodeRecord(kind storage.Kind, name string, value any) (storage.Record, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(value)
	return storage.Record{Kind: kind, Name: name, Value: b.Bytes()}, err
}

func loadRecords[T any](home storage.Records, kind storage.Kind) ([]T, error) {
	records, err := home.LoadAll(kind)
	values := make([]T, len(records))
	for i, r := range records {
		if err := gob.NewDecoder(bytes.NewReader(r.Value)).Decode(&values[i]); err != nil {
			return nil, fmt.Errorf("the record of prepared transaction %q is damaged: %w", r.Name, err)
		}
	}
	return values, err
}

func (t *Txn) save(info PreparedInfo) *savedTxn {
	saved := &savedTxn{Info: info, Options: t.opts, Locks: t.client.session.SavedLocks(), Leases: t.leases, XID: t.xid}
	for _, p := range t.parts {
		saved.Shards = append(saved.Shards, p.Save())
	}
	for _, s := range t.stores {
		saved.Stores = append(saved.Stores, savedStore{s.prefix, s.private, s.dropped, s.replaces, s.writes})
	}
	if t.ssi != nil && !t.ssi.Safe() {
		saved.Tracked, saved.Marks = true, *t.db.ssi.Marks(t.ssi)
	}
	if spill := t.state.Spill; spill != nil {
		saved.Spill, saved.Undone = spill.ID, spill.Undone()
	}
	return saved
}

func (db *DB) restore(saved *savedTxn) (*Txn, error) {
	if err := saved.reshard(db.dir); err != nil { // a cluster may have added a shard since
		return nil, err
	}
	t := db.NewClient(0).Begin(saved.Options)
	t.touched, t.leases, t.xid = true, saved.Leases, saved.XID
	db.xids.setRunning(t.xid, true)
	t.client.session.Restore(saved.Locks)
	t.client.session.CloseGate(t.ID())
	for i, p := range t.parts {
		p.Restore(saved.Shards[i])
	}
	for _, s := range saved.Stores {
		t.stores = append(t.stores, storeUse{prefix: s.Prefix, private: s.Private, dropped: s.Dropped, replaces: s.Replaces, writes: s.Writes})
	}
	if saved.Tracked {
		t.ssi = db.ssi.Recover(ssi.Options{Identity: ssi.Identity{Txn: t.ID()}, RowsOnly: t.method == oneSnapshotWithRowMarks}, &saved.Marks)
	}
	t.state.Spill = saved.resumeSpill(db.spills, t.ID())
	return t, t.holdLeases()
}

// resumeSpill returns nil if the transaction has not spilled.
func (saved *savedTxn) resumeSpill(spills *mvcc.Spills, txn uint64) *mvcc.Spill {
	if saved.Spill == 0 {
		return nil
	}
	spill := spills.Start(saved.Spill, txn)
	for _, r := range saved.Undone {
		spill.Undo(r)
	}
	return spill
}

func (db *DB) recoverPrepared() error {
	db.xa.byGID = map[string]*prepared{}
	txns, err := loadRecords[savedTxn](db.home, storage.XARecord)
	if err != nil {
		return err
	}
	for i := range txns {
		p := &prepared{PreparedInfo: txns[i].Info, memory: txns[i].memory()}
		db.shares.prepared.Add(p.memory)
		p.txn, err = db.restore(&txns[i])
		if err != nil {
			return err
		}
		p.ID = p.txn.ID()
		db.xa.byGID[p.GID] = p
	}
	heuristics, err := loadRecords[Heuristic](db.home, storage.HeuristicRecord)
	for _, h := range heuristics {
		db.xa.byGID[h.GID] = &prepared{heuristic: &h}
	}
	return err
}

// LogRecord is an entry of the prepare and decision log.
type LogRecord struct {
	// Kind is "prepare" or "decision" for a commit across shards, "prepared"
	// for PREPARE TRANSACTION, or a Heuristic's Outcome.
	Kind   string
	Shard  int // that keeps the record
	Txn    uint64
	GID    string
	At     time.Time // zero for "prepare"
	Detail string
}

// CommitLog lists the records of commits that are undecided or not yet forgotten.
func (db *DB) CommitLog() ([]LogRecord, error) {
	if err := db.needPresent(); err != nil {
		return nil, err
	}
	entries, err := db.commits.Log()
	if err != nil {
		return nil, storageError(err)
	}
	var log []LogRecord
	for _, e := range entries {
		r := LogRecord{Kind: "decision", Shard: e.Shard, Txn: e.Txn, At: TimeOf(e.Commit), Detail: "commit"}
		if e.Commit == 0 {
			r.Kind, r.At, r.Detail = "prepare", time.Time{}, fmt.Sprintf("%d write(s), coordinated by shard %d", len(e.Writes), e.Coordinator)
		}
		log = append(log, r)
	}
	txns, err := loadRecords[savedTxn](db.home, storage.XARecord)
	for _, saved := range txns {
		var writes int64
		for _, s := range saved.Stores {
			writes += s.Writes
		}
		log = append(log, LogRecord{Kind: "prepared", Txn: saved.Info.ID, GID: saved.Info.GID, At: saved.Info.At,
			Detail: fmt.Sprintf("%s, %d write(s)", saved.Options.Level, writes)})
	}
	for _, h := range db.Heuristics() {
		log = append(log, LogRecord{Kind: h.Outcome(), GID: h.GID, At: h.At})
	}
	return log, storageError(err)
}

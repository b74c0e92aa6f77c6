package txn

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

const (
	maxGIDBytes = 199
	// MaxPrepared bounds the prepared transactions and heuristic outcomes together.
	MaxPrepared = 10_000
)

// PreparedInfo is a transaction that a client has prepared.
type PreparedInfo struct {
	GID  string
	ID   uint64
	At   time.Time
	Note []byte
}

// Heuristic is an outcome that an operator forced on a prepared transaction.
type Heuristic struct {
	GID       string
	Committed bool
	At        time.Time
}

// preparedSet is the transaction identifiers in use.
//
// A prepared transaction is one record on shard 0. Committing deletes it in the
// batch that decides the commit, and rolling back deletes it alone, so exactly
// one of the two can ever happen.
type preparedSet struct {
	mu    sync.Mutex
	byGID map[string]*prepared
}

type prepared struct {
	PreparedInfo
	txn       *Txn // nil while being prepared, and after a heuristic outcome
	heuristic *Heuristic
	busy      bool
	memory    int64 // taken from the share of prepared transactions
}

// Prepare makes the transaction durable under gid, with its locks, and parts it
// from its client. It cannot fail to commit afterwards. After an error it has
// rolled back. note is kept for Prepared.
func (t *Txn) Prepare(gid string, note []byte) error {
	defer t.db.stopOnPanic()
	err := t.prepare(PreparedInfo{gid, t.ID(), time.Now(), slices.Clone(note)})
	if err != nil {
		t.Rollback()
	}
	return err
}

func (t *Txn) prepare(info PreparedInfo) error {
	if err := t.db.needPresent(); err != nil {
		return err
	}
	db := t.db
	if len(t.messages.list) > 0 {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has executed LISTEN, UNLISTEN, or NOTIFY")
	}
	if len(t.exports) > 0 {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has exported snapshots")
	}
	p, err := db.xa.reserve(info)
	if err != nil {
		return err
	}
	record, err := t.passPointOfNoReturn(p)
	if err != nil {
		db.xa.remove(info.GID)
		return err
	}
	db.clock.AwaitDurable(t.seen)
	db.saveBetweenFreezes(record)
	detached := t.detach()
	db.xa.mu.Lock()
	defer db.xa.mu.Unlock()
	p.txn = detached
	return nil
}

// leastPreparedSpill is the least memory that a prepared transaction spills to save.
const leastPreparedSpill = 64 << 10

// passPointOfNoReturn returns the record that prepares the transaction, and claims its memory.
func (t *Txn) passPointOfNoReturn(p *prepared) (storage.Record, error) {
	share, bytes := t.db.shares.prepared, int64(t.state.Bytes)
	if bytes > leastPreparedSpill && share.Used()+bytes > share.Limit/2 {
		if err := t.spill(); err != nil {
			return storage.Record{}, err
		}
	}
	if err := t.settle(); err != nil {
		return storage.Record{}, err
	}
	if t.ssi != nil {
		if err := t.db.ssi.Prepare(t.ssi, t.db.clock.Tick); err != nil {
			return storage.Record{}, t.db.ssiError(err)
		}
	}
	saved := t.save(p.PreparedInfo)
	record, err := encodeRecord(storage.XARecord, p.GID, saved)
	if err != nil {
		return record, err
	}
	// Writes that were overwritten or undone are not saved, but stay in memory.
	p.memory = max(saved.memory(), int64(t.state.Bytes))
	if !share.Take(p.memory) {
		return record, pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("Prepared transactions can hold half of txdb.total_memory (%dkB), if that is free.", t.db.memory.Limit>>10).
			WithHint("Commit or roll back some of those in pg_prepared_xacts.")
	}
	return record, nil
}

// detach moves the transaction to a client of its own.
func (t *Txn) detach() *Txn {
	from, to := t.client, t.db.NewClient(0)
	for _, p := range t.parts {
		p.HandOver(to.owner)
	}
	from.session.HandOver(to.session)
	from.session.Repin(0)
	t.memory.Release()
	t.state.Owner = to.owner
	to.txn = *t
	to.txn.client, to.txn.views = to, nil
	to.mode.Store(from.mode.Load())
	to.running.Store(from.running.Swap(0))
	*t = Txn{client: from, db: t.db}
	from.releaseHeld()
	return &to.txn
}

func (s *preparedSet) reserve(info PreparedInfo) (*prepared, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(info.GID) > maxGIDBytes:
		return nil, pgerr.New(pgerr.InvalidParameterValue, `transaction identifier "%s" is too long`, info.GID)
	case s.byGID[info.GID] != nil:
		return nil, pgerr.New(pgerr.DuplicateObject, `transaction identifier "%s" is already in use`, info.GID)
	case len(s.byGID) >= MaxPrepared:
		return nil, pgerr.New(pgerr.OutOfMemory, "maximum number of prepared transactions reached").
			WithDetail("The limit is %d, including heuristic outcomes that have not been forgotten.", MaxPrepared)
	}
	s.byGID[info.GID] = &prepared{PreparedInfo: info}
	return s.byGID[info.GID], nil
}

func (s *preparedSet) remove(gid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byGID, gid)
}

// claim returns the transaction that the caller alone may now finish. It returns
// nil if a heuristic decision already gave it the outcome asked for.
func (s *preparedSet) claim(gid string, commit bool) (*prepared, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.byGID[gid]; {
	case p == nil || p.txn == nil && p.heuristic == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, `prepared transaction with identifier "%s" does not exist`, gid)
	case p.busy:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `prepared transaction with identifier "%s" is busy`, gid)
	case p.heuristic == nil:
		p.busy = true
		return p, nil
	case p.heuristic.Committed != commit:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `prepared transaction with identifier "%s" was ended by a %s`, gid, p.heuristic.Outcome()).
			WithHint("Reconcile the other resources, then call txdb_xa_forget.")
	}
	return nil, nil
}

// Outcome returns "heuristic commit" or "heuristic rollback".
func (h Heuristic) Outcome() string {
	if h.Committed {
		return "heuristic commit"
	}
	return "heuristic rollback"
}

// FinishPrepared commits or rolls back a prepared transaction.
func (db *DB) FinishPrepared(gid string, commit bool) error {
	if err := db.needPresent(); err != nil {
		return err
	}
	p, err := db.xa.claim(gid, commit)
	if p == nil {
		return err
	}
	defer db.xa.remove(gid)
	return db.finish(p, commit)
}

// ResolvePrepared is FinishPrepared for an operator. The outcome stays on record,
// and asking for the opposite is an error, until ForgetHeuristic.
func (db *DB) ResolvePrepared(gid string, commit bool) error {
	if err := db.needPresent(); err != nil {
		return err
	}
	heuristic := &Heuristic{gid, commit, time.Now()}
	record, err := encodeRecord(storage.HeuristicRecord, gid, heuristic)
	if err != nil {
		return err
	}
	p, err := db.xa.claim(gid, commit)
	if p == nil {
		return err
	}
	err = db.finish(p, commit, record)
	db.xa.mu.Lock()
	defer db.xa.mu.Unlock()
	p.txn, p.heuristic, p.busy = nil, heuristic, false
	return err
}

func (db *DB) finish(p *prepared, commit bool, records ...storage.Record) error {
	defer db.stopOnPanic()
	defer db.shares.prepared.Add(-p.memory)
	defer p.txn.client.Close() // rolls back what has not committed
	db.freezing.RLock()
	defer db.freezing.RUnlock()
	records = append(records, storage.Record{Kind: storage.XARecord, Name: p.GID})
	if commit {
		return p.txn.decide(records...)
	}
	db.home.Save(records...)
	return nil
}

// ForgetHeuristic removes the record of a forced outcome.
func (db *DB) ForgetHeuristic(gid string) error {
	if err := db.needPresent(); err != nil {
		return err
	}
	db.xa.mu.Lock()
	defer db.xa.mu.Unlock()
	if p := db.xa.byGID[gid]; p == nil || p.heuristic == nil {
		return pgerr.New(pgerr.UndefinedObject, `there is no heuristic outcome for transaction identifier "%s"`, gid)
	}
	db.home.Save(storage.Record{Kind: storage.HeuristicRecord, Name: gid})
	delete(db.xa.byGID, gid)
	return nil
}

func (s *preparedSet) each(visit func(*prepared)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gid := range slices.Sorted(maps.Keys(s.byGID)) {
		visit(s.byGID[gid])
	}
}

// Prepared lists the prepared transactions, oldest first.
func (db *DB) Prepared() (list []PreparedInfo) {
	db.xa.each(func(p *prepared) {
		if p.txn != nil {
			list = append(list, p.PreparedInfo)
		}
	})
	slices.SortStableFunc(list, func(a, b PreparedInfo) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	return list
}

// Heuristics lists the forced outcomes that are on record.
func (db *DB) Heuristics() (list []Heuristic) {
	db.xa.each(func(p *prepared) {
		if p.heuristic != nil {
			list = append(list, *p.heuristic)
		}
	})
	return list
}

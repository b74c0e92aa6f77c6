package txn

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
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

// Outcome returns "heuristic commit" or "heuristic rollback".
func (h Heuristic) Outcome() string {
	if h.Committed {
		return "heuristic commit"
	}
	return "heuristic rollback"
}

// preparedRegistry is the transaction identifiers that are in use.
type preparedRegistry struct {
	mu    sync.Mutex // guards the entries too
	byGID map[string]*preparedEntry
}

// preparedEntry has a txn or a heuristic, or neither while Prepare is under way.
type preparedEntry struct {
	PreparedInfo
	txn       *Txn
	heuristic *Heuristic
	busy      bool  // somebody is committing txn or rolling it back
	memory    int64 // taken from the share of prepared transactions
}

// reserve takes an identifier for a transaction that is being prepared.
func (r *preparedRegistry) reserve(info PreparedInfo) (*preparedEntry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(info.GID) > maxGIDBytes:
		return nil, pgerr.New(pgerr.InvalidParameterValue, `transaction identifier "%s" is too long`, info.GID)
	case r.byGID[info.GID] != nil:
		return nil, pgerr.New(pgerr.DuplicateObject, `transaction identifier "%s" is already in use`, info.GID)
	case len(r.byGID) >= MaxPrepared:
		return nil, pgerr.New(pgerr.OutOfMemory, "maximum number of prepared transactions reached").
			WithDetail("The limit is %d, including heuristic outcomes that have not been forgotten.", MaxPrepared)
	}
	entry := &preparedEntry{PreparedInfo: info}
	r.byGID[info.GID] = entry
	return entry, nil
}

// setTxn completes a reserved entry, once its transaction is durable.
func (r *preparedRegistry) setTxn(entry *preparedEntry, t *Txn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry.txn = t
}

// setHeuristic replaces the transaction of a claimed entry by its forced outcome.
func (r *preparedRegistry) setHeuristic(entry *preparedEntry, h *Heuristic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry.txn = nil
	entry.heuristic = h
	entry.busy = false
}

func (r *preparedRegistry) remove(gid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byGID, gid)
}

// claim returns the transaction that the caller alone may now finish. It returns nil and
// no error if an operator has already forced the outcome that is asked for.
func (r *preparedRegistry) claim(gid string, commit bool) (*preparedEntry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const subject = `prepared transaction with identifier "%s"`
	entry := r.byGID[gid]
	switch {
	case entry == nil || entry.txn == nil && entry.heuristic == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, subject+" does not exist", gid)
	case entry.busy:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, subject+" is busy", gid)
	case entry.heuristic == nil:
		if err := entry.txn.checkCommittable(); err != nil && commit {
			return nil, err
		}
		entry.busy = true
		return entry, nil
	case entry.heuristic.Committed != commit:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, subject+" was ended by a %s", gid, entry.heuristic.Outcome()).
			WithHint("Reconcile the other resources, then call txdb_xa_forget.")
	}
	return nil, nil
}

// each visits the entries in order of identifier, with the mutex held.
func (r *preparedRegistry) each(visit func(*preparedEntry)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, gid := range slices.Sorted(maps.Keys(r.byGID)) {
		visit(r.byGID[gid])
	}
}

// Prepared lists the prepared transactions, oldest first.
func (db *DB) Prepared() (list []PreparedInfo) {
	db.prepared.each(func(entry *preparedEntry) {
		if entry.txn != nil {
			list = append(list, entry.PreparedInfo)
		}
	})
	slices.SortStableFunc(list, func(a, b PreparedInfo) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	return list
}

// Heuristics lists the forced outcomes that are on record.
func (db *DB) Heuristics() (list []Heuristic) {
	db.prepared.each(func(entry *preparedEntry) {
		if entry.heuristic != nil {
			list = append(list, *entry.heuristic)
		}
	})
	return list
}

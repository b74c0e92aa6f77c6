// Package shard holds what running transactions have on one shard: row locks, range locks
// and intents, which are uncommitted writes. All of it is in memory. It is internal to txdb.
//
// A transaction works on a Shard through a Participant of its own. It calls LockKey before
// it writes a key, Write to leave the intent, and Get or Scan to read stored versions with
// its intents laid over them. At commit, Writes returns the intents to be stored.
//
// Invariant: a key has intents of one transaction at most. That transaction holds the key's
// Write lock, or is the only one that can reach the relation.
//
// Snapshot reads need none of this, apart from the reader's own intents.
package shard

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// The modes in which keys and ranges are locked.
const (
	// PostgreSQL's row locks.
	ForKeyShare lockmgr.Mode = iota + 1
	ForShare
	ForNoKeyUpdate
	ForUpdate
	// Write is held with every intent, and to reserve an absent key. It does
	// not conflict with row locks, so an insert waits for writers only.
	Write
	// Read waits for writers. As a range lock it also keeps them out.
	Read
	// ReadToWrite is a Read range lock that also conflicts with itself, so that two
	// transactions about to write the same keys queue instead of deadlocking.
	ReadToWrite
	// Reserve is the row lock of a reservation. It conflicts with the row locks that an update does, but not with itself.
	// Under two-phase locking it is also taken as a range lock, which keeps readers out.
	Reserve
	// ReadAround is a Read range lock for a read of nothing that a reservation changes, and so admits reservations.
	ReadAround
)

// Policy grants a row lock as soon as the holders allow.
var Policy = &lockmgr.Policy{Conflicts: []lockmgr.Modes{
	ForKeyShare:    lockmgr.Set(ForUpdate),
	ForShare:       lockmgr.Set(ForNoKeyUpdate, ForUpdate, Reserve),
	ForNoKeyUpdate: lockmgr.Set(ForShare, ForNoKeyUpdate, ForUpdate, Reserve),
	ForUpdate:      lockmgr.Set(ForKeyShare, ForShare, ForNoKeyUpdate, ForUpdate, Reserve),
	Write:          lockmgr.Set(Write),
	Read:           lockmgr.Set(Write),
	ReadToWrite:    lockmgr.Set(Write),
	Reserve:        lockmgr.Set(ForShare, ForNoKeyUpdate, ForUpdate),
	ReadAround:     lockmgr.Set(Write),
}, Yielding: lockmgr.Set(Reserve)}

// Shard is one shard's versions and the state of its running transactions.
type Shard struct {
	Versions *mvcc.Versions
	Locks    *lockmgr.Table // on single keys

	mu             sync.Mutex
	intents        btree.Map[string, *intent] // each key's latest
	rangeLocks     interval.Tree[rangeLock]
	rangeLockCount atomic.Int32 // lets a row lock skip mu while there are none
}

// New returns a shard whose waits belong to graph.
func New(versions *mvcc.Versions, graph *lockmgr.Graph) *Shard {
	return &Shard{Versions: versions, Locks: graph.NewTable(Policy)}
}

// Txn is what all Participants of a transaction share.
type Txn struct {
	ID     uint64
	Owner  *lockmgr.Owner
	Subtxn uint32      // the number of the current subtransaction; rises at each savepoint
	Spill  *mvcc.Spill // nil until it spills
	Bytes  int         // roughly the memory taken since it last spilled
	// AppendedBytes is the part of Bytes that came through Participant.Append.
	AppendedBytes int
	// AppendedUnordered says that some of that is in no order.
	AppendedUnordered bool
}

// wholeTxn is the number of the first subtransaction. Rolling back to it undoes
// everything, and no rollback to a savepoint undoes what belongs to it.
const wholeTxn = 0

// Participant is one transaction's work on one shard. After Finish it can serve
// the next transaction. One goroutine at a time uses it.
type Participant struct {
	*Shard
	// Versions is the Shard's, but an interrupt of the transaction ends its waits for other nodes.
	Versions *mvcc.Versions
	txn      *Txn

	log        []*intent                    // in the order written
	arena      intentArena                  // holds those intents
	appended   btree.Map[string, *mvcc.Run] // writes that are not intents yet, by relation
	background []*backgroundSpill           // those that may be running or have failed, the oldest first
	final      []*mvcc.Write                // reused by Writes
	added      []*mvcc.Write                // by AddToCommit

	locks          []heldLock // in the order taken
	heldRanges     []*interval.Node[rangeLock]
	wholeRelations map[string]lockmgr.Modes // the modes in which heldRanges cover a relation whole

	probes map[string]*absenceProbe // by relation
}

// NewParticipant returns txn's participant on s.
func (s *Shard) NewParticipant(txn *Txn) *Participant {
	interrupted := func() error { return txn.Owner.Interrupted() }
	return &Participant{Shard: s, Versions: s.Versions.InterruptedBy(interrupted), txn: txn}
}

// WritesCatalog reports whether the transaction has changed the catalog. Such intents never spill.
func (p *Participant) WritesCatalog() bool {
	return slices.ContainsFunc(p.log, func(in *intent) bool { return keyspace.IsCatalog(in.Key) })
}

// RollbackTo undoes the writes and locks of the given subtransaction and later.
func (p *Participant) RollbackTo(subtxn uint32) {
	p.undoWrites(subtxn)
	p.releaseRangeLocks(subtxn)
	p.releaseLocks(subtxn)
}

// Finish drops everything that the transaction has here.
func (p *Participant) Finish() {
	if p.HasWrites() || len(p.heldRanges) > 0 || len(p.locks) > 0 {
		p.RollbackTo(wholeTxn)
	}
	p.closeFilters()
	p.log = reuse(p.log)
	p.locks = reuse(p.locks)
	p.final = reuse(p.final)
	p.arena = intentArena{}
	p.added = nil
	p.background = nil
	p.wholeRelations = nil
}

// maxReusedLen bounds the slices that a participant keeps for the next transaction.
const maxReusedLen = 256

// reuse empties a slice, keeping its memory unless that is large.
func reuse[T any](s []T) []T {
	if cap(s) > maxReusedLen {
		return nil
	}
	clear(s)
	return s[:0]
}

// borrowString returns key as a string without copying it. The bytes must not change
// while the string is in use.
func borrowString(key []byte) string { return unsafe.String(unsafe.SliceData(key), len(key)) }

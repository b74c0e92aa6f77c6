// Package shard holds what running transactions have on one shard: row locks,
// intents (uncommitted writes) and range locks (locks on ranges). It is internal to
// txdb.
//
// Snapshot reads need none of this, apart from the reader's own intents. A key
// has intents of one transaction at most, which holds its Write lock, or is the
// only one that can reach the table.
package shard

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/btree"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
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
	// ReadToWrite is a Read range lock that excludes its like, so that two
	// transactions about to write the same keys queue instead of deadlocking.
	ReadToWrite
)

// Policy grants a row lock as soon as the holders allow.
var Policy = &lockmgr.Policy{Conflicts: []lockmgr.Modes{
	ForKeyShare:    lockmgr.Set(ForUpdate),
	ForShare:       lockmgr.Set(ForNoKeyUpdate, ForUpdate),
	ForNoKeyUpdate: lockmgr.Set(ForShare, ForNoKeyUpdate, ForUpdate),
	ForUpdate:      lockmgr.Set(ForKeyShare, ForShare, ForNoKeyUpdate, ForUpdate),
	Write:          lockmgr.Set(Write),
	Read:           lockmgr.Set(Write),
	ReadToWrite:    lockmgr.Set(Write),
}}

// Shard is one shard's versions and the state of its running transactions.
type Shard struct {
	Versions *mvcc.Versions
	Locks    *lockmgr.Table

	mu             sync.Mutex
	intents        btree.Map[string, *intent] // each key's latest
	rangeLocks     interval.Tree[rangeLock]
	rangeLockCount atomic.Int32
}

// New returns a shard whose waits belong to graph.
func New(versions *mvcc.Versions, graph *lockmgr.Graph) *Shard {
	return &Shard{Versions: versions, Locks: graph.NewTable(Policy)}
}

// Txn is what all Participants of a transaction share.
type Txn struct {
	ID     uint64
	Owner  *lockmgr.Owner
	Subtxn uint32      // rises at each savepoint
	Spill  *mvcc.Spill // nil until it spills
	Bytes  int         // roughly the memory taken since it last spilled
	// AppendedBytes is the part of Bytes that came through Participant.Append.
	AppendedBytes int
}

// wholeTxn is the number of the first subtransaction. Rolling back to it undoes
// everything, and no rollback to a savepoint undoes what belongs to it.
const wholeTxn = 0

// Participant is one transaction's work on one shard. After Finish it can serve
// the next transaction.
type Participant struct {
	*Shard
	txn *Txn

	log            []*intent                    // in the order written
	appended       btree.Map[string, *mvcc.Run] // writes that are not intents yet, by table
	behind         *backgroundSpill
	slab           slab
	locks          []heldLock // in the order taken
	heldRanges     []*interval.Node[rangeLock]
	wholeRelations map[string]bool    // the stores that one Read range lock covers
	probers        map[string]*prober // by store
	final          []*mvcc.Write      // reused by Writes
}

// NewParticipant returns txn's participant on s.
func (s *Shard) NewParticipant(txn *Txn) *Participant { return &Participant{Shard: s, txn: txn} }

// RollbackTo undoes the writes and locks of the given subtransaction and later.
func (p *Participant) RollbackTo(subtxn uint32) {
	p.undoWrites(subtxn)
	p.releaseRangeLocks(subtxn)
	p.releaseLocks(subtxn)
}

// Finish drops everything that the transaction has here.
func (p *Participant) Finish() {
	if p.hasWrites() || len(p.heldRanges)+len(p.locks) > 0 {
		p.RollbackTo(0)
	}
	p.closeFilters()
	p.log, p.locks, p.final = reuse(p.log), reuse(p.locks), reuse(p.final)
	p.behind, p.slab, p.wholeRelations = nil, slab{}, nil
}

// reuse empties a slice, keeping its memory unless that is large.
func reuse[T any](s []T) []T {
	if cap(s) > 256 {
		return nil
	}
	clear(s)
	return s[:0]
}

// view returns key as a string that must not outlive key's contents.
func view(key []byte) string { return unsafe.String(unsafe.SliceData(key), len(key)) }

package txn

import (
	"slices"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/feed"
	"github.com/txdb/txdb/txn/lease"
	"github.com/txdb/txdb/txn/notify"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// Txn is a transaction. It is invalid once it has ended.
type Txn struct {
	client *Client
	db     *DB
	memory quota.Claim // for state.Bytes
	// hashMemory is for hashBytes.
	hashMemory quota.Claim

	// These keep their memory when the transaction ends, to serve the client's next one.
	state     *shard.Txn           // what the participants share
	parts     []*shard.Participant // its row locks and writes, by shard
	views     []*View              // the open ones
	relations []relationUse
	commit    twopc.Commit
	order     clock.Commit // its place in the commit order
	capture   feed.Capture

	txnState
}

// txnState is the part of a Txn that is zero between transactions.
type txnState struct {
	active  bool // between Begin and the end
	started bool // a statement has run, so the options are fixed
	touched bool // a participant may have locks or writes
	// lockedForUpdate says that some row may be locked ForUpdate.
	lockedForUpdate bool

	opts   Options
	method method
	// staysReadOnly says that ReadOnly was set before any savepoint, so that no rollback lets it write.
	staysReadOnly bool

	statements uint32    // how many have begun
	snapshot   Timestamp // if UsesSnapshot
	// seen is the latest commit that the transaction has come across. A commit releases
	// its row locks before it is synced, so this one may not be durable yet. The client
	// must hear nothing that depends on it until it is.
	seen Timestamp
	ssi  *ssi.Tx // nil unless SSI tracks the transaction

	relationIndex map[string]int // positions in relations by prefix, once there are many
	hashBytes     int            // of the relations' keyHashes
	exports       []string       // the ids of its exported snapshots
	oldestExport  Timestamp      // the oldest of those snapshots
	leaseChecks   lease.Checks
	xid           XID // 0 until somebody asks for it
	writerID      XID // the same number, which is 0 until it is first needed
	outbox        notify.Outbox
	reserved      *reservations // nil until it reserves
	// repeatedShares counts, by key, how often a row that was locked ForShare already was
	// locked so again under cursor stability. UnlockRow releases only the last.
	repeatedShares map[string]int
}

// Begin starts a transaction, but takes no snapshot yet.
func (c *Client) Begin(opts Options) *Txn {
	t := &c.txn
	if t.active {
		panic("txn: Begin inside a transaction")
	}
	if t.state == nil {
		t.state = &shard.Txn{}
		for _, s := range c.db.shards {
			t.parts = append(t.parts, s.NewParticipant(t.state))
		}
	}
	id := c.db.lastTxnID.Add(1)
	*t.state = shard.Txn{ID: id, Owner: c.owner}
	t.active = true
	t.SetOptions(opts)
	c.listedTxn.Store(id)
	return t
}

// ID returns a number that no other transaction has had since the server started.
func (t *Txn) ID() uint64 { return t.state.ID }

// Options returns the transaction's options.
func (t *Txn) Options() Options { return t.opts }

// SetOptions changes the options. Once Started, only ReadOnly can change.
func (t *Txn) SetOptions(opts Options) {
	if !t.started {
		beforeSavepoints := t.state.Subtxn == 0
		if beforeSavepoints {
			t.staysReadOnly = opts.ReadOnly
		}
		t.opts = opts
		t.method = t.db.methodFor(opts, t.staysReadOnly)
	}
	t.opts.ReadOnly = opts.ReadOnly || !t.opts.AsOf.IsZero()
	// Mostly they are as in the last transaction, and a load is cheaper than a store.
	if packed := packOptions(t.opts); t.client.listedOptions.Load() != packed {
		t.client.listedOptions.Store(packed)
	}
}

// Started reports whether a statement has taken its View.
func (t *Txn) Started() bool { return t.started }

// UsesSnapshot reports whether all statements read one snapshot.
func (t *Txn) UsesSnapshot() bool { return t.method.usesOneSnapshot() }

// NextSnapshot returns the snapshot that the next statement will read or, if it takes its own, a time after every commit.
func (t *Txn) NextSnapshot() Timestamp {
	if t.started && t.UsesSnapshot() {
		return t.snapshot
	}
	return latest
}

// part returns the transaction's participant on the shard of a place.
func (t *Txn) part(place Place) *shard.Participant { return t.parts[t.db.ShardOf(place)] }

// Savepoint is a point to roll back to, any number of times.
//
// A transaction numbers its subtransactions from 0. Each savepoint starts the next one,
// and so does each rollback to a savepoint. Every write and lock carries the number that
// was current, so a rollback undoes all that has the savepoint's number or a greater one.
type Savepoint struct {
	subtxn   uint32
	captured uint64 // how much it had for the change feed
}

// Savepoint returns the current point.
func (t *Txn) Savepoint() Savepoint {
	t.state.Subtxn++
	return Savepoint{t.state.Subtxn, t.capture.Len()}
}

// RollbackTo undoes the writes, drops and notifications since sp, and releases
// the locks taken since. What was read still counts as read.
func (t *Txn) RollbackTo(sp Savepoint) {
	defer pgerr.OnPanic(t.db.stopProcess)
	t.db.clock.AwaitDurable(t.seen) // the error that led here may reveal that commit
	if spill := t.state.Spill; spill != nil {
		spill.Undo(mvcc.SubtxnRange{First: sp.subtxn, Last: t.state.Subtxn})
	}
	t.state.Subtxn++
	if t.ssi != nil {
		t.db.ssi.RollbackTo(t.ssi, sp.subtxn)
	}
	t.undoReservations(sp.subtxn)
	for _, p := range t.parts {
		p.RollbackTo(sp.subtxn)
	}
	t.undoDrops(sp.subtxn)
	t.capture.RollbackTo(sp.captured)
	t.outbox.RollbackTo(sp.subtxn)
	holder := t.client.locks
	holder.RollbackTo(sp.subtxn)
	t.client.releaseHeld()

	// Wake those who wait for this transaction: what blocked them may be gone.
	wasLocked := holder.UnlockTxn()
	if wasLocked {
		holder.LockTxn(t.ID())
	}
}

// Rollback ends the transaction without effect. It does nothing if it has ended.
func (t *Txn) Rollback() {
	defer pgerr.OnPanic(t.db.stopProcess)
	if !t.active {
		return
	}
	t.withdrawExports()
	if t.ssi != nil {
		t.db.ssi.Abort(t.ssi)
	}
	if spill := t.state.Spill; spill != nil {
		_ = t.awaitSpill() // what failed to arrive need not be discarded
		t.db.spills.Abort(spill)
		t.discardSpilled()
	}
	seen := t.seen
	t.end()
	t.db.clock.AwaitDurable(seen) // so that a retry sees what made this one fail
}

// end releases everything, after a commit or a rollback.
func (t *Txn) end() {
	t.endReservations()
	if t.touched {
		for _, p := range t.parts {
			p.Finish()
		}
	}
	t.capture.End()
	t.db.leases.Unhold(&t.leaseChecks)
	t.db.xids.markEnded(t.xid)
	t.memory.Release()
	t.hashMemory.Release()
	t.client.locks.EndTransaction()
	t.client.pin.Release()
	t.client.listedTxn.Store(0)
	t.views = slices.Delete(t.views, 0, len(t.views))
	t.relations = slices.Delete(t.relations, 0, len(t.relations))
	t.txnState = txnState{}
	t.client.releaseHeld()
}

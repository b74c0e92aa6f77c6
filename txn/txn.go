package txn

import (
	"slices"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/twopc"
	"github.com/txdb/txdb/txn/arbiter"
	"github.com/txdb/txdb/txn/shard"
	"github.com/txdb/txdb/txn/ssi"
)

// Level is an isolation level.
type Level int

// The levels. Their values are stored in the records of prepared transactions.
const (
	ReadCommitted         Level = iota
	LockingRepeatableRead       // by shared locks; as Snapshot if read-only
	Snapshot
	Serializable // by SSI, or by two-phase locking under Config.LockingSerializable
	DirtyRead
	CursorStability
	RepeatableRead // by SSI over the rows read; as Snapshot if read-only
)

func (l Level) String() string {
	return [...]string{
		ReadCommitted: "read committed", LockingRepeatableRead: "repeatable read", Snapshot: "snapshot", Serializable: "serializable",
		DirtyRead: "read uncommitted", CursorStability: "cursor stability", RepeatableRead: "repeatable read",
	}[l]
}

// Options describes a transaction.
type Options struct {
	Level                Level
	ReadOnly, Deferrable bool
	AsOf                 time.Time // if set, the transaction only reads, from that moment's snapshot
}

// method is how a transaction's Options are carried out.
type method uint8

const (
	statementSnapshots method = iota
	dirtyReads
	sharedLocks
	rangeLocks
	oneSnapshot
	oneSnapshotWithRowMarks
	oneSnapshotWithRangeMarks
)

// Txn is a transaction. It is invalid once it has ended.
type Txn struct {
	memory quota.Claim // for state.Bytes
	client *Client
	db     *DB
	// These outlive the transaction, to serve the client's next one.
	state  *shard.Txn
	parts  []*shard.Participant // by shard
	views  []*View              // the open ones
	stores []storeUse
	commit twopc.Commit
	ticket arbiter.Ticket

	run
}

// run is the state that is zero between transactions.
type run struct {
	active, started bool
	touched         bool // a participant may have locks or writes
	lockedForUpdate bool // some row may be locked ForUpdate
	opts            Options
	method          method
	// staysReadOnly says that ReadOnly was set before any savepoint, so that no rollback lets it write.
	staysReadOnly bool
	statements    uint32
	snapshot      Timestamp // if UsesSnapshot
	// seen is the latest commit that the transaction has come across. Through
	// early lock release it may not be durable yet.
	seen       Timestamp
	ssi        *ssi.Tx
	storeIndex map[string]int // into stores, once there are many
	exports    []string
	exportPin  Timestamp
	leases     []leaseCheck
	leasesHeld bool
	// leaseAfterSnapshot is a check that failed because the grant is newer than the snapshot.
	leaseAfterSnapshot *leaseCheck
	xid                XID // 0 until somebody asks for it
	messages           messages
	extraShare         map[string]int // ForShare locks that Unlock must not release yet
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
	*t.state = shard.Txn{ID: c.db.lastTxn.Add(1), Owner: c.owner}
	t.active = true
	t.SetOptions(opts)
	c.running.Store(t.state.ID)
	return t
}

// ID returns a number that no other transaction has had since the server started.
func (t *Txn) ID() uint64 { return t.state.ID }

// Options returns the transaction's options.
func (t *Txn) Options() Options { return t.opts }

// SetOptions changes the options. Once Started, only ReadOnly can change.
func (t *Txn) SetOptions(opts Options) {
	if !t.started {
		if t.state.Epoch == 0 {
			t.staysReadOnly = opts.ReadOnly
		}
		t.opts, t.method = opts, t.db.methodFor(opts, t.staysReadOnly)
	}
	t.opts.ReadOnly = opts.ReadOnly || !t.opts.AsOf.IsZero()
	mode := uint32(t.opts.Level) << 1
	if t.opts.ReadOnly {
		mode |= 1
	}
	if t.client.mode.Load() != mode {
		t.client.mode.Store(mode)
	}
}

func (db *DB) methodFor(opts Options, readOnly bool) method {
	switch {
	case !opts.AsOf.IsZero(), opts.Level == Snapshot:
		return oneSnapshot
	case readOnly && (opts.Level == RepeatableRead || opts.Level == LockingRepeatableRead):
		return oneSnapshot
	case opts.Level == RepeatableRead:
		return oneSnapshotWithRowMarks
	case opts.Level == LockingRepeatableRead:
		return sharedLocks
	case opts.Level == Serializable && db.cfg.LockingSerializable:
		return rangeLocks
	case opts.Level == Serializable:
		return oneSnapshotWithRangeMarks
	case opts.Level == DirtyRead:
		return dirtyReads
	}
	return statementSnapshots
}

// Started reports whether a statement has taken its View.
func (t *Txn) Started() bool { return t.started }

// UsesSnapshot reports whether all statements read one snapshot.
func (t *Txn) UsesSnapshot() bool { return t.method >= oneSnapshot }

func (t *Txn) part(place Place) *shard.Participant { return t.parts[t.db.ShardOf(place)] }

// Savepoint is a point to roll back to, any number of times.
type Savepoint struct{ epoch uint32 }

// Savepoint returns the current point.
func (t *Txn) Savepoint() Savepoint {
	t.state.Epoch++
	return Savepoint{t.state.Epoch}
}

// RollbackTo undoes the writes, drops and notifications since sp, and releases
// the locks taken since. What was read still counts as read.
func (t *Txn) RollbackTo(sp Savepoint) {
	defer t.db.stopOnPanic()
	t.db.clock.AwaitDurable(t.seen) // the error that led here may tell of it
	if spill := t.state.Spill; spill != nil {
		spill.Undo(mvcc.EpochRange{First: sp.epoch, Last: t.state.Epoch})
	}
	t.state.Epoch++
	if t.ssi != nil {
		t.db.ssi.RollbackTo(t.ssi, sp.epoch)
	}
	for _, p := range t.parts {
		p.RollbackTo(sp.epoch)
	}
	t.undoStores(sp.epoch)
	t.messages.rollbackTo(sp.epoch)
	session := t.client.session
	session.RollbackTo(sp.epoch)
	t.client.releaseHeld()
	if session.OpenGate() { // let waiters look again
		session.CloseGate(t.ID())
	}
}

// Rollback ends the transaction without effect. It does nothing if it has ended.
func (t *Txn) Rollback() {
	defer t.db.stopOnPanic()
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

// end releases everything.
func (t *Txn) end() {
	if t.touched {
		for _, p := range t.parts {
			p.Finish()
		}
	}
	t.releaseLeases()
	t.db.xids.setRunning(t.xid, false)
	t.memory.Release()
	t.client.session.EndTransaction()
	t.client.running.Store(0)
	clear(t.views)
	t.views, t.stores = t.views[:0], slices.Delete(t.stores, 0, len(t.stores))
	if t.messages.changes() > 0 {
		t.client.subscriptions = t.db.arbiter.Hub.Count(&t.client.listener)
	}
	t.run = run{}
	t.client.releaseHeld()
}

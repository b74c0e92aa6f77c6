package txn

import "time"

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

var levelNames = [...]string{
	ReadCommitted:         "read committed",
	LockingRepeatableRead: "repeatable read",
	Snapshot:              "snapshot",
	Serializable:          "serializable",
	DirtyRead:             "read uncommitted",
	CursorStability:       "cursor stability",
	RepeatableRead:        "repeatable read",
}

// String returns the level's name in SQL.
func (l Level) String() string { return levelNames[l] }

// Options describes a transaction.
type Options struct {
	Level                Level
	ReadOnly, Deferrable bool
	AsOf                 time.Time // if set, the transaction only reads, from that moment's snapshot
}

// method is the concurrency control by which a transaction's Options are carried out.
// Writes lock their rows under every method, so the methods differ in how they read.
type method uint8

const (
	// statementSnapshots gives each statement a new snapshot.
	statementSnapshots method = iota
	// dirtyReads reads the newest versions, uncommitted ones too.
	dirtyReads
	// sharedLocks reads the newest versions, and locks the rows that qualify ForShare.
	sharedLocks
	// rangeLocks reads the newest versions under locks on whole key ranges.
	rangeLocks
	// oneSnapshot reads one snapshot throughout.
	oneSnapshot
	// oneSnapshotWithRowMarks also tells SSI of the rows that qualify.
	oneSnapshotWithRowMarks
	// oneSnapshotWithRangeMarks also tells SSI of the key ranges that were read.
	oneSnapshotWithRangeMarks
)

// usesOneSnapshot reports whether all statements read the same snapshot.
func (m method) usesOneSnapshot() bool { return m >= oneSnapshot }

// locksReads reports whether reads are protected by locks rather than by a snapshot.
func (m method) locksReads() bool { return m == sharedLocks || m == rangeLocks }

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

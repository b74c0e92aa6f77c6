package txn

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/locks"
)

// TableMode is a table lock mode, with PostgreSQL's number.
type TableMode int

// The table lock modes.
const (
	AccessShare          = TableMode(locks.AccessShare)
	RowShare             = TableMode(locks.RowShare)
	RowExclusive         = TableMode(locks.RowExclusive)
	ShareUpdateExclusive = TableMode(locks.ShareUpdateExclusive)
	Share                = TableMode(locks.Share)
	ShareRowExclusive    = TableMode(locks.ShareRowExclusive)
	Exclusive            = TableMode(locks.Exclusive)
	AccessExclusive      = TableMode(locks.AccessExclusive)
)

var tableModeNames = [...]string{
	AccessShare:          "AccessShareLock",
	RowShare:             "RowShareLock",
	RowExclusive:         "RowExclusiveLock",
	ShareUpdateExclusive: "ShareUpdateExclusiveLock",
	Share:                "ShareLock",
	ShareRowExclusive:    "ShareRowExclusiveLock",
	Exclusive:            "ExclusiveLock",
	AccessExclusive:      "AccessExclusiveLock",
}

// String returns the mode's name in pg_locks.
func (m TableMode) String() string { return tableModeNames[m] }

// WaitPolicy says what to do about a lock that is not free.
type WaitPolicy int

// The policies.
const (
	Wait WaitPolicy = iota
	SkipLocked
	NoWait
)

// ErrNotAvailable refuses a NoWait request. The caller words the error.
var ErrNotAvailable = errors.New("lock is not available")

// LockTable locks a table until the transaction ends.
func (t *Txn) LockTable(id uint32, mode TableMode, wait WaitPolicy) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	if t.client.attempt != nil {
		if err := t.lockTableInAttempt(id, mode); err != nil {
			return err
		}
	} else if t.db.cfg.Standby {
		if t.opts.AsOf.IsZero() {
			return t.db.refuseOnStandby()
		}
		if mode != AccessShare {
			return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot write or lock a table in a read-only transaction AS OF SYSTEM TIME")
		}
	}
	if err := t.db.checkTableLock(mode); err != nil {
		return err
	}
	return t.withReadersExcluded(id, mode, func() error {
		err := t.client.locks.LockTable(id, lockmgr.Mode(mode), t.state.Subtxn, wait == Wait)
		return t.db.lockError(err)
	})
}

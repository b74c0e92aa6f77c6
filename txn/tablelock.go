package txn

import (
	"encoding/binary"
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/locks"
)

// TableMode is a table lock mode, with PostgreSQL's number.
type TableMode int

// The table lock modes.
const (
	AccessShare TableMode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// String returns the mode's name in pg_locks.
func (m TableMode) String() string {
	return [...]string{"", "AccessShare", "RowShare", "RowExclusive", "ShareUpdateExclusive", "Share", "ShareRowExclusive", "Exclusive", "AccessExclusive"}[m] + "Lock"
}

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
	if t.db.cfg.Standby && t.opts.AsOf.IsZero() {
		return t.db.refuseOnStandby()
	} else if t.db.cfg.Standby && mode != AccessShare {
		return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot write or lock a table in a read-only transaction AS OF SYSTEM TIME")
	}
	return t.db.lockError(t.client.locks.LockTable(id, lockmgr.Mode(mode), t.state.Subtxn, wait == Wait))
}

// AdvisoryKey names an advisory lock.
type AdvisoryKey struct {
	Database uint32
	Key      int64
	Pair     bool // Key is two 32-bit keys, the first in its high half
}

func (k AdvisoryKey) encode() []byte {
	key, _ := binary.Append(nil, binary.BigEndian, k) // cannot fail: the fields have fixed sizes
	return key
}

func decodeAdvisoryKey(key string) (k AdvisoryKey) {
	_, _ = binary.Decode([]byte(key), binary.BigEndian, &k) // key came from encode
	return k
}

func sessionMode(shared bool) lockmgr.Mode {
	if shared {
		return locks.SessionShared
	}
	return locks.SessionExclusive
}

// LockAdvisory takes a lock that lasts until it is unlocked as often as it was
// locked, whatever becomes of the transaction.
func (c *Client) LockAdvisory(key AdvisoryKey, shared bool, wait WaitPolicy) error {
	defer pgerr.OnPanic(c.db.stopProcess)
	if err := c.db.refuseOnStandby(); err != nil {
		return err
	}
	if err := c.claimHeld(advisoryLockBytes); err != nil {
		return err
	}
	return c.db.lockError(c.locks.LockAdvisory(key.encode(), sessionMode(shared), 0, wait == Wait))
}

// UnlockAdvisory undoes one LockAdvisory, and reports whether there was one.
func (c *Client) UnlockAdvisory(key AdvisoryKey, shared bool) bool {
	defer pgerr.OnPanic(c.db.stopProcess)
	defer c.releaseHeld()
	return c.locks.UnlockAdvisory(key.encode(), sessionMode(shared))
}

// UnlockAllAdvisory releases all that Client.LockAdvisory took.
func (c *Client) UnlockAllAdvisory() {
	c.locks.UnlockAllAdvisory()
	c.releaseHeld()
}

// LockAdvisory takes a lock that lasts until the transaction ends.
func (t *Txn) LockAdvisory(key AdvisoryKey, shared bool, wait WaitPolicy) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	if err := t.db.refuseOnStandby(); err != nil {
		return err
	}
	if err := t.client.claimHeld(advisoryLockBytes); err != nil {
		return err
	}
	mode := locks.TxnExclusive
	if shared {
		mode = locks.TxnShared
	}
	return t.db.lockError(t.client.locks.LockAdvisory(key.encode(), mode, t.state.Subtxn, wait == Wait))
}

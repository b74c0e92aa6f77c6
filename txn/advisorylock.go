package txn

import (
	"encoding/binary"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/locks"
)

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
	return c.lockAdvisory(key, sessionMode(shared), 0, wait)
}

func (c *Client) lockAdvisory(key AdvisoryKey, mode lockmgr.Mode, subtxn uint32, wait WaitPolicy) error {
	defer pgerr.OnPanic(c.db.stopProcess)
	if err := c.db.refuseOnStandby(); err != nil {
		return err
	}
	if err := c.claimHeld(advisoryLockBytes); err != nil {
		return err
	}
	err := c.locks.LockAdvisory(key.encode(), mode, subtxn, wait == Wait)
	return c.db.lockError(err)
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
	mode := locks.TxnExclusive
	if shared {
		mode = locks.TxnShared
	}
	return t.client.lockAdvisory(key, mode, t.state.Subtxn, wait)
}

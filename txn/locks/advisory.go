package locks

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/lockmgr"
)

// The advisory modes. A session'h and a transaction'h locks conflict alike, but
// are released apart.
const (
	SessionShared lockmgr.Mode = iota
	SessionExclusive
	TxnShared
	TxnExclusive
)

// MaxAdvisoryLocks bounds the advisory locks of one session.
const MaxAdvisoryLocks = 100_000

// ErrTooManyLocks reports a request beyond MaxAdvisoryLocks.
var ErrTooManyLocks = errors.New("too many advisory locks")

// AdvisoryPolicy grants advisory locks in arrival order.
var AdvisoryPolicy = &lockmgr.Policy{Queued: true, Conflicts: []lockmgr.Modes{
	SessionShared:    lockmgr.Set(SessionExclusive, TxnExclusive),
	TxnShared:        lockmgr.Set(SessionExclusive, TxnExclusive),
	SessionExclusive: lockmgr.Set(SessionShared, SessionExclusive, TxnShared, TxnExclusive),
	TxnExclusive:     lockmgr.Set(SessionShared, SessionExclusive, TxnShared, TxnExclusive),
}}

// txnAdvisoryLock is an advisory lock that lasts until the transaction ends.
type txnAdvisoryLock struct {
	lock   *lockmgr.Lock
	mode   lockmgr.Mode
	subtxn uint32
}

type advisoryRequest struct {
	key  string
	mode lockmgr.Mode
}

// sessionAdvisoryLock is an advisory lock that must be unlocked as often as it was locked.
type sessionAdvisoryLock struct {
	lock  *lockmgr.Lock
	times int
}

// LockAdvisory takes an advisory lock. In the modes of a transaction, the lock belongs
// to the given subtransaction.
func (h *Holder) LockAdvisory(key []byte, mode lockmgr.Mode, subtxn uint32, wait bool) error {
	request := advisoryRequest{string(key), mode}
	if held := h.sessionAdvisory[request]; held != nil {
		held.times++
		return nil
	}
	if h.AdvisoryLocks() >= MaxAdvisoryLocks {
		return ErrTooManyLocks
	}
	lock, err := h.manager.advisory.Acquire(h.Owner, key, mode, wait)
	if lock == nil {
		return err // nil if the transaction has the lock already
	}
	if mode == TxnShared || mode == TxnExclusive {
		h.txnAdvisory = append(h.txnAdvisory, txnAdvisoryLock{lock, mode, subtxn})
		return nil
	}
	if h.sessionAdvisory == nil {
		h.sessionAdvisory = map[advisoryRequest]*sessionAdvisoryLock{}
	}
	h.sessionAdvisory[request] = &sessionAdvisoryLock{lock: lock, times: 1}
	return nil
}

// AdvisoryLocks returns how many the session and its transaction hold.
func (h *Holder) AdvisoryLocks() int { return len(h.sessionAdvisory) + len(h.txnAdvisory) }

// UnlockAdvisory undoes one LockAdvisory of the session, if there was one.
func (h *Holder) UnlockAdvisory(key []byte, mode lockmgr.Mode) bool {
	request := advisoryRequest{string(key), mode}
	held := h.sessionAdvisory[request]
	if held == nil {
		return false
	}
	held.times--
	if held.times == 0 {
		held.lock.Release(h.Owner, lockmgr.Set(mode))
		delete(h.sessionAdvisory, request)
	}
	if len(h.sessionAdvisory) == 0 {
		h.sessionAdvisory = nil // a map never shrinks
	}
	return true
}

// UnlockAllAdvisory releases the session'h advisory locks, but not the transaction'h.
func (h *Holder) UnlockAllAdvisory() {
	for request, held := range h.sessionAdvisory {
		held.lock.Release(h.Owner, lockmgr.Set(request.mode))
	}
	h.sessionAdvisory = nil
}

// releaseTxnAdvisory releases the locks that were taken in the given subtransaction or later.
func (h *Holder) releaseTxnAdvisory(subtxn uint32) {
	kept := len(h.txnAdvisory)
	for kept > 0 && h.txnAdvisory[kept-1].subtxn >= subtxn {
		kept--
		held := h.txnAdvisory[kept]
		held.lock.Release(h.Owner, lockmgr.Set(held.mode))
	}
	h.txnAdvisory = slices.Delete(h.txnAdvisory, kept, len(h.txnAdvisory))
	if kept == 0 {
		h.txnAdvisory = nil
	}
}

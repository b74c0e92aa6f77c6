package arbiter

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
)

// The advisory modes. A session's and a transaction's locks conflict alike, but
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

type advisoryLock struct {
	lock  *lockmgr.Lock
	mode  lockmgr.Mode
	epoch uint32
}

type advisoryRequest struct {
	key  string
	mode lockmgr.Mode
}

type advisoryCount struct {
	lock  *lockmgr.Lock
	times int
}

// LockAdvisory takes an advisory lock. A session's must be unlocked as often as
// it was locked; a transaction's belongs to the given epoch.
func (s *Session) LockAdvisory(key []byte, mode lockmgr.Mode, epoch uint32, wait bool) error {
	request := advisoryRequest{string(key), mode}
	if held := s.sessionAdvisory[request]; held != nil {
		held.times++
		return nil
	}
	if s.AdvisoryLocks() >= MaxAdvisoryLocks {
		return ErrTooManyLocks
	}
	lock, err := s.arbiter.advisory.Acquire(s.Owner, key, mode, wait)
	switch {
	case lock == nil:
	case mode >= TxnShared:
		s.txnAdvisory = append(s.txnAdvisory, advisoryLock{lock, mode, epoch})
	default:
		if s.sessionAdvisory == nil {
			s.sessionAdvisory = map[advisoryRequest]*advisoryCount{}
		}
		s.sessionAdvisory[request] = &advisoryCount{lock, 1}
	}
	return err
}

// AdvisoryLocks returns how many the session and its transaction hold.
func (s *Session) AdvisoryLocks() int { return len(s.sessionAdvisory) + len(s.txnAdvisory) }

// UnlockAdvisory undoes one LockAdvisory of the session, if there was one.
func (s *Session) UnlockAdvisory(key []byte, mode lockmgr.Mode) bool {
	request := advisoryRequest{string(key), mode}
	held := s.sessionAdvisory[request]
	if held == nil {
		return false
	}
	held.times--
	if held.times == 0 {
		held.lock.Release(s.Owner, lockmgr.Set(mode))
		delete(s.sessionAdvisory, request)
	}
	if len(s.sessionAdvisory) == 0 {
		s.sessionAdvisory = nil // a map never shrinks
	}
	return true
}

// UnlockAllAdvisory releases the session's advisory locks, but not the transaction's.
func (s *Session) UnlockAllAdvisory() {
	for request, held := range s.sessionAdvisory {
		held.lock.Release(s.Owner, lockmgr.Set(request.mode))
	}
	s.sessionAdvisory = nil
}

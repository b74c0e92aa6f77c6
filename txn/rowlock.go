package txn

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/shard"
)

// Every row lock is taken here: by UPDATE, DELETE, SELECT FOR UPDATE and the checks of
// foreign keys. The path is
//
//	View.LockRow or View.LockRowToWrite
//	  View.lockRow                 waits, and follows a row whose key has changed
//	    View.tryLockRow
//	      shard.Participant.LockKey   txn/shard/rowlock.go: remembers the lock for its release
//	        lockmgr.Table.Acquire     lockmgr/table.go: the queue and deadlock detection
//	      View.checkRow               rowhistory.go: what others did to the row since it was read
//
// Unlike PostgreSQL's, these locks are in memory and not in the rows.

// RowMode is one of PostgreSQL's row lock modes.
type RowMode int

// The row lock modes.
const (
	ForKeyShare    = RowMode(shard.ForKeyShare)
	ForShare       = RowMode(shard.ForShare)
	ForNoKeyUpdate = RowMode(shard.ForNoKeyUpdate)
	ForUpdate      = RowMode(shard.ForUpdate)
	// ForReservation is txdb's own, for View.Reserve. The reservations that others have committed leave its row Unchanged.
	ForReservation = RowMode(shard.Reserve)
)

// Outcome is the result of locking a row.
type Outcome int

const (
	// Unchanged means locked, and the version that was read stands. For
	// ForKeyShare it also does after an update that changed no key.
	Unchanged Outcome = iota
	// Changed means locked, and the Entry is the row's newer version, perhaps
	// under another key. The caller must check it again.
	Changed
	// Deleted means that the row is gone.
	Deleted
	// Skipped means that SkipLocked found the row locked.
	Skipped
	// SelfModified means that this View has written the row.
	SelfModified
	// ModifiedLater means that a later View of the transaction has written it.
	ModifiedLater
	// Relocated means that another transaction has moved the row to another relation.
	Relocated
)

// locksRow reports whether the outcome comes with the lock.
func (o Outcome) locksRow() bool { return o == Unchanged || o == Changed }

// LockRow locks a row that was read, until the transaction ends. At the snapshot levels,
// a conflicting version after the one that was read is a serialization failure.
func (v *View) LockRow(row Ref, mode RowMode, wait WaitPolicy) (Entry, Outcome, error) {
	return v.lockRow(rowRequest{Ref: row, mode: lockmgr.Mode(mode), wait: wait})
}

// LockRowToWrite is LockRow for UPDATE, DELETE and MERGE, for which PostgreSQL words a
// serialization failure differently.
func (v *View) LockRowToWrite(row Ref, mode RowMode) (Entry, Outcome, error) {
	return v.lockRow(rowRequest{Ref: row, mode: lockmgr.Mode(mode), toWrite: true})
}

// UnlockRow gives back a ForShare lock that LockRow took for a cursor. Any other lock
// on the row stays, another ForShare included.
func (v *View) UnlockRow(row Ref) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	switch t.repeatedShares[string(row.Key)] {
	case 0:
		t.part(row.Place).UnlockKey(row.Key, shard.ForShare)
	case 1:
		delete(t.repeatedShares, string(row.Key))
	default:
		t.repeatedShares[string(row.Key)]--
	}
}

type rowRequest struct {
	Ref
	mode    lockmgr.Mode
	wait    WaitPolicy
	toWrite bool
	moves   int // how many changes of key were followed to get to Ref
}

// maxMoves ends the search for a row that one transaction moved in a circle of keys and
// then deleted.
const maxMoves = 10_000

// lockAttempt is the result of tryLockRow. Unless granted, nothing new is held.
type lockAttempt struct {
	outcome Outcome
	granted bool
	taken   bool   // the lock was not held before
	busy    bool   // another transaction holds a conflicting lock on the key
	blocker uint64 // a transaction whose spilled write or range lock conflicts, or 0
}

// lockRow first tries without joining the lock's queue. What has been committed may
// already decide the outcome, whoever holds the lock now.
func (v *View) lockRow(req rowRequest) (Entry, Outcome, error) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	t.touched = true
	if req.mode == shard.ForUpdate {
		t.lockedForUpdate = true
	}
	if err := t.limitMemory(); err != nil {
		return Entry{}, 0, err
	}
	joinQueue := false
	for {
		var history rowHistory
		attempt, err := v.tryLockRow(&req, &history, joinQueue)
		joinQueue = false
		switch {
		case err != nil:
			return Entry{}, 0, err
		case attempt.granted:
			return v.grantRow(&req, &history, attempt), attempt.outcome, nil
		case attempt.outcome == Deleted && history.leavesRelation(req.Key):
			v.observe(history.newest.Commit)
			if history.end.Commit == 0 {
				return Entry{}, Deleted, nil
			}
			return Entry{}, Relocated, nil
		case attempt.outcome == Deleted && history.endsInMove() && req.moves < maxMoves:
			req.Place, req.Key = history.end.Destination()
			req.Version = history.end.Commit
			req.moves++
		case !attempt.outcome.locksRow():
			v.observe(history.newest.Commit)
			return Entry{}, attempt.outcome, nil
		case req.wait == SkipLocked:
			return Entry{}, Skipped, nil
		case req.wait == NoWait:
			return Entry{}, 0, ErrNotAvailable
		case attempt.busy:
			joinQueue = true
		default:
			if err := t.awaitTxn(attempt.blocker); err != nil {
				return Entry{}, 0, err
			}
		}
	}
}

// tryLockRow locks the key, reads the row's history into history, and keeps the lock
// only if the row is still there and nothing else conflicts.
func (v *View) tryLockRow(req *rowRequest, history *rowHistory, joinQueue bool) (attempt lockAttempt, err error) {
	t := v.txn
	p := t.part(req.Place)
	if !t.findRelation(req.Key).isPrivate() {
		attempt.taken, err = p.LockKey(req.Key, req.mode, joinQueue)
		attempt.busy = errors.Is(err, lockmgr.ErrBusy)
		if err != nil && !attempt.busy {
			return attempt, t.db.lockError(err)
		}
	}
	attempt.outcome, err = v.checkRow(p, req, history)
	if err == nil && attempt.outcome.locksRow() && !attempt.busy {
		attempt.blocker = history.spillBlocker(req.mode)
		if attempt.blocker == 0 {
			attempt.blocker = p.RangeLockBlocker(req.Key, req.mode)
		}
		attempt.granted = attempt.blocker == 0
	}
	if attempt.taken && !attempt.granted {
		p.UnlockKey(req.Key, req.mode)
	}
	return attempt, err
}

// grantRow completes a granted request, and returns the row's newer version if it has Changed.
func (v *View) grantRow(req *rowRequest, history *rowHistory, attempt lockAttempt) Entry {
	t := v.txn
	if !attempt.taken && req.mode == shard.ForShare && t.opts.Level == CursorStability {
		if t.repeatedShares == nil {
			t.repeatedShares = map[string]int{}
		}
		t.repeatedShares[string(req.Key)]++
	}
	v.observe(history.newest.Commit)
	if attempt.outcome == Unchanged {
		return Entry{}
	}
	newest := history.newest
	return newEntry(req.Key, v.withReservations(req.Key, newest.Change, newest.Commit), newest.Commit)
}

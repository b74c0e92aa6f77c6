package txn

import (
	"bytes"
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

// RowMode is one of PostgreSQL's row lock modes.
type RowMode int

// The row lock modes.
const (
	ForKeyShare    = RowMode(shard.ForKeyShare)
	ForShare       = RowMode(shard.ForShare)
	ForNoKeyUpdate = RowMode(shard.ForNoKeyUpdate)
	ForUpdate      = RowMode(shard.ForUpdate)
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
	// SelfModified means that this View or a later one has written the row.
	SelfModified
)

// Lock locks a row that was read. At the snapshot levels, a conflicting version
// after the one that was read is a serialization failure.
func (v *View) LockRow(row Ref, mode RowMode, wait WaitPolicy) (Entry, Outcome, error) {
	return v.lock(rowRequest{Ref: row, mode: lockmgr.Mode(mode), wait: wait})
}

// LockRowToWrite is Lock for UPDATE, DELETE and MERGE, which PostgreSQL's errors
// tell apart.
func (v *View) LockRowToWrite(row Ref, mode RowMode) (Entry, Outcome, error) {
	return v.lock(rowRequest{Ref: row, mode: lockmgr.Mode(mode), toWrite: true})
}

// Unlock gives back a ForShare lock that Lock took for a cursor. Any other lock
// on the row stays, another ForShare included.
func (v *View) UnlockRow(row Ref) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	if t.repeatedShares[string(row.Key)] == 0 {
		t.part(row.Place).UnlockKey(row.Key, shard.ForShare)
	} else if t.repeatedShares[string(row.Key)]--; t.repeatedShares[string(row.Key)] == 0 {
		delete(t.repeatedShares, string(row.Key))
	}
}

type rowRequest struct {
	Ref
	mode    lockmgr.Mode
	wait    WaitPolicy
	toWrite bool
	moves   int // how many were followed to get to Ref
}

// maxMoves ends the pursuit of a row that one transaction moved in a circle and
// then deleted.
const maxMoves = 10_000

// lock first tries without waiting, because what has been committed may settle
// the matter whoever holds the lock now.
func (v *View) lock(req rowRequest) (Entry, Outcome, error) {
	defer pgerr.OnPanic(v.txn.db.stopProcess)
	t := v.txn
	t.touched, t.lockedForUpdate = true, t.lockedForUpdate || req.mode == shard.ForUpdate
	if err := t.limitMemory(); err != nil {
		return Entry{}, 0, err
	}
	for block := false; ; {
		p := t.part(req.Place)
		var taken, busy bool
		var err error
		if !t.findRelation(req.Key).isPrivate() {
			taken, err = p.LockKey(req.Key, req.mode, block)
			busy = errors.Is(err, lockmgr.ErrBusy)
			if err != nil && !busy {
				return Entry{}, 0, t.db.lockError(err)
			}
		}
		var h history
		outcome, err := v.judge(p, &req, &h)
		var blocker uint64
		if err == nil && outcome <= Changed && !busy {
			blocker = h.blocker(req.mode)
			if blocker == 0 {
				blocker = p.RangeLockBlocker(req.Key, req.mode)
			}
			if blocker == 0 {
				return v.granted(&req, &h, outcome, taken)
			}
		}
		if taken {
			p.UnlockKey(req.Key, req.mode)
		}

		block = false
		switch {
		case err != nil:
			return Entry{}, 0, err
		case outcome == Deleted && h.end.Change != nil && h.end.Kind() == mvcc.Moved && req.moves < maxMoves:
			req.Place, req.Key = h.end.Destination()
			req.Version = h.end.Commit
			req.moves++
		case outcome > Changed:
			v.observe(h.newest.Commit)
			return Entry{}, outcome, nil
		case req.wait == SkipLocked:
			return Entry{}, Skipped, nil
		case req.wait == NoWait:
			return Entry{}, 0, ErrNotAvailable
		case busy:
			block = true
		default:
			if err := t.awaitTxn(blocker); err != nil {
				return Entry{}, 0, err
			}
		}
	}
}

func (v *View) granted(req *rowRequest, h *history, outcome Outcome, taken bool) (Entry, Outcome, error) {
	if t := v.txn; !taken && req.mode == shard.ForShare && t.opts.Level == CursorStability {
		if t.repeatedShares == nil {
			t.repeatedShares = map[string]int{}
		}
		t.repeatedShares[string(req.Key)]++
	}
	v.observe(h.newest.Commit)
	if outcome == Unchanged {
		return Entry{}, Unchanged, nil
	}
	return entryOf(&mvcc.Row{Key: bytes.Clone(req.Key), Change: h.newest.Change, Commit: h.newest.Commit}), Changed, nil
}

// history is what has happened to a key since the version that was read.
type history struct {
	newest mvcc.Version    // committed, or our own
	base   mvcc.Version    // the one that was read
	end    mvcc.Version    // the first after base to move or delete the row
	first  mvcc.ChangeKind // of the first after base
	worst  mvcc.ChangeKind // of all after base
	newer  bool            // there is one after base
	// Another transaction's spilled writes are its locks.
	spill     *mvcc.Spill
	spillMode lockmgr.Mode
}

func (h *history) blocker(mode lockmgr.Mode) uint64 {
	if h.spill != nil && shard.Policy.Conflicts[mode].Has(h.spillMode) {
		return h.spill.Txn
	}
	return 0
}

func (h *history) load(p *shard.Participant, own *mvcc.Spill, key []byte, since Timestamp) error {
	if w, _ := p.Intent(key, &mvcc.Reader{Before: allStatements}); w != nil {
		h.newest = mvcc.Version{Change: w.Change, Statement: w.Statement}
		return nil
	}
	return p.Versions.Since(key, since, func(v mvcc.Version) {
		if v.Spill != nil && v.Spill != own {
			h.spill, h.spillMode = v.Spill, max(h.spillMode, shard.ModeOf(v.Kind()))
			return
		}
		if h.newest.Change == nil {
			h.newest = v
		}
		if v.Commit > since {
			h.newer, h.first, h.worst = true, v.Kind(), max(h.worst, v.Kind())
			if v.Kind().EndsRow() {
				h.end = v
			}
		} else if v.Commit != 0 {
			h.base = v
		}
	})
}

// untouched reports, without a read, that nobody can have written the row which
// a scan is visiting. That spares a large UPDATE a seek for every row.
func (v *View) untouched(p *shard.Participant, req *rowRequest) bool {
	t := v.txn
	if v.visiting != &req.Key[0] || req.Version == 0 || keyspace.IsCatalog(req.Key) {
		return false
	}
	s := t.findRelation(req.Key)
	return (s == nil || bytes.Compare(req.Key, s.greatestKey) > 0) && p.Versions.QuietSince(v.snapshot, t.state.Spill)
}

// judge fills h and returns the outcome that the request has if it is granted.
// Deleted also stands for a move, which h.end then gives.
func (v *View) judge(p *shard.Participant, req *rowRequest, h *history) (Outcome, error) {
	if v.untouched(p, req) {
		return Unchanged, nil
	}
	t := v.txn
	strict := v.method >= oneSnapshot && !keyspace.IsCatalog(req.Key)
	since := req.Version
	known := since != 0 && since != latest // a committed version was read
	if !known {
		since = latest
		if strict {
			since = v.snapshot
		}
	}
	if err := h.load(p, t.state.Spill, req.Key, since); err != nil {
		return 0, storage.SQLError(err)
	}
	if h.newest.Change != nil && h.newest.Commit == 0 {
		return v.judgeOwn(req, h), nil
	}

	conflicts := h.newer && (req.mode != shard.ForKeyShare || h.worst > mvcc.Updated)
	if conflicts && strict {
		t.seen = max(t.seen, h.newest.Commit)
		return 0, t.db.concurrentWriteError(req.Key, req.toWrite && h.first == mvcc.Deleted, h.newest.Commit)
	}
	if req.moves > 0 && !h.base.Live() {
		h.end = h.base // the transaction that moved the row here took it away again
		return Deleted, nil
	}
	switch {
	case h.end.Change != nil || !h.newest.Live():
		return Deleted, nil
	case conflicts || !known || req.moves > 0:
		return Changed, nil
	}
	return Unchanged, nil
}

// judgeOwn is judge for a row that this transaction was the last to write.
func (v *View) judgeOwn(req *rowRequest, h *history) Outcome {
	h.end = mvcc.Version{}
	switch {
	case h.newest.Statement >= v.statement:
		return SelfModified
	case !h.newest.Live():
		h.end = h.newest
		return Deleted
	case req.Version != 0 || req.moves > 0:
		return Changed
	}
	return Unchanged
}

package txn

import (
	"bytes"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/shard"
)

// rowHistory is what has happened to a key since the version that a statement read.
// It takes the place of following PostgreSQL's chain of t_ctid.
type rowHistory struct {
	base   mvcc.Version // the version that was read
	newest mvcc.Version // the newest that is committed or is the transaction's own
	end    mvcc.Version // the first after base to move or delete the row, if any

	hasNewer      bool            // a version was committed after base
	hasWrite      bool            // and not by reservations alone
	firstKind     mvcc.ChangeKind // of the first such version
	strongestKind mvcc.ChangeKind // of all such versions

	// Another transaction's spilled write of the key stands for a row lock in spillMode.
	spill     *mvcc.Spill
	spillMode lockmgr.Mode
}

// load reads the key's versions, down to the one that was current at since. own is the
// transaction's spill, if any.
func (h *rowHistory) load(p *shard.Participant, own *mvcc.Spill, key []byte, since Timestamp) error {
	if w := p.OwnIntent(key); w != nil {
		h.newest = mvcc.Version{Change: w.Change, Statement: w.Statement}
		return nil
	}
	return p.Versions.Since(key, since, func(v mvcc.Version) { // newest first
		if v.Spill != nil && v.Spill != own {
			h.spill = v.Spill
			h.spillMode = max(h.spillMode, shard.ModeOf(v.Kind()))
			return
		}
		if h.newest.Change == nil {
			h.newest = v
		}
		switch {
		case v.Commit > since:
			h.hasNewer = true
			h.hasWrite = h.hasWrite || !v.Reserved()
			h.firstKind = v.Kind()
			h.strongestKind = max(h.strongestKind, v.Kind())
			if v.Kind().EndsRow() {
				h.end = v
			}
		case v.Commit != 0:
			h.base = v
		}
	})
}

// conflictsWith reports whether a row lock conflicts with any version that was committed after base.
func (h *rowHistory) conflictsWith(mode lockmgr.Mode) bool {
	switch mode {
	case shard.ForKeyShare:
		return h.strongestKind > mvcc.Updated
	case shard.Reserve:
		return h.hasWrite
	}
	return h.hasNewer
}

// spillBlocker returns the transaction whose spilled write conflicts with a row lock, or 0.
func (h *rowHistory) spillBlocker(mode lockmgr.Mode) uint64 {
	if h.spill != nil && shard.Policy.Conflicts[mode].Has(h.spillMode) {
		return h.spill.Txn
	}
	return 0
}

// endsInMove reports whether the row left this key for another.
func (h *rowHistory) endsInMove() bool { return h.end.Change != nil && h.end.Kind() == mvcc.Moved }

// leavesRelation reports whether the row left a key for one of another relation.
func (h *rowHistory) leavesRelation(key []byte) bool {
	if !h.endsInMove() {
		return false
	}
	_, destination := h.end.Destination()
	return !bytes.HasPrefix(destination, key[:min(len(key), keyspace.RelationPrefixLen)])
}

// checkRow loads the row's history, and returns the outcome that the request has if the
// lock is granted. Deleted also stands for a move, which h.end then describes.
func (v *View) checkRow(p *shard.Participant, req *rowRequest, h *rowHistory) (Outcome, error) {
	if outcome, isDecided := v.checkReservedRow(req.Key); isDecided {
		return outcome, nil
	}
	if v.isUnchangedScanRow(p, req) {
		return Unchanged, nil
	}
	t := v.txn
	firstUpdaterWins := v.method.usesOneSnapshot() && !keyspace.IsCatalog(req.Key)
	readCommittedVersion := req.Version != 0 && req.Version != latest
	since := latest
	if readCommittedVersion {
		since = req.Version
	} else if firstUpdaterWins {
		since = v.snapshot
	}
	if err := h.load(p, t.state.Spill, req.Key, since); err != nil {
		return 0, storage.SQLError(err)
	}
	if h.newest.Change != nil && h.newest.Commit == 0 {
		return v.checkOwnRow(req, h), nil
	}

	conflicts := h.conflictsWith(req.mode)
	switch {
	case conflicts && firstUpdaterWins:
		t.seen = max(t.seen, h.newest.Commit)
		deleted := req.toWrite && h.firstKind == mvcc.Deleted
		return 0, t.db.concurrentWriteError(req.Key, deleted, h.newest.Commit)
	case req.moves > 0 && !h.base.Live():
		h.end = h.base // the transaction that moved the row here took it away again
		return Deleted, nil
	case h.end.Change != nil || !h.newest.Live():
		return Deleted, nil
	case conflicts || !readCommittedVersion || req.moves > 0:
		return Changed, nil
	}
	return Unchanged, nil
}

// checkOwnRow is checkRow for a row that this transaction was the last to write.
func (v *View) checkOwnRow(req *rowRequest, h *rowHistory) Outcome {
	h.end = mvcc.Version{}
	switch {
	case h.newest.Statement > v.statement:
		return ModifiedLater
	case h.newest.Statement == v.statement:
		return SelfModified
	case !h.newest.Live():
		h.end = h.newest
		return Deleted
	case req.Version != 0 || req.moves > 0:
		return Changed
	}
	return Unchanged
}

// isUnchangedScanRow reports, without a read, that the request is for the row which a scan
// is visiting and that nobody can have written it. That spares a large UPDATE a seek for every row.
func (v *View) isUnchangedScanRow(p *shard.Participant, req *rowRequest) bool {
	if v.visiting != &req.Key[0] || req.Version == 0 || keyspace.IsCatalog(req.Key) {
		return false
	}
	t := v.txn
	use := t.findRelation(req.Key)
	aboveOwnWrites := use == nil || bytes.Compare(req.Key, use.greatestKey) > 0
	return aboveOwnWrites && p.Versions.UnchangedSince(v.snapshot, t.state.Spill)
}

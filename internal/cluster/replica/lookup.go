package replica

// A quorum read needs no leader. One replica answers from its store, and then a majority, of
// which it is one, each finds that its log has nothing later for those keys. A committed entry
// is in the log of one of any majority. So the answer lacks no write that was committed before the read began.

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// maxWitnessedBytes bounds the part of a log that is searched for one read.
const maxWitnessedBytes = 512 << 10

// ReadApplied calls read with the store, which holds at least what is returned.
func (r *Replica) ReadApplied(read func(*storage.Store) error) (Applied, error) {
	r.readMu.RLock()
	defer r.readMu.RUnlock()
	if r.closed || r.stored.Index == 0 {
		return Applied{}, ErrStopped
	}
	return r.stored, read(r.store)
}

// Witnesses reports whether the log, after an index, is certain to hold no change of the keys
// that some lookups cover, of the epoch, or of the group's members.
func (r *Replica) Witnesses(index uint64, lookups []storage.Lookup) bool {
	entries, ok := r.entriesAfter(index)
	if !ok || memorySize(entries) > maxWitnessedBytes {
		return false
	}
	return !slices.ContainsFunc(entries, func(e *pb.Entry) bool { return mayChange(e, lookups) })
}

// entriesAfter returns the saved entries after an index, unless some are gone.
func (r *Replica) entriesAfter(index uint64) (entries []*pb.Entry, ok bool) {
	r.set.raftMu.Lock()
	defer r.set.raftMu.Unlock()
	first, _ := r.log.FirstIndex()
	last, _ := r.log.LastIndex()
	switch {
	case r.halted || r.installing != nil:
		return nil, false
	case last <= index:
		return nil, true
	case first > index+1 || last-index > maxWitnessedBytes/entryOverhead:
		return nil, false
	}
	return r.log.slice(index+1, last), true
}

func mayChange(e *pb.Entry, lookups []storage.Lookup) bool {
	w := writeOf(e)
	if w == nil {
		return e.GetType() != pb.EntryNormal
	}
	if w.Position().IsBarrier() {
		return true
	}
	if piece, _ := w.piece(); piece != nil || len(lookups) == 0 {
		return len(lookups) > 0
	}
	for batch := range w.Batches() {
		for key := range storage.Changes(batch) {
			if slices.ContainsFunc(lookups, func(l storage.Lookup) bool { return l.Covers(key) }) {
				return true
			}
		}
	}
	return false
}

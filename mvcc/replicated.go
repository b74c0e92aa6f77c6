package mvcc

// This file serves a node that reads a replica which another node's commits change. It learns of
// those from the batches that the replica applies, and of spills only once they have committed.

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/storage"
)

// unknownSpill stands for any spill that has not been heard of. It never commits.
var unknownSpill = &Spill{}

// NewLearnedSpills returns an empty set that Learn fills. A spill that is not in it counts as
// running, and not as void, so that no cache keeps what that spill is about to replace.
func NewLearnedSpills() *Spills { return &Spills{unknown: unknownSpill} }

var horizonLookup = storage.RecordLookup(storage.GarbageRecord, horizonName)

// Replicated brings the caches up to date with an encoded batch. It must follow the writing
// of the batch, before a snapshot can include its versions.
func (vs *Versions) Replicated(batch []byte) {
	var horizon uint64 // the collector's batches start with theirs
	for encoded, value := range storage.Changes(batch) {
		if horizonLookup.Covers(encoded) {
			horizon = binary.BigEndian.Uint64(value)
			storeMax(&vs.gaps.horizon, Timestamp(horizon))
		}
		if storage.Compare(encoded, storage.FirstVersion) < 0 {
			continue
		}
		key, stamp := storage.SplitVersioned(encoded)
		switch {
		case value != nil && value[0] != spilledFlag:
			vs.replicated(&Write{Key: key, Change: value}, Timestamp(stamp))
		case value != nil:
			vs.replicated(&Write{Key: key, Change: value[spillTagLen:]}, 0)
		case stamp > horizon: // a commit is being undone, which may bring a row back
			vs.replicated(&Write{Key: key, Change: Change{liveFlag}}, 0)
		}
	}
}

// replicated reports one write. commit is 0 if it is not committed.
func (vs *Versions) replicated(w *Write, commit Timestamp) {
	writes := []*Write{w}
	vs.cache.forget(w.Key)
	vs.gaps.noteWrites(writes)
	vs.pages.written(writes, commit) // after the gaps, which a page may be read through
}

// Replaced empties the caches. It is Replicated for a change that is not known in detail.
func (vs *Versions) Replaced() {
	vs.cache.clear()
	vs.gaps.clear()
	vs.pages.clear()
}

func (c *keyCache) clear() {
	for i := range c.stripes {
		s := &c.stripes[i]
		s.mu.Lock()
		s.generation.Add(1)
		s.index = newKeyIndex()
		s.mu.Unlock()
	}
}

func (gs *gaps) clear() {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	gs.tables = nil
}

func (pc *pageCache) clear() {
	pc.mu.Lock()
	defer pc.mu.Unlock()
	pc.byStart.Clear()
	pc.bytes = 0
	for _, pending := range pc.pending {
		pending.end = pending.start
	}
}

// NewestRows decodes the answer to a storage.Lookup. It reports false unless each key's
// newest version was committed by the given time.
func NewestRows(found storage.Pairs, spills *Spills, at Timestamp) (rows []Row, ok bool) {
	d := decoder{spills: spills}
	for encoded, value := range found.All() {
		key, stamp := storage.SplitVersioned(encoded)
		v := d.decode(stamp, value)
		if v.Commit == 0 || v.Commit > at {
			return nil, false
		}
		if v.Live() {
			rows = append(rows, Row{Key: key, Change: slices.Clip(v.Change), Commit: v.Commit})
		}
	}
	return rows, true
}

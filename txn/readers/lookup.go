package readers

// This file is how an Attempt reads without a snapshot from the SQL leader.

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// maxLookups is how many an Attempt makes before a snapshot would have been cheaper.
const maxLookups = 4

// LooksUp reports whether reads must go through Look. Otherwise each must follow Prepare.
func (a *Attempt) LooksUp() bool { return !a.hasSnapshot }

// Look returns the rows of a shard from start up to end, if they are the same at a snapshot as
// they are now. Without end it is for the one key start, and the row's Key may not be set.
func (a *Attempt) Look(shard int, start, end []byte, at mvcc.Timestamp) (rows []mvcc.Row, err error) {
	a.lookups++
	if a.lookups > maxLookups {
		return nil, a.Fail(NeedsSnapshot)
	}
	if err := a.Err(); err != nil {
		return nil, err
	}
	lookup := storage.Lookup{Lower: storage.AppendBare(nil, start)}
	if end != nil {
		lookup.Upper = storage.AppendBare(nil, end)
	}
	source := a.s.shards[shard]
	if source.IsLocal() {
		read := func() error {
			rows, err = source.readNewest(start, end, at)
			return errors.Join(err, source.checkFence())
		}
		err = source.Confirm(read, fenceLookup, lookup)
	} else {
		rows, err = source.lookElsewhere(lookup, at)
	}
	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, a.Fail(NeedsSnapshot)
	case err != nil:
		return nil, a.Fail(Conflicted)
	}
	a.isCurrent = true
	return rows, nil
}

var errChanged = errors.New("a key has a version that the snapshot lacks")

// firstLookupRows keeps a short range from filling a page of the cache.
const firstLookupRows = 16

// readNewest reads a local shard through its caches.
func (s *shard) readNewest(start, end []byte, at mvcc.Timestamp) (rows []mvcc.Row, err error) {
	r := mvcc.Reader{At: mvcc.Latest}
	if end == nil {
		var v mvcc.Version
		v, err = s.versions.Get(start, &r)
		if v.Live() {
			rows = []mvcc.Row{{Change: v.Change, Commit: v.Commit}}
		}
	} else {
		rows, err = s.scanShortRange(mvcc.Span{Start: start, End: end}, &r)
	}
	if err == nil && (r.Newest > at || r.Blocker != nil) {
		return nil, errChanged
	}
	return rows, err
}

func (s *shard) scanShortRange(rest mvcc.Span, r *mvcc.Reader) (rows []mvcc.Row, err error) {
	for limit := firstLookupRows; len(rows) <= storage.MaxLookupKeys; limit = storage.MaxLookupKeys + 1 - len(rows) {
		var more bool
		rows, more, err = s.versions.Scan(rows, rest, limit, r)
		if err != nil || !more {
			return rows, err
		}
		_, rest = rest.Cut(rows[len(rows)-1].Key)
	}
	return nil, ErrTooLarge
}

// lookElsewhere has another node answer a lookup.
func (s *shard) lookElsewhere(lookup storage.Lookup, at mvcc.Timestamp) ([]mvcc.Row, error) {
	found, err := s.lookWithFence(lookup)
	if err != nil {
		return nil, err
	}
	rows, isUnchanged := mvcc.NewestRows(found[0], s.subscription.Spills, at)
	if !isUnchanged {
		return nil, errChanged
	}
	return rows, nil
}

// lookWithFence makes lookups, if any, and fails if a majority does not confirm that the reader is unfenced.
func (s *shard) lookWithFence(lookups ...storage.Lookup) ([]storage.Pairs, error) {
	found, err := s.Look(slices.Insert(lookups, 0, fenceLookup)...)
	if err != nil {
		return nil, err
	}
	for _, fence := range found[0].All() {
		if !s.subscription.knowsFence(fence) {
			return nil, errFenced
		}
	}
	return found[1:], nil
}

package mvcc

import (
	"bytes"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// maxCachedSteps bounds how far back a read follows cached versions.
	maxCachedSteps = 12
	// readAheadKeys are cached after a miss on a value below maxReadAheadBytes.
	readAheadKeys     = 64
	maxReadAheadBytes = 1 << 10
)

// Versions is one shard's versions. It is safe for concurrent use, provided that
// each key has one writer at a time.
type Versions struct {
	disk       *storage.Store
	spills     *Spills
	cache      *cache
	pages      pages
	gaps       gaps
	filters    filters
	garbage    garbage
	lastCommit atomic.Uint64
}

// NewVersions returns the versions in disk, with caches of the given size in all.
func NewVersions(disk *storage.Store, spills *Spills, cacheBytes int64) *Versions {
	return &Versions{disk: disk, spills: spills, cache: newCache(cacheBytes * 4 / 7), pages: pages{maxBytes: int(cacheBytes * 3 / 7)}}
}

// Stage adds writes, one for each key, to a batch of this store.
func Stage(b storage.Batch, writes []*Write, ts Timestamp) {
	for _, w := range writes {
		b.SetVersion(w.Key, uint64(ts), w.Change)
	}
}

// Applied must follow the writing of a staged batch, before the keys' locks are
// released and before a snapshot can include ts.
func (s *Versions) Applied(writes []*Write, ts Timestamp) {
	raise(&s.lastCommit, ts)
	s.gaps.clip(writes)
	s.pages.written(writes, ts) // after the gaps, which a page may be read through
	s.filters.add(writes)
	s.garbage.mu.Lock()
	defer s.garbage.mu.Unlock()
	for _, w := range writes {
		replaced, size := s.cache.advance(w.Key, Version{Change: w.Change, Stamp: ts, Commit: ts})
		if !w.Change.Live() {
			s.garbage.add(w.Key, ts, 0, 0)
		} else if w.Change.Kind() != Inserted {
			s.garbage.add(w.Key, ts, replaced, size)
		}
	}
}

// UnchangedSince reports that no transaction, apart from the one that owns own (which
// may be nil), has a version here that is running or was committed after ts.
func (s *Versions) UnchangedSince(ts Timestamp, own *Spill) bool {
	running := s.spills.running.Load()
	if own != nil {
		running--
	}
	return running == 0 && max(s.lastCommit.Load(), s.spills.lastCommit.Load()) <= uint64(ts)
}

// Reader says which versions a read sees, and gathers what it came across.
type Reader struct {
	At     Timestamp
	Own    *Spill // the reader's spill, if any
	Before uint32 // own versions are seen if their statement is below this
	Dirty  bool   // others' running versions are seen too

	Newest  Timestamp // the latest commit seen, deletions included
	Blocker *Spill    // another's running spill that was passed over
}

func (r *Reader) sees(v *Version) bool {
	switch {
	case v.Change == nil:
		return false
	case v.Spill == nil:
		if v.Commit > r.At {
			return false
		}
		r.Newest = max(r.Newest, v.Commit)
		return true
	case v.Spill == r.Own:
		return v.Statement < r.Before
	}
	r.Blocker = v.Spill
	return r.Dirty
}

// Get returns the version of key that r sees, which may be a deletion or none.
func (s *Versions) Get(key []byte, r *Reader) (found Version, err error) {
	err = s.walk(key, r.At, r.At, func(v Version) bool {
		if r.sees(&v) {
			found = v
		}
		return found.Change == nil
	})
	return found, err
}

// Since visits the versions of key, newest first, down to and including the
// first that was committed by the given time. The caller may keep them.
func (s *Versions) Since(key []byte, since Timestamp, visit func(Version)) error {
	return s.walk(key, since, Latest, func(v Version) bool {
		visit(v)
		return v.Commit == 0 || v.Commit > since
	})
}

// walk visits versions newest first while visit asks for more, which it must
// not after one committed by until. Committed ones above skipTo may be left out.
func (s *Versions) walk(key []byte, until, skipTo Timestamp, visit func(Version) bool) error {
	var buffer [maxCachedSteps]Version
	cached, ticket := s.cache.recent(buffer[:0], key, until)
	from := Latest
	for _, v := range cached {
		if !visit(v) {
			return nil
		}
		from = min(v.Stamp-1, skipTo)
	}

	it, err := s.disk.Points()
	if err != nil {
		return err
	}
	d := decoder{spills: s.spills}
	isNewest, missed := len(cached) == 0, false
	target := storage.AppendVersioned(make([]byte, 0, len(key)+16), key, uint64(from))
	for ok := it.SeekPrefixGE(target); ok; {
		_, stamp := storage.SplitVersioned(it.Key())
		v := d.decode(stamp, it.Value())
		if v.Change != nil {
			if isNewest && v.Commit != 0 {
				v.Change, missed = s.cache.fill(key, v, ticket), len(v.Change) < maxReadAheadBytes
			} else {
				v.Change = bytes.Clone(v.Change)
			}
			isNewest = false
			if !visit(v) {
				break
			}
		}
		if v.Commit != 0 && v.Stamp > skipTo {
			ok = it.SeekPrefixGE(storage.AppendVersioned(target[:0], key, uint64(skipTo)))
		} else {
			ok = it.Next()
		}
	}
	if err := it.Close(); err != nil || !missed || s.cache.full.Load() {
		return err
	}
	return s.readAhead(key)
}

// readAhead caches the keys that follow one which was missed. They cost far less
// now than a seek each later, which is worth a guess while the cache has room.
func (s *Versions) readAhead(key []byte) error {
	tickets := s.cache.allTickets()
	it, err := s.disk.Range(append(key[:len(key):len(key)], 0), storage.PrefixEnd(keyspace.RelationOf(key)))
	if err != nil {
		return err
	}
	d := decoder{spills: s.spills}
	for n, ok := 0, it.First(); ok && n < readAheadKeys; n, ok = n+1, it.NextPrefix() {
		next, stamp := storage.SplitVersioned(it.Key())
		v := d.decode(stamp, it.Value())
		if v.Commit == 0 || !v.Live() || !s.cache.offer(next, v, &tickets) {
			break
		}
	}
	return it.Close()
}

package mvcc

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// maxCachedSteps bounds how far back a read follows cached versions.
	maxCachedSteps = 12
	// After a cache miss on a value below maxPrefetchBytes, the next prefetchKeys keys are cached too.
	prefetchKeys     = 64
	maxPrefetchBytes = 1 << 10
)

// Versions is one shard's versions. It is safe for concurrent use, provided that
// each key has one writer at a time.
type Versions struct {
	disk   *storage.Store
	spills *Spills
	*memory
}

// memory is what all Versions of one shard share.
type memory struct {
	doubts doubts

	isUncached bool
	cache      *keyCache
	pages      pageCache
	gaps       gaps
	filters    filters

	garbage    garbage
	lastCommit atomic.Uint64 // the greatest timestamp given to Applied
}

// NewVersions returns the versions in disk, with caches of the given size in all.
// With a size of 0 it remembers nothing of the store, which may then change unreported.
func NewVersions(disk *storage.Store, spills *Spills, cacheBytes int64) *Versions {
	keyCacheBytes := cacheBytes * 4 / 7
	pageCacheBytes := cacheBytes * 3 / 7
	shared := &memory{isUncached: cacheBytes == 0, cache: newKeyCache(keyCacheBytes), pages: pageCache{maxBytes: int(pageCacheBytes)}}
	return &Versions{disk, spills, shared}
}

// InterruptedBy returns the same versions for one reader, as storage.Store.InterruptedBy describes.
func (vs *Versions) InterruptedBy(interrupted func() error) *Versions {
	return &Versions{vs.disk.InterruptedBy(interrupted), vs.spills, vs.memory}
}

// Disk returns where the versions are kept.
func (vs *Versions) Disk() *storage.Store { return vs.disk }

// Stage adds writes, one for each key, to a batch of this store.
func Stage(b storage.Batch, writes []*Write, ts Timestamp) {
	for _, w := range writes {
		b.SetVersion(w.Key, uint64(ts), w.Change)
	}
}

// Applied brings the caches up to date with a commit, and queues the versions that it
// replaced for collection. It must follow the writing of the staged batch, before the
// keys' locks are released and before a snapshot can include ts.
func (vs *Versions) Applied(writes []*Write, ts Timestamp) {
	storeMax(&vs.lastCommit, ts)
	vs.gaps.noteWrites(writes)
	vs.pages.written(writes, ts) // after the gaps, which a page may be read through
	vs.filters.add(writes)
	vs.garbage.mu.Lock()
	defer vs.garbage.mu.Unlock()
	for _, w := range writes {
		replaced, size := vs.cache.advance(w.Key, Version{Change: w.Change, Stamp: ts, Commit: ts})
		if !w.Change.Live() {
			vs.garbage.add(w.Key, ts, unknownStamp, 0) // the deletion itself will be garbage too
		} else if w.Change.Kind() != Inserted {
			vs.garbage.add(w.Key, ts, replaced, size)
		}
	}
}

// UnchangedSince reports that no transaction, apart from the one that owns own (which
// may be nil), has a version here that is running or was committed after ts.
func (vs *Versions) UnchangedSince(ts Timestamp, own *Spill) bool {
	running := vs.spills.running.Load()
	if own != nil {
		running--
	}
	return running == 0 && max(vs.lastCommit.Load(), vs.spills.lastCommit.Load()) <= uint64(ts)
}

// Reader says which versions a read sees, and records what the read came across.
type Reader struct {
	At     Timestamp // commits up to this time are seen
	Own    *Spill    // the reader's spill, if any
	Before uint32    // own versions are seen if their statement is below this
	Dirty  bool      // others' uncommitted versions are seen too

	// The read sets these.
	Newest  Timestamp // the latest commit seen, deletions included
	Blocker *Spill    // another's running spill that was met
}

// sees reports whether a version is visible, and updates Newest and Blocker.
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
func (vs *Versions) Get(key []byte, r *Reader) (found Version, err error) {
	err = vs.walk(key, r.At, r.At, func(v Version) bool {
		if r.sees(&v) {
			found = v
		}
		return found.Change == nil
	})
	return found, err
}

// Since visits the versions of key, newest first, down to and including the
// first that was committed by the given time. The caller may keep them.
func (vs *Versions) Since(key []byte, since Timestamp, visit func(Version)) error {
	return vs.walk(key, since, Latest, func(v Version) bool {
		visit(v)
		return v.Commit == 0 || v.Commit > since
	})
}

// walk visits a key's versions newest first, from the cache and then from the store, while
// visit returns true. visit must return false for a version committed by until. Committed
// versions above skipTo may be left out.
func (vs *Versions) walk(key []byte, until, skipTo Timestamp, visit func(Version) bool) error {
	if vs.doubts.has(key) {
		return vs.doubts.refusal
	}
	var buffer [maxCachedSteps]Version
	cached, generation := vs.cache.recent(buffer[:0], key, until)
	from := Latest
	for _, v := range cached {
		if !visit(v) {
			return nil
		}
		from = min(v.Stamp-1, skipTo)
	}

	it, err := vs.disk.PointIterator()
	if err != nil {
		return err
	}
	d := decoder{spills: vs.spills}
	isNewest := len(cached) == 0
	prefetch := false
	target := make([]byte, 0, len(key)+storage.VersionSuffixLen)
	target = storage.AppendVersioned(target, key, uint64(from))
	for ok := it.SeekPrefixGE(target); ok; {
		_, stamp := storage.SplitVersioned(it.Key())
		v := d.decode(stamp, it.Value())
		if v.Change != nil {
			if isNewest && v.Commit != 0 && !vs.isUncached {
				prefetch = len(v.Change) < maxPrefetchBytes
				v.Change = vs.cache.fill(key, v, generation)
			} else {
				v.Change = bytes.Clone(v.Change)
			}
			isNewest = false
			if !visit(v) {
				break
			}
		}
		if v.Commit != 0 && v.Stamp > skipTo {
			target = storage.AppendVersioned(target[:0], key, uint64(skipTo))
			ok = it.SeekPrefixGE(target)
		} else {
			ok = it.Next()
		}
	}
	prefetch = prefetch && !vs.cache.full.Load()
	var cachedBytes int64
	if prefetch {
		cachedBytes = storage.BlockBytes
	}
	vs.disk.NoteMisses(it, cachedBytes)
	if err := it.Close(); err != nil || !prefetch {
		return err
	}
	return vs.prefetchAfter(key)
}

// prefetchAfter caches the keys that follow one which was missed. They cost far less
// now than a seek each later, which is worth a guess while the cache has room.
func (vs *Versions) prefetchAfter(key []byte) error {
	generations := vs.cache.allGenerations()
	it, err := vs.disk.Range(append(slices.Clip(key), 0), storage.PrefixEnd(keyspace.RelationOf(key)))
	if err != nil {
		return err
	}
	d := decoder{spills: vs.spills}
	ok := it.First()
	for count := 0; ok && count < prefetchKeys; count++ {
		next, stamp := storage.SplitVersioned(it.Key())
		v := d.decode(stamp, it.Value())
		if v.Commit == 0 || !v.Live() {
			break
		}
		wasMissing := vs.cache.offer(next, v, &generations)
		if !wasMissing {
			break // an earlier miss has probably cached the rest
		}
		ok = it.NextPrefix()
	}
	return it.Close()
}

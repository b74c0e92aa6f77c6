package mvcc

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	cacheStripes  = 32
	chunkBytes    = 32 << 10
	maxEntryBytes = chunkBytes / 4
	// maxStripeBytes lets the low half of an address stand for it.
	maxStripeBytes = 1 << 31
)

// keyCache serves reads of single keys. It holds the newest committed version of recently
// read keys, each linked to the versions that it replaced while it was cached.
//
// Invariant: a key's entry is its newest version in the store. The exception is between
// a write and the call that reports it, when the writer still holds the key's lock and
// no snapshot includes the write.
//
// Entries are appended to chunks that are never overwritten, and leave when their chunk
// is the oldest. So readers can keep the bytes that they are given, and Go's garbage
// collector has no pointers to follow.
type keyCache struct {
	seed    maphash.Seed
	stripes [cacheStripes]cacheStripe
	full    atomic.Bool // it has had to evict
}

// cacheStripe is the part of the cache for some of the hashes, under a mutex of its own.
type cacheStripe struct {
	mu       sync.Mutex
	index    keyIndex // of each key's newest entry
	chunks   [][]byte // oldest first
	first    address  // of chunks[0]
	maxBytes int
	// generation counts the writes to the stripe's keys. If it has changed since a
	// reader missed, what that reader then found in the store may be stale.
	generation atomic.Uint64
}

// address is an offset into all chunks that a stripe ever had. 0 means none.
type address uint64

func newKeyCache(maxBytes int64) *keyCache {
	c := &keyCache{seed: maphash.MakeSeed()}
	for i := range c.stripes {
		s := &c.stripes[i]
		s.index = newKeyIndex()
		s.first = chunkBytes // so that no entry has the address 0
		s.maxBytes = int(min(maxBytes/cacheStripes, maxStripeBytes))
	}
	return c
}

// cacheEntry is a chunk from the start of an entry on. An entry is a header, the key and the change.
type cacheEntry []byte

// The offsets of the header's fields, which are little-endian.
const (
	entryPreviousAt  = 0 // the address of the version that it replaced
	entryStampAt     = 8
	entryCommitAt    = 16
	entryKeyLenAt    = 24
	entryChangeLenAt = 26
	entryHeaderLen   = 28
)

func (e cacheEntry) previous() address {
	return address(binary.LittleEndian.Uint64(e[entryPreviousAt:]))
}
func (e cacheEntry) keyEnd() int {
	return entryHeaderLen + int(binary.LittleEndian.Uint16(e[entryKeyLenAt:]))
}
func (e cacheEntry) key() []byte { return e[entryHeaderLen:e.keyEnd()] }
func (e cacheEntry) size() int {
	return e.keyEnd() + int(binary.LittleEndian.Uint16(e[entryChangeLenAt:]))
}

func (e cacheEntry) version() Version {
	return Version{
		Change: Change(e[e.keyEnd():e.size():e.size()]),
		Stamp:  Timestamp(binary.LittleEndian.Uint64(e[entryStampAt:])),
		Commit: Timestamp(binary.LittleEndian.Uint64(e[entryCommitAt:])),
	}
}

// hash returns key's stripe, and its hash there. Of two keys that share both, only one is cached.
func (c *keyCache) hash(key []byte) (stripe int, hash uint32) {
	whole := maphash.Bytes(c.seed, key)
	return int(whole % cacheStripes), max(uint32(whole>>32), 1)
}

// lock returns key's stripe, locked, and key's hash.
func (c *keyCache) lock(key []byte) (*cacheStripe, uint32) {
	stripe, hash := c.hash(key)
	s := &c.stripes[stripe]
	s.mu.Lock()
	return s, hash
}

// at returns the entry at an address, or nil if there is none or it was evicted.
func (s *cacheStripe) at(a address) cacheEntry {
	if a < s.first {
		return nil
	}
	return s.chunks[(a-s.first)/chunkBytes][a%chunkBytes:]
}

func (s *cacheStripe) find(hash uint32, key []byte) (cacheEntry, address) {
	low, found := s.index.get(hash)
	if !found {
		return nil, 0
	}
	a := s.first + address(low-uint32(s.first)) // the index has no evicted entry
	if e := s.at(a); bytes.Equal(e.key(), key) {
		return e, a
	}
	return nil, 0
}

// recent appends key's cached versions to dst, newest first, until one was
// committed by the given time or dst is full. The generation is for fill.
func (c *keyCache) recent(dst []Version, key []byte, until Timestamp) (_ []Version, generation uint64) {
	s, hash := c.lock(key)
	for e, _ := s.find(hash, key); e != nil && len(dst) < cap(dst); e = s.at(e.previous()) {
		dst = append(dst, e.version())
		if dst[len(dst)-1].Commit <= until {
			break
		}
	}
	generation = s.generation.Load()
	s.mu.Unlock()
	return dst, generation
}

// fill caches the newest version of key, unless the stripe was written since recent gave
// the generation. It returns a copy of v's Change that the caller may keep.
func (c *keyCache) fill(key []byte, v Version, generation uint64) Change {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	if s.generation.Load() == generation && !s.index.has(hash) {
		if e := c.add(s, hash, key, v, 0); e != nil {
			return e.version().Change
		}
	}
	return bytes.Clone(v.Change)
}

// generations holds the generation of every stripe.
type generations [cacheStripes]uint64

func (c *keyCache) allGenerations() (all generations) {
	for i := range c.stripes {
		all[i] = c.stripes[i].generation.Load()
	}
	return all
}

// offer is fill for a key that nobody has asked for. It reports whether the key
// was missing.
func (c *keyCache) offer(key []byte, v Version, all *generations) bool {
	stripe, hash := c.hash(key)
	s := &c.stripes[stripe]
	s.mu.Lock()
	defer s.mu.Unlock()
	missing := !s.index.has(hash)
	if missing && s.generation.Load() == all[stripe] {
		c.add(s, hash, key, v, 0)
	}
	return missing
}

// advance reports a newly committed version, and caches it if its key is cached. It
// returns the stamp and size of the version that it replaces, or unknownStamp.
func (c *keyCache) advance(key []byte, v Version) (replaced Timestamp, size int) {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	s.generation.Add(1)
	e, previous := s.find(hash, key)
	if e == nil || e.version().Stamp == v.Stamp {
		return unknownStamp, 0
	}
	old := e.version()
	added := c.add(s, hash, key, v, previous)
	if added == nil {
		s.index.remove(hash)
	}
	return old.Stamp, len(old.Change)
}

// forget reports a version that cannot be cached.
func (c *keyCache) forget(key []byte) {
	s, hash := c.lock(key)
	s.generation.Add(1)
	s.index.remove(hash)
	s.mu.Unlock()
}

// add appends an entry and makes it key's newest. It returns nil if the entry is too large.
// s.mu must be held.
func (c *keyCache) add(s *cacheStripe, hash uint32, key []byte, v Version, previous address) cacheEntry {
	size := entryHeaderLen + len(key) + len(v.Change)
	if size > maxEntryBytes {
		return nil
	}
	if n := len(s.chunks); n == 0 || len(s.chunks[n-1])+size > chunkBytes {
		for len(s.chunks) > 0 && (len(s.chunks)+1)*chunkBytes+s.index.bytes() > s.maxBytes {
			c.evict(s)
		}
		s.chunks = append(s.chunks, make([]byte, 0, chunkBytes))
	}
	last := len(s.chunks) - 1
	chunk := s.chunks[last]
	start := len(chunk)
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(previous))
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(v.Stamp))
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(v.Commit))
	chunk = binary.LittleEndian.AppendUint16(chunk, uint16(len(key)))
	chunk = binary.LittleEndian.AppendUint16(chunk, uint16(len(v.Change)))
	chunk = append(chunk, key...)
	chunk = append(chunk, v.Change...)
	s.chunks[last] = chunk
	s.index.set(hash, uint32(s.first+address(last*chunkBytes+start)))
	return chunk[start:]
}

// evict drops a stripe's oldest chunk. s.mu must be held.
func (c *keyCache) evict(s *cacheStripe) {
	c.full.Store(true)
	for e := cacheEntry(s.chunks[0]); len(e) > 0; e = e[e.size():] {
		_, hash := c.hash(e.key())
		low, found := s.index.get(hash)
		if found && low-uint32(s.first) < chunkBytes {
			s.index.remove(hash)
		}
	}
	s.first += chunkBytes
	s.chunks[0] = nil
	s.chunks = s.chunks[1:]
}

package mvcc

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	cacheStripes = 32
	chunkBytes   = 32 << 10
	// An entry is: previous(8) stamp(8) commit(8) key length(2) change length(2) key change.
	entryHeaderLen = 28
	maxEntryBytes  = chunkBytes / 4
	// indexEntryBytes is what an entry is taken to cost in the index.
	indexEntryBytes = 32
)

// cache holds the newest committed version of recently read keys, and behind it
// the versions that it replaced while cached.
//
// Invariant: a key's entry is its newest version in the store, except between
// a write and the call that reports it, when the writer still holds the key's
// lock and no snapshot includes the write.
//
// Entries are appended to chunks that are never overwritten, and leave when
// their chunk is the oldest. So readers can keep what they are given, and Go's
// collector has no pointers to follow.
type cache struct {
	seed    maphash.Seed
	stripes [cacheStripes]stripe
	full    atomic.Bool // it has had to evict
}

type stripe struct {
	mu       sync.Mutex
	index    map[uint64]address // by the key's hash
	chunks   [][]byte
	first    address // of chunks[0]
	maxBytes int
	writes   atomic.Uint64 // lets fill detect that what it read may be stale
}

// address is an offset into all chunks that a stripe ever had. 0 means none.
type address uint64

func newCache(maxBytes int64) *cache {
	c := &cache{seed: maphash.MakeSeed()}
	for i := range c.stripes {
		s := &c.stripes[i]
		s.index, s.first, s.maxBytes = map[uint64]address{}, chunkBytes, int(maxBytes/cacheStripes)
	}
	return c
}

type entry []byte

func (e entry) previous() address { return address(binary.LittleEndian.Uint64(e)) }
func (e entry) keyEnd() int       { return entryHeaderLen + int(binary.LittleEndian.Uint16(e[24:])) }
func (e entry) key() []byte       { return e[entryHeaderLen:e.keyEnd()] }
func (e entry) size() int         { return e.keyEnd() + int(binary.LittleEndian.Uint16(e[26:])) }

func (e entry) version() Version {
	return Version{
		Change: Change(e[e.keyEnd():e.size():e.size()]),
		Stamp:  Timestamp(binary.LittleEndian.Uint64(e[8:])),
		Commit: Timestamp(binary.LittleEndian.Uint64(e[16:])),
	}
}

// lock returns key's stripe, locked.
func (c *cache) lock(key []byte) (*stripe, uint64) {
	hash := maphash.Bytes(c.seed, key)
	s := &c.stripes[hash%cacheStripes]
	s.mu.Lock()
	return s, hash
}

func (s *stripe) at(a address) entry {
	if a < s.first {
		return nil
	}
	return s.chunks[(a-s.first)/chunkBytes][a%chunkBytes:]
}

func (s *stripe) find(hash uint64, key []byte) (entry, address) {
	a := s.index[hash]
	if e := s.at(a); e != nil && bytes.Equal(e.key(), key) {
		return e, a
	}
	return nil, 0
}

// recent appends key's cached versions to dst, newest first, until one was
// committed by the given time or dst is full. The ticket is for fill.
func (c *cache) recent(dst []Version, key []byte, until Timestamp) (_ []Version, ticket uint64) {
	s, hash := c.lock(key)
	for e, _ := s.find(hash, key); e != nil && len(dst) < cap(dst); e = s.at(e.previous()) {
		dst = append(dst, e.version())
		if dst[len(dst)-1].Commit <= until {
			break
		}
	}
	ticket = s.writes.Load()
	s.mu.Unlock()
	return dst, ticket
}

// fill caches the newest version of key, read after recent gave the ticket.
// It returns a copy of v's Change that the caller may keep.
func (c *cache) fill(key []byte, v Version, ticket uint64) Change {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	if s.writes.Load() == ticket && s.index[hash] == 0 {
		if e := c.add(s, hash, key, v, 0); e != nil {
			return e.version().Change
		}
	}
	return bytes.Clone(v.Change)
}

// tickets is a ticket for every key.
type tickets [cacheStripes]uint64

func (c *cache) allTickets() (all tickets) {
	for i := range c.stripes {
		all[i] = c.stripes[i].writes.Load()
	}
	return all
}

// offer is fill for a key that nobody has asked for. It reports whether the key
// was missing.
func (c *cache) offer(key []byte, v Version, all *tickets) bool {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	missing := s.index[hash] == 0
	if missing && s.writes.Load() == all[hash%cacheStripes] {
		c.add(s, hash, key, v, 0)
	}
	return missing
}

// advance reports a new version. It returns the stamp and size of the one before, if known.
func (c *cache) advance(key []byte, v Version) (replaced Timestamp, size int) {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	s.writes.Add(1)
	e, previous := s.find(hash, key)
	if e == nil || e.version().Stamp == v.Stamp {
		return 0, 0
	}
	old := e.version()
	if c.add(s, hash, key, v, previous) == nil {
		delete(s.index, hash)
	}
	return old.Stamp, len(old.Change)
}

// forget reports a version that cannot be cached.
func (c *cache) forget(key []byte) {
	s, hash := c.lock(key)
	s.writes.Add(1)
	delete(s.index, hash)
	s.mu.Unlock()
}

func (c *cache) add(s *stripe, hash uint64, key []byte, v Version, previous address) entry {
	size := entryHeaderLen + len(key) + len(v.Change)
	if size > maxEntryBytes {
		return nil
	}
	if n := len(s.chunks); n == 0 || len(s.chunks[n-1])+size > chunkBytes {
		for len(s.chunks) > 0 && (len(s.chunks)+1)*chunkBytes+len(s.index)*indexEntryBytes > s.maxBytes {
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
	chunk = append(append(chunk, key...), v.Change...)
	s.chunks[last] = chunk
	s.index[hash] = s.first + address(last*chunkBytes+start)
	return chunk[start:]
}

func (c *cache) evict(s *stripe) {
	c.full.Store(true)
	s.first += chunkBytes
	for e := entry(s.chunks[0]); len(e) > 0; e = e[e.size():] {
		if hash := maphash.Bytes(c.seed, e.key()); s.index[hash] < s.first {
			delete(s.index, hash)
		}
	}
	s.chunks[0] = nil
	s.chunks = s.chunks[1:]
}

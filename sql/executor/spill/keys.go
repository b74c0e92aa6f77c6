package spill

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// Keys maps byte strings to numbers, in memory. The zero value is empty. Any number of goroutines may Find while none Puts.
//
// It is a table with open addressing, in which a short key is held by its slot. So finding a
// number or a timestamp reads one line of the processor's cache, where a Go map reads three.
type Keys struct {
	slots []keySlot // a power of two
	count int
	// long holds the keys that do not fit in a slot.
	long      [][]byte
	arena     Arena
	longBytes int64
}

// keySlot is empty if head is zero. The highest byte of head is a short key's length plus one, and the key's bytes fill the
// rest of head and then tail. For a long key that byte is longKey, the rest of head is a hash, and tail is its place in long.
type keySlot struct {
	head  uint64
	tail  uint32
	value int32
}

const (
	headBytes   = 7
	maxShortKey = headBytes + 4
	longKey     = 0xFF
	minSlots    = 8
	slotBytes   = 16
)

// The seeds keep a client from choosing keys that collide.
var (
	keySeed            = maphash.MakeSeed()
	headSeed, tailSeed = maphash.String(keySeed, "head"), maphash.String(keySeed, "tail") | 1<<63
)

func slotOf(key []byte) (s keySlot) {
	if len(key) > maxShortKey {
		return keySlot{head: maphash.Bytes(keySeed, key) | longKey<<(8*headBytes)}
	}
	s.head = uint64(len(key)+1) << (8 * headBytes)
	for i, b := range key[:min(len(key), headBytes)] {
		s.head |= uint64(b) << (8 * i & 63)
	}
	for i := headBytes; i < len(key); i++ {
		s.tail = s.tail<<8 | uint32(key[i])
	}
	return s
}

func (s keySlot) isLong() bool { return s.head>>(8*headBytes) == longKey }

func (s keySlot) hash() uint64 {
	const fibonacciMultiplier = 0x9E3779B97F4A7C15
	tail := uint64(s.tail)
	if s.isLong() {
		tail = 0
	}
	high, low := bits.Mul64(s.head^headSeed, tail^tailSeed)
	high, low = bits.Mul64(high^low, fibonacciMultiplier)
	return high ^ low
}

// locate returns the slot that holds a key, or the empty one that would. wanted is the key's slotOf.
func (k *Keys) locate(wanted keySlot, key []byte) *keySlot {
	mask := uint64(len(k.slots) - 1)
	for i := wanted.hash(); ; i++ {
		s := &k.slots[i&mask]
		switch {
		case s.head == 0:
			return s
		case s.head != wanted.head:
		case len(key) <= maxShortKey && s.tail == wanted.tail, len(key) > maxShortKey && bytes.Equal(k.long[s.tail], key):
			return s
		}
	}
}

// Find returns a key's number.
func (k *Keys) Find(key []byte) (value int, found bool) {
	if k.count == 0 {
		return 0, false
	}
	s := k.locate(slotOf(key), key)
	return int(s.value), s.head != 0
}

// Put copies in a key with a number, unless the key is there. It returns the number that the key now has.
func (k *Keys) Put(key []byte, value int) (_ int, added bool) {
	if k.count >= len(k.slots)/8*5 {
		k.grow()
	}
	wanted := slotOf(key)
	s := k.locate(wanted, key)
	if s.head != 0 {
		return int(s.value), false
	}
	if wanted.isLong() {
		wanted.tail = uint32(len(k.long))
		k.long = append(k.long, k.arena.Join(key, nil))
		k.longBytes += int64(len(key)) + 2*slotBytes
	}
	wanted.value = int32(value)
	*s = wanted
	k.count++
	return value, true
}

func (k *Keys) grow() {
	old := k.slots
	k.slots = make([]keySlot, max(minSlots, 2*len(old)))
	mask := uint64(len(k.slots) - 1)
	for _, s := range old {
		if s.head == 0 {
			continue
		}
		i := s.hash()
		for k.slots[i&mask].head != 0 {
			i++
		}
		k.slots[i&mask] = s
	}
}

// Reset empties the table. A small one keeps its memory.
func (k *Keys) Reset() {
	const maxKeptSlots, maxKeptKeyBytes = 256, 16 << 10
	if len(k.slots) > maxKeptSlots || cap(k.arena.chunk) > maxKeptKeyBytes {
		*k = Keys{}
		return
	}
	clear(k.slots)
	clear(k.long)
	*k = Keys{slots: k.slots, long: k.long[:0], arena: Arena{k.arena.chunk[:0]}}
}

// Bytes estimates the memory that it takes. That counts three slots for a key, about the most that it has.
func (k *Keys) Bytes() int64 { return int64(k.count)*3*slotBytes + k.longBytes }

// Arena copies small records into chunks that grow with the total. The zero value is ready.
type Arena struct{ chunk []byte }

// Join returns a copy of first followed by second, which is never overwritten.
func (a *Arena) Join(first, second []byte) []byte {
	size := len(first) + len(second)
	if cap(a.chunk)-len(a.chunk) < size {
		a.chunk = nextChunk(a.chunk, size)
	}
	start := len(a.chunk)
	a.chunk = append(append(a.chunk, first...), second...)
	return a.chunk[start:len(a.chunk):len(a.chunk)]
}

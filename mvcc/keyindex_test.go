package mvcc

import (
	"math/rand/v2"
	"testing"
)

func TestKeyIndexMatchesAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	index, want := newKeyIndex(), map[uint32]uint32{}
	// The hashes crowd around the end of the slots, where a search wraps.
	randomHash := func() uint32 { return uint32(1+rng.IntN(20))<<16 + uint32(rng.IntN(12)) - 6 }
	for step := range uint32(20_000) {
		if hash := randomHash(); rng.IntN(2) == 0 {
			index.set(hash, step)
			want[hash] = step
		} else {
			index.remove(hash)
			delete(want, hash)
		}
		hash := randomHash()
		got, found := index.get(hash)
		if address, ok := want[hash]; found != ok || got != address || index.count != len(want) {
			t.Fatalf("step %d: hash %x gives %d, %t among %d", step, hash, got, found, index.count)
		}
	}
}

func TestCachedKeysAreFoundWhenAddressesPass32Bits(t *testing.T) {
	c := newKeyCache(cacheStripes * 4 * chunkBytes)
	for i := range c.stripes {
		c.stripes[i].first = 1<<32 - 3*chunkBytes
	}
	change := Change(make([]byte, 1000))
	const keys, recentKeys = 10_000, 500
	for k := range keys {
		c.fill(key(k), Version{Change: change, Stamp: Timestamp(k + 1), Commit: 1}, 0)
		earlier := max(k-recentKeys, 0)
		if cached, _ := c.recent(make([]Version, 0, 1), key(earlier), Latest); len(cached) != 1 || cached[0].Stamp != Timestamp(earlier+1) {
			t.Fatalf("after key %d, key %d gives %d versions", k, earlier, len(cached))
		}
	}
}

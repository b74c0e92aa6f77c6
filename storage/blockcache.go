package storage

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// BlockBytes is the size of a block of a store's files, before compression.
const BlockBytes = 8 << 10

const (
	// firstBlockCacheBytes is the room that blocks have from the start, beside the memtables.
	firstBlockCacheBytes = 16 << 20
	// blockCacheStepBytes is by how much that room grows at a time.
	blockCacheStepBytes = 4 << 20
)

// blockCacheGrowth holds back most of Pebble's cache until reads show a need for it. Pebble
// keeps every block that is read, so rows that a cache of package mvcc serves from then on
// would otherwise be in memory twice.
type blockCacheGrowth struct {
	isDone atomic.Bool

	mu       sync.Mutex
	missed   int64    // bytes, since the last step
	releases []func() // each gives the cache one more step
}

func newBlockCacheGrowth(cache *pebble.Cache, memTableBytes int64) *blockCacheGrowth {
	g := &blockCacheGrowth{}
	const memTables = 2 // one in use, and one that is being flushed or awaits reuse
	heldBack := cache.MaxSize() - memTables*memTableBytes - firstBlockCacheBytes
	for range heldBack / blockCacheStepBytes {
		g.releases = append(g.releases, cache.Reserve(blockCacheStepBytes))
	}
	return g
}

// NoteMisses lets the block cache grow by what an iterator of the store, which is about to be
// closed, has had to read from files. The caller has cached so many bytes of that elsewhere.
func (s *Store) NoteMisses(it Iterator, cachedElsewhere int64) {
	g := s.growth
	if g == nil || g.isDone.Load() {
		return
	}
	stats := it.Stats().InternalStats
	if missed := int64(stats.BlockBytes-stats.BlockBytesInCache) - cachedElsewhere; missed > 0 {
		g.grow(missed)
	}
}

func (g *blockCacheGrowth) grow(missed int64) {
	const typicalCompression = 4 // blocks are counted as they are in a file, but cached whole
	g.mu.Lock()
	defer g.mu.Unlock()
	g.missed += missed * typicalCompression
	for g.missed >= blockCacheStepBytes && len(g.releases) > 0 {
		g.missed -= blockCacheStepBytes
		g.releases[0]()
		g.releases = g.releases[1:]
	}
	g.isDone.Store(len(g.releases) == 0)
}

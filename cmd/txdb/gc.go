package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/quota"
)

// gcHeadroom is how far the heap may always grow between collections.
const gcHeadroom = 64 << 20

// quietTime is how long after its last collection a server gives its spare memory back.
const quietTime = 8 * time.Second

// collectorTuner runs after each collection.
type collectorTuner struct {
	quiet   *time.Timer
	freeing atomic.Bool // the collection that comes next is freeMemory's own
}

// freeMemory collects what a load or a large query has left. Little is allocated afterwards
// by short statements, so the runtime would keep that for minutes.
func (t *collectorTuner) freeMemory() {
	t.freeing.Store(true)
	debug.FreeOSMemory()
}

// tuneCollector keeps a small heap from being collected many times a second,
// while a large one grows by at most half. GOGC in the environment overrides it.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		t := &collectorTuner{}
		t.quiet = time.AfterFunc(quietTime, t.freeMemory)
		t.retune()
	}
}

// limitHeap makes the collector work harder as memory runs short. Part of the
// caches, and the parser's memory, lie outside the heap. GOMEMLIMIT overrides it.
func limitHeap(cacheBytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		limit := quota.Available()/4*3 - cacheBytes/2
		leastLimit := cacheBytes + 2*gcHeadroom
		debug.SetMemoryLimit(max(limit, leastLimit))
	}
}

// retune sets the collector's percentage from the live heap, and schedules itself to run again.
func (t *collectorTuner) retune() {
	wasForced := t.freeing.Swap(false)
	if !wasForced {
		t.quiet.Reset(quietTime)
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live, withPointers := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	// A collection's work is in following pointers, and the caches have few. So they earn no headroom.
	headroom := max(gcHeadroom, min(live/2, 2*withPointers))
	const smallestHeap = 4 << 20 // the runtime scales this floor by the percentage too
	const leastPercent = 5
	percent := 100 * headroom / max(live, smallestHeap)
	debug.SetGCPercent(int(max(leastPercent, percent)))
	runtime.AddCleanup(new(*byte), (*collectorTuner).retune, t) // runs after the next collection
}

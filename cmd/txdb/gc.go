package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/txdb/txdb/internal/quota"
)

// gcHeadroom is how far the heap may always grow between collections.
const gcHeadroom = 64 << 20

// tuneCollector keeps a small heap from being collected many times a second,
// while a large one grows by only half. GOGC in the environment overrides it.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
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
func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallestHeap = 4 << 20 // the runtime scales this floor by the percentage too
	const leastPercent = 50
	headroomPercent := 100 * gcHeadroom / max(live[0].Value.Uint64(), smallestHeap)
	debug.SetGCPercent(int(max(leastPercent, headroomPercent)))
	runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
}

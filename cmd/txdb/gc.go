package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallestHeap = 4 << 20 // the runtime scales this floor by the percentage too
	debug.SetGCPercent(int(max(50, 100*gcHeadroom/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
}

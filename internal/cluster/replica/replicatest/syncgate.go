package replicatest

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// SyncGate makes a disk hang. Its zero value is open.
type SyncGate struct {
	mu      sync.RWMutex
	waiting atomic.Int32
}

// Wrap returns a file system whose syncs wait while the gate is shut.
func (g *SyncGate) Wrap(fs vfs.FS) vfs.FS {
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			g.waiting.Add(1)
			defer g.waiting.Add(-1)
			g.mu.RLock()
			defer g.mu.RUnlock()
		}
		return nil
	}))
}

// Shut holds up all syncs until Open.
func (g *SyncGate) Shut() { g.mu.Lock() }

// Open follows Shut.
func (g *SyncGate) Open() { g.mu.Unlock() }

// Holds reports whether a sync is waiting.
func (g *SyncGate) Holds() bool { return g.waiting.Load() > 0 }

package logical

import (
	"sync/atomic"
	"time"
)

// stallChecks is how many times in a timeout a stallWatch looks.
const stallChecks = 4

// stallWatch is a Duplex that notices when one write takes longer than a timeout. A write costs it no timer.
type stallWatch struct {
	Duplex
	// progress rises before and after each write, and so is odd during one.
	progress atomic.Uint64
}

func (w *stallWatch) CopyData(data []byte) error {
	w.progress.Add(1)
	defer w.progress.Add(1)
	return w.Duplex.CopyData(data)
}

func (w *stallWatch) Flush() error {
	w.progress.Add(1)
	defer w.progress.Add(1)
	return w.Duplex.Flush()
}

// watch calls onStall if a write takes the timeout, and returns then or once done is closed.
func (w *stallWatch) watch(timeout time.Duration, done <-chan struct{}, onStall func()) {
	ticker := time.NewTicker(timeout / stallChecks)
	defer ticker.Stop()
	var last uint64
	for stalled := 0; stalled < stallChecks; {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		now := w.progress.Load()
		stalled++
		if now != last || now%2 == 0 {
			stalled = 0
		}
		last = now
	}
	onStall()
}

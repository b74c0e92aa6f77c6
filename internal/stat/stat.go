// Package stat counts events for the server's metrics. It is internal to txdb.
package stat

import (
	"sync/atomic"
	"time"
)

// Timer counts events and adds up how long they took. It is safe for concurrent use.
type Timer struct{ count, nanos atomic.Int64 }

// Since records an event that ends now.
func (t *Timer) Since(start time.Time) {
	t.count.Add(1)
	t.nanos.Add(int64(time.Since(start)))
}

// Read returns the totals.
func (t *Timer) Read() (count uint64, seconds float64) {
	return uint64(t.count.Load()), time.Duration(t.nanos.Load()).Seconds()
}

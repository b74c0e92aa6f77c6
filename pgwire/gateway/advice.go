package gateway

// This file remembers which kinds of query a reader could not finish.

import (
	"time"

	"github.com/txdb/txdb/txn/readers"
)

const (
	adviceSlots = 1024
	// Within these bounds, advice holds adviceLifeFactor times as long as the attempt took that it spares.
	minAdviceLife    = time.Second
	maxAdviceLife    = 10 * time.Minute
	adviceLifeFactor = 1000
)

// advice says how the last attempt at a kind of query failed, so that the next ones skip that.
type advice struct {
	query   uint64 // a hash of its text without the literals
	outcome readers.Outcome
	until   time.Time
}

func (l *LocalReads) advise(query uint64, outcome readers.Outcome, wasted time.Duration) {
	until := time.Now().Add(min(max(minAdviceLife, adviceLifeFactor*wasted), maxAdviceLife))
	l.advice[query%adviceSlots].Store(&advice{query, outcome, until})
}

// adviceFor returns Succeeded if there is none.
func (l *LocalReads) adviceFor(query uint64) readers.Outcome {
	a := l.advice[query%adviceSlots].Load()
	if a == nil || a.query != query || time.Now().After(a.until) {
		return readers.Succeeded
	}
	return a.outcome
}

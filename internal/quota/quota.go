// Package quota bounds the memory and the temporary disk that connections use.
// It is internal to txdb.
//
// It counts estimates, not allocations: code that is about to hold something
// whose size a client chooses claims the bytes first. A nil Account has no limit.
//
// A server has a Pool, and each connection an Account on it. Bytes are claimed from an
// account for one of two lifetimes: a Claim holds them until it is released, and Take or a
// Scratch until the statement ends. What belongs to no connection is counted in a Share.
package quota

import (
	"math"
	"sync/atomic"
)

// Pool is what the connections of a server share.
type Pool struct {
	// Limit bounds the accounts together, apart from the Free bytes of each.
	Limit, Free int64
	// Refusal returns the error for passing a limit: an account's own, or else the pool's.
	Refusal func(own bool, limit int64) error

	used atomic.Int64
}

// Used returns how much the accounts have drawn.
func (p *Pool) Used() int64 { return p.used.Load() }

// drawStep is what an account draws at a time, so that it rarely touches the pool.
const drawStep = 64 << 10

// Account is one connection's use of a pool. One goroutine uses it at a time.
type Account struct {
	Pool  *Pool
	Limit int64

	used  int64
	drawn int64 // what the pool counts for it: used, less Pool.Free, rounded up to drawStep
	// scratch is the part of used that lasts until the statement ends.
	scratch int64
	// statement numbers the present statement, and statements is the last number given. A Scratch of another one holds nothing.
	statement, statements uint64
}

// add changes the use. Only growth can be refused.
func (a *Account) add(bytes int64) error {
	used := a.used + bytes
	if bytes > 0 && used > a.Limit {
		return a.Pool.Refusal(true, a.Limit)
	}
	drawn := (max(0, used-a.Pool.Free) + drawStep - 1) / drawStep * drawStep
	if drawn != a.drawn {
		if err := a.Pool.draw(drawn - a.drawn); err != nil {
			return err
		}
	}
	a.used = used
	a.drawn = drawn
	return nil
}

// draw takes bytes from the pool, or gives them back if negative.
func (p *Pool) draw(bytes int64) error {
	for {
		total := p.used.Load()
		if bytes > 0 && total+bytes > p.Limit {
			return p.Refusal(false, p.Limit)
		}
		if p.used.CompareAndSwap(total, total+bytes) {
			return nil
		}
	}
}

// Used returns how much is claimed.
func (a *Account) Used() int64 { return a.used }

// Room returns about how much more could be claimed now.
func (a *Account) Room() int64 {
	if a == nil {
		return math.MaxInt64
	}
	return min(a.Limit, a.Pool.Free+a.drawn+a.Pool.Limit-a.Pool.Used()) - a.used
}

// Close gives everything back.
func (a *Account) Close() {
	a.Pool.used.Add(-a.drawn)
	a.used = 0
	a.drawn = 0
	a.scratch = 0
}

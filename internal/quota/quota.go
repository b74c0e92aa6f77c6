// Package quota bounds the memory and the temporary disk that connections use.
// It is internal to txdb.
//
// It counts estimates, not allocations: code that is about to hold something
// whose size a client chooses claims the bytes first. A nil Account has no limit.
package quota

import (
	"math"
	"sync/atomic"
)

// Pool is what the connections of a server share.
type Pool struct {
	// Limit bounds the accounts together, apart from the Free bytes of each.
	Limit, Free int64
	// Refusal words the error for an account's own limit, or else for the pool's.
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

	used, drawn int64
	// scratch is the part of used that Scratches hold. A new round voids them all.
	scratch int64
	round   uint64
}

// add changes the use. Only growth can be refused.
func (a *Account) add(bytes int64) error {
	used := a.used + bytes
	if bytes > 0 && used > a.Limit {
		return a.Pool.Refusal(true, a.Limit)
	}
	drawn := (max(0, used-a.Pool.Free) + drawStep - 1) / drawStep * drawStep
	for more := drawn - a.drawn; more != 0; {
		total := a.Pool.used.Load()
		if more > 0 && total+more > a.Pool.Limit {
			return a.Pool.Refusal(false, a.Pool.Limit)
		} else if a.Pool.used.CompareAndSwap(total, total+more) {
			break
		}
	}
	a.used, a.drawn = used, drawn
	return nil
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
	a.used, a.drawn, a.scratch = 0, 0, 0
}

// Claim is the bytes that one thing holds until it releases them. The zero value holds none.
type Claim struct {
	account *Account
	bytes   int64
}

// Resize makes the claim hold that many bytes, or leaves it as it was.
func (c *Claim) Resize(a *Account, bytes int64) error {
	if a == nil || bytes == c.bytes {
		return nil
	} else if err := a.add(bytes - c.bytes); err != nil {
		return err
	}
	c.account, c.bytes = a, bytes
	return nil
}

// slack is how far Cover lets a claim fall behind.
const slack = 16 << 10

// Cover is Resize for something that grows by small steps, and is cheap for most.
func (c *Claim) Cover(a *Account, bytes int64) error {
	if bytes < c.bytes+slack {
		return nil
	}
	return c.Resize(a, bytes)
}

// Bytes returns how many the claim holds.
func (c *Claim) Bytes() int64 { return c.bytes }

// Release gives the bytes back.
func (c *Claim) Release() {
	if c.bytes != 0 {
		_ = c.Resize(c.account, 0) // shrinking is never refused
	}
}

// Scratch is the bytes that one thing holds until the statement ends.
type Scratch struct {
	bytes int64
	round uint64
}

// Resize makes the scratch hold that many bytes, or leaves it as it was.
func (s *Scratch) Resize(a *Account, bytes int64) error {
	if a == nil {
		return nil
	} else if s.round != a.round {
		*s = Scratch{round: a.round}
	}
	if err := a.Take(bytes - s.bytes); err != nil {
		return err
	}
	s.bytes = bytes
	return nil
}

// Take claims more bytes until the statement ends.
func (a *Account) Take(bytes int64) error {
	if a == nil {
		return nil
	} else if err := a.add(bytes); err != nil {
		return err
	}
	a.scratch += bytes
	return nil
}

// StatementBytes returns how much is claimed until the statement ends.
func (a *Account) StatementBytes() int64 { return a.scratch }

// Keep moves what is claimed until the statement ends to a claim, which is left
// holding at least that much.
func (a *Account) Keep(c *Claim) {
	bytes := max(c.bytes, a.scratch)
	a.scratch -= bytes - c.bytes
	c.account, c.bytes = a, bytes
	a.EndStatement()
}

// EndStatement voids every Scratch.
func (a *Account) EndStatement() {
	if a.scratch != 0 {
		_ = a.add(-a.scratch) // shrinking is never refused
	}
	a.scratch, a.round = 0, a.round+1
}

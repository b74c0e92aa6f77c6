package quota

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/txdb/txdb/sql/pgerr"
)

// freeMemory is what each connection has outside the total, so that small queries work
// while large ones hold all of the total.
const freeMemory = 256 << 10

// NewMemoryPool returns the pool of a server's memory. A total of zero means no limit.
func NewMemoryPool(total int64) *Pool {
	return &Pool{Limit: cmp.Or(total, math.MaxInt64), Free: freeMemory, Refusal: func(own bool, limit int64) error {
		err := pgerr.New(pgerr.OutOfMemory, "out of memory")
		if own {
			return err.WithDetail("The connection needs more than txdb.query_memory (%dkB).", limit>>10)
		}
		return err.WithDetail("All connections together need more than txdb.total_memory (%dkB).", limit>>10).
			WithHint("The statement might succeed if retried.")
	}}
}

// Share counts a pool's use by one kind of thing that belongs to no single connection, such
// as prepared transactions. Its limit leaves room for the other kinds. Any goroutine may use it.
type Share struct {
	Limit int64

	pool *Pool
	used atomic.Int64
}

// NewShare returns a share of so many quarters of the pool.
func (p *Pool) NewShare(quarters int64) *Share { return &Share{Limit: p.Limit / 4 * quarters, pool: p} }

// Take claims bytes, and reports false if the share or the pool has no room for them.
func (s *Share) Take(bytes int64) bool {
	s.Add(bytes)
	if s.Exceeded() || s.pool.Used() > s.pool.Limit {
		s.Add(-bytes)
		return false
	}
	return true
}

// Add counts bytes that cannot be refused, or gives bytes back if it is negative.
func (s *Share) Add(bytes int64) {
	s.used.Add(bytes)
	s.pool.used.Add(bytes)
}

// Used returns how much is claimed.
func (s *Share) Used() int64 { return s.used.Load() }

// Exceeded reports whether Add has passed the limit.
func (s *Share) Exceeded() bool { return s.Used() > s.Limit }

// Package sequence hands out the values of sequences, outside transactions.
//
// A counter's stored position runs ahead of the values given out, so most
// calls write nothing and a crash can skip values but never repeat one.
package sequence

import (
	"encoding/binary"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// A reservation starts small and doubles each time that it is used up within growthInterval.
const (
	minReserved    = 32
	maxReserved    = 1 << 16
	growthInterval = time.Second
)

// State is a sequence's position. Unless Called, Last is the next value.
type State struct {
	Last   int64
	Called bool
}

// Counters holds the positions of all sequences.
type Counters struct {
	db       *txn.DB
	counters sync.Map // Sequence.Counter → *counter
}

type counter struct {
	mu sync.Mutex
	State
	loaded, stored bool
	// remaining is how many more values the stored position covers.
	remaining, reserved uint64
	reservedAt          time.Time
}

// New returns the counters of a database.
func New(db *txn.DB) *Counters { return &Counters{db: db} }

func key(id uint32) string { return "sequence/" + strconv.FormatUint(uint64(id), 10) }

// withCounter runs f on a sequence's counter, loaded and locked.
func (cs *Counters) withCounter(s *catalog.Sequence, f func(*counter) error) error {
	entry, ok := cs.counters.Load(s.Counter)
	if !ok {
		entry, _ = cs.counters.LoadOrStore(s.Counter, &counter{})
	}
	c := entry.(*counter)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.loaded {
		value, err := cs.db.Counter(key(s.Counter))
		if err != nil {
			return err
		}
		c.State = State{Last: s.Start}
		c.loaded = true
		c.stored = value != nil
		if c.stored {
			c.State = State{int64(binary.BigEndian.Uint64(value)), value[8] != 0}
		}
	}
	return f(c)
}

func (cs *Counters) save(id uint32, c *counter, state State) error {
	value := append(binary.BigEndian.AppendUint64(nil, uint64(state.Last)), 0)
	if state.Called {
		value[8] = 1
	}
	c.stored = true
	c.remaining = 0
	return cs.db.SetCounter(key(id), value)
}

// stepsLeft returns how many values follow last before the sequence ends.
func stepsLeft(s *catalog.Sequence, last int64) uint64 {
	if s.Increment > 0 {
		return uint64(s.Max-last) / uint64(s.Increment)
	}
	return uint64(last-s.Min) / uint64(-s.Increment)
}

// Next advances a sequence.
func (cs *Counters) Next(r *catalog.Relation) (next int64, err error) {
	s := r.Sequence
	err = cs.withCounter(s, func(c *counter) error {
		from, to, end := s.Min, s.Max, "maximum"
		if s.Increment < 0 {
			from = s.Max
			to = s.Min
			end = "minimum"
		}
		switch {
		case !c.Called:
			next = c.Last
		case stepsLeft(s, c.Last) > 0:
			next = c.Last + s.Increment
		case s.Cycle:
			next = from
		default:
			return pgerr.New(pgerr.SequenceGeneratorLimitExceeded, `nextval: reached %s value of sequence "%s" (%d)`, end, r.Name, to)
		}
		if c.remaining > 0 {
			c.State = State{next, true}
			c.remaining = c.remaining - 1
			return nil
		}
		c.reserved = min(2*c.reserved, maxReserved)
		if time.Since(c.reservedAt) > growthInterval {
			c.reserved = minReserved
		}
		ahead := min(c.reserved, stepsLeft(s, next))
		if err := cs.save(s.Counter, c, State{next + int64(ahead)*s.Increment, true}); err != nil {
			return err
		}
		c.State, c.remaining, c.reservedAt = State{next, true}, ahead, time.Now()
		return nil
	})
	return next, err
}

// Advance makes an ascending sequence give only values above floor. A value out
// of its range leaves it alone.
func (cs *Counters) Advance(s *catalog.Sequence, floor int64) error {
	return cs.withCounter(s, func(c *counter) error {
		if s.Increment < 0 || floor < c.Last || floor > s.Max || floor == c.Last && c.Called {
			return nil
		}
		remaining := c.remaining - uint64(floor-c.Last)
		if s.Increment != 1 || uint64(floor-c.Last) > c.remaining || !c.Called {
			remaining = min(max(c.reserved, minReserved), stepsLeft(s, floor))
			if err := cs.save(s.Counter, c, State{floor + int64(remaining)*s.Increment, true}); err != nil {
				return err
			}
		}
		c.State = State{floor, true}
		c.remaining = remaining
		return nil
	})
}

// Get returns a sequence's position.
func (cs *Counters) Get(s *catalog.Sequence) (state State, err error) {
	err = cs.withCounter(s, func(c *counter) error {
		state = c.State
		return nil
	})
	return state, err
}

// Set moves a sequence.
func (cs *Counters) Set(s *catalog.Sequence, state State) error {
	return cs.withCounter(s, func(c *counter) error {
		c.State = state
		return cs.save(s.Counter, c, state)
	})
}

// Forget removes a counter that no sequence uses.
func (cs *Counters) Forget(s *catalog.Sequence) error {
	defer cs.counters.Delete(s.Counter)
	return cs.withCounter(s, func(c *counter) error {
		if !c.stored {
			return nil
		}
		return cs.db.SetCounter(key(s.Counter), nil)
	})
}

// Release gives back what is reserved, so that a clean restart or a restore skips no value.
func (cs *Counters) Release() (err error) {
	for id, entry := range cs.counters.Range {
		c := entry.(*counter)
		c.mu.Lock()
		if c.remaining > 0 {
			err = errors.Join(err, cs.save(id.(uint32), c, c.State))
		}
		c.mu.Unlock()
	}
	return err
}

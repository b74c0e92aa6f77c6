package counters

import "time"

// Tally holds what one connection has done to one object in its present transaction.
type Tally struct {
	conn    *Conn
	id      uint32
	totals  *Totals // found at the first flush
	touched bool
	counts  [tallied]int64
}

// Discard returns a tally whose counts go nowhere.
func Discard() *Tally { return &Tally{touched: true} }

// Add counts.
func (t *Tally) Add(c Counter, n int64) {
	if !t.touched {
		t.touched = true
		t.conn.touched = append(t.conn.touched, t)
	}
	t.counts[c] += n
}

// Reads is a tally's counts of scans and of the rows that they read.
type Reads [IndexOnlyRows + 1]int64

// Reads returns those so far.
func (t *Tally) Reads() Reads { return Reads(t.counts[:len(Reads{})]) }

// RestoreReads goes back to what Reads returned earlier in the transaction.
func (t *Tally) RestoreReads(r Reads) { copy(t.counts[:], r[:]) }

// Conn holds a connection's tallies. One goroutine uses it at a time.
type Conn struct {
	// Database has the totals of the connection's database.
	Database *Totals

	server *Server
	// known may forget a tally that is still in use, so an object can have several in touched.
	known   map[uint32]*Tally
	touched []*Tally
}

// Connect counts a new session of a database.
func (s *Server) Connect(database uint32) *Conn {
	c := &Conn{Database: s.Of(database), server: s, known: map[uint32]*Tally{}}
	c.Database[Sessions].Add(1)
	return c
}

// Tally returns one for an object. It may be kept for later transactions.
func (c *Conn) Tally(id uint32) *Tally {
	t := c.known[id]
	if t == nil {
		t = &Tally{conn: c, id: id}
		c.known[id] = t
	}
	return t
}

// Pending returns the present transaction's count for an object.
func (c *Conn) Pending(id uint32, counter Counter) (n int64) {
	for _, t := range c.touched {
		if t.id == id {
			n += t.counts[counter]
		}
	}
	return n
}

// Mark is what a rollback to a savepoint restores: the count of Live in each tally that had been touched.
type Mark []int64

// Mark marks the present point.
func (c *Conn) Mark() Mark {
	mark := make(Mark, len(c.touched))
	for i, t := range c.touched {
		mark[i] = t.counts[Live]
	}
	return mark
}

// RollbackTo undoes the changes of Live since a mark. The other counters count work, even if it is undone.
func (c *Conn) RollbackTo(mark Mark) {
	for i, t := range c.touched {
		t.counts[Live] = 0
		if i < len(mark) {
			t.counts[Live] = mark[i]
		}
	}
}

// End adds a transaction's counts to the totals.
func (c *Conn) End(committed bool, now time.Time) {
	var sums [tallied]int64
	for _, t := range c.touched {
		t.flush(committed, now, &sums)
	}
	for counter := ScannedRows; counter <= Deleted; counter++ {
		c.Database.add(counter, sums[counter])
	}
	if committed {
		c.Database.add(Commits, 1)
	} else {
		c.Database.add(Rollbacks, 1)
	}
	clear(c.touched)
	c.touched = c.touched[:0]
	if len(c.known) > minSweep {
		clear(c.known)
	}
}

func (t *Tally) flush(committed bool, now time.Time, sums *[tallied]int64) {
	if t.totals == nil {
		t.totals = t.conn.server.Of(t.id)
	}
	counts := &t.counts
	if committed {
		t.totals.add(ChangedSinceAnalyze, counts[Inserted]+counts[Updated]+counts[Deleted])
		t.totals.add(InsertedSinceVacuum, counts[Inserted])
	} else {
		counts[Live] = 0
	}
	if counts[Scans] > 0 {
		t.totals.Stamp(LastScan, now)
	}
	for counter, n := range counts {
		t.totals.add(Counter(counter), n)
		sums[counter] += n
	}
	clear(counts[:])
	t.touched = false
}

// add spares the other cores a write that changes nothing.
func (t *Totals) add(c Counter, n int64) {
	if n != 0 {
		t[c].Add(n)
	}
}

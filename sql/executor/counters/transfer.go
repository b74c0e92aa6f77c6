package counters

// Counts is what has been counted for some objects, in a form that can be sent.
type Counts map[uint32]map[Counter]int64

// Take removes and returns what reads have counted, so that another server can Add it.
func (s *Server) Take() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := Counts{}
	for id, totals := range s.totals {
		for _, c := range [...]Counter{Scans, ScannedRows, FetchedRows, IndexOnlyRows, Commits, LastScan} {
			if totals[c].Load() == 0 {
				continue
			}
			if taken[id] == nil {
				taken[id] = map[Counter]int64{}
			}
			taken[id][c] = totals[c].Swap(0)
		}
	}
	return taken
}

// Add takes in what another server has counted.
func (s *Server) Add(counts Counts) {
	for id, values := range counts {
		totals := s.Of(id)
		for c, n := range values {
			if c == LastScan {
				totals[c].Store(max(n, totals[c].Load()))
			} else {
				totals[c].Add(n)
			}
		}
	}
}

// Forget drops what the connection has counted in its present transaction.
func (c *Conn) Forget() {
	for _, t := range c.touched {
		clear(t.counts[:])
		t.touched = false
	}
	clear(c.touched)
	c.touched = c.touched[:0]
}

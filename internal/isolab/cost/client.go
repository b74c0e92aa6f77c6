package cost

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/txdb/txdb/internal/isolab/target"
)

// window is the time in which events count.
type window struct{ start, end time.Time }

func (w window) holds(t time.Time) bool { return t.After(w.start) && t.Before(w.end) }

type client struct {
	conn      *target.Conn
	random    *rand.Rand
	latencies []time.Duration
	aborts    int
	committed int // also outside the window
}

// run repeats the transaction until the window ends.
func (c *client) run(ctx context.Context, rows int, w window) error {
	for began := time.Now(); began.Before(w.end); began = time.Now() {
		other, own := 1+c.random.IntN(rows), 1+c.random.IntN(rows)
		for now := began; now.Before(w.end); {
			err := c.attempt(ctx, other, own)
			now = time.Now()
			if err == nil {
				c.committed++
				if w.holds(now) {
					c.latencies = append(c.latencies, now.Sub(began))
				}
				break
			}
			if !target.Retryable(err) {
				return err
			}
			if w.holds(now) {
				c.aborts++
			}
			if err := c.conn.Do(ctx, "ROLLBACK"); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt reads the rows other and own, and writes own back increased by 1.
func (c *client) attempt(ctx context.Context, other, own int) error {
	const read = "SELECT n FROM counters WHERE id = "
	if err := c.conn.Do(ctx, "BEGIN", read+strconv.Itoa(other)); err != nil {
		return err
	}
	value, err := c.conn.Value(ctx, read+strconv.Itoa(own))
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(value)
	if err != nil {
		return fmt.Errorf("counter %d reads as %q", own, value)
	}
	return c.conn.Do(ctx, fmt.Sprintf("UPDATE counters SET n = %d WHERE id = %d", n+1, own), "COMMIT")
}

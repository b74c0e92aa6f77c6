// Package cost measures what each isolation level costs as contention rises. It
// is internal to txdb.
//
// Clients repeat one transaction without a pause: read two random rows, and
// write one of them back increased by 1. A transaction that is aborted is
// retried at once. Fewer rows mean more contention.
package cost

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// ClaimedCostRatio is how many times as much as READ COMMITTED that SERIALIZABLE is commonly said to cost.
	ClaimedCostRatio = 3

	// sampleInterval is the time between two questions about who is blocked.
	sampleInterval = 10 * time.Millisecond
	// A warm-up that lasts the duration divided by warmUpDivisor runs before each measurement.
	warmUpDivisor = 10
)

// Options describes the measurements.
type Options struct {
	Levels   []level.Level
	Rows     []int // one measurement for each, at each level
	Clients  int
	Duration time.Duration
	Seed     uint64
	Progress func(l level.Level, rows int)
}

// Point is one measurement.
type Point struct {
	Rows       int     `json:"rows"`
	Commits    int     `json:"commits"`
	Throughput float64 `json:"throughput"` // commits a second
	// The latencies are of committed transactions, with their retries.
	P50 float64 `json:"latency_p50_ms"`
	P99 float64 `json:"latency_p99_ms"`
	// Waiting is the share of the clients' time spent blocked, or nil if the server cannot say.
	Waiting   *float64 `json:"wait_share"`
	Aborts    int      `json:"aborts"`
	AbortRate float64  `json:"abort_rate"` // of attempts
	// Lost is the share of committed increments that the table lacks at the end.
	Lost float64 `json:"lost_update_rate"`
}

// Report holds the points of each level, in the order of Rows.
type Report struct {
	Options
	Points map[level.Level][]Point
}

// Ratios returns, for each row count, READ COMMITTED's throughput divided by a level's.
// A ratio is 0 where the level committed nothing.
func (r *Report) Ratios(l level.Level) (ratios []float64) {
	base := r.Points[level.ReadCommitted]
	for i, p := range r.Points[l][:min(len(base), len(r.Points[l]))] {
		ratios = append(ratios, 0)
		if p.Commits > 0 {
			ratios[i] = base[i].Throughput / p.Throughput
		}
	}
	return ratios
}

// Run measures one point at a time. It measures all levels for one row count before the next,
// so that the points that are compared are close in time. After an error the report holds the points so far.
func Run(ctx context.Context, server *target.Target, options Options) (*Report, error) {
	report := &Report{options, map[level.Level][]Point{}}
	for _, rows := range options.Rows {
		for _, l := range options.Levels {
			options.Progress(l, rows)
			err := server.WithSandbox(ctx, l, func(box *target.Sandbox) error {
				point, err := measure(ctx, box, options, rows)
				if err == nil {
					report.Points[l] = append(report.Points[l], point)
				}
				return err
			})
			if err != nil {
				return report, err
			}
		}
	}
	return report, nil
}

// measure runs the clients against a table with the given number of rows.
func measure(ctx context.Context, box *target.Sandbox, options Options, rows int) (point Point, err error) {
	err = box.Control().Do(ctx, "CREATE TABLE counters (id int PRIMARY KEY, n int NOT NULL)",
		fmt.Sprintf("INSERT INTO counters SELECT id, 0 FROM generate_series(1, %d) id", rows))
	if err != nil {
		return point, err
	}
	conns, err := box.ConnectMany(ctx, options.Clients, box.QuickDeadlocks)
	if err != nil {
		return point, err
	}
	start := time.Now().Add(options.Duration / warmUpDivisor)
	w := window{start, start.Add(options.Duration)}
	limited, cancel := context.WithDeadline(ctx, w.end.Add(box.Timeout))
	defer cancel()
	group, groupCtx := errgroup.WithContext(limited)
	clients := make([]client, len(conns))
	for i, conn := range conns {
		clients[i] = client{conn: conn, random: rand.New(rand.NewPCG(options.Seed, uint64(i)))}
		group.Go(func() error { return clients[i].run(groupCtx, rows, w) })
	}
	if box.KnowsBlockers() {
		group.Go(func() (err error) {
			point.Waiting, err = sampleWaits(groupCtx, box, conns, w)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return point, err
	}
	sum, err := box.Control().Value(ctx, "SELECT sum(n) FROM counters")
	if err != nil {
		return point, err
	}
	stored, err := strconv.Atoi(sum)
	point.Rows = rows
	point.summarise(clients, stored, options.Duration)
	return point, err
}

// summarise fills in the figures. stored is the sum of the counters at the end.
func (p *Point) summarise(clients []client, stored int, duration time.Duration) {
	var latencies []time.Duration
	committed := 0
	for _, c := range clients {
		latencies = append(latencies, c.latencies...)
		committed += c.committed
		p.Aborts += c.aborts
	}
	p.Commits = len(latencies)
	p.Throughput = float64(p.Commits) / duration.Seconds()
	p.AbortRate = float64(p.Aborts) / float64(max(1, p.Aborts+p.Commits))
	p.Lost = float64(committed-stored) / float64(max(1, committed))
	slices.Sort(latencies)
	if p.Commits > 0 {
		percentile := func(n int) float64 { return float64(latencies[p.Commits*n/100]) / float64(time.Millisecond) }
		p.P50, p.P99 = percentile(50), percentile(99)
	}
}

// sampleWaits returns the share of the window that the connections spent blocked.
func sampleWaits(ctx context.Context, box *target.Sandbox, conns []*target.Conn, w window) (share *float64, err error) {
	var pids []int
	for _, conn := range conns {
		pids = append(pids, conn.PID)
	}
	blocked, samples := 0, 0
	for time.Now().Before(w.end) {
		time.Sleep(sampleInterval)
		blockers, err := box.Blockers(ctx, pids)
		if err != nil {
			return nil, err
		}
		if w.holds(time.Now()) {
			samples += len(blockers)
			blocked += len(slices.DeleteFunc(blockers, func(pids []int) bool { return pids == nil }))
		}
	}
	return new(float64(blocked) / float64(max(1, samples))), nil
}

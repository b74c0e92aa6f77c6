package cost

import (
	"slices"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/isolab/level"
)

func TestSummarise(t *testing.T) {
	const ms = time.Millisecond
	clients := []client{
		{latencies: []time.Duration{9 * ms, 1 * ms}, aborts: 3, committed: 5},
		{latencies: []time.Duration{2 * ms, 3 * ms}, aborts: 1, committed: 5},
	}
	var got Point
	got.summarise(clients, 8, 2*time.Second)
	if want := (Point{Commits: 4, Throughput: 2, P50: 3, P99: 9, Aborts: 4, AbortRate: 0.5, Lost: 0.2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRatios(t *testing.T) {
	r := Report{Points: map[level.Level][]Point{
		level.ReadCommitted: {{Commits: 6, Throughput: 6}, {Commits: 6, Throughput: 6}},
		level.Serializable:  {{Commits: 2, Throughput: 2}, {}, {Commits: 1, Throughput: 1}},
	}}
	if got, want := r.Ratios(level.Serializable), []float64{3, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

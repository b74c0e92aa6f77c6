package mvcc

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// pollQueue passes jobs through a queue with five priorities, checks each poll, and
// returns the steps that each thousand polls took.
func pollQueue(t *testing.T, reverse bool) (costs []int) {
	const priorities, idRange = 5, 1 << 20
	s, rng, steps := newStore(t, 1<<20), rand.New(rand.NewPCG(1, 2)), 0
	var live []int
	ts := Timestamp(0)
	commit := func(k int, value []byte) {
		ts++
		s.commit(write(k, value), ts)
	}
	for id := range 6000 {
		k := rng.IntN(priorities)*idRange + id
		commit(k, []byte("job"))
		at, _ := slices.BinarySearch(live, k)
		live = slices.Insert(live, at, k)
		if id < 100 {
			continue
		}
		next := 0
		if reverse {
			next = len(live) - 1
		}
		sc := s.scanner(nil, 1, &Reader{At: ts})
		rows, _, err := sc.read(s, Span{key(0), key(priorities * idRange), reverse})
		steps += sc.steps
		must(t, err)
		if !slices.Equal(rows[0].Key, key(live[next])) {
			t.Fatalf("poll %d found %x, want %x", id, rows[0].Key, key(live[next]))
		}
		commit(live[next], nil)
		live = slices.Delete(live, next, next+1)
		if id%200 == 0 {
			must(t, s.Collect(ts))
		}
		if id%1000 == 999 {
			costs, steps = append(costs, steps), 0
		}
	}
	return costs
}

func TestPollingAQueueDoesNotSlowDown(t *testing.T) {
	for _, reverse := range []bool{false, true} {
		if costs := pollQueue(t, reverse); slices.Max(costs) > 2*costs[0] {
			t.Errorf("steps for each thousand polls (reverse: %t): %v", reverse, costs)
		}
	}
}

func TestAWriteDuringASearchIsCutOutOfItsGap(t *testing.T) {
	s := newStore(t, 1<<20)
	span := Span{Start: key(0), End: key(10)}
	search := s.gaps.startSearch(span)
	s.commit(write(5, []byte("new")), 1)
	s.gaps.endSearch(search, []gap{{start: string(span.Start), end: string(span.End)}})
	rows, _, err := s.Scan(nil, span, 3, &Reader{At: 1})
	must(t, err)
	if len(rows) != 1 || len(search.list) != 2 {
		t.Errorf("%d rows and %d gaps", len(rows), len(search.list))
	}
}

package querystats

import (
	"math"
	"testing"
	"time"
)

func TestFrequentStatementsOutlastAFlood(t *testing.T) {
	table := New()
	frequent := Key{Role: 1}
	table.Record(frequent, "a", 2*time.Millisecond, 1)
	table.Record(frequent, "a", 6*time.Millisecond, 2)
	for id := range int64(2 * MaxEntries) {
		table.Record(Key{Role: 2, QueryID: id}, "b", 0, 0)
	}
	if evictions, _ := table.Evictions(); evictions == 0 || len(table.Entries()) > MaxEntries {
		t.Errorf("%d entries after %d evictions", len(table.Entries()), evictions)
	}
	table.Reset(Key{Role: 2})
	left := table.Entries()
	if len(left) != 1 {
		t.Fatalf("%d entries are left", len(left))
	}
	if e := left[0]; e.Calls != 2 || e.Rows != 3 || e.Min != 2 || e.Max != 6 || e.Mean != 4 || e.Deviation() != 2 {
		t.Errorf("got %+v", e)
	}
}

func TestAddEqualsRecordingEachRun(t *testing.T) {
	whole, first, second := New(), New(), New()
	for i, ms := range []time.Duration{1, 9, 4, 2, 30} {
		whole.Record(Key{}, "q", ms*time.Millisecond, 2)
		[]*Table{first, second}[i%2].Record(Key{}, "q", ms*time.Millisecond, 2)
	}
	first.Add(second.Take())
	got, want := first.Entries()[0], whole.Entries()[0]
	isClose := math.Abs(got.Mean-want.Mean) < 1e-9 && math.Abs(got.Deviation()-want.Deviation()) < 1e-9
	if got.Calls != 5 || got.Rows != 10 || got.Min != 1 || got.Max != 30 || !isClose || len(second.Entries()) > 0 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

package querystats

import (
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

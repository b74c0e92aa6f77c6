package sequence

import (
	"testing"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func open(t *testing.T) *txn.DB {
	db, err := txn.Open(txn.Config{Memory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func next(t *testing.T, counters *Counters, r *catalog.Relation) int64 {
	t.Helper()
	value, err := counters.Next(r)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// New counters on the same store stand for a restart.
func TestRestartNeverRepeatsAValue(t *testing.T) {
	db := open(t)
	r := &catalog.Relation{Sequence: &catalog.Sequence{Counter: 1, Start: 1, Increment: 1, Min: 1, Max: 1 << 40}}
	var last int64
	for _, calls := range []int{1, minReserved, 3 * minReserved} {
		crashed := New(db)
		for range calls {
			value := next(t, crashed, r)
			if value <= last {
				t.Fatalf("%d follows %d", value, last)
			}
			last = value
		}
	}
	stopped := New(db)
	last = next(t, stopped, r)
	if err := stopped.Release(); err != nil {
		t.Fatal(err)
	}
	if value := next(t, New(db), r); value != last+1 {
		t.Errorf("after a clean stop, %d follows %d", value, last)
	}
}

func TestEnds(t *testing.T) {
	counters := New(open(t))
	r := &catalog.Relation{Sequence: &catalog.Sequence{Counter: 1, Start: 3, Increment: -2, Min: 0, Max: 4}}
	if a, b := next(t, counters, r), next(t, counters, r); a != 3 || b != 1 {
		t.Errorf("got %d and %d", a, b)
	}
	if _, err := counters.Next(r); !pgerr.Is(err, pgerr.SequenceGeneratorLimitExceeded) {
		t.Errorf("past the end: %v", err)
	}
	r.Sequence.Cycle = true
	if value := next(t, counters, r); value != 4 {
		t.Errorf("the cycle starts again at %d", value)
	}
}

package ssi

import (
	"fmt"
	"testing"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
)

// world is a tracker whose commits become visible only when the test says so.
type world struct {
	*Tracker
	t             testing.TB
	last, visible mvcc.Timestamp
	txns          uint64
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, last: 10, visible: 10}
	w.Tracker = NewTracker(func() mvcc.Timestamp { return w.visible })
	return w
}

func (w *world) begin(readOnly bool) *Tx {
	w.txns++
	return w.Begin(Options{Identity: Identity{Txn: w.txns}, ReadOnly: readOnly})
}

func (w *world) tick() mvcc.Timestamp { w.last++; return w.last }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) commit(tx *Tx) {
	w.must(w.Commit(tx, w.tick))
	w.visible = w.last
}

func key(name string) interval.Range { return interval.Range{Start: name} }

// churn commits transactions that all read and write one key of another table.
func (w *world) churn(n int) {
	for range n {
		tx := w.begin(false)
		w.must(w.Read(tx, key("other-hot"), true))
		w.must(w.Write(tx, key("other-hot"), 0, AnyRow))
		w.commit(tx)
	}
}

func TestSummaryBoundsMemoryAndKeepsConflicts(t *testing.T) {
	w := newWorld(t)
	old, early := w.begin(false), w.begin(false)
	w.must(w.Read(early, key("table-a"), true))
	w.must(w.Write(early, key("table-b"), 0, AnyRow))
	w.commit(early)
	w.churn(maxRetainedMarks / 3)
	if w.retainedMarks > maxRetainedMarks || w.summary == nil {
		t.Fatalf("%d marks are retained", w.retainedMarks)
	}
	w.must(w.Read(old, key("table-b"), true))
	if w.Write(old, key("table-a"), 0, AnyRow) == nil {
		t.Error("write skew with a summarised transaction was allowed")
	}
	w.Abort(old)
	if left := w.ReadMarks(); len(left) != 0 || w.summary != nil || w.retainedMarks != 0 {
		t.Errorf("%d marks outlived every snapshot", len(left))
	}
}

func TestACommitThatIsNotYetVisibleCanMakeASnapshotUnsafe(t *testing.T) {
	w := newWorld(t)
	pivot, first := w.begin(false), w.begin(false)
	w.must(w.Read(pivot, key("table-a"), true))
	w.must(w.Write(first, key("table-a"), 0, AnyRow))
	w.commit(first)
	w.must(w.Write(pivot, key("table-b"), 0, AnyRow))
	w.must(w.Commit(pivot, w.tick))
	report := w.begin(true)
	if report.Safe() || w.Read(report, key("table-b"), true) == nil {
		t.Error("the read-only anomaly was allowed")
	}
}

func TestAReadOnlyTransactionIsReleasedOnceSafe(t *testing.T) {
	w := newWorld(t)
	writer := w.begin(false)
	report := w.begin(true)
	w.must(w.Read(report, key("table-a"), true))
	if report.Safe() {
		t.Error("safe while a writer runs")
	}
	w.must(w.Write(writer, key("table-a"), 0, AnyRow))
	w.commit(writer)
	if !report.Safe() || len(w.ReadMarks()) != 0 || !w.begin(true).Safe() {
		t.Error("still tracked after the writer ended")
	}
}

func TestAnUndoneWriteCausesNoNewConflict(t *testing.T) {
	w := newWorld(t)
	writer, reader := w.begin(false), w.begin(false)
	w.must(w.Write(writer, key("table-a"), 0, AnyRow))
	w.must(w.Write(writer, key("table-b"), 1, AnyRow))
	w.RollbackTo(writer, 1)
	for name, want := range []int{0, 1} {
		w.must(w.Read(reader, key([]string{"table-b", "table-a"}[name]), true))
		if got := len(w.Conflicts()); got != want {
			t.Errorf("%d conflicts, want %d", got, want)
		}
	}
}

// BenchmarkRetained shows how little the number of retained transactions matters.
func BenchmarkRetained(b *testing.B) {
	for _, retained := range []int{0, 40_000} {
		b.Run(fmt.Sprint(retained), func(b *testing.B) {
			w := newWorld(b)
			w.begin(false)
			w.churn(retained)
			for b.Loop() {
				tx := w.begin(false)
				w.must(w.Read(tx, key("other-hot"), true))
				w.must(w.Write(tx, key("other-hot"), 0, AnyRow))
				w.Abort(tx)
			}
		})
	}
}

package txn

import (
	"errors"
	"fmt"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/ssi"
)

// skew has each of a and b read the row that the other then writes.
func (e *env) skew() (a, b *conn) {
	e.load(1, 10, 2, 20)
	a, b = e.begin(Serializable), e.begin(Serializable)
	a.get(2)
	b.get(1)
	e.must(errors.Join(a.add(1, 1), b.add(2, 1)))
	return a, b
}

func TestFirstCommitDoomsThePivot(t *testing.T) {
	for during, step := range map[string]func(*conn) error{
		"commit attempt":        func(c *conn) error { return c.Commit() },
		"conflict out checking": func(c *conn) error { _, err := c.read(1); return err },
		"conflict in checking":  func(c *conn) error { return c.insert(3, 0) },
	} {
		onShards(t, Config{}, func(e *env) {
			a, b := e.skew()
			e.equal(len(e.Conflicts()), 2)
			e.must(a.Commit())
			e.fails(step(b), pgerr.SerializationFailure, "Reason code: Canceled on identification as a pivot, during "+during+".\n",
				fmt.Sprintf(`(process %d) read key (id)=(2) of table "accounts"`, a.pid), "read key (id)=(1)")
			b.Rollback()
			e.equal(e.Locks(), "[]")
		})
	}
}

// interleave calls run with every merge of the transactions' steps.
func interleave(steps []int, order []int, run func(order []int)) {
	done := true
	for who := range steps {
		if steps[who] > 0 {
			done = false
			steps[who]--
			interleave(steps, append(order, who), run)
			steps[who]++
		}
	}
	if done {
		run(order)
	}
}

// These are the transactions of PostgreSQL's two-ids test, which fails 16 of the
// 90 orders, and only 4 if the third is declared read-only.
func TestFailuresMatchPostgreSQLOverAllOrders(t *testing.T) {
	for readOnly, want := range map[bool]int{false: 16, true: 4} {
		onShards(t, Config{}, func(e *env) {
			e.load(1, 0, 2, 0)
			conns := []*conn{e.connect(), e.connect(), e.connect()}
			work := []func(c *conn) error{
				func(c *conn) error { return c.add(1, 1) },
				func(c *conn) error { c.get(1); return c.add(2, 1) },
				func(c *conn) error { _, err := c.read(2); return err },
			}
			failures := 0
			interleave([]int{2, 2, 2}, nil, func(order []int) {
				var worked [3]bool
				for _, who := range order {
					c := conns[who]
					var err error
					if worked[who] {
						err = c.Commit()
					} else {
						err, worked[who] = work[who](c.begin(Options{Level: Serializable, ReadOnly: readOnly && who == 2})), true
					}
					if err != nil {
						e.fails(err, pgerr.SerializationFailure)
						c.Rollback()
						failures++
					}
				}
			})
			e.equal(failures, want)
		})
	}
}

// pivotWithCommittedConflict returns a writer that must precede a commit.
func (e *env) pivotWithCommittedConflict() *conn {
	e.load(1, 0, 2, 0)
	pivot, first := e.begin(Serializable), e.begin(Serializable)
	pivot.get(1)
	e.must(errors.Join(first.add(1, 20), first.Commit()))
	return pivot
}

func TestReadOnlyAnomaly(t *testing.T) {
	onShards(t, Config{}, func(e *env) {
		pivot := e.pivotWithCommittedConflict()
		report := e.connect().begin(Options{Level: Serializable, ReadOnly: true})
		e.equal(report.list(), "1=20 2=0")
		e.must(report.Commit())
		e.fails(pivot.add(2, -11), pgerr.SerializationFailure, "during write")
	})
}

func TestReaderFailsOnACommittedPivot(t *testing.T) {
	e := open(t, Config{})
	pivot := e.pivotWithCommittedConflict()
	report := e.connect().begin(Options{Level: Serializable, ReadOnly: true})
	report.get(1)
	e.must(errors.Join(pivot.add(2, -11), pivot.Commit()))
	_, err := report.read(2)
	e.fails(err, pgerr.SerializationFailure, "conflict out to pivot")
}

func TestConflictWithEveryWriterOfASkippedRow(t *testing.T) {
	e := open(t, Config{})
	e.load(1, 0)
	reader, inserter, updater := e.begin(Serializable), e.begin(Serializable), e.begin(Serializable)
	e.must(reader.add(1, 1))
	inserter.get(1)
	e.must(errors.Join(inserter.insert(2, 0), inserter.Commit(), updater.add(2, 1)))
	_, err := reader.read(2)
	e.fails(err, pgerr.SerializationFailure)
}

func TestDuplicateKeyUnderSSI(t *testing.T) {
	for _, tc := range []struct {
		firstReads, secondReads bool
		want                    pgerr.Code
	}{{true, true, pgerr.SerializationFailure}, {true, false, pgerr.UniqueViolation}, {false, true, pgerr.UniqueViolation}} {
		e := open(t, Config{})
		a, b := e.begin(Serializable), e.begin(Serializable)
		if tc.firstReads {
			a.list()
		}
		if tc.secondReads {
			b.list()
		}
		e.must(a.insert(1, 0))
		done := b.blocks(func() error { return b.insert(1, 0) })
		e.must(a.Commit())
		e.fails(done(), tc.want)
		if tc.want == pgerr.UniqueViolation {
			e.fails(b.Commit(), pgerr.SerializationFailure) // it has seen beyond its snapshot
		}
	}
}

func TestReportedDuplicatesAndUndoneReadsCount(t *testing.T) {
	for _, read := range []func(c *conn){
		func(c *conn) { c.env.fails(c.insert(1, 0), pgerr.UniqueViolation) },
		func(c *conn) { c.get(1) },
	} {
		e := open(t, Config{})
		e.load(1, 10, 2, 20)
		a, b := e.begin(Serializable), e.begin(Serializable)
		sp := a.Savepoint()
		read(a)
		a.RollbackTo(sp)
		b.get(2)
		e.must(errors.Join(a.add(2, 1), b.delete(1), a.Commit()))
		e.fails(b.Commit(), pgerr.SerializationFailure)
	}
}

func TestMarksCoverOnlyWhatWasRead(t *testing.T) {
	onShards(t, Config{}, func(e *env) {
		e.load(1, 0, 2, 0, 8, 0, 9, 0)
		a, b := e.begin(Serializable), e.begin(Serializable)
		stop := errors.New("enough")
		for c, reverse := range map[*conn]bool{a: false, b: true} {
			span := accounts.all()
			span.Limit, span.Reverse = 1, reverse
			e.equal(c.run(false, func(v *View) error { return v.Scan(span, func(Entry) error { return stop }) }), stop)
		}
		e.must(errors.Join(a.add(8, 1), b.add(2, 1)))
		e.equal(e.Conflicts(), "[]")
		e.must(errors.Join(a.insert(10, 1), b.insert(0, 1), a.Commit()))
		e.fails(b.Commit(), pgerr.SerializationFailure)
	})
}

func TestCoarseningKeepsConflicts(t *testing.T) {
	e := open(t, Config{})
	a, b := e.begin(Serializable), e.begin(Serializable)
	for k := range 2 * ssi.MaxMarks {
		a.get(k)
		e.must(b.insert(1e6+k, 0))
	}
	e.equal(len(e.ssi.ReadMarks()), 1)
	b.get(1e7)
	e.must(errors.Join(b.insert(5, 0), a.insert(1e7, 0), a.Commit()))
	e.fails(b.Commit(), pgerr.SerializationFailure)
}

func TestDroppingAStoreConflictsWithItsReaders(t *testing.T) {
	e := open(t, Config{})
	a, b := e.begin(Serializable), e.begin(Serializable)
	e.must(a.scan(other.span(1, 2), nil))
	b.get(1)
	e.must(errors.Join(a.insert(1, 0), a.Commit()))
	b.DropRelation(other.prefix())
	e.fails(b.Commit(), pgerr.SerializationFailure)
}

func TestMarksOnADroppedIndexCoverItsTable(t *testing.T) {
	e := open(t, Config{})
	a, b := e.begin(Serializable), e.begin(Serializable)
	e.must(a.scan(other.span(1, 2), nil))
	b.get(1)
	e.must(errors.Join(a.insert(1, 0), a.Commit()))
	e.begin(ReadCommitted).TransferReadMarks(other.prefix(), accounts.prefix())
	e.fails(b.insert(7, 0), pgerr.SerializationFailure)
}

func TestReadingANewTableFromAnOlderSnapshotIsAConflict(t *testing.T) {
	e := open(t, Config{})
	creator, reader := e.begin(Serializable), e.begin(Serializable)
	e.must(errors.Join(creator.scan(other.all(), nil), reader.run(true, func(v *View) error { return v.Put(0, other.key(1), nil) })))
	creator.CreateRelation(accounts.prefix())
	e.must(errors.Join(creator.insert(1, 0), creator.Commit()))
	_, err := reader.read(1)
	e.fails(err, pgerr.SerializationFailure)
}

// This is PostgreSQL's multiple-row-versions test, with the read also made late.
func TestAReadConflictsOnlyWithTheNextVersion(t *testing.T) {
	for _, readsFirst := range []bool{true, false} {
		e := open(t, Config{})
		const x, y, z = 1, 2, 3
		e.load(x, 0, y, 0, z, 0)
		t1, t2, t3, t4 := e.begin(Serializable), e.begin(Serializable), e.begin(Serializable), e.begin(Serializable)
		t1.get(z)
		if readsFirst {
			t1.get(x)
		}
		e.must(errors.Join(t2.add(x, 1), t2.Commit(), t3.add(x, 1)))
		t1.get(x)
		t3.get(y)
		t4.get(z)
		e.must(errors.Join(t4.add(y, 1), t4.Commit(), t3.Commit()))
		e.fails(t1.add(z, 1), pgerr.SerializationFailure)
	}
}

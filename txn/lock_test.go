package txn

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestTableModesConflictAsInPostgreSQL(t *testing.T) {
	conflicts := []string{".......X", "......XX", "....XXXX", "...XXXXX", "..XX.XXX", "..XXXXXX", ".XXXXXXX", "XXXXXXXX"}
	e := open(t, Config{})
	for held := AccessShare; held <= AccessExclusive; held++ {
		for asked := AccessShare; asked <= AccessExclusive; asked++ {
			a, b := e.begin(ReadCommitted), e.begin(ReadCommitted)
			e.must(a.LockTable(7, held, Wait))
			if got := errors.Is(b.LockTable(7, asked, NoWait), ErrNotAvailable); got != (conflicts[held-1][asked-1] == 'X') {
				t.Errorf("%s held, %s asked: conflict is %t", held, asked, got)
			}
			a.Rollback()
			b.Rollback()
		}
	}
	e.equal(e.Locks(), "[]")
}

func TestRowModesConflictAsInPostgreSQL(t *testing.T) {
	conflicts := []string{"...X", "..XX", ".XXX", "XXXX"}
	e := open(t, Config{})
	e.load(1, 10)
	for held := ForKeyShare; held <= ForUpdate; held++ {
		for asked := ForKeyShare; asked <= ForUpdate; asked++ {
			a, b := e.begin(ReadCommitted), e.begin(ReadCommitted)
			e.must(a.mustLock(1, held))
			_, err := b.lock(1, asked, NoWait)
			outcome, _ := b.lock(1, asked, SkipLocked)
			if want := conflicts[held-1][asked-1] == 'X'; errors.Is(err, ErrNotAvailable) != want || (outcome == Skipped) != want {
				t.Errorf("mode %d held, %d asked: got %v and outcome %d", held, asked, err, outcome)
			}
			a.Rollback()
			b.Rollback()
		}
	}
}

func TestDeadlockTimeoutPicksTheVictim(t *testing.T) {
	e := open(t, Config{})
	e.load(1, 10, 2, 20)
	a, b := e.begin(ReadCommitted), e.begin(ReadCommitted)
	a.client.SetTimeouts(0, time.Hour)
	b.client.SetTimeouts(time.Hour, time.Millisecond)
	e.must(a.add(1, 1))
	e.must(b.add(2, 1))
	aDone := a.blocks(func() error { return a.add(2, 1) })
	e.fails(b.add(1, 1), pgerr.DeadlockDetected)
	b.Rollback()
	e.must(aDone())
}

func TestAFailedWaitHoldsNothing(t *testing.T) {
	e := open(t, Config{})
	e.load(1, 10)
	a, b := e.begin(ReadCommitted), e.begin(ReadCommitted)
	e.must(a.add(1, 1))
	b.client.SetTimeouts(time.Millisecond, time.Hour)
	e.fails(b.add(1, 1), pgerr.LockNotAvailable, "lock timeout")

	var waits []bool
	b.client.OnWait(func(waiting bool) { waits = append(waits, waiting) })
	b.client.SetTimeouts(0, 0)
	done := b.blocks(func() error { return b.add(1, 1) })
	b.client.Interrupt(pgerr.New(pgerr.QueryCanceled, "canceled"))
	e.fails(done(), pgerr.QueryCanceled)
	e.equal(waits, []bool{true, false})
	e.fails(b.client.Sleep(time.Hour), pgerr.QueryCanceled)
	b.client.ClearInterrupt()
	e.must(b.client.Sleep(time.Microsecond))
	a.client.Close()
	e.equal(e.Locks(), "[]")
}

func TestAdvisoryLocks(t *testing.T) {
	e := open(t, Config{})
	key := AdvisoryKey{Key: 1}
	a, b, c := e.begin(ReadCommitted), e.begin(ReadCommitted), e.begin(ReadCommitted)
	e.must(a.client.LockAdvisory(key, true, Wait))
	e.must(a.client.LockAdvisory(key, true, Wait))
	e.must(b.LockAdvisory(AdvisoryKey{Key: 1, Pair: true}, false, NoWait))
	e.must(b.LockAdvisory(AdvisoryKey{Key: 1, Database: 2}, false, NoWait))
	bDone := b.blocks(func() error { return b.LockAdvisory(key, false, Wait) })
	e.equal(c.LockAdvisory(key, true, NoWait), ErrNotAvailable) // behind b
	a.Rollback()
	e.equal(a.client.UnlockAdvisory(key, false), false)
	e.equal(a.client.UnlockAdvisory(key, true), true)
	e.equal(e.BlockedBy(b.pid), []int32{a.pid})
	e.equal(a.client.UnlockAdvisory(key, true), true)
	e.must(bDone())
	e.must(b.Commit())
	e.must(c.LockAdvisory(key, false, NoWait))
}

func TestLockFollowsWhatHappenedToTheRow(t *testing.T) {
	deleteAndInsert := func(c *conn) error { return errors.Join(c.delete(1), c.insert(1, 5)) }
	swap := func(c *conn) error { return errors.Join(c.move(1, 9), c.move(2, 1), c.move(9, 2)) }
	moveAndDelete := func(c *conn) error { return errors.Join(c.move(1, 3), c.delete(3)) }
	cases := []struct {
		name     string
		change   func(c *conn) error
		mode     RowMode
		outcome  Outcome
		key      int
		snapshot string // the error at snapshot levels
	}{
		{"update", func(c *conn) error { return c.add(1, 1) }, ForShare, Changed, 1, "concurrent update"},
		{"update, key share", func(c *conn) error { return c.add(1, 1) }, ForKeyShare, Unchanged, 0, ""},
		{"delete", func(c *conn) error { return c.delete(1) }, ForKeyShare, Deleted, 0, "concurrent delete"},
		{"delete and insert", deleteAndInsert, ForUpdate, Deleted, 0, "concurrent delete"},
		{"two moves", func(c *conn) error { return errors.Join(c.move(1, 3), c.move(3, 5)) }, ForUpdate, Changed, 5, "concurrent update"},
		{"swap", swap, ForUpdate, Changed, 2, "concurrent update"},
		{"move and delete", moveAndDelete, ForUpdate, Deleted, 0, "concurrent update"},
	}
	for _, tc := range cases {
		for _, cfg := range []Config{{Shards: 3}, {Shards: 3, SpillBytes: 1}} {
			t.Run(tc.name, func(t *testing.T) {
				e := open(t, cfg)
				e.load(1, 10, 2, 20)
				a, strict, writer := e.begin(ReadCommitted), e.begin(Snapshot), e.begin(ReadCommitted)
				v, _ := a.Statement()
				sv, _ := strict.Statement()
				row, _, err := v.Get(placeOf(1), accounts.key(1), true)
				e.must(errors.Join(err, tc.change(writer)))
				var newer Entry
				var outcome Outcome
				done, blocked := a.start(func() (err error) { newer, outcome, err = v.LockRow(row.Ref, tc.mode, Wait); return err })
				e.equal(blocked, tc.outcome != Unchanged)
				e.must(errors.Join(writer.Commit(), done()))
				e.equal(outcome, tc.outcome)
				if outcome == Changed {
					e.equal(keyOf(newer), tc.key)
				}
				_, _, err = sv.LockRowToWrite(row.Ref, tc.mode)
				if tc.snapshot == "" {
					e.must(err)
				} else {
					e.fails(err, pgerr.SerializationFailure, tc.snapshot, "key (id)=(1)")
				}
			})
		}
	}
}

func TestProbeReservesAnAbsentKey(t *testing.T) {
	e := open(t, Config{})
	a, b := e.begin(Snapshot), e.begin(ReadCommitted)
	v, _ := a.Statement()
	_, found, err := v.Probe(placeOf(1), accounts.key(1), true)
	e.must(err)
	e.equal(found, false)
	done := b.blocks(func() error { return b.insert(1, 10) })
	v.Unreserve(placeOf(1), accounts.key(1))
	e.must(errors.Join(done(), b.Commit()))
	row, found, err := v.Probe(placeOf(1), accounts.key(1), true)
	e.must(err)
	e.equal(found && row.Version > v.Snapshot(), true)
}

func TestCursorStabilityKeepsOtherLocks(t *testing.T) {
	e := open(t, Config{})
	e.load(1, 10)
	a, b := e.begin(CursorStability), e.begin(ReadCommitted)
	v, _ := a.Statement()
	e.must(errors.Join(a.mustLock(1, ForShare), a.mustLock(1, ForShare)))
	done := b.blocks(func() error { return b.add(1, 1) })
	v.UnlockRow(Ref{Place: placeOf(1), Key: accounts.key(1)})
	e.equal(e.BlockedBy(b.pid), []int32{a.pid})
	v.UnlockRow(Ref{Place: placeOf(1), Key: accounts.key(1)})
	e.must(done())
}

func TestNoIncrementIsLost(t *testing.T) {
	for _, level := range []Level{DirtyRead, ReadCommitted, LockingRepeatableRead, Snapshot, RepeatableRead, Serializable} {
		onShards(t, Config{}, func(e *env) {
			e.load(1, 0)
			var wg sync.WaitGroup
			for range 8 {
				c := e.connect()
				wg.Go(func() {
					for done := 0; done < 50; c.Rollback() {
						err := c.begin(Options{Level: level}).add(1, 1)
						if err == nil {
							err = c.Commit()
						}
						if err == nil {
							done++
						} else if !pgerr.Is(err, pgerr.SerializationFailure) {
							t.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
			e.expect("1=400")
		})
	}
}

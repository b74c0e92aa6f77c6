package txn

import (
	"encoding/binary"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/txn/escrow"
	"github.com/txdb/txdb/txn/feed"
)

// numbers is ReservableRows for the rows of a table, which are one number each.
type numbers struct{}

func amount(n int) escrow.Delta { return escrow.Delta{{Value: numeric.FromInt(int64(n))}} }

func plus(row []byte, delta escrow.Delta) int {
	return int(binary.BigEndian.Uint64(row)) + int(delta.Of(0).Small)
}

func (numbers) Add(_ *Txn, _, row []byte, delta escrow.Delta) []byte { return number(plus(row, delta)) }

func (numbers) Difference(_, older, newer []byte) escrow.Delta {
	return amount(plus(newer, nil) - plus(older, nil))
}

func (numbers) IsLogged([]byte) bool { return true }

// AsUpdate gives the form that sim.capturing does.
func (numbers) AsUpdate(key, _, updated []byte) feed.Change {
	return feed.Change{Kind: feed.Update, Object: uint32(keyOf(Entry{Ref: Ref{Key: key}})), Old: updated}
}

func notNegative(row []byte, outcomes escrow.Range) error {
	if plus(row, outcomes.Low) < 0 {
		return pgerr.New(pgerr.CheckViolation, "it could go below zero")
	}
	return nil
}

func (c *conn) reserve(k, delta int) error {
	return c.run(true, func(v *View) error {
		e, ok, err := v.IgnoringReservations().Get(placeOf(k), accounts.key(k), true)
		if !ok {
			return err
		}
		return modify(v, e, ForReservation, func(v *View, e Entry) error { return v.Reserve(e.Ref, amount(delta), notNegative) })
	})
}

func TestReservationsShareASync(t *testing.T) {
	e, d := openDisk(t, Config{Shards: 3, separateSyncs: true})
	e.load(2, 10)
	e.clock.Reserve(int(time.Hour)) // so that the clock needs no sync of its own below
	reservers := []*conn{e.begin(ReadCommitted), e.begin(Snapshot), e.begin(Serializable)}
	for _, c := range reservers {
		e.must(c.reserve(2, -1))
		c.WriterID()
	}
	var commits sync.WaitGroup
	whileShardIsSlow(d, 2, func() {
		for _, c := range reservers {
			commits.Go(func() { e.must(c.Commit()) })
		}
		e.until(func() bool { return goroutinesIn("twopc.(*Coordinator).AwaitDurable") == len(reservers) })
		e.expect("2=10")
	})
	commits.Wait()
	e.equal(recovered(t, d.crashed(0, 0)), "2=7")
	e.equal(e.ledger.Len(), 0)
}

func TestNoReservationRestsOnACommitThatLacksAVote(t *testing.T) {
	e, d := openDisk(t, Config{Shards: 3, separateSyncs: true})
	e.load(0, 10, 2, 10)
	e.Maintain()
	first, second := e.begin(ReadCommitted), e.begin(ReadCommitted)
	e.must(errors.Join(first.reserve(0, 1), first.reserve(2, 1), second.reserve(0, 5)))
	first.WriterID()
	e.clock.Reserve(int(time.Hour))
	var commits sync.WaitGroup
	whileShardIsSlow(d, 2, func() {
		commits.Go(func() { e.must(first.Commit()) })
		e.until(func() bool { return goroutinesIn("twopc.(*Coordinator).AwaitDurable") == 1 })
		commits.Go(func() { e.must(second.Commit()) })
		e.until(func() bool { return goroutinesIn("clock.(*Clock).await", "clock.(*Clock).Publish") == 1 })
		e.dir.Stores[0].Sync()
		e.equal(recovered(t, d.crashed(0, 0)), "0=10 2=10")
	})
	commits.Wait()
	e.equal(recovered(t, d.crashed(0, 0)), "0=16 2=11")
}

func TestReservationsOutlastTheEscalationOfOtherLocks(t *testing.T) {
	e := open(t, Config{SpillBytes: 400 << 10})
	const rows = 3000
	var pairs []int
	for k := range rows {
		pairs = append(pairs, k, 1)
	}
	e.load(pairs...)
	large, small := e.begin(ReadCommitted), e.begin(ReadCommitted)
	for k := 0; k < rows; k++ {
		e.must(large.reserve(k, 1))
	}
	e.must(large.set(1, 7))
	e.must(small.reserve(0, -1))
	_, err := small.lock(2, ForShare, NoWait)
	e.equal(err, ErrNotAvailable)
	e.must(errors.Join(large.Commit(), small.Commit()))
	c := e.begin(Snapshot)
	e.equal([]int{c.get(0), c.get(1), c.get(rows - 1), e.ledger.Len()}, "[1 7 2 0]")
}

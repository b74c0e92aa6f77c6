package counters

import (
	"testing"
	"time"
)

func TestOnlyCommittedRowsAreLive(t *testing.T) {
	const database, table = 1, 2
	s := NewServer(func(uint32) bool { return true })
	c := s.Connect(database)
	insert := func(rows int64) {
		c.Tally(table).Add(Inserted, rows)
		c.Tally(table).Add(Live, rows)
	}
	insert(1)
	mark := c.Mark()
	insert(10)
	c.RollbackTo(mark)
	if s.Of(table)[Inserted].Load() != 0 || c.Pending(table, Inserted) != 11 {
		t.Error("the counts did not wait for the end of the transaction")
	}
	c.End(true, time.Now())
	insert(100)
	c.End(false, time.Now())
	got := [...]int64{s.Of(table)[Live].Load(), s.Of(table)[Inserted].Load(), c.Database[Inserted].Load(), c.Database[Rollbacks].Load()}
	if want := [...]int64{1, 111, 111, 1}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDroppedObjectsAreForgotten(t *testing.T) {
	s := NewServer(func(id uint32) bool { return id == 0 })
	kept := s.Of(0)
	for id := range uint32(10 * minSweep) {
		s.Of(id)
	}
	if len(s.totals) > minSweep || s.Of(0) != kept {
		t.Errorf("%d totals are left", len(s.totals))
	}
}

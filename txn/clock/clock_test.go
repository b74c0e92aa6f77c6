package clock

import (
	"testing"
	"time"

	"github.com/txdb/txdb/mvcc"
)

func TestCommitsBecomeVisibleInTimestampOrder(t *testing.T) {
	clock := New(0, func(mvcc.Timestamp) {})
	start := clock.Durable()
	var order string
	first, second := &Commit{OnPublish: func() { order += "1" }}, &Commit{OnPublish: func() { order += "2" }}
	clock.Begin(first)
	clock.Begin(second)
	tick := clock.Tick()
	published := make(chan struct{})
	go func() { clock.Publish(second); close(published) }()
	clock.Applied(first)
	clock.AwaitApplied(tick) // so second has been reported
	if clock.Durable() != start {
		t.Error("a snapshot got ahead of a commit that is not durable")
	}
	clock.Publish(first)
	<-published
	if clock.Durable() != tick || order != "12" {
		t.Errorf("published in the order %s, up to %d of %d", order, clock.Durable(), tick)
	}
}

func TestTimestampsRiseAcrossRestartsWhenTheClockGoesBack(t *testing.T) {
	saved := Now() + mvcc.Timestamp(time.Hour)
	var last mvcc.Timestamp
	for range 3 {
		clock := New(saved, func(ceiling mvcc.Timestamp) { saved = ceiling })
		if clock.Durable() < last || clock.Tick() <= last {
			t.Fatal("time went back")
		}
		last = clock.Reserve(5e9) + 5e9 - 1
	}
}

func TestSavingAheadHoldsUpNoCommit(t *testing.T) {
	start := Now() + mvcc.Timestamp(time.Hour) // so that the wall clock plays no part
	var saved mvcc.Timestamp
	var whileSaving func()
	clock := New(start, func(bound mvcc.Timestamp) {
		if whileSaving != nil {
			whileSaving()
		}
		saved = bound
	})
	clock.Tick()
	first := saved
	clock.SaveAhead()
	if saved != first {
		t.Error("a fresh bound was renewed")
	}
	clock.Reserve(int(boundLead * 3 / 4))
	whileSaving = func() { clock.Tick() }
	clock.SaveAhead()
	whileSaving = func() { t.Error("the bound was not saved ahead") }
	if last := clock.Reserve(int(boundLead/2)) + boundLead/2; last <= first || last > saved {
		t.Errorf("issued up to %d, with the bounds %d and %d", last, first, saved)
	}
}

func TestHorizonStopsAtTheOldestSnapshot(t *testing.T) {
	clock := New(0, func(mvcc.Timestamp) {})
	snapshots := NewSnapshots(clock, 0)
	early, late := snapshots.NewPin(), snapshots.NewPin()
	snapshot := early.Acquire()
	newest := clock.Tick()
	if snapshots.AdvanceHorizon(mvcc.Latest) != snapshot || late.AcquireAt(snapshot-1) || !late.AcquireAt(snapshot) {
		t.Error("the horizon is not exactly at the snapshot")
	}
	early.Release()
	late.Close()
	if snapshots.AdvanceHorizon(mvcc.Latest) != newest {
		t.Error("the horizon did not follow")
	}
}

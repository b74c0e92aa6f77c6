package arbiter

import (
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/mvcc"
)

func TestCommitsBecomeVisibleInTimestampOrder(t *testing.T) {
	clock := NewClock(0, func(mvcc.Timestamp) {})
	start := clock.Durable()
	var order string
	first, second := &Ticket{OnPublish: func() { order += "1" }}, &Ticket{OnPublish: func() { order += "2" }}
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
		clock := NewClock(saved, func(ceiling mvcc.Timestamp) { saved = ceiling })
		if clock.Durable() < last || clock.Tick() <= last {
			t.Fatal("time went back")
		}
		last = clock.Reserve(5e9) + 5e9 - 1
	}
}

func TestHorizonStopsAtTheOldestSnapshot(t *testing.T) {
	a := New(NewClock(0, func(mvcc.Timestamp) {}), 0)
	s, late := a.NewSession(1), a.NewSession(2)
	snapshot := s.Pin()
	newest := a.Clock.Tick()
	if a.AdvanceHorizon(mvcc.Latest) != snapshot || late.PinPast(snapshot-1) || !late.PinPast(snapshot) {
		t.Error("the horizon is not exactly at the snapshot")
	}
	s.EndTransaction()
	late.Close()
	if a.AdvanceHorizon(mvcc.Latest) != newest {
		t.Error("the horizon did not follow")
	}
}

func TestAMailboxIsBounded(t *testing.T) {
	hub := Hub{Memory: quota.NewMemoryPool(0).NewShare(4)}
	var slow Listener
	hub.Listen(&slow, "c")
	n := Notification{Channel: "c", Payload: strings.Repeat("x", 1<<20)}
	for range MaxBacklogBytes >> 20 {
		hub.Send(n)
	}
	if backlog, complete := hub.Drain(&slow); complete || backlog != nil || hub.Usage() != 1 {
		t.Errorf("kept %d notifications; complete: %t", len(backlog), complete)
	}
}

func TestMailboxesShareTheirMemory(t *testing.T) {
	pool := quota.NewMemoryPool(8 << 20)
	hub := Hub{Memory: pool.NewShare(4)}
	var crowd [100]Listener
	var stuck Listener
	send := func(channel string, megabytes int) {
		for range megabytes {
			hub.Send(Notification{Channel: channel, Payload: strings.Repeat("x", 1<<20)})
		}
	}
	hub.Listen(&stuck, "stuck")
	for i := range crowd {
		hub.Listen(&crowd[i], "crowd")
	}
	send("stuck", 6)
	send("crowd", 3)
	if _, complete := hub.Drain(&stuck); complete {
		t.Error("the listener that was furthest behind kept its backlog")
	}
	for i := range crowd {
		if next, complete := hub.Drain(&crowd[i]); !complete || len(next) == 0 {
			t.Fatalf("listener %d lost its backlog", i)
		}
		hub.Close(&crowd[i])
	}
	if pool.Used() != 0 {
		t.Errorf("%d bytes are still counted", pool.Used())
	}
}

package notify

import (
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/quota"
)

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

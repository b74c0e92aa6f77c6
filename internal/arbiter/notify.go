package arbiter

import (
	"maps"
	"slices"
	"sync"
)

// MaxBacklogBytes bounds the notifications that wait for one listener.
const MaxBacklogBytes = 64 << 20

// Notification is one NOTIFY.
type Notification struct {
	PID              int32
	Channel, Payload string
}

// Size is roughly the memory that n takes.
func (n Notification) Size() int { return len(n.Channel) + len(n.Payload) + 48 }

// Hub passes notifications to listeners in the order it is given them.
type Hub struct {
	mu        sync.Mutex
	listeners map[string]map[*Listener]struct{} // by channel
}

// Listener is a connection's mailbox. Its Hub's mutex guards it.
type Listener struct {
	wake     func()
	channels map[string]struct{}
	backlog  []Notification
	bytes    int
}

// OnNotify sets what to call, without blocking, when l gets a notification.
func (h *Hub) OnNotify(l *Listener, wake func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	l.wake = wake
}

// Listen subscribes l to a channel.
func (h *Hub) Listen(l *Listener, channel string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners == nil {
		h.listeners = map[string]map[*Listener]struct{}{}
	}
	if h.listeners[channel] == nil {
		h.listeners[channel] = map[*Listener]struct{}{}
	}
	if l.channels == nil {
		l.channels = map[string]struct{}{}
	}
	h.listeners[channel][l], l.channels[channel] = struct{}{}, struct{}{}
}

// Unlisten ends subscriptions of l.
func (h *Hub) Unlisten(l *Listener, channels ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, channel := range channels {
		delete(l.channels, channel)
		if delete(h.listeners[channel], l); len(h.listeners[channel]) == 0 {
			delete(h.listeners, channel)
		}
	}
}

// Channels lists l's subscriptions in order.
func (h *Hub) Channels(l *Listener) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(l.channels))
}

// Count returns how many subscriptions l has.
func (h *Hub) Count(l *Listener) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(l.channels)
}

// Send delivers a notification to the channel's listeners.
func (h *Hub) Send(n Notification) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for l := range h.listeners[n.Channel] {
		if l.bytes += n.Size(); l.bytes > MaxBacklogBytes {
			l.backlog = nil
		} else {
			l.backlog = append(l.backlog, n)
		}
		if l.wake != nil {
			l.wake()
		}
	}
}

// Drain empties l's mailbox. Once it has overflowed, complete is false for good.
func (h *Hub) Drain(l *Listener) (backlog []Notification, complete bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l.bytes > MaxBacklogBytes {
		return nil, false
	}
	backlog, l.backlog, l.bytes = l.backlog, nil, 0
	return backlog, true
}

// Usage returns the fraction of its bound that the fullest mailbox takes.
func (h *Hub) Usage() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	fullest := 0
	for _, listeners := range h.listeners {
		for l := range listeners {
			fullest = max(fullest, l.bytes)
		}
	}
	return min(float64(fullest)/MaxBacklogBytes, 1)
}

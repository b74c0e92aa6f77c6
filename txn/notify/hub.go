// Package notify carries out LISTEN and NOTIFY. It is internal to txdb.
//
// A transaction gathers its commands in an Outbox. When its commit becomes visible,
// Outbox.Delivery passes them to the server's Hub, so notifications arrive in commit
// order. Each connection has a Listener, whose backlog it drains when it is idle.
// Nothing here is durable.
package notify

import (
	"maps"
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/quota"
)

const (
	// MaxBacklogBytes bounds the notifications that wait for one listener.
	MaxBacklogBytes = 64 << 20
	// drainBytes bounds what Drain returns at a time, since its memory is no longer counted.
	drainBytes = 64 << 10
	// backlogEntryBytes is the memory of a listener's reference to a notification.
	backlogEntryBytes = 16
	// notificationBytes is the memory of a notification beyond its channel and payload.
	notificationBytes = 48
)

// Notification is one NOTIFY.
type Notification struct {
	PID              int32
	Channel, Payload string
}

// Size is roughly the memory that n takes.
func (n Notification) Size() int { return len(n.Channel) + len(n.Payload) + notificationBytes }

// Hub passes notifications to listeners in the order it is given them.
type Hub struct {
	// Memory counts the notifications that wait. When it is exceeded, the listener
	// that is furthest behind loses its backlog.
	Memory *quota.Share

	mu        sync.Mutex
	listeners map[string]map[*Listener]struct{} // by channel
	behind    map[*Listener]struct{}            // those with a backlog
	overflows int                               // listeners that have lost their backlog, and are still open
}

// queued is a notification that its listeners share.
type queued struct {
	Notification
	listeners int
}

// Listener is one connection's subscriptions, and the notifications that it has yet
// to receive. The zero value is ready. Its Hub's mutex guards it.
type Listener struct {
	wake       func()
	channels   map[string]struct{}
	backlog    []*queued
	bytes      int  // of backlog
	overflowed bool // it has lost notifications
}

// Subscriptions returns how many channels l listens on. Only its connection may call
// this. That needs no mutex, as they change only while the connection waits for its commit.
func (l *Listener) Subscriptions() int { return len(l.channels) }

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
	h.listeners[channel][l] = struct{}{}
	l.channels[channel] = struct{}{}
}

// Unlisten ends subscriptions of l.
func (h *Hub) Unlisten(l *Listener, channels ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, channel := range channels {
		delete(l.channels, channel)
		delete(h.listeners[channel], l)
		if len(h.listeners[channel]) == 0 {
			delete(h.listeners, channel)
		}
	}
	if len(l.channels) == 0 {
		l.channels = nil // a map never shrinks
	}
}

// Channels lists l's subscriptions in order.
func (h *Hub) Channels(l *Listener) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(l.channels))
}

// Close ends l's subscriptions, and discards its backlog.
func (h *Hub) Close(l *Listener) {
	h.Unlisten(l, h.Channels(l)...)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(l, len(l.backlog))
	if l.overflowed {
		l.overflowed = false
		h.overflows--
	}
}

// Send delivers a notification to the channel's listeners.
func (h *Hub) Send(n Notification) {
	h.mu.Lock()
	defer h.mu.Unlock()
	q := &queued{Notification: n}
	for l := range h.listeners[n.Channel] {
		if l.bytes+n.Size() > MaxBacklogBytes {
			h.overflow(l)
		} else if !l.overflowed {
			h.enqueue(l, q)
		}
	}
	for h.Memory.Exceeded() && len(h.behind) > 0 {
		h.overflow(h.furthestBehind())
	}
}

func (h *Hub) enqueue(l *Listener, q *queued) {
	if h.behind == nil {
		h.behind = map[*Listener]struct{}{}
	}
	if q.listeners == 0 {
		h.Memory.Add(int64(q.Size()))
	}
	h.Memory.Add(backlogEntryBytes)
	q.listeners++
	h.behind[l] = struct{}{}
	l.backlog = append(l.backlog, q)
	l.bytes += q.Size()
	l.wakeUp()
}

// remove drops the first notifications of l's backlog.
func (h *Hub) remove(l *Listener, count int) {
	freed := count * backlogEntryBytes
	for _, q := range l.backlog[:count] {
		l.bytes -= q.Size()
		q.listeners--
		if q.listeners == 0 {
			freed += q.Size()
		}
	}
	h.Memory.Add(-int64(freed))
	clear(l.backlog[:count])
	l.backlog = l.backlog[count:]
	if len(l.backlog) == 0 {
		l.backlog = nil
		delete(h.behind, l)
	}
}

// overflow discards l's backlog, and wakes its connection to learn of the loss.
func (h *Hub) overflow(l *Listener) {
	h.remove(l, len(l.backlog))
	l.overflowed = true
	h.overflows++
	l.wakeUp()
}

func (l *Listener) wakeUp() {
	if l.wake != nil {
		l.wake()
	}
}

// furthestBehind returns nil if no listener has a backlog.
func (h *Hub) furthestBehind() (furthest *Listener) {
	for l := range h.behind {
		if furthest == nil || l.bytes > furthest.bytes {
			furthest = l
		}
	}
	return furthest
}

// Drain takes the next notifications from l's backlog. Once that has overflowed,
// complete is false for good.
func (h *Hub) Drain(l *Listener) (next []Notification, complete bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for bytes := 0; bytes < drainBytes && len(next) < len(l.backlog); {
		n := l.backlog[len(next)].Notification
		next = append(next, n)
		bytes += n.Size()
	}
	h.remove(l, len(next))
	return next, !l.overflowed
}

// Usage returns how near the listener that is furthest behind is to losing its backlog, from 0 to 1.
func (h *Hub) Usage() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.overflows > 0 {
		return 1
	}
	l := h.furthestBehind()
	if l == nil {
		return 0
	}
	return max(float64(l.bytes)/MaxBacklogBytes, float64(h.Memory.Used())/float64(h.Memory.Limit))
}

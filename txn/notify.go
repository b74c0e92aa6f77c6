package txn

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/arbiter"
)

const (
	maxPayloadBytes = 8000
	// maxChannels bounds a client's subscriptions, and one transaction's changes to them.
	maxChannels = 100_000
)

// Notification is one NOTIFY.
type Notification = arbiter.Notification

type messageKind uint8

const (
	notify messageKind = iota
	listen
	unlisten
	unlistenAll
)

type message struct {
	Notification
	kind  messageKind
	epoch uint32
}

// messages is a transaction's LISTEN, UNLISTEN and NOTIFY commands, in order.
type messages struct {
	list  []message
	sent  map[Notification]bool
	bytes int
}

// changes counts the LISTEN and UNLISTEN commands.
func (m *messages) changes() int { return len(m.list) - len(m.sent) }

func (m *messages) rollbackTo(epoch uint32) {
	for n := len(m.list); n > 0 && m.list[n-1].epoch >= epoch; n-- {
		if last := m.list[n-1]; last.kind == notify {
			delete(m.sent, last.Notification)
			m.bytes -= last.Size()
		}
		m.list = m.list[:n-1]
	}
}

func (t *Txn) queueMessage(kind messageKind, n Notification) {
	t.messages.list = append(t.messages.list, message{n, kind, t.state.Epoch})
}

// Notify sends a notification if the transaction commits. Repeats are dropped.
func (t *Txn) Notify(channel, payload string) error {
	m := &t.messages
	n := Notification{PID: t.client.owner.PID, Channel: channel, Payload: payload}
	// One commit alone must not overflow a listener's queue.
	maxBytes := int(min(arbiter.MaxBacklogBytes, t.db.shares.notifications.Limit) / 2)
	switch {
	case len(payload) >= maxPayloadBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "payload string too long")
	case m.sent[n]:
		return nil
	case m.bytes+n.Size() > maxBytes:
		return pgerr.New(pgerr.ProgramLimitExceeded, "too many notifications in the NOTIFY queue").
			WithDetail("A transaction can send %d MB of notifications.", maxBytes>>20)
	case m.sent == nil:
		m.sent = map[Notification]bool{}
	}
	if err := t.client.claimHeld(n.Size() + messageBytes); err != nil {
		return err
	}
	m.sent[n] = true
	m.bytes += n.Size()
	t.queueMessage(notify, n)
	return nil
}

// CheckSubscriptions refuses one more Listen, or else Unlisten, than there is room for.
func (t *Txn) CheckSubscriptions(listen bool) error {
	count := t.messages.changes()
	if listen {
		count += t.client.subscriptions
	}
	if count >= maxChannels {
		return pgerr.New(pgerr.ProgramLimitExceeded, "too many LISTEN or UNLISTEN commands").
			WithDetail("A connection can listen on %d channels, and a transaction can change as many.", maxChannels)
	}
	if !listen {
		return nil // or a connection that is short of memory could free none
	}
	return t.client.claimHeld(subscriptionBytes + messageBytes)
}

// Listen subscribes the client to a channel if the transaction commits.
func (t *Txn) Listen(channel string) { t.queueMessage(listen, Notification{Channel: channel}) }

// Unlisten ends a subscription if the transaction commits.
func (t *Txn) Unlisten(channel string) { t.queueMessage(unlisten, Notification{Channel: channel}) }

// UnlistenAll ends all subscriptions if the transaction commits.
func (t *Txn) UnlistenAll() { t.queueMessage(unlistenAll, Notification{}) }

// deliverer returns what carries out the messages at commit, or nil. As in
// PostgreSQL, subscriptions change first.
func (t *Txn) deliverer() func() {
	if len(t.messages.list) == 0 {
		return nil
	}
	hub, listener, list := &t.db.arbiter.Hub, &t.client.listener, t.messages.list
	return func() {
		for _, m := range list {
			switch m.kind {
			case listen:
				hub.Listen(listener, m.Channel)
			case unlisten:
				hub.Unlisten(listener, m.Channel)
			case unlistenAll:
				hub.Unlisten(listener, hub.Channels(listener)...)
			}
		}
		for _, m := range list {
			if m.kind == notify {
				hub.Send(m.Notification)
			}
		}
	}
}

// OnNotify sets what to call when a notification arrives. It is called on any
// goroutine, and must neither block nor call this package.
func (c *Client) OnNotify(wake func()) { c.db.arbiter.Hub.OnNotify(&c.listener, wake) }

// Notifications returns the next of those that have arrived, in commit order, or none.
// Any goroutine may call it. After an error some were lost, and the connection should end.
func (c *Client) Notifications() ([]Notification, error) {
	backlog, complete := c.db.arbiter.Hub.Drain(&c.listener)
	if !complete {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "too many notifications in the NOTIFY queue").
			WithDetail("This connection fell more than %d MB behind, or was the furthest behind when memory ran out.", arbiter.MaxBacklogBytes>>20)
	}
	return backlog, nil
}

// Channels lists the client's subscriptions.
func (c *Client) Channels() []string { return c.db.arbiter.Hub.Channels(&c.listener) }

// NotificationQueueUsage returns how full the fullest listener's queue is, from 0 to 1.
func (db *DB) NotificationQueueUsage() float64 { return db.arbiter.Hub.Usage() }

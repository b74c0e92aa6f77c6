package txn

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/notify"
)

// maxChannels bounds a client's subscriptions, and one transaction's changes to them.
const maxChannels = 100_000

// NotifyHub returns what passes notifications between the database's clients.
func (db *DB) NotifyHub() *notify.Hub { return &db.hub }

// Notify sends a notification if the transaction commits. Repeats are dropped.
func (t *Txn) Notify(channel, payload string) error {
	if len(payload) >= notify.MaxPayloadBytes {
		return pgerr.New(pgerr.InvalidParameterValue, "payload string too long")
	}
	n := notify.Notification{PID: t.client.owner.PID, Channel: channel, Payload: payload}
	if t.outbox.Has(n) {
		return nil
	}
	// One commit alone must not overflow a listener's backlog.
	maxBytes := int(min(notify.MaxBacklogBytes, t.db.shares.notifications.Limit) / 2)
	if t.outbox.Bytes()+n.Size() > maxBytes {
		return errNotifyQueueFull().WithDetail("A transaction can send %d MB of notifications.", maxBytes>>20)
	}
	if err := t.client.claimHeld(n.Size() + notifyCommandBytes); err != nil {
		return err
	}
	t.outbox.Notify(n, t.state.Subtxn)
	return nil
}

func errNotifyQueueFull() *pgerr.Error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "too many notifications in the NOTIFY queue")
}

// CheckSubscriptions fails if there is no room for one more Listen or, if listen is
// false, for one more Unlisten.
func (t *Txn) CheckSubscriptions(listen bool) error {
	count := t.outbox.SubscriptionChanges()
	if listen {
		count += t.client.listener.Subscriptions()
	}
	if count >= maxChannels {
		return pgerr.New(pgerr.ProgramLimitExceeded, "too many LISTEN or UNLISTEN commands").
			WithDetail("A connection can listen on %d channels, and a transaction can change as many.", maxChannels)
	}
	if !listen {
		return nil // UNLISTEN claims no memory, or a connection that is short of it could free none
	}
	return t.client.claimHeld(subscriptionBytes + notifyCommandBytes)
}

// Listen subscribes the client to a channel if the transaction commits.
func (t *Txn) Listen(channel string) { t.outbox.Listen(channel, t.state.Subtxn) }

// Unlisten ends a subscription if the transaction commits.
func (t *Txn) Unlisten(channel string) { t.outbox.Unlisten(channel, t.state.Subtxn) }

// UnlistenAll ends all subscriptions if the transaction commits.
func (t *Txn) UnlistenAll() { t.outbox.UnlistenAll(t.state.Subtxn) }

// OnNotify sets what to call when a notification arrives. It is called on any
// goroutine, and must neither block nor call this package.
func (c *Client) OnNotify(wake func()) { c.db.hub.OnNotify(&c.listener, wake) }

// Notifications returns the next of those that have arrived, in commit order, or none.
// Any goroutine may call it. After an error some were lost, and the connection should end.
func (c *Client) Notifications() ([]notify.Notification, error) {
	next, complete := c.db.hub.Drain(&c.listener)
	if !complete {
		return nil, errNotifyQueueFull().WithDetail(
			"This connection fell more than %d MB behind, or was the furthest behind when memory ran out.", notify.MaxBacklogBytes>>20)
	}
	return next, nil
}

// Channels lists the client's subscriptions.
func (c *Client) Channels() []string { return c.db.hub.Channels(&c.listener) }

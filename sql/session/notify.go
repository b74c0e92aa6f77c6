package session

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	maxChannelBytes = 63
	maxPayloadBytes = 7999
	// maxDeliveredBytes is a full backlog. Whatever follows it arrives later, and wakes the connection again.
	maxDeliveredBytes = 64 << 20
)

// channels is a session's side of LISTEN and NOTIFY.
type channels struct {
	s *Session
	// pending is set by the committing goroutine when there are notifications to deliver.
	pending atomic.Bool
	// everListened spares most sessions the search for subscriptions.
	everListened bool
}

// prefix keeps the channels of different databases apart.
func (c *channels) prefix() string {
	return strconv.FormatUint(uint64(c.s.conn.DatabaseOID()), 10) + "/"
}

func (c *channels) listen(channel string) error {
	t := c.s.tx.txn
	if err := t.CheckSubscriptions(true); err != nil {
		return err
	}
	c.everListened = true
	t.Listen(c.prefix() + channel)
	return nil
}

// unlisten takes an empty channel for all.
func (c *channels) unlisten(channel string) error {
	t := c.s.tx.txn
	if err := t.CheckSubscriptions(false); err != nil {
		return err
	}
	if channel == "" {
		t.UnlistenAll()
	} else {
		t.Unlisten(c.prefix() + channel)
	}
	return nil
}

// listening returns the committed subscriptions.
func (c *channels) listening() (names []string) {
	for _, channel := range c.s.client.Channels() {
		names = append(names, strings.TrimPrefix(channel, c.prefix()))
	}
	return names
}

func (c *channels) isListening() bool { return c.everListened && len(c.s.client.Channels()) > 0 }

func (c *channels) notify(channel, payload string) error {
	switch {
	case channel == "":
		return pgerr.New(pgerr.InvalidParameterValue, "channel name cannot be empty")
	case len(channel) > maxChannelBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "channel name too long")
	case len(payload) > maxPayloadBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "payload string too long")
	}
	return c.s.tx.txn.Notify(c.prefix()+channel, strings.Clone(payload))
}

// onNotify is called from any goroutine when a notification has arrived.
func (c *channels) onNotify() {
	c.pending.Store(true)
	c.s.wire.Wake(false)
}

// deliver sends the client the notifications that have arrived.
func (c *channels) deliver() {
	if !c.pending.Load() {
		return
	}
	c.pending.Store(false)
	// Only so many, or a busy sender could keep the connection from its requests.
	for sent := 0; sent < maxDeliveredBytes; {
		notifications, err := c.s.client.Notifications()
		if err != nil {
			cause := pgerr.From(err)
			cause.Severity = "FATAL"
			c.s.activity.terminate(cause)
		}
		if len(notifications) == 0 {
			return
		}
		for _, n := range notifications {
			c.s.wire.Notification(n.PID, strings.TrimPrefix(n.Channel, c.prefix()), n.Payload)
			sent += n.Size()
		}
	}
}

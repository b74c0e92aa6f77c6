package notify

// MaxPayloadBytes is the least length of a payload that is refused, as in PostgreSQL.
const MaxPayloadBytes = 8000

type commandKind uint8

const (
	notifyCommand commandKind = iota
	listenCommand
	unlistenCommand
	unlistenAllCommand
)

type command struct {
	Notification // only the channel, unless this is a notifyCommand
	kind         commandKind
	subtxn       uint32
}

// Outbox is a transaction's LISTEN, UNLISTEN and NOTIFY commands, which take effect
// when it commits. Each belongs to a subtransaction. The zero value is empty.
type Outbox struct {
	commands      []command // in order
	notifications map[Notification]bool
	bytes         int // of notifications
}

// Len counts the commands.
func (o *Outbox) Len() int { return len(o.commands) }

// SubscriptionChanges counts the LISTEN and UNLISTEN commands.
func (o *Outbox) SubscriptionChanges() int { return len(o.commands) - len(o.notifications) }

// Bytes returns the total Size of the notifications.
func (o *Outbox) Bytes() int { return o.bytes }

// Has reports whether an equal notification is waiting to be sent.
func (o *Outbox) Has(n Notification) bool { return o.notifications[n] }

// Notify adds a notification that the outbox does not have yet.
func (o *Outbox) Notify(n Notification, subtxn uint32) {
	if o.notifications == nil {
		o.notifications = map[Notification]bool{}
	}
	o.notifications[n] = true
	o.bytes += n.Size()
	o.commands = append(o.commands, command{n, notifyCommand, subtxn})
}

// Listen adds a subscription to a channel.
func (o *Outbox) Listen(channel string, subtxn uint32) {
	o.commands = append(o.commands, command{Notification{Channel: channel}, listenCommand, subtxn})
}

// Unlisten adds the end of a subscription.
func (o *Outbox) Unlisten(channel string, subtxn uint32) {
	o.commands = append(o.commands, command{Notification{Channel: channel}, unlistenCommand, subtxn})
}

// UnlistenAll adds the end of all subscriptions.
func (o *Outbox) UnlistenAll(subtxn uint32) {
	o.commands = append(o.commands, command{kind: unlistenAllCommand, subtxn: subtxn})
}

// RollbackTo removes the commands of the given subtransaction and later ones.
func (o *Outbox) RollbackTo(subtxn uint32) {
	for n := len(o.commands); n > 0 && o.commands[n-1].subtxn >= subtxn; n-- {
		last := o.commands[n-1]
		if last.kind == notifyCommand {
			delete(o.notifications, last.Notification)
			o.bytes -= last.Size()
		}
		o.commands = o.commands[:n-1]
	}
}

// Delivery returns a function that carries out the commands for the connection whose
// listener is l, or nil if there are none. As in PostgreSQL, subscriptions change first.
func (o *Outbox) Delivery(hub *Hub, l *Listener) func() {
	if len(o.commands) == 0 {
		return nil
	}
	commands := o.commands
	return func() {
		for _, c := range commands {
			switch c.kind {
			case listenCommand:
				hub.Listen(l, c.Channel)
			case unlistenCommand:
				hub.Unlisten(l, c.Channel)
			case unlistenAllCommand:
				hub.Unlisten(l, hub.Channels(l)...)
			}
		}
		for _, c := range commands {
			if c.kind == notifyCommand {
				hub.Send(c.Notification)
			}
		}
	}
}

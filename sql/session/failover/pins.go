package failover

import "strings"

// Pins is a set of the things that tie a session to its server, since they cannot move to another.
type Pins uint8

// The things.
const (
	AdvisoryLocks Pins = 1 << iota
	Subscriptions
	TemporaryObjects
	HeldCursors
	Replication // a replication connection, or a temporary slot
)

func (p Pins) String() string {
	var held []string
	names := []string{"advisory locks", "LISTEN subscriptions", "temporary objects", "cursors WITH HOLD", "replication state"}
	for bit, name := range names {
		if p&(1<<bit) != 0 {
			held = append(held, name)
		}
	}
	return strings.Join(held, " and ")
}

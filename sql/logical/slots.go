// Package logical is logical decoding: it turns the change feed into the messages of an output
// plugin, for a replication connection or for pg_logical_slot_get_changes.
//
// A [Decoder] reads one slot's commits, and follows the catalog as it was at each. A [Sender]
// streams what it decodes, and takes the consumer's confirmations. [ParseCommand] reads the
// commands of the replication protocol. An LSN is a position in the feed: the commit at
// timestamp t has LSN t and ends at t+1, and its changes have the LSNs just before t.
package logical

import (
	"regexp"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

// Slots is one session's way to the replication slots. It must be closed.
type Slots struct {
	Engine *executor.Engine
	Conn   *executor.Conn
	Client *txn.Client
	PID    int32

	temporary []*feed.Slot
}

// MayReplicate reports whether a role may use slots, which show all of a database's changes.
func MayReplicate(role *catalog.Role) bool { return role != nil && (role.Super || role.Replication) }

const maxNameBytes = 63

var validName = regexp.MustCompile(`^[a-z0-9_]+$`)

func checkName(name string) error {
	switch {
	case name == "":
		return pgerr.New(pgerr.InvalidName, `replication slot name "" is too short`)
	case len(name) > maxNameBytes:
		return pgerr.New(pgerr.NameTooLong, `replication slot name "%s" is too long`, name)
	case !validName.MatchString(name):
		return pgerr.New(pgerr.InvalidName, `replication slot name "%s" contains invalid character`, name).
			WithHint("Replication slot names may only contain lower case letters, numbers, and the underscore character.")
	}
	return nil
}

// NewSlot describes a slot to make.
type NewSlot struct {
	Name, Plugin                  string
	Temporary, TwoPhase, Failover bool
}

func errTwoPhase() error {
	return pgerr.Unsupported("decoding at PREPARE TRANSACTION").
		WithHint("Without two_phase, a prepared transaction is sent when it commits.")
}

// Create makes a slot in transaction t, and returns its first position. copier is as for txn.Txn.CreateSlot.
func (s *Slots) Create(t, copier *txn.Txn, spec NewSlot) (txn.Timestamp, error) {
	if err := checkName(spec.Name); err != nil {
		return 0, err
	}
	if plugins[spec.Plugin] == nil {
		return 0, pgerr.New(pgerr.UndefinedFile, `could not access file "%s": No such file or directory`, spec.Plugin).
			WithHint("The output plugins are pgoutput and test_decoding.")
	}
	if spec.TwoPhase {
		return 0, errTwoPhase()
	}
	slot, err := t.CreateSlot(feed.SlotInfo{
		Name: spec.Name, Plugin: spec.Plugin, Database: s.Conn.DatabaseOID(), Temporary: spec.Temporary, Failover: spec.Failover,
	}, copier)
	if err != nil {
		return 0, err
	}
	defer slot.Release()
	if spec.Temporary {
		s.temporary = append(s.temporary, slot)
	}
	return slot.Info().Confirmed, nil
}

func (s *Slots) acquire(name string) (*feed.Slot, error) {
	f, err := s.Engine.DB().Feed()
	if err != nil {
		return nil, err
	}
	return f.Acquire(name, s.PID)
}

// acquireHere is acquire for a slot that is to be read, which needs its database.
func (s *Slots) acquireHere(name string) (*feed.Slot, error) {
	slot, err := s.acquire(name)
	if err == nil && slot.Info().Database != s.Conn.DatabaseOID() {
		slot.Release()
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `replication slot "%s" was not created in this database`, name)
	}
	return slot, err
}

// releasePoll is how often Drop looks whether a slot has been released.
const releasePoll = 10 * time.Millisecond

// Drop removes a slot. If another session is using it, Drop waits or else fails.
func (s *Slots) Drop(name string, wait bool) error {
	slot, err := s.acquire(name)
	for wait && pgerr.Is(err, pgerr.ObjectInUse) {
		err = s.Client.Sleep(releasePoll)
		if err == nil {
			slot, err = s.acquire(name)
		}
	}
	if err != nil {
		return err
	}
	s.temporary = slices.DeleteFunc(s.temporary, func(other *feed.Slot) bool { return other == slot })
	return slot.Drop()
}

// SetFailover changes what a slot shows for that option.
func (s *Slots) SetFailover(name string, failover bool) error {
	slot, err := s.acquire(name)
	if err != nil {
		return err
	}
	defer slot.Release()
	return slot.SetFailover(failover)
}

// Advance skips the commits before a position, and returns the slot's new one.
func (s *Slots) Advance(name string, to txn.Timestamp) (txn.Timestamp, error) {
	slot, err := s.acquireHere(name)
	if err != nil {
		return 0, err
	}
	defer slot.Release()
	if err := slot.Check(); err != nil {
		return 0, err
	}
	if least := slot.Info().Confirmed; to < least {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot advance replication slot to %s, minimum is %s",
			formatLSN(to), formatLSN(least))
	}
	slot.Confirm(to)
	return slot.Info().Confirmed, slot.Save()
}

// HasTemporary reports whether the session holds a slot that ends with it.
func (s *Slots) HasTemporary() bool { return len(s.temporary) > 0 }

// Close drops the session's temporary slots.
func (s *Slots) Close() {
	for _, slot := range s.temporary {
		_ = slot.Drop() // it fails only for a slot that is stored
	}
	s.temporary = nil
}

package txn

import (
	"errors"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// modelReservation is what a transaction has reserved under one key. least is the lowest sum that it could still commit.
type modelReservation struct{ sum, least int }

// changes reports whether t's commit changes what a read of the given kind found.
func (t *modelTxn) changes(r modelRead) bool {
	_, wrote := t.writes[r.key]
	_, reserved := t.reserved[r.key]
	return wrote || reserved && !r.ignoresValue
}

// forgetSavepoints is what preparing does to reservations.
func (t *modelTxn) forgetSavepoints() {
	for k, r := range t.reserved {
		t.reserved[k] = modelReservation{r.sum, min(r.sum, 0)}
	}
}

// readExistence is read for one that looks only at whether the key is there.
func (m *model) readExistence(t *modelTxn, k, state int) {
	if _, own := t.writes[k]; !own {
		t.reads = append(t.reads, modelRead{key: k, state: state, found: m.states[state][k] != absent, ignoresValue: true})
	}
}

func (s *sim) isReservedByOthers(t *modelTxn, k int) bool {
	return slices.ContainsFunc(s.others(t), func(other *modelTxn) bool { _, reserved := other.reserved[k]; return reserved })
}

// reserveKey adds to a key, or takes much of what it has. No value may go below zero, and nothing else may be refused.
func (s *sim) reserveKey(c *simClient, k int) error {
	t, probe := c.txn, *c.txn
	seen := s.read(&probe, k, s.stateFor(t))
	if _, own := t.writes[k]; own || seen == absent {
		return s.writeKey(c, k)
	}
	delta := []int{-seen, -seen / 2, -seen / 3, s.next()}[s.rng.IntN(4)]
	err := s.attempt(c, func() error { return c.reserve(k, delta) })
	s.note("%s reserves %d under %d: %v", t.name, delta, k, err)

	mine := t.reserved[k]
	least := s.states[s.newest()][k] + mine.sum + delta
	locksReads := false
	for _, other := range s.others(t) {
		least += other.reserved[k].least
		locksReads = locksReads || other.level == LockingRepeatableRead || other.level == Serializable && s.cfg.LockingSerializable
	}
	isOverwritten := t.snapshot >= 0 && s.changedSince(modelRead{key: k, state: t.snapshot, ignoresValue: true})
	switch {
	case errors.Is(err, errWouldWait) && s.otherWriter(t, k) == nil && !locksReads:
		s.Fatal("a reservation would wait for others")
	case pgerr.Is(err, pgerr.SerializationFailure) && t.level == Snapshot && !isOverwritten:
		s.Fatal("a reservation conflicts with others")
	case pgerr.Is(err, pgerr.CheckViolation) && least < 0:
		return nil
	case err != nil:
		return err
	case least < 0:
		s.Fatalf("a reservation was admitted that could leave %d", least)
	case s.otherWriter(t, k) != nil || isOverwritten:
		s.Fatal("a reservation passed a write")
	}
	s.readExistence(t, k, s.stateFor(t))
	t.reserved[k] = modelReservation{mine.sum + delta, min(mine.least, mine.sum+delta)}
	return nil
}

package lockmgr

import "slices"

// Lock is the state of one key. A pointer to it is valid while a mode is held, and is
// then reused for another key.
type Lock struct {
	table *Table
	key   string
	// contended says that holders and queue are guarded by the Graph's mutex as well as
	// by the table's, and that the former alone suffices. table.mu guards it.
	contended bool
	holders   []holder
	queue     []*Owner
	arrivals  uint64 // counts the holders that it has had
}

type holder struct {
	owner   *Owner
	modes   Modes
	arrived uint64 // Lock.arrivals before it came
}

// Key returns the key that is locked.
func (l *Lock) Key() string { return l.key }

// Release gives up those of the modes that o holds, and serves the queue.
func (l *Lock) Release(o *Owner, modes Modes) {
	l.table.mu.Lock()
	l.beginAccess()
	l.revoke(o, modes)
	l.serveQueue()
	l.endAccess()
	l.table.mu.Unlock()
}

// Transfer hands one mode to another owner without letting a waiter in.
func (l *Lock) Transfer(from, to *Owner, mode Mode) {
	l.table.mu.Lock()
	l.beginAccess()
	l.revoke(from, Set(mode))
	l.grant(to, Set(mode))
	l.endAccess()
	l.table.mu.Unlock()
}

// beginAccess and endAccess bracket every access to a lock that is made under table.mu.
// They take and release the Graph's mutex if the lock is contended.
func (l *Lock) beginAccess() {
	if l.contended {
		l.table.graph.mu.Lock()
	}
}

// endAccess also removes a lock that nobody holds or awaits.
func (l *Lock) endAccess() {
	t := l.table
	unused := len(l.holders) == 0 && len(l.queue) == 0
	if l.contended {
		l.contended = len(l.queue) > 0
		t.graph.mu.Unlock()
	}
	if unused && l.key != "" {
		delete(t.locks, l.key)
		l.key = ""
		if len(t.spare) < maxSpareLocks {
			t.spare = append(t.spare, l)
		}
	}
}

func (l *Lock) heldBy(o *Owner) Modes {
	for _, h := range l.holders {
		if h.owner == o {
			return h.modes
		}
	}
	return 0
}

func (l *Lock) blockedByHolder(o *Owner, mode Mode) bool {
	conflicts := l.table.policy.Conflicts[mode]
	for _, h := range l.holders {
		if h.owner != o && h.modes&conflicts != 0 {
			return true
		}
	}
	return false
}

// queuePosition returns where a request belongs in the queue, and whether it must
// wait there. It goes ahead of the first waiter that its owner already blocks,
// since waiting behind that one would be a deadlock.
func (l *Lock) queuePosition(o *Owner, held Modes, mode Mode, queues bool) (position int, blocked bool) {
	policy := l.table.policy
	var ahead Modes
	for _, waiter := range l.queue {
		if policy.Conflicts[waiter.wants]&held != 0 {
			break
		}
		ahead |= Set(waiter.wants)
		position++
	}
	return position, l.mustWait(o, mode, ahead, queues)
}

// queues reports whether a new request must wait for conflicting requests ahead of it.
func (l *Lock) queues(mode Mode) bool {
	policy := l.table.policy
	if !policy.Yielding.Has(mode) {
		return policy.Queued
	}
	goesFirst := func(waiter *Owner) bool { return policy.Conflicts[mode].Has(waiter.wants) && l.isOvertaken(waiter) }
	return slices.ContainsFunc(l.queue, goesFirst)
}

// isOvertaken reports whether all who block a waiter have come after it.
func (l *Lock) isOvertaken(waiter *Owner) bool {
	conflicts := l.table.policy.Conflicts[waiter.wants]
	return !slices.ContainsFunc(l.holders, func(h holder) bool {
		return h.owner != waiter && h.modes&conflicts != 0 && h.arrived < waiter.arrived
	})
}

// mustWait reports whether a request is blocked, given the modes that are awaited ahead of it.
func (l *Lock) mustWait(o *Owner, mode Mode, ahead Modes, queues bool) bool {
	blockedByWaiter := queues && l.table.policy.Conflicts[mode]&ahead != 0
	return blockedByWaiter || l.blockedByHolder(o, mode)
}

func (l *Lock) grant(o *Owner, modes Modes) {
	for i := range l.holders {
		if l.holders[i].owner == o {
			l.holders[i].modes |= modes
			return
		}
	}
	l.holders = append(l.holders, holder{o, modes, l.arrivals})
	l.arrivals++
}

func (l *Lock) revoke(o *Owner, modes Modes) {
	for i := range l.holders {
		if h := &l.holders[i]; h.owner == o {
			h.modes &^= modes
			if h.modes == 0 {
				l.holders = slices.Delete(l.holders, i, i+1)
			}
			return
		}
	}
}

// serveQueue grants, in order, every request that can now be granted.
func (l *Lock) serveQueue() {
	var ahead Modes
	l.queue = slices.DeleteFunc(l.queue, func(o *Owner) bool {
		if l.mustWait(o, o.wants, ahead, o.queues) {
			ahead |= Set(o.wants)
			return false
		}
		l.grant(o, Set(o.wants))
		o.waitsOn.Store(nil)
		o.Wake()
		return true
	})
}

// Package lockmgr keeps lock queues and the waits-for graph that joins them.
// It is internal to txdb, and knows neither what is locked nor what modes mean.
//
// Each Table has its own mutex, which is all that an uncontended lock needs.
// Once a lock has had a waiter it is contended, and its holders and queue are
// guarded by the Graph's mutex instead. The deadlock detector therefore sees
// every edge, in every Table, at one instant, and it derives the edges from the
// queues, so that they can never be stale. Lock order: Table.mu, then Graph.mu.
package lockmgr

import (
	"errors"
	"slices"
	"sync"
)

// The values of Acquire's argument wait.
const (
	Wait   = true
	NoWait = false
)

// ErrBusy is returned for a request that would have to wait, and may not.
var ErrBusy = errors.New("lock is not available")

// maxSpareLocks bounds the Lock structs that a Table keeps for reuse.
const maxSpareLocks = 1024

// Table is a set of locks under one Policy.
type Table struct {
	graph  *Graph
	policy *Policy

	mu    sync.Mutex
	locks map[string]*Lock
	spare []*Lock
}

// NewTable returns an empty table whose waits belong to g.
func (g *Graph) NewTable(policy *Policy) *Table {
	return &Table{graph: g, policy: policy, locks: map[string]*Lock{}}
}

// Acquire locks key for o. It returns nil if o held that mode already. Grant,
// timeout, interrupt and deadlock exclude each other: after an error, nothing
// new is held.
func (t *Table) Acquire(o *Owner, key []byte, mode Mode, wait bool) (acquired *Lock, err error) {
	t.mu.Lock()
	l := t.findOrCreate(key)
	l.beginAccess()
	held := l.heldBy(o)
	queues := l.queues(mode)
	position, blocked := l.queuePosition(o, held, mode, queues)
	switch {
	case held.Has(mode):
		// There is nothing to do.
	case !blocked:
		l.grant(o, Set(mode))
		acquired = l
	case !wait:
		err = ErrBusy
	default:
		return t.enqueueAndWait(o, l, mode, position, queues)
	}
	l.endAccess()
	t.mu.Unlock()
	return acquired, err
}

// enqueueAndWait finishes an Acquire that must wait. It is called with t.mu held and
// after beginAccess, and returns with no mutex held.
func (t *Table) enqueueAndWait(o *Owner, l *Lock, mode Mode, position int, queues bool) (*Lock, error) {
	if !l.contended {
		l.contended = true
		t.graph.mu.Lock()
	}
	l.queue = slices.Insert(l.queue, position, o)
	t.mu.Unlock()
	err := t.graph.wait(o, l, mode, queues)
	if err == nil {
		return l, nil
	}
	// o has left the queue, which may have left the lock unused. endAccess then removes it.
	t.mu.Lock()
	l.beginAccess()
	l.endAccess()
	t.mu.Unlock()
	return nil, err
}

// Holds reports whether o has key locked in exactly this mode.
func (t *Table) Holds(o *Owner, key []byte, mode Mode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.findOrCreate(key)
	l.beginAccess()
	defer l.endAccess()
	return l.heldBy(o).Has(mode)
}

// Await waits until key could be locked in mode, and takes nothing.
func (t *Table) Await(o *Owner, key []byte, mode Mode) error {
	l, err := t.Acquire(o, key, mode, Wait)
	if l != nil {
		l.Release(o, Set(mode))
	}
	return err
}

// Install records a lock that o has by other means, whatever else is held.
func (t *Table) Install(o *Owner, key []byte, mode Mode) *Lock {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.findOrCreate(key)
	l.beginAccess()
	l.grant(o, Set(mode))
	l.endAccess()
	return l
}

// Request is a lock that is held or awaited.
type Request struct {
	Owner   *Owner
	Key     string
	Mode    Mode
	Granted bool
}

// Requests lists everything in the table.
func (t *Table) Requests() []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.graph.mu.Lock()
	defer t.graph.mu.Unlock()
	var list []Request
	for key, l := range t.locks {
		for _, h := range l.holders {
			for mode := range Mode(len(t.policy.Conflicts)) {
				if h.modes.Has(mode) {
					list = append(list, Request{Owner: h.owner, Key: key, Mode: mode, Granted: true})
				}
			}
		}
		for _, o := range l.queue {
			list = append(list, Request{Owner: o, Key: key, Mode: o.wants})
		}
	}
	return list
}

// findOrCreate needs t.mu held. endAccess removes the lock again if it stays unused.
func (t *Table) findOrCreate(key []byte) *Lock {
	if l := t.locks[string(key)]; l != nil {
		return l
	}
	var l *Lock
	if n := len(t.spare); n > 0 {
		l = t.spare[n-1]
		t.spare = t.spare[:n-1]
	} else {
		l = &Lock{table: t}
	}
	l.key = string(key)
	t.locks[l.key] = l
	return l
}

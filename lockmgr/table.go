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

// Mode is a lock mode, below 16.
type Mode uint8

// Modes is a set of modes.
type Modes uint16

// Set returns the set of the given modes.
func Set(modes ...Mode) (set Modes) {
	for _, m := range modes {
		set |= 1 << m
	}
	return set
}

// Has reports whether m is in the set.
func (s Modes) Has(m Mode) bool { return s&(1<<m) != 0 }

// Policy is the rules of one kind of lock.
type Policy struct {
	// Conflicts gives, for each mode requested, the held modes that block it.
	Conflicts []Modes
	// Queued makes a request also wait for conflicting requests ahead of it.
	// Otherwise it is granted as soon as the holders allow.
	Queued bool
}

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

// Lock is the state of one key. A pointer to it is good while a mode is held.
type Lock struct {
	table     *Table
	key       string
	contended bool // guarded by table.mu
	holders   []holder
	queue     []*Owner
}

type holder struct {
	owner *Owner
	modes Modes
}

// NewTable returns an empty table whose waits belong to g.
func (g *Graph) NewTable(policy *Policy) *Table {
	return &Table{graph: g, policy: policy, locks: map[string]*Lock{}}
}

// Key returns the key that is locked.
func (l *Lock) Key() string { return l.key }

// Acquire locks key for o. It returns nil if o held that mode already. Grant,
// timeout, interrupt and deadlock exclude each other: after an error, nothing
// new is held.
func (t *Table) Acquire(o *Owner, key []byte, mode Mode, wait bool) (*Lock, error) {
	t.mu.Lock()
	l := t.find(key)
	l.enter()
	held := l.heldBy(o)
	position, blocked := l.placeFor(o, held, mode)
	var err error
	granted := l
	switch {
	case held.Has(mode):
		granted = nil
	case !blocked:
		l.grant(o, Set(mode))
	case !wait:
		granted, err = nil, ErrBusy
	default:
		if !l.contended {
			l.contended = true
			t.graph.mu.Lock()
		}
		l.queue = slices.Insert(l.queue, position, o)
		t.mu.Unlock()
		if err := t.graph.wait(o, l, mode); err != nil {
			t.mu.Lock()
			l.enter()
			l.leave()
			t.mu.Unlock()
			return nil, err
		}
		return l, nil
	}
	l.leave()
	t.mu.Unlock()
	return granted, err
}

// Holds reports whether o has key locked in exactly this mode.
func (t *Table) Holds(o *Owner, key []byte, mode Mode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.find(key)
	l.enter()
	defer l.leave()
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
	l := t.find(key)
	l.enter()
	l.grant(o, Set(mode))
	l.leave()
	return l
}

// Release gives up those of the modes that o holds, and serves the queue.
func (l *Lock) Release(o *Owner, modes Modes) {
	l.table.mu.Lock()
	l.enter()
	l.revoke(o, modes)
	l.serveQueue()
	l.leave()
	l.table.mu.Unlock()
}

// Transfer hands one mode to another owner without letting a waiter in.
func (l *Lock) Transfer(from, to *Owner, mode Mode) {
	l.table.mu.Lock()
	l.enter()
	l.revoke(from, Set(mode))
	l.grant(to, Set(mode))
	l.leave()
	l.table.mu.Unlock()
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
					list = append(list, Request{h.owner, key, mode, true})
				}
			}
		}
		for _, o := range l.queue {
			list = append(list, Request{o, key, o.wants, false})
		}
	}
	return list
}

func (t *Table) find(key []byte) *Lock {
	if l := t.locks[string(key)]; l != nil {
		return l
	}
	var l *Lock
	if n := len(t.spare); n > 0 {
		l, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		l = &Lock{table: t}
	}
	l.key = string(key)
	t.locks[l.key] = l
	return l
}

// enter and leave bracket every access to a lock made under table.mu.
func (l *Lock) enter() {
	if l.contended {
		l.table.graph.mu.Lock()
	}
}

func (l *Lock) leave() {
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

// placeFor returns where a request belongs in the queue, and whether it must
// wait there. It goes ahead of the first waiter that its owner already blocks,
// since waiting behind that one would be a deadlock.
func (l *Lock) placeFor(o *Owner, held Modes, mode Mode) (position int, blocked bool) {
	policy := l.table.policy
	var ahead Modes
	for _, waiter := range l.queue {
		if policy.Conflicts[waiter.wants]&held != 0 {
			break
		}
		ahead |= Set(waiter.wants)
		position++
	}
	return position, policy.Queued && policy.Conflicts[mode]&ahead != 0 || l.blockedByHolder(o, mode)
}

func (l *Lock) grant(o *Owner, modes Modes) {
	for i := range l.holders {
		if l.holders[i].owner == o {
			l.holders[i].modes |= modes
			return
		}
	}
	l.holders = append(l.holders, holder{o, modes})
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
	policy := l.table.policy
	var ahead Modes
	l.queue = slices.DeleteFunc(l.queue, func(o *Owner) bool {
		if policy.Queued && policy.Conflicts[o.wants]&ahead != 0 || l.blockedByHolder(o, o.wants) {
			ahead |= Set(o.wants)
			return false
		}
		l.grant(o, Set(o.wants))
		o.waitsOn.Store(nil)
		o.Wake()
		return true
	})
}

package lockmgr

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"
)

// ErrTimeout is returned when a wait outlasts Owner.LockTimeout.
var ErrTimeout = errors.New("lock wait timed out")

// NoTimeout is the limit of a wait that may last for ever.
const NoTimeout time.Duration = 0

// Owner is a node of the waits-for graph: a connection or a prepared
// transaction. Its exported fields belong to the goroutine that waits.
type Owner struct {
	PID             int32
	LockTimeout     time.Duration      // 0 means none
	DeadlockTimeout time.Duration      // how long to wait before looking for a cycle
	OnWait          func(waiting bool) // if set, called before and after each Block

	wake      chan struct{}
	interrupt atomic.Pointer[error]

	// Written under Graph.mu.
	waitsOn atomic.Pointer[Lock] // whose queue it is in, or nil
	wants   Mode                 // the mode that it waits for
	queues  bool                 // it also waits for conflicting requests ahead of it
	arrived uint64               // Lock.arrivals when it began to wait
	visited uint64               // the last search for a cycle that reached it
}

// NewOwner returns an owner that holds nothing.
func NewOwner(pid int32) *Owner { return &Owner{PID: pid, wake: make(chan struct{}, 1)} }

// Interrupt makes the current wait, and later ones, return err. Any goroutine
// may call it.
func (o *Owner) Interrupt(err error) {
	o.interrupt.Store(&err)
	o.Wake()
}

// Interrupted returns the error given to Interrupt, if any.
func (o *Owner) Interrupted() error {
	if err := o.interrupt.Load(); err != nil {
		return *err
	}
	return nil
}

// ClearInterrupt undoes Interrupt.
func (o *Owner) ClearInterrupt() {
	if o.interrupt.Load() != nil {
		o.interrupt.Store(nil)
	}
}

// Wake makes Block test its condition again.
func (o *Owner) Wake() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Woken yields after a Wake or an Interrupt, for a wait that is no lock's.
func (o *Owner) Woken() <-chan struct{} { return o.wake }

// Block waits until done reports true or o is interrupted. A positive limit
// ends the wait with ErrTimeout.
func (o *Owner) Block(limit time.Duration, done func() bool) error {
	if o.OnWait != nil {
		o.OnWait(true)
		defer o.OnWait(false)
	}
	var expired <-chan time.Time
	if limit > 0 {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		expired = timer.C
	}
	for !done() {
		if err := o.Interrupted(); err != nil {
			return err
		}
		select {
		case <-o.wake:
		case <-expired:
			return ErrTimeout
		}
	}
	return nil
}

// wait blocks o, which has just joined l's queue. It is called with g.mu held
// and releases it. After an error o has left the queue.
func (g *Graph) wait(o *Owner, l *Lock, mode Mode, queues bool) (err error) {
	defer g.Waits.Since(time.Now())
	o.wants = mode
	o.queues = queues
	o.arrived = l.arrivals
	o.waitsOn.Store(l)
	if o.DeadlockTimeout == 0 {
		err = g.breakDeadlock(o)
	}
	g.mu.Unlock()
	if err != nil {
		return err
	}

	granted := func() bool { return o.waitsOn.Load() == nil }
	limit := o.LockTimeout
	// A delayed search for a deadlock divides the wait in two, unless the wait times out first.
	if o.DeadlockTimeout > 0 && (limit == NoTimeout || o.DeadlockTimeout < limit) {
		err = o.Block(o.DeadlockTimeout, granted)
		if err != ErrTimeout {
			return g.endWait(o, err)
		}
		g.mu.Lock()
		err = g.breakDeadlock(o)
		g.mu.Unlock()
		if err != nil {
			return err
		}
		limit = max(limit-o.DeadlockTimeout, 0)
	}
	err = o.Block(limit, granted)
	return g.endWait(o, err)
}

// endWait takes o out of its queue after a timeout or an interrupt. If the lock was
// granted meanwhile, the grant wins and err is dropped.
func (g *Graph) endWait(o *Owner, err error) error {
	if err == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if o.waitsOn.Load() == nil {
		return nil
	}
	o.leaveQueue()
	return err
}

// leaveQueue needs Graph.mu held.
func (o *Owner) leaveQueue() {
	l := o.waitsOn.Swap(nil)
	i := slices.Index(l.queue, o)
	l.queue = slices.Delete(l.queue, i, i+1)
	l.serveQueue()
}

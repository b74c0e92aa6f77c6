package lockmgr

// Mode is a lock mode, below 16.
type Mode uint8

// Modes is a set of modes.
type Modes uint16

// AllModes is the set of every mode.
const AllModes = ^Modes(0)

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
	// Yielding holds the shared modes whose holders could overlap for ever. A request for one passes a waiter as long as
	// any holder remains that the waiter found there. After that it queues, as under Queued, so that the waiter is served.
	Yielding Modes
}

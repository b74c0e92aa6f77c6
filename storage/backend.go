package storage

// Backend stands in for the Pebble store of a shard that is replicated.
type Backend interface {
	Source
	// Submit starts to write an encoded batch, after those submitted before. Once
	// await returns, the changes are durable and can be read, or else the Backend
	// has stopped for good. It then writes nothing more, and makes sure that no client
	// gets another answer from the engine that called it. It takes the slice over.
	Submit(changes []byte) (await func())
	// Freeze returns the shard as it is now. If that fails, the View's Iterate returns the error.
	Freeze() View
	Stats() Stats
}

// Delegator is a Backend whose data may be on other nodes.
type Delegator interface {
	// Distant reports whether this node lacks a replica that it could read now.
	Distant() bool
	// Delegate runs a task on another node, whose replica has all that was written so far.
	Delegate(task []byte) (result []byte, err error)
}

// Distant reports whether reading the store means reading from another node.
func (s *Store) Distant() bool {
	d, ok := s.backend.(Delegator)
	return ok && d.Distant()
}

// Delegate runs a task on a node that has the data. Distant must have reported true.
func (s *Store) Delegate(task []byte) ([]byte, error) { return s.backend.(Delegator).Delegate(task) }

// Logged is a Backend that numbers its writes.
type Logged interface {
	// Written returns the number of the latest write that has been awaited.
	Written() uint64
}

// Written returns how far a replica must have got to hold all writes that have been awaited.
// The store's Backend must be Logged.
func (s *Store) Written() uint64 { return s.backend.(Logged).Written() }

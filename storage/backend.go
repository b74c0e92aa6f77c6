package storage

// Backend stands in for the Pebble store of a shard that is replicated.
type Backend interface {
	Source
	// Submit starts to write an encoded batch, after those submitted before. Once
	// await returns, the changes are durable and can be read, or else the Backend
	// has stopped for good: it then writes nothing more, and has seen to it that
	// nobody hears from its caller again.
	Submit(changes []byte) (await func())
	// Freeze returns the shard as it is now. Iterate reports a failure.
	Freeze() View
	Stats() Stats
}

// Delegator is a Backend whose data may be on other nodes.
type Delegator interface {
	// Distant reports whether it is now.
	Distant() bool
	// Delegate has one of them run a task on all that has been written.
	Delegate(task []byte) (result []byte, err error)
}

// Distant reports whether the store has a Delegator that is.
func (s *Store) Distant() bool {
	d, ok := s.backend.(Delegator)
	return ok && d.Distant()
}

// Delegate is that of a store that was Distant.
func (s *Store) Delegate(task []byte) ([]byte, error) { return s.backend.(Delegator).Delegate(task) }

// Places is the number of places: the slots, and then one for each shard that a
// table can be pinned to.
const Places = Slots + MaxShards

// WithBackends returns a Dir whose stores are the given backends, and whose files are the
// node's. places gives the shard of each place.
func (n *NodeDir) WithBackends(backends []Backend, places []int, space func() Space) *Dir {
	d := &Dir{opts: n.dir.opts, places: places, space: space}
	for shard, backend := range backends {
		d.Stores = append(d.Stores, &Store{source: backend, backend: backend, dir: d, name: shardName(shard)})
	}
	return d
}

// WriteAll is Write for batches of different stores, which replicas then take in parallel.
func WriteAll(batches ...Batch) {
	var awaits []func()
	for _, b := range batches {
		if b.store.backend == nil {
			b.Write()
		} else {
			awaits = append(awaits, b.submit())
		}
	}
	for _, await := range awaits {
		await()
	}
}

func (b Batch) submit() (await func()) {
	if b.batch.Empty() {
		return func() {}
	}
	return b.store.backend.Submit(b.batch.Repr())
}

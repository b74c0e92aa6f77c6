package replica

// Watcher is told of each change of a replica's store, after it is made and before Read can be given its position.
type Watcher interface {
	// Replicated gives an encoded batch.
	Replicated(batch []byte)
	// Replaced says that anything may have changed, as by a snapshot.
	Replaced()
}

// Watch replaces the replica's Watcher. nil removes it.
func (r *Replica) Watch(w Watcher) { r.watcher.Store(&w) }

// unreported is the changes that are on their way to the store.
type unreported struct {
	batches [][]byte
	isLarge bool // some change is not among them
}

// report tells the Watcher of the changes that have just reached the store.
func (r *Replica) report() {
	changes := r.unreported
	r.unreported = unreported{}
	w := r.watcher.Load()
	if w == nil || *w == nil {
		return
	}
	if changes.isLarge {
		(*w).Replaced()
		return
	}
	for _, batch := range changes.batches {
		(*w).Replicated(batch)
	}
}

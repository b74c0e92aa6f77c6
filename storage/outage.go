package storage

// In a cluster, a shard can lose its majority while the others go on. If that happens under a
// running engine, its Backend reports the outage. An engine that starts meanwhile gets a LeftOut.

import "github.com/txdb/txdb/storage/keyspace"

// Replicated is a Backend that can have an outage.
type Replicated interface {
	// Outage returns an error for clients while the shard is known to take no writes.
	Outage() error
	// Offer is Submit, but await also returns once there is an outage. The changes
	// are then written in their turn when it ends, or never.
	Offer(changes []byte) (await func())
}

// Interruptible is a Backend whose reads may wait for other nodes.
type Interruptible interface {
	// InterruptedBy returns the same Backend, but a read that has to wait fails as soon as interrupted does.
	InterruptedBy(interrupted func() error) Backend
}

// LeftOut is the Backend of a shard that an engine runs without, from its start to its end.
// The writes of earlier engines may still reach that shard.
type LeftOut struct {
	// Refusal returns the error for clients.
	Refusal func() error
	// Stop stops the engine, as Backend.Submit describes.
	Stop func()
	// Unconfirmed has batches for this shard that the previous engine submitted, and stopped without seeing written.
	Unconfirmed [][]byte
}

// Outage always returns an error.
func (l *LeftOut) Outage() error { return l.Refusal() }

// Iterate always fails.
func (l *LeftOut) Iterate(_, _ []byte) (Iterator, error) { return nil, l.Refusal() }

// Offer drops the changes.
func (l *LeftOut) Offer([]byte) (await func()) { return func() {} }

// Submit stops the engine, whose caller would take the changes for durable.
func (l *LeftOut) Submit([]byte) (await func()) {
	l.Stop()
	return func() {}
}

// Freeze returns a View that cannot be read either.
func (l *LeftOut) Freeze() View { return l }

// Close does nothing.
func (l *LeftOut) Close() error { return nil }

// Stats returns zeros.
func (l *LeftOut) Stats() Stats { return Stats{} }

// IsLeftOut reports whether the store's Backend is a LeftOut.
func (s *Store) IsLeftOut() bool {
	_, is := s.backend.(*LeftOut)
	return is
}

// UnconfirmedRecords returns the records of one kind that the batches of LeftOut.Unconfirmed set.
func (s *Store) UnconfirmedRecords(kind Kind) (records []Record) {
	leftOut, is := s.backend.(*LeftOut)
	if !is {
		return nil
	}
	onSet := func(key, value []byte) {
		if key[0] == keyspace.Records && Kind(key[1]) == kind {
			records = append(records, decodeRecord(key, value))
		}
	}
	for _, changes := range leftOut.Unconfirmed {
		s.Replay(changes, onSet, func([]byte) {})
	}
	return records
}

// Outage returns an error for clients while the store is left out, or known to take no writes.
func (s *Store) Outage() error {
	if s.replicated == nil {
		return nil
	}
	return s.replicated.Outage()
}

// InterruptedBy returns the store for one reader, whose waits for other nodes end as soon as
// interrupted returns an error. Any goroutine may call that.
func (s *Store) InterruptedBy(interrupted func() error) *Store {
	backend, waits := s.backend.(Interruptible)
	if !waits {
		return s
	}
	return s.dir.storeOver(backend.InterruptedBy(interrupted), s.name)
}

// OfferAll is WriteAll for changes that nothing relies on, such as the removal of garbage. It
// does not wait for a store that has an outage, whose changes are then written later or never.
// If one is written, so are all that were offered to that store before it.
func OfferAll(batches ...Batch) {
	var awaits []func()
	for _, b := range batches {
		if b.store.replicated == nil {
			b.Write()
		} else if !b.batch.Empty() {
			await := b.store.replicated.Offer(b.batch.Repr())
			awaits = append(awaits, await)
		}
	}
	for _, await := range awaits {
		await()
	}
}

// SetOutageCheck gives Outage its answers. It must precede any use of the Dir.
func (d *Dir) SetOutageCheck(check func() error) { d.outage = check }

// Outage returns an error for clients while that of some store does.
func (d *Dir) Outage() error {
	if d.outage == nil {
		return nil
	}
	return d.outage()
}

// SetMayLeaveOut gives MayLeaveOut its answers. It must precede any use of the Dir.
func (d *Dir) SetMayLeaveOut(check func() bool) { d.mayLeaveOut = check }

// MayLeaveOut reports whether the next engine may have to recover without some shard.
func (d *Dir) MayLeaveOut() bool { return d.mayLeaveOut != nil && d.mayLeaveOut() }

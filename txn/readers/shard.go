package readers

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Shard is what a reader needs of a shard, besides its store.
type Shard interface {
	// Look answers lookups, as a majority of the replicas has them at some time during the call.
	// It fails with ErrTooLarge, or with another error if the answers cannot be confirmed at once.
	Look(...storage.Lookup) ([]storage.Pairs, error)
	// IsLocal reports whether the store is a replica on this node, of whose changes Watch tells.
	IsLocal() bool
	// Confirm is Look for a store that IsLocal, which read is to answer the lookups from.
	Confirm(read func() error, lookups ...storage.Lookup) error
	// Watch must precede the first read of a store that IsLocal.
	Watch(Watcher)
	// Advance sets the position that reads must reach from now on, and Await waits until they do.
	Advance(position uint64)
	Await() error
}

// Watcher is told of each change of a store, after it is made and before Shard.Await or Shard.Confirm counts on it.
type Watcher interface {
	// Replicated gives an encoded batch.
	Replicated(batch []byte)
	// Replaced says that anything may have changed.
	Replaced()
}

// ErrTooLarge says that the answer to a lookup would be.
var ErrTooLarge = errors.New("the lookup finds too much")

// shard is a Shard with what the reader remembers of it. It is the Watcher of one that is local.
type shard struct {
	Shard
	subscription *Subscription
	versions     *mvcc.Versions

	// fenceChanges counts the batches that may have changed the fence, from 1.
	fenceChanges atomic.Uint64
	// fenceChecked is that count as of the last time that the fence was found harmless.
	fenceChecked atomic.Uint64
}

// openShards divides the caches among the local shards. Nothing tells of the changes of the others.
func (s *Subscription) openShards(sources []Shard, stores []*storage.Store, cacheBytes int64) {
	local := int64(0)
	for _, source := range sources {
		if source.IsLocal() {
			local++
		}
	}
	for i, source := range sources {
		opened := &shard{Shard: source, subscription: s}
		opened.fenceChanges.Store(1)
		if source.IsLocal() {
			opened.versions = mvcc.NewVersions(stores[i], s.Spills, cacheBytes/local)
			source.Watch(opened)
		} else {
			opened.versions = mvcc.NewVersions(stores[i], s.Spills, 0)
		}
		s.shards = append(s.shards, opened)
	}
}

// Versions returns those of a shard.
func (s *Subscription) Versions(shard int) *mvcc.Versions { return s.shards[shard].versions }

func (s *shard) Replicated(batch []byte) {
	s.versions.Replicated(batch)
	if bytes.Contains(batch, fenceLookup.Lower) {
		s.fenceChanges.Add(1)
	}
}

func (s *shard) Replaced() {
	s.versions.Replaced()
	s.fenceChanges.Add(1)
}

var errFenced = errors.New("the reader has been shut out")

// checkFence is loadFence, as of the changes that the Watcher has been told of.
func (s *shard) checkFence() error {
	changes := s.fenceChanges.Load()
	if s.fenceChecked.Load() == changes {
		return nil
	}
	err := s.loadFence()
	if err == nil {
		s.fenceChecked.Store(changes)
	}
	return err
}

// loadFence fails if a local shard's fence shuts the reader out.
func (s *shard) loadFence() error {
	fence, err := s.versions.Disk().Load(storage.GarbageRecord, fenceName)
	if err == nil && !s.subscription.knowsFence(fence) {
		return errFenced
	}
	return err
}

// confirmFence is loadFence as a majority of the replicas has it.
func (s *shard) confirmFence() error {
	if s.IsLocal() {
		return s.Confirm(s.checkFence, fenceLookup)
	}
	_, err := s.lookWithFence()
	return err
}

package shard

import (
	"bytes"
	"slices"
	"sync"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// backgroundSpill stores appended writes while their transaction goes on
// loading. Nobody else can reach them, so only their owner's reads wait for it.
type backgroundSpill struct {
	stores []string // in order
	done   sync.WaitGroup
	// err stays for the rest of the transaction, as the writes are gone.
	err error
}

func (p *Participant) spillBehind(stamp mvcc.Timestamp) {
	b, spill, runs := &backgroundSpill{stores: p.appended.Keys()}, p.txn.Spill, p.appended.Values()
	p.behind = b
	p.appended.Clear()
	b.done.Go(func() { b.err = p.Versions.SpillRuns(spill, runs, stamp) })
}

// AwaitSpill waits until all that was spilled is in the store.
func (p *Participant) AwaitSpill() error {
	if b := p.behind; b != nil {
		b.done.Wait()
		if b.err != nil {
			return b.err
		}
		p.behind = nil
	}
	return nil
}

// awaitSpillOf precedes a read of the store that key belongs to.
func (p *Participant) awaitSpillOf(key []byte) error {
	if p.behind == nil {
		return nil
	}
	if _, found := slices.BinarySearch(p.behind.stores, view(keyspace.RelationOf(key))); !found {
		return nil
	}
	return p.AwaitSpill()
}

// Spill moves the intents with keys from the given one up to the store, where
// each stands in for its own locks. reserve returns the first of count stamps.
// It does not wait for appended writes, so AwaitSpill must precede a commit.
func (p *Participant) Spill(from []byte, reserve func(count int) mvcc.Timestamp) error {
	if err := p.AwaitSpill(); err != nil {
		return err
	}
	if p.appended.Len() > 0 {
		p.spillBehind(reserve(1))
	}
	indexed := p.indexedFrom(from)
	if len(indexed) == 0 {
		return nil
	}
	writes := make([]*mvcc.Write, 0, len(p.log))
	for _, in := range indexed {
		for ; in != nil; in = in.earlier {
			writes = append(writes, &in.Write)
		}
	}
	if err := p.Versions.Spill(p.txn.Spill, writes, reserve(len(writes)+1)); err != nil {
		return err
	}
	redundant := p.takeRedundantLocks(from)
	p.mu.Lock()
	for _, in := range indexed {
		p.intents.Delete(view(in.Key))
	}
	p.mu.Unlock()
	p.log = slices.DeleteFunc(p.log, func(in *intent) bool { return bytes.Compare(in.Key, from) >= 0 })
	p.release(redundant)
	p.repack()
	return nil
}

// repack moves the intents that remain to a new slab, as each keeps its whole slab in memory.
func (p *Participant) repack() {
	p.slab, p.final = slab{}, nil
	p.mu.Lock()
	defer p.mu.Unlock()
	copies := make(map[*intent]*intent, len(p.log))
	log := make([]*intent, len(p.log))
	for i, in := range p.log {
		moved := *in
		moved.Key, moved.Change, moved.earlier = bytes.Clone(in.Key), bytes.Clone(in.Change), copies[in.earlier]
		copies[in], log[i] = &moved, &moved
		if !moved.superseded {
			p.intents.Set(view(moved.Key), &moved)
		}
	}
	p.log = log
}

// indexedFrom returns, in key order, the participant's entries in Shard.intents
// from the given key up.
func (p *Participant) indexedFrom(from []byte) (indexed []*intent) {
	if len(p.log) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intents.Ascend(view(from), func(_ string, in *intent) bool {
		if in.owner == p {
			indexed = append(indexed, in)
		}
		return true
	})
	return indexed
}

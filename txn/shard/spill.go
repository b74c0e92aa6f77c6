package shard

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// backgroundSpill stores appended writes while their transaction goes on
// loading. Nobody else can reach them, so only their owner's reads wait for it.
type backgroundSpill struct {
	relations []string // their prefixes, in order
	done      sync.WaitGroup
	finished  atomic.Bool
	// err stays for the rest of the transaction, as the writes are lost.
	err error
}

func (p *Participant) spillInBackground(reserve func(count int) mvcc.Timestamp) {
	b := &backgroundSpill{relations: p.appended.Keys()}
	spill := p.txn.Spill
	runs := p.appended.Values()
	stamps := 0
	for _, run := range runs {
		stamps = max(stamps, run.Stamps())
	}
	first := reserve(stamps)
	p.background = b
	p.appended.Clear()
	b.done.Go(func() {
		b.err = p.Versions.SpillRuns(spill, runs, first)
		b.finished.Store(true)
	})
}

// AwaitSpill waits until all that was spilled is in the store.
func (p *Participant) AwaitSpill() error {
	b := p.background
	if b == nil {
		return nil
	}
	b.done.Wait()
	if b.err == nil {
		p.background = nil
	}
	return b.err
}

// awaitSpillOf must precede a read of the relation that key belongs to.
func (p *Participant) awaitSpillOf(key []byte) error {
	if p.background == nil {
		return nil
	}
	_, spilling := slices.BinarySearch(p.background.relations, borrowString(keyspace.RelationOf(key)))
	if !spilling {
		return nil
	}
	return p.AwaitSpill()
}

// Spill moves the intents with keys from the given one up to the store, where
// each stands in for its own locks. reserve returns the first of count stamps.
// It does not wait for appended writes, so AwaitSpill must precede a commit.
func (p *Participant) Spill(from []byte, reserve func(count int) mvcc.Timestamp) error {
	if p.background != nil && !p.background.finished.Load() {
		for _, run := range p.appended.Values() {
			run.Sort() // rather than wait idly
		}
	}
	if err := p.AwaitSpill(); err != nil {
		return err
	}
	if p.appended.Len() > 0 {
		p.spillInBackground(reserve)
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
	firstStamp := reserve(len(writes) + 1)
	if err := p.Versions.Spill(p.txn.Spill, writes, firstStamp); err != nil {
		return err
	}
	redundant := p.takeRedundantLocks(from)
	p.mu.Lock()
	for _, in := range indexed {
		p.intents.Delete(borrowString(in.Key))
	}
	p.mu.Unlock()
	p.log = slices.DeleteFunc(p.log, func(in *intent) bool { return bytes.Compare(in.Key, from) >= 0 })
	p.release(redundant)
	p.repack()
	return nil
}

// repack copies the intents that remain out of the arena, as each would keep a whole block in memory.
func (p *Participant) repack() {
	p.arena = intentArena{}
	p.final = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	copies := make(map[*intent]*intent, len(p.log))
	log := make([]*intent, len(p.log))
	for i, in := range p.log {
		moved := *in
		moved.Key = bytes.Clone(in.Key)
		moved.Change = bytes.Clone(in.Change)
		moved.earlier = copies[in.earlier]
		copies[in] = &moved
		log[i] = &moved
		if !moved.superseded {
			p.intents.Set(borrowString(moved.Key), &moved)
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
	p.intents.Ascend(borrowString(from), func(_ string, in *intent) bool {
		if in.owner == p {
			indexed = append(indexed, in)
		}
		return true
	})
	return indexed
}

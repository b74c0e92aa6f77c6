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
	relations []string // their prefixes, in order
	done      sync.WaitGroup
	// err stays for the rest of the transaction, as the writes are lost.
	err error
}

// maxBackgroundSpills is how many may run at once. Making a file takes longer than making its rows.
const maxBackgroundSpills = 2

func (p *Participant) spillInBackground(reserve func(count int) mvcc.Timestamp) {
	b := &backgroundSpill{relations: p.appended.Keys()}
	spill := p.txn.Spill
	runs := p.appended.Values()
	stamps := 0
	for _, run := range runs {
		stamps = max(stamps, run.Stamps())
	}
	first := reserve(stamps)
	earlier := slices.Clone(p.background)
	p.background = append(p.background, b)
	p.appended.Clear()
	b.done.Go(func() {
		b.err = p.Versions.SpillRuns(spill, runs, first)
		for _, e := range earlier {
			e.done.Wait()
		}
		p.Versions.SpilledRuns(spill, runs, b.err == nil)
	})
}

// AwaitSpill waits until all that was spilled is in the store.
func (p *Participant) AwaitSpill() error { return p.awaitSpillsBut(0) }

// awaitSpillsBut waits for all but the last few background spills. If one has failed, it waits for those too.
func (p *Participant) awaitSpillsBut(last int) error {
	for len(p.background) > last {
		oldest := p.background[0]
		oldest.done.Wait()
		if oldest.err != nil {
			p.background[len(p.background)-1].done.Wait() // each ends after those before it
			return oldest.err
		}
		p.background = slices.Delete(p.background, 0, 1)
	}
	return nil
}

// awaitSpillOf must precede a read of the relation that key belongs to.
func (p *Participant) awaitSpillOf(key []byte) error {
	for _, b := range p.background {
		if _, spilling := slices.BinarySearch(b.relations, borrowString(keyspace.RelationOf(key))); spilling {
			return p.AwaitSpill()
		}
	}
	return nil
}

// Spill moves the intents with keys from the given one up to the store, where
// each stands in for its own locks. reserve returns the first of count stamps.
// It does not wait for appended writes, so AwaitSpill must precede a commit.
func (p *Participant) Spill(from []byte, reserve func(count int) mvcc.Timestamp) error {
	indexed := p.indexedFrom(from)
	mayGoOn := maxBackgroundSpills - 1
	if len(indexed) > 0 { // an intent may replace an appended write, which the caches must hear of first
		mayGoOn = 0
	}
	if err := p.awaitSpillsBut(mayGoOn); err != nil {
		return err
	}
	if p.appended.Len() > 0 {
		p.spillInBackground(reserve)
	}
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

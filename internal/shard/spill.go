package shard

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/txdb/txdb/internal/mvcc"
)

// backgroundSpill stores appended intents while their transaction goes on
// loading. Nobody else can reach them, so only their owner's reads wait for it.
type backgroundSpill struct {
	stores []string
	done   sync.WaitGroup
	// err stays for the rest of the transaction, as the intents are gone.
	err error
}

func (p *Participant) spillBehind(spill *mvcc.Spill, writes []*mvcc.Write, first mvcc.Timestamp) {
	b := &backgroundSpill{}
	for _, run := range p.appended {
		b.stores = append(b.stores, run.store)
	}
	p.behind = b
	b.done.Go(func() {
		if b.err = p.Versions.Spill(spill, writes, first); b.err == nil {
			p.Versions.CacheLoad(spill, writes)
		}
	})
}

// AwaitSpill waits until all that was spilled is in the store.
func (p *Participant) AwaitSpill() error {
	if b := p.behind; b != nil {
		if b.done.Wait(); b.err != nil {
			return b.err
		}
		p.behind = nil
	}
	return nil
}

// awaitSpillOf precedes a read of the store that key belongs to.
func (p *Participant) awaitSpillOf(key []byte) error {
	if p.behind == nil || !slices.Contains(p.behind.stores, view(mvcc.StoreOf(key))) {
		return nil
	}
	return p.AwaitSpill()
}

// Spill moves the intents with keys from the given one up to the store, where
// each stands in for its own locks. reserve returns the first of count stamps.
// If all are appended ones it does not wait, so AwaitSpill must precede a commit.
func (p *Participant) Spill(from []byte, reserve func(count int) mvcc.Timestamp) error {
	if err := p.AwaitSpill(); err != nil {
		return err
	}
	indexed := p.indexedFrom(from)
	writes := p.spillable(indexed)
	if len(writes) == 0 {
		return nil
	}
	spill, first := p.txn.Spill, reserve(len(writes)+1)
	if len(indexed) == 0 {
		p.spillBehind(spill, writes, first)
	} else if err := p.Versions.Spill(spill, writes, first); err != nil {
		return err
	}
	redundant := p.takeRedundantLocks(from)
	p.mu.Lock()
	for _, in := range indexed {
		p.intents.Delete(view(in.Key))
	}
	p.mu.Unlock()
	p.log = slices.DeleteFunc(p.log, func(in *intent) bool { return !in.indexed || bytes.Compare(in.Key, from) >= 0 })
	p.appended = nil
	p.release(redundant)
	return nil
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

// spillable returns those intents, the ones they replaced and the appended ones,
// in the order that mvcc.Store.Spill wants.
func (p *Participant) spillable(indexed []*intent) []*mvcc.Write {
	latest := slices.Clone(indexed)
	slices.SortFunc(p.appended, func(a, b appendedRun) int { return strings.Compare(a.store, b.store) })
	for _, run := range p.appended {
		latest = append(latest, run.intents...)
	}
	if len(indexed) > 0 && len(latest) > len(indexed) {
		slices.SortFunc(latest, func(a, b *intent) int { return bytes.Compare(a.Key, b.Key) })
	}
	writes := make([]*mvcc.Write, 0, len(p.log))
	for _, in := range latest {
		for ; in != nil; in = in.earlier {
			writes = append(writes, &in.Write)
		}
	}
	return writes
}

package shard

import (
	"bytes"
	"slices"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
)

// intentBytes is what an intent is taken to cost beyond its key and value.
const intentBytes = 128

// intent is an uncommitted write. Other transactions read it under Shard.mu.
type intent struct {
	mvcc.Write
	owner      *Participant
	earlier    *intent // the same transaction's previous write of the key
	superseded bool
}

// slab allocates intents and their bytes in blocks that grow with use.
type slab struct {
	intents []intent
	bytes   []byte
}

func (p *Participant) newIntent(key []byte, c *mvcc.Content, statement uint32) *intent {
	s, size := &p.slab, len(key)+c.MaxSize()
	if len(s.intents) == cap(s.intents) {
		s.intents = make([]intent, 0, min(max(2*cap(s.intents), 4), 512))
	}
	if cap(s.bytes)-len(s.bytes) < size {
		s.bytes = make([]byte, 0, max(size, min(max(2*cap(s.bytes), 512), 64<<10)))
	}
	start := len(s.bytes)
	s.bytes = c.Append(append(s.bytes, key...))
	middle, end := start+len(key), len(s.bytes)
	w := mvcc.Write{Key: s.bytes[start:middle:middle], Change: s.bytes[middle:end:end], Statement: statement, Subtxn: p.txn.Subtxn}
	s.intents = append(s.intents, intent{Write: w, owner: p})
	in := &s.intents[len(s.intents)-1]
	p.log = append(p.log, in)
	p.txn.Bytes += size + intentBytes
	return in
}

// Write places an intent, unless another transaction's range lock is in the way:
// then it returns that transaction.
func (p *Participant) Write(key []byte, c mvcc.Content, statement uint32) (blocker uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexAppended(key)
	blocker = p.findRangeBlocker(interval.Range{Start: view(key)}, Write)
	if blocker != 0 {
		return blocker
	}
	earlier, _ := p.intents.Get(view(key))
	if earlier != nil {
		if earlier.owner != p {
			panic("shard: two transactions have intents on one key")
		}
		c.Follow(earlier.Change)
		earlier.superseded = true
	}
	in := p.newIntent(key, &c, statement)
	in.earlier = earlier
	p.intents.Set(view(in.Key), in)
	if n := len(p.locks); n > 0 {
		if last := &p.locks[n-1]; last.mode == Write && last.subtxn == in.Subtxn && last.lock.Key() == view(key) {
			last.used = true
		}
	}
	return 0
}

// seenBy returns the write of in's key that a reader is to see, if any.
func (in *intent) seenBy(p *Participant, r *mvcc.Reader) *mvcc.Write {
	if in.owner != p {
		if r.Dirty {
			return &in.Write
		}
		return nil
	}
	for ; in != nil; in = in.earlier {
		if in.Statement < r.Before {
			return &in.Write
		}
	}
	return nil
}

func (p *Participant) undoWrites(subtxn uint32) {
	for _, run := range p.appended.Values() {
		if !run.Undo(subtxn) {
			p.appended.Delete(run.Store)
		}
	}
	n := len(p.log)
	if n == 0 {
		return
	}
	p.mu.Lock()
	for ; n > 0 && p.log[n-1].Subtxn >= subtxn; n-- {
		if in := p.log[n-1]; in.earlier != nil {
			in.earlier.superseded = false
			p.intents.Set(view(in.earlier.Key), in.earlier)
		} else {
			p.intents.Delete(view(in.Key))
		}
	}
	p.mu.Unlock()
	clear(p.log[n:])
	p.log = p.log[:n]
}

// Writes returns the last write of each key in memory, in a slice that is good
// until the next call.
func (p *Participant) Writes() []*mvcc.Write {
	p.final = p.final[:0]
	for _, in := range p.log {
		if !in.superseded {
			p.final = append(p.final, &in.Write)
		}
	}
	for _, run := range p.appended.Values() {
		writes := slices.Collect(run.Writes())
		for i := range writes {
			p.final = append(p.final, &writes[i])
		}
	}
	if len(p.final) > 16 {
		// Pebble's memtable takes sorted keys much faster.
		slices.SortFunc(p.final, compareKeys)
	}
	return p.final
}

func compareKeys(a, b *mvcc.Write) int { return bytes.Compare(a.Key, b.Key) }

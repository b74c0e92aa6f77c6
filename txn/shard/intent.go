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
	superseded bool    // the transaction has written the key again
}

// The sizes of an arena's blocks, which double from the least to the most.
const (
	minArenaIntents, maxArenaIntents = 4, 512
	minArenaBytes, maxArenaBytes     = 512, 64 << 10
)

// intentArena allocates intents and their bytes in blocks. It holds the current ones.
type intentArena struct {
	intents []intent
	bytes   []byte
}

// makeRoom starts new blocks unless there is room for an intent with size bytes.
func (a *intentArena) makeRoom(size int) {
	if len(a.intents) == cap(a.intents) {
		a.intents = make([]intent, 0, min(max(2*cap(a.intents), minArenaIntents), maxArenaIntents))
	}
	if cap(a.bytes)-len(a.bytes) < size {
		next := min(max(2*cap(a.bytes), minArenaBytes), maxArenaBytes)
		a.bytes = make([]byte, 0, max(size, next))
	}
}

// newIntent copies a write into the arena, and adds it to the log.
func (p *Participant) newIntent(key []byte, c *mvcc.Content, statement uint32) *intent {
	a := &p.arena
	size := len(key) + c.MaxSize()
	a.makeRoom(size)
	start := len(a.bytes)
	a.bytes = append(a.bytes, key...)
	keyEnd := len(a.bytes)
	a.bytes = c.Append(a.bytes)
	end := len(a.bytes)

	w := mvcc.Write{Key: a.bytes[start:keyEnd:keyEnd], Change: a.bytes[keyEnd:end:end], Statement: statement, Subtxn: p.txn.Subtxn}
	a.intents = append(a.intents, intent{Write: w, owner: p})
	in := &a.intents[len(a.intents)-1]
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
	blocker = p.findRangeBlocker(interval.Range{Start: borrowString(key)}, Write)
	if blocker != 0 {
		return blocker
	}
	earlier, _ := p.intents.Get(borrowString(key))
	if earlier != nil {
		if earlier.owner != p {
			panic("shard: two transactions have intents on one key")
		}
		c.Absorb(earlier.Change)
		earlier.superseded = true
	}
	in := p.newIntent(key, &c, statement)
	in.earlier = earlier
	p.intents.Set(borrowString(in.Key), in)
	if n := len(p.locks); n > 0 {
		last := &p.locks[n-1]
		if last.mode == Write && last.subtxn == in.Subtxn && last.lock.Key() == borrowString(key) {
			last.hasIntent = true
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

// undoWrites removes the writes of the given subtransaction and later ones.
func (p *Participant) undoWrites(subtxn uint32) {
	for _, run := range p.appended.Values() {
		run.Undo(subtxn)
		if run.IsEmpty() {
			p.appended.Delete(run.Relation)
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
			p.intents.Set(borrowString(in.earlier.Key), in.earlier)
		} else {
			p.intents.Delete(borrowString(in.Key))
		}
	}
	p.mu.Unlock()
	clear(p.log[n:])
	p.log = p.log[:n]
}

// maxUnsortedWrites is how many writes are not worth sorting. Pebble's memtable takes
// sorted keys much faster.
const maxUnsortedWrites = 16

// AddToCommit makes Writes include a write that has no intent. The caller keeps others from writing its key.
func (p *Participant) AddToCommit(w *mvcc.Write) { p.added = append(p.added, w) }

// Writes returns the last write of each key in memory, in a slice that is good
// until the next call.
func (p *Participant) Writes() []*mvcc.Write {
	p.indexUnordered()
	p.final = append(p.final[:0], p.added...)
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
	if len(p.final) > maxUnsortedWrites {
		slices.SortFunc(p.final, compareKeys)
	}
	return p.final
}

func compareKeys(a, b *mvcc.Write) int { return bytes.Compare(a.Key, b.Key) }

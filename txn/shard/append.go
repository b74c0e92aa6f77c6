package shard

import (
	"cmp"
	"iter"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// Append is Write for a relation that nobody else can reach, of a key above all that were
// written there. It is how a new table is loaded. Such writes stay in a compact run, and
// become intents only if their owner reads or writes the relation in another way.
func (p *Participant) Append(key []byte, c *mvcc.Content, statement uint32) {
	p.appendTo(p.runOrNew(key), key, c, statement)
}

// TryAppendUnordered is Append for the insertion of any key, which is how a new index is
// built. The run is then sorted when it spills. It does nothing and reports false if the
// relation has intents here, since one of them might be of the same key.
func (p *Participant) TryAppendUnordered(key []byte, c *mvcc.Content, statement uint32) bool {
	run := p.runOf(key)
	if run == nil || !run.Unordered {
		if p.hasIntentsIn(keyspace.RelationOf(key)) {
			return false
		}
		run = p.runOrNew(key)
		run.Unordered = true
	}
	p.txn.AppendedUnordered = true
	p.appendTo(run, key, c, statement)
	return true
}

func (p *Participant) appendTo(run *mvcc.Run, key []byte, c *mvcc.Content, statement uint32) {
	run.Append(key, c, statement, p.txn.Subtxn)
	size := len(key) + c.MaxSize() + intentBytes
	if run.Unordered {
		size -= unorderedSavingBytes
	}
	p.txn.Bytes += size
	p.txn.AppendedBytes += size
}

// unorderedSavingBytes is how much less than an intent a write in an unordered run is charged,
// until it becomes one. Larger runs leave fewer overlapping files to merge.
const unorderedSavingBytes = intentBytes - mvcc.UnorderedWriteBytes

func (p *Participant) runOrNew(key []byte) *mvcc.Run {
	run := p.runOf(key)
	if run == nil {
		run = &mvcc.Run{Relation: string(keyspace.RelationOf(key))}
		p.appended.Set(run.Relation, run)
	}
	return run
}

func (p *Participant) hasIntentsIn(relation []byte) (found bool) {
	if len(p.log) == 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intents.Ascend(borrowString(relation), func(key string, _ *intent) bool {
		found = keyspace.RelationOf(key) == borrowString(relation)
		return false
	})
	return found
}

// Appended yields the appended writes of a relation that are still in memory, and are not intents.
func (p *Participant) Appended(relation []byte) iter.Seq[mvcc.Write] {
	if run := p.runOf(relation); run != nil {
		return run.Writes()
	}
	return func(func(mvcc.Write) bool) {}
}

// HasWrites reports whether the transaction has writes here that are in memory.
func (p *Participant) HasWrites() bool { return len(p.log) > 0 || p.appended.Len() > 0 }

// runOf returns the appended writes in key's relation, or nil.
func (p *Participant) runOf(key []byte) *mvcc.Run {
	run, _ := p.appended.Get(borrowString(keyspace.RelationOf(key)))
	return run
}

// indexUnordered makes intents of all unordered runs, which may have a key twice.
func (p *Participant) indexUnordered() {
	for _, run := range p.appended.Values() {
		if run.Unordered {
			p.mu.Lock()
			p.indexAppended([]byte(run.Relation))
			p.mu.Unlock()
		}
	}
}

// indexAppended makes intents of the appended writes in key's relation. p.mu must be held.
func (p *Participant) indexAppended(key []byte) {
	run := p.runOf(key)
	if run == nil {
		return
	}
	first := len(p.log)
	for w := range run.Writes() {
		in := &intent{Write: w, owner: p}
		p.log = append(p.log, in)
		if !run.Unordered {
			p.intents.Load(borrowString(in.Key), in)
			continue
		}
		p.txn.Bytes += unorderedSavingBytes
		in.earlier, _ = p.intents.Set(borrowString(in.Key), in)
		if in.earlier != nil {
			in.earlier.superseded = true
		}
	}
	p.appended.Delete(run.Relation)

	// A rollback needs the log in order of subtransaction, so sort the tail that is not.
	earliest := p.log[first].Subtxn
	for first > 0 && p.log[first-1].Subtxn > earliest {
		first--
	}
	slices.SortStableFunc(p.log[first:], func(a, b *intent) int { return cmp.Compare(a.Subtxn, b.Subtxn) })
}

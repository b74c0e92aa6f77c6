package shard

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// Append is Write for a relation that nobody else can reach, of a key above all that were
// written there. It is how a new table is loaded. Such writes stay in a compact run, and
// become intents only if their owner reads or writes the relation in another way.
func (p *Participant) Append(key []byte, c *mvcc.Content, statement uint32) {
	run := p.runOf(key)
	if run == nil {
		run = &mvcc.Run{Relation: string(keyspace.RelationOf(key))}
		p.appended.Set(run.Relation, run)
	}
	run.Append(key, c, statement, p.txn.Subtxn)
	size := len(key) + c.MaxSize() + intentBytes
	p.txn.Bytes += size
	p.txn.AppendedBytes += size
}

// hasWrites reports whether the transaction has writes here that are in memory.
func (p *Participant) hasWrites() bool { return len(p.log) > 0 || p.appended.Len() > 0 }

// runOf returns the appended writes in key's relation, or nil.
func (p *Participant) runOf(key []byte) *mvcc.Run {
	run, _ := p.appended.Get(borrowString(keyspace.RelationOf(key)))
	return run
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
		p.intents.Load(borrowString(in.Key), in)
	}
	p.appended.Delete(run.Relation)

	// A rollback needs the log in order of subtransaction, so sort the tail that is not.
	earliest := p.log[first].Subtxn
	for first > 0 && p.log[first-1].Subtxn > earliest {
		first--
	}
	slices.SortStableFunc(p.log[first:], func(a, b *intent) int { return cmp.Compare(a.Subtxn, b.Subtxn) })
}

package shard

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

// Append writes in a table that nobody else can reach, on a key above all that
// were written there. Such writes become intents only if their owner looks for them.
func (p *Participant) Append(key []byte, c *mvcc.Content, statement uint32) {
	run := p.runOf(key)
	if run == nil {
		run = &mvcc.Run{Store: string(keyspace.RelationOf(key))}
		p.appended.Set(run.Store, run)
	}
	run.Append(key, c, statement, p.txn.Subtxn)
	size := len(key) + c.MaxSize() + intentBytes
	p.txn.Bytes, p.txn.AppendedBytes = p.txn.Bytes+size, p.txn.AppendedBytes+size
}

func (p *Participant) hasWrites() bool { return len(p.log)+p.appended.Len() > 0 }

// runOf returns the appended writes in key's table, or nil.
func (p *Participant) runOf(key []byte) *mvcc.Run {
	run, _ := p.appended.Get(view(keyspace.RelationOf(key)))
	return run
}

// indexAppended makes intents of the appended writes in key's table. p.mu must be held.
func (p *Participant) indexAppended(key []byte) {
	run := p.runOf(key)
	if run == nil {
		return
	}
	first := len(p.log)
	for w := range run.Writes() {
		in := &intent{Write: w, owner: p}
		p.log = append(p.log, in)
		p.intents.Load(view(in.Key), in)
	}
	p.appended.Delete(run.Store)
	// A rollback needs the log in order of subtransaction.
	for earliest := p.log[first].Subtxn; first > 0 && p.log[first-1].Subtxn > earliest; {
		first--
	}
	slices.SortStableFunc(p.log[first:], func(a, b *intent) int { return cmp.Compare(a.Subtxn, b.Subtxn) })
}

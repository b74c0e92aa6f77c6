package shard

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/internal/mvcc"
)

// Append writes in a table that nobody else can reach, on a key above all that
// were written there. Such writes become intents only if their owner looks for them.
func (p *Participant) Append(key []byte, c *mvcc.Content, statement uint32) {
	i := p.runOf(key)
	if i < 0 {
		i, p.appended = len(p.appended), append(p.appended, &mvcc.Run{Store: string(mvcc.StoreOf(key))})
	}
	p.appended[i].Append(key, c, statement, p.txn.Epoch)
	size := len(key) + c.MaxSize() + intentBytes
	p.txn.Bytes, p.txn.Appended = p.txn.Bytes+size, p.txn.Appended+size
}

func (p *Participant) hasWrites() bool { return len(p.log)+len(p.appended) > 0 }

func (p *Participant) runOf(key []byte) int {
	for i, run := range slices.Backward(p.appended) {
		if run.Store == view(mvcc.StoreOf(key)) {
			return i
		}
	}
	return -1
}

// indexAppended makes intents of the appended writes in key's table. p.mu must be held.
func (p *Participant) indexAppended(key []byte) {
	i := p.runOf(key)
	if i < 0 {
		return
	}
	first := len(p.log)
	for w := range p.appended[i].Writes() {
		in := &intent{Write: w, owner: p}
		p.log = append(p.log, in)
		p.intents.Load(view(in.Key), in)
	}
	p.appended = slices.Delete(p.appended, i, i+1)
	// A rollback needs the log in order of epoch.
	for earliest := p.log[first].Epoch; first > 0 && p.log[first-1].Epoch > earliest; {
		first--
	}
	slices.SortStableFunc(p.log[first:], func(a, b *intent) int { return cmp.Compare(a.Epoch, b.Epoch) })
}

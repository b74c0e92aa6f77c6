package twopc

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Recover settles every commit that was under way, and leaves the log empty. A
// crash during recovery is harmless.
func Recover(stores []*storage.Store) (*Coordinator, error) {
	c := &Coordinator{stores: stores}
	entries, err := c.Log()
	if err != nil || len(entries) == 0 {
		return c, err
	}
	commits := map[uint64]mvcc.Timestamp{}
	for _, e := range entries {
		if e.IsDecision() {
			commits[e.Txn] = e.Commit
			c.decided = append(c.decided, decision{e.Txn, e.Shard})
		}
	}
	for _, e := range entries {
		if e.IsDecision() {
			continue
		}
		part := Part{Shard: e.Shard} // without a decision, it only deletes the prepare record
		if commits[e.Txn] != 0 {
			part.Writes = e.Writes
		}
		c.applyBatch(e.Txn, part, commits[e.Txn]).Write()
	}
	c.Forget()
	c.syncAll() // before transaction ids are used again
	return c, nil
}

// Log returns the prepare records and decisions in the stores.
func (c *Coordinator) Log() ([]Entry, error) {
	var entries []Entry
	for shard, store := range c.stores {
		for _, kind := range []storage.Kind{storage.PrepareRecord, storage.DecisionRecord} {
			records, err := store.LoadAll(kind)
			if err != nil {
				return nil, err
			}
			for _, r := range records {
				e, err := decodeEntry(shard, r)
				if err != nil {
					return nil, err
				}
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

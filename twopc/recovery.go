package twopc

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// Recover settles every commit that was under way, and leaves the log empty unless a store
// is left out. A crash during recovery is harmless.
func Recover(stores []*storage.Store) (*Coordinator, error) {
	c := &Coordinator{stores: stores}
	for shard, store := range stores {
		if store.IsLeftOut() {
			c.leftOut.add(shard)
		}
	}
	log, err := c.Log()
	if err != nil || len(log) == 0 {
		return c, err
	}
	if err := c.requireCoordinators(log); err != nil {
		return nil, err
	}
	c.recoverPrepares(log)
	newest, err := c.recoverVotes(log)
	if err != nil {
		return nil, err
	}
	c.syncAll() // before a settled time passes what was undone
	c.Forget(newest)
	c.syncAll() // before transaction ids are used again
	return c, nil
}

// PresumeVotes gives the empty store that stands in for a lost shard a vote for each commit
// that the shard took part in. Recover then keeps the commits that may have been acknowledged.
func PresumeVotes(stores []*storage.Store, lost int) error {
	log, err := (&Coordinator{stores: stores}).Log()
	presumed := map[mvcc.Timestamp]bool{}
	b := stores[lost].NewBatch()
	for _, e := range log {
		if e.Kind == storage.VoteRecord && e.Shards.Has(lost) && !presumed[e.Commit] {
			presumed[e.Commit] = true
			vote := appendVote(nil, e.Txn, e.Shards, nil)
			b.Put(storage.Record{Kind: storage.VoteRecord, Name: recordName(uint64(e.Commit)), Value: vote})
		}
	}
	b.Write()
	return err
}

// Log returns the votes, prepare records and decisions in the stores that are not left out.
func (c *Coordinator) Log() ([]Entry, error) {
	var entries []Entry
	for shard, store := range c.stores {
		if c.leftOut.Has(shard) {
			continue
		}
		for _, kind := range []storage.Kind{storage.VoteRecord, storage.PrepareRecord, storage.DecisionRecord} {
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

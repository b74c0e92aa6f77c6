package txn

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/ssi"
)

// maxUnindexedStores is how many stores a transaction searches linearly.
const maxUnindexedStores = 16

// storeUse is what a transaction has done to one table or index.
type storeUse struct {
	prefix [keyspace.RelationPrefixLen]byte
	// private means that this transaction made the store, so nobody else can
	// reach it, and writes need no locks.
	private   bool
	dropped   bool
	dropEpoch uint32
	writes    int64
	replaces  bool   // some write leaves an old version behind
	grows     bool   // some write is no deletion
	greatest  []byte // of the keys written
}

// findStore returns the record of key's store, or nil. It is good until the
// next call to useStore.
func (t *Txn) findStore(key []byte) *storeUse {
	if keyspace.IsCatalog(key) {
		return nil
	}
	prefix := [keyspace.RelationPrefixLen]byte(key)
	if t.storeIndex != nil {
		if i, ok := t.storeIndex[string(prefix[:])]; ok {
			return &t.stores[i]
		}
		return nil
	}
	for i := range t.stores {
		if t.stores[i].prefix == prefix {
			return &t.stores[i]
		}
	}
	return nil
}

// useStore is findStore, but adds a missing record. A catalog key has none.
func (t *Txn) useStore(key []byte) *storeUse {
	if s := t.findStore(key); s != nil || keyspace.IsCatalog(key) {
		return s
	}
	t.stores = append(t.stores, storeUse{prefix: [keyspace.RelationPrefixLen]byte(key)})
	if len(t.stores) > maxUnindexedStores {
		if t.storeIndex == nil {
			t.storeIndex = map[string]int{}
		}
		for i := len(t.storeIndex); i < len(t.stores); i++ {
			t.storeIndex[string(t.stores[i].prefix[:])] = i
		}
	}
	return &t.stores[len(t.stores)-1]
}

func (s *storeUse) isPrivate() bool { return s != nil && s.private }

// extends reports whether key lies above everything in a private store.
func (s *storeUse) extends(key []byte) bool {
	return s.isPrivate() && bytes.Compare(key, s.greatest) > 0
}

func (s *storeUse) noteWrite(key []byte, c *mvcc.Content) {
	if s == nil {
		return
	}
	s.writes++
	s.grows = s.grows || c.Live
	s.replaces = s.replaces || c.Fate != mvcc.Inserted
	if bytes.Compare(key, s.greatest) > 0 {
		s.greatest = append(s.greatest[:0], key...)
	}
}

// CreateRelation declares that this transaction made the store: it is empty and nobody
// else can reach it, so loading it needs no locks, and no reads while keys ascend.
func (t *Txn) CreateRelation(storePrefix []byte) {
	if s := t.useStore(storePrefix); s.writes == 0 {
		s.private = true
	}
}

// DropRelation removes the store's data if the transaction commits. The caller
// holds AccessExclusive. For SSI it is a write to everything in the store; a
// failure surfaces at the next read, write or commit.
func (t *Txn) DropRelation(storePrefix []byte) {
	defer t.db.stopOnPanic()
	s := t.useStore(storePrefix)
	if !s.dropped {
		s.dropped, s.dropEpoch = true, t.state.Epoch
	}
	if t.ssi != nil && !s.private && t.db.ssi.Write(t.ssi, ssi.WholeStore(string(storePrefix)), t.state.Epoch, ssi.AnyRow) != nil {
		t.db.ssi.Doom(t.ssi)
	}
}

// TransferReadMarks makes every SSI read of a store that is going away count as a read
// of a whole table.
func (t *Txn) TransferReadMarks(indexPrefix, tablePrefix []byte) {
	defer t.db.stopOnPanic()
	t.db.ssi.Widen(string(indexPrefix), string(tablePrefix))
}

func (t *Txn) undoStores(epoch uint32) {
	for i := range t.stores {
		s := &t.stores[i]
		s.dropped = s.dropped && s.dropEpoch < epoch
	}
}

// leastSpillBytes is a transaction's share when its client is refused memory.
const leastSpillBytes = 1 << 20

// limitMemory spills and escalates once the transaction has outgrown its share.
// A load in key order spills sooner, as that goes on beside it and leaves less for the commit.
func (t *Txn) limitMemory() error {
	s, share := t.state, t.db.cfg.SpillBytes
	if t.memory.Cover(t.client.memory, int64(s.Bytes)) != nil {
		share = min(share, leastSpillBytes)
	}
	if s.Bytes < share && (s.Appended < share/4 || s.Bytes-s.Appended > share/64) {
		return nil
	}
	return t.spill()
}

// spill moves all writes but the catalog's to the stores, durably, and escalates
// the locks that remain.
func (t *Txn) spill() error {
	t.client.session.CloseGate(t.ID())
	if slices.ContainsFunc(t.stores, func(s storeUse) bool { return s.writes > 0 }) {
		if err := t.checkSpace(); err != nil {
			return err
		}
		if t.state.Spill == nil {
			t.state.Spill = t.db.spills.Start(t.db.clock.Reserve(1), t.ID())
		}
	}
	for _, p := range t.parts {
		if err := p.Spill([]byte{keyspace.Relations}, t.db.clock.Reserve); err != nil {
			return storageError(err)
		}
		p.Escalate()
	}
	t.state.Bytes, t.state.Appended = 0, 0
	t.memory.Release()
	return nil
}

// awaitSpill waits for every shard, and returns the first failure.
func (t *Txn) awaitSpill() (err error) {
	for _, p := range t.parts {
		err = cmp.Or(err, p.AwaitSpill())
	}
	return storageError(err)
}

// discardSpilled schedules the removal of what an aborted transaction spilled.
func (t *Txn) discardSpilled() {
	for _, s := range t.stores {
		if s.private {
			t.db.janitor.drop(string(s.prefix[:]))
		} else {
			t.db.sweep(s.prefix[:], 0)
		}
	}
}

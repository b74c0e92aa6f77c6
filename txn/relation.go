package txn

import (
	"bytes"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/ssi"
)

// maxUnindexedRelations is how many relations a transaction searches one by one.
const maxUnindexedRelations = 16

// relationPrefix is what all keys of a table or index start with.
type relationPrefix = [keyspace.RelationPrefixLen]byte

// relationUse is what a transaction has done to one table or index.
type relationUse struct {
	prefix relationPrefix
	// private means that this transaction created the relation, so nobody else can
	// reach it, and writes need no locks.
	private     bool
	dropped     bool
	dropSubtxn  uint32 // the subtransaction that dropped it
	writes      int64
	replaces    bool   // some write leaves an old version behind
	grows       bool   // some write is not a deletion
	greatestKey []byte // of those written

	// Of a private relation: see keyHashes.
	hashes      *keyHashes
	triedHashes bool
}

// findRelation returns the use of the relation that key belongs to, or nil if there is
// none or key is in the catalog. The result is valid until the next call to useRelation.
func (t *Txn) findRelation(key []byte) *relationUse {
	if keyspace.IsCatalog(key) {
		return nil
	}
	prefix := relationPrefix(key)
	if t.relationIndex != nil {
		if i, ok := t.relationIndex[string(prefix[:])]; ok {
			return &t.relations[i]
		}
		return nil
	}
	for i := range t.relations {
		if t.relations[i].prefix == prefix {
			return &t.relations[i]
		}
	}
	return nil
}

// useRelation is findRelation, but adds the relation if it is missing.
func (t *Txn) useRelation(key []byte) *relationUse {
	if r := t.findRelation(key); r != nil || keyspace.IsCatalog(key) {
		return r
	}
	t.relations = append(t.relations, relationUse{prefix: relationPrefix(key)})
	if len(t.relations) > maxUnindexedRelations {
		if t.relationIndex == nil {
			t.relationIndex = map[string]int{}
		}
		for i := len(t.relationIndex); i < len(t.relations); i++ {
			t.relationIndex[string(t.relations[i].prefix[:])] = i
		}
	}
	return &t.relations[len(t.relations)-1]
}

// isPrivate reports whether the transaction created the relation. r may be nil.
func (r *relationUse) isPrivate() bool { return r != nil && r.private }

// isAboveAll reports whether key lies above everything in a private relation, so that
// it is certainly absent. r may be nil.
func (r *relationUse) isAboveAll(key []byte) bool {
	return r.isPrivate() && bytes.Compare(key, r.greatestKey) > 0
}

// recordWrite does nothing if r is nil.
func (r *relationUse) recordWrite(key []byte, c *mvcc.Content) {
	if r == nil {
		return
	}
	r.writes++
	r.grows = r.grows || c.Live
	r.replaces = r.replaces || c.Kind != mvcc.Inserted
	if bytes.Compare(key, r.greatestKey) > 0 {
		r.greatestKey = append(r.greatestKey[:0], key...)
	}
}

// CreateRelation declares that this transaction made a table or index. It is empty and
// nobody else can reach it, so loading it needs no locks, and mostly no reads.
func (t *Txn) CreateRelation(prefix []byte) {
	r := t.useRelation(prefix)
	if r.writes == 0 {
		r.private = true
	}
}

// DropRelation removes the data of a table or index if the transaction commits. The
// caller holds AccessExclusive. For SSI it is a write to every key of the relation. If
// that conflicts, the next read, write or commit fails.
func (t *Txn) DropRelation(prefix []byte) {
	defer pgerr.OnPanic(t.db.stopProcess)
	r := t.useRelation(prefix)
	if !r.dropped {
		r.dropped = true
		r.dropSubtxn = t.state.Subtxn
	}
	if t.ssi == nil || r.private {
		return
	}
	if err := t.db.ssi.Write(t.ssi, ssi.WholeRelation(string(prefix)), t.state.Subtxn, ssi.AnyRow); err != nil {
		t.db.ssi.Doom(t.ssi)
	}
}

// TransferReadMarks makes every SSI read of an index that is going away count as a read
// of its whole table.
func (t *Txn) TransferReadMarks(indexPrefix, tablePrefix []byte) {
	defer pgerr.OnPanic(t.db.stopProcess)
	t.db.ssi.TransferReadMarks(string(indexPrefix), string(tablePrefix))
}

// undoDrops forgets the drops of the given subtransaction and later ones.
func (t *Txn) undoDrops(subtxn uint32) {
	for i := range t.relations {
		if r := &t.relations[i]; r.dropSubtxn >= subtxn {
			r.dropped = false
		}
	}
}

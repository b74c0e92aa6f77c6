package txn

import "hash/maphash"

// keyHashes holds a hash of every key that a transaction has written to a relation of its
// own making. A key whose hash is missing is certainly absent, so a unique index can be
// built from unsorted rows without reading it.
type keyHashes struct {
	seed  maphash.Seed
	slots []uint64 // open addressing; 0 is empty
	count int
}

const (
	minHashSlots  = 64
	hashSlotBytes = 8
)

func newKeyHashes() *keyHashes {
	return &keyHashes{seed: maphash.MakeSeed(), slots: make([]uint64, minHashSlots)}
}

func (h *keyHashes) hash(key []byte) uint64 { return max(maphash.Bytes(h.seed, key), 1) }

// find returns the slot that has a hash, or else the empty one where it belongs.
func (h *keyHashes) find(hash uint64) *uint64 {
	mask := uint64(len(h.slots) - 1)
	i := hash & mask
	for h.slots[i] != 0 && h.slots[i] != hash {
		i = (i + 1) & mask
	}
	return &h.slots[i]
}

// lacks reports that key was never added. h may be nil, and then knows nothing.
func (h *keyHashes) lacks(key []byte) bool { return h != nil && *h.find(h.hash(key)) == 0 }

func (h *keyHashes) isFull() bool { return h.count >= len(h.slots)/4*3 }

func (h *keyHashes) bytes() int { return len(h.slots) * hashSlotBytes }

// add needs h not to be full.
func (h *keyHashes) add(key []byte) {
	hash := h.hash(key)
	if slot := h.find(hash); *slot == 0 {
		*slot = hash
		h.count++
	}
}

func (h *keyHashes) grow() {
	old := h.slots
	h.slots = make([]uint64, 2*len(old))
	for _, hash := range old {
		if hash != 0 {
			*h.find(hash) = hash
		}
	}
}

// isUnwritten reports, without a read, that a key of a private relation is certainly absent. r may be nil.
func (t *Txn) isUnwritten(r *relationUse, key []byte) bool {
	if !r.isPrivate() {
		return false
	}
	if r.isAboveAll(key) {
		return true
	}
	if !r.triedHashes {
		t.startHashing(r)
	}
	return r.hashes.lacks(key)
}

// startHashing is for the first key that is out of order, so that a sorted load pays nothing.
// It fails if some earlier key is no longer among the appended writes.
func (t *Txn) startHashing(r *relationUse) {
	r.triedHashes = true
	r.hashes = newKeyHashes()
	t.hashBytes += r.hashes.bytes()
	var found int64
	for _, p := range t.parts {
		for w := range p.Appended(r.prefix[:]) {
			t.addHash(r, w.Key)
			found++
		}
	}
	if found != r.writes {
		t.stopHashing(r)
	}
}

// addHash notes a written key. It gives up on the relation's hashes when all of the
// transaction's would outgrow Config.SpillBytes, or when its client is refused memory.
func (t *Txn) addHash(r *relationUse, key []byte) {
	h := r.hashes
	if h == nil {
		return
	}
	if h.isFull() {
		wanted := t.hashBytes + h.bytes()
		if wanted > t.db.cfg.SpillBytes || t.hashMemory.Cover(t.client.memory, int64(wanted)) != nil {
			t.stopHashing(r)
			return
		}
		t.hashBytes = wanted
		h.grow()
	}
	h.add(key)
}

func (t *Txn) stopHashing(r *relationUse) {
	if r.hashes != nil {
		t.hashBytes -= r.hashes.bytes()
		r.hashes = nil
	}
}

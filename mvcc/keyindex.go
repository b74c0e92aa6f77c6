package mvcc

// keyIndex maps the hashes of a stripe's keys to the low half of their addresses. It takes
// half the memory of a Go map, and a lookup touches one cache line in place of several.
type keyIndex struct {
	slots []indexSlot // probed linearly; the length is a power of two
	count int
}

// indexSlot is empty if its hash is 0, which no key has.
type indexSlot struct{ hash, address uint32 }

const (
	minIndexSlots  = 16
	indexSlotBytes = 8
)

func newKeyIndex() keyIndex { return keyIndex{slots: make([]indexSlot, minIndexSlots)} }

func (x *keyIndex) bytes() int { return len(x.slots) * indexSlotBytes }

// position returns the slot that has a hash, or else the empty one where it belongs.
func (x *keyIndex) position(hash uint32) uint32 {
	mask := uint32(len(x.slots) - 1)
	i := hash & mask
	for x.slots[i].hash != hash && x.slots[i].hash != 0 {
		i = (i + 1) & mask
	}
	return i
}

func (x *keyIndex) get(hash uint32) (address uint32, found bool) {
	slot := x.slots[x.position(hash)]
	return slot.address, slot.hash != 0
}

func (x *keyIndex) has(hash uint32) bool { return x.slots[x.position(hash)].hash != 0 }

func (x *keyIndex) set(hash, address uint32) {
	slot := &x.slots[x.position(hash)]
	if slot.hash == 0 {
		x.count++
	}
	*slot = indexSlot{hash, address}
	if x.count > len(x.slots)/4*3 {
		x.grow()
	}
}

func (x *keyIndex) grow() {
	old := x.slots
	x.slots = make([]indexSlot, 2*len(old))
	for _, slot := range old {
		if slot.hash != 0 {
			x.slots[x.position(slot.hash)] = slot
		}
	}
}

// remove closes the hole that it makes, so that no search ends there too soon.
func (x *keyIndex) remove(hash uint32) {
	hole := x.position(hash)
	if x.slots[hole].hash == 0 {
		return
	}
	mask := uint32(len(x.slots) - 1)
	for i := (hole + 1) & mask; x.slots[i].hash != 0; i = (i + 1) & mask {
		fromHome, fromHole := (i-x.slots[i].hash)&mask, (i-hole)&mask
		if fromHome >= fromHole {
			x.slots[hole] = x.slots[i]
			hole = i
		}
	}
	x.slots[hole] = indexSlot{}
	x.count--
}

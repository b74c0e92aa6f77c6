// Package mvcc keeps the versions of one shard's keys and collects the old
// ones. It is internal to txdb.
//
// A version is filed under its key and a stamp, newest first. The stamp is
// normally the commit timestamp. A transaction too large for memory instead
// spills its writes early, stamped with the time of the spill and tagged with a
// Spill, which later gives them all their commit timestamp at once:
//
//	key a   stamp 50, spill 50 (committed at 70)   stamp 40   stamp 10
//	key b   stamp 60, spill 60 (running)           stamp 20
//
// A snapshot at 65 reads a at 40 and b at 20. Stamps order a key's versions as
// their commits do, because nobody else can write the key between a spill and
// its commit. So spilled versions never have to be rewritten. Those of a spill
// that was rolled back are void: nobody sees them, and collection removes them.
//
// A Versions is read through Get, Since and Scan, with a Reader that says what is
// visible. A commit writes through Stage and then reports to Applied. Collect removes
// old versions. Four structures in memory speed up reads and never change their
// result: keyCache, pageCache, gaps and Filter.
package mvcc

import (
	"encoding/binary"
	"math"
)

// Timestamp orders commits. It is close to nanoseconds since 1970.
type Timestamp uint64

// Latest is above every commit.
const Latest Timestamp = math.MaxUint64

// Place is a slot or a pinned shard. This package only stores it.
type Place int16

// ChangeKind is what a version did to the row that its key held before. A key is not
// a row's identity: one version can delete a row and hold a new one.
type ChangeKind uint8

// The kinds, in rising order of what they conflict with.
const (
	Inserted   ChangeKind = iota // there was no row
	Updated                      // columns changed, but no referencable key
	KeyUpdated                   // a referencable key changed
	Moved                        // the row went to another key
	Deleted
)

// EndsRow reports whether the earlier row is no longer under this key.
func (k ChangeKind) EndsRow() bool { return k >= Moved }

var kindNames = [...]string{Inserted: "insert", Updated: "update", KeyUpdated: "key update", Moved: "move", Deleted: "delete"}

func (k ChangeKind) String() string { return kindNames[k] }

// Change is the content of a version, in its stored form:
//
//	flags(1) place(2) [if Moved: place(2) length(2) key] value
type Change []byte

// The bits of a Change's first byte.
const (
	kindMask     = 0x07
	liveFlag     = 0x08
	reservedFlag = 0x10
	spilledFlag  = 0x80 // starts a spill tag, which the Change follows
)

const (
	headerLen     = 3 // flags and place
	moveHeaderLen = 4 // the place and the key length of a move's destination
)

// Content is a Change taken apart.
type Content struct {
	Kind     ChangeKind
	Place    Place
	Live     bool // the key holds Value afterwards
	Reserved bool // only reservations have changed the row
	Value    []byte
	MovedTo  Place
	MovedKey []byte
}

// MaxSize bounds the length of the encoded Change.
func (c *Content) MaxSize() int { return headerLen + moveHeaderLen + len(c.MovedKey) + len(c.Value) }

// Append encodes c after dst.
func (c *Content) Append(dst []byte) []byte {
	flags := byte(c.Kind)
	if c.Live {
		flags |= liveFlag
	}
	if c.Reserved {
		flags |= reservedFlag
	}
	dst = append(dst, flags)
	dst = binary.BigEndian.AppendUint16(dst, uint16(c.Place))
	if c.Kind == Moved {
		dst = binary.BigEndian.AppendUint16(dst, uint16(c.MovedTo))
		dst = binary.BigEndian.AppendUint16(dst, uint16(len(c.MovedKey)))
		dst = append(dst, c.MovedKey...)
	}
	return append(dst, c.Value...)
}

// Absorb makes c stand for itself and for an earlier write of the key by the same
// transaction, since only the last write is committed. Its Kind goes on saying what became
// of the row that others knew. If both writes end a row, c's own form is kept in place of
// a value: see Change.Last.
func (c *Content) Absorb(earlier Change) {
	if earlier.Kind().EndsRow() && !c.Live {
		c.Value = c.Append(nil)
	}
	if kind := earlier.Kind(); kind.EndsRow() || kind > c.Kind {
		c.Kind = kind
		if kind == Moved {
			c.MovedTo, c.MovedKey = earlier.Destination()
		}
	}
}

// Kind tells what became of the key's earlier row.
func (c Change) Kind() ChangeKind { return ChangeKind(c[0] & kindMask) }

// Live reports whether the key holds a value. The nil Change holds none.
func (c Change) Live() bool { return len(c) > 0 && c[0]&liveFlag != 0 }

// Reserved reports whether the version differs from the one before only by reservations.
func (c Change) Reserved() bool { return c[0]&reservedFlag != 0 }

// Place returns where the key lives.
func (c Change) Place() Place { return Place(binary.BigEndian.Uint16(c[1:])) }

// Destination returns where a Moved row went.
func (c Change) Destination() (Place, []byte) {
	const keyStart = headerLen + moveHeaderLen
	place := Place(binary.BigEndian.Uint16(c[headerLen:]))
	keyEnd := keyStart + int(binary.BigEndian.Uint16(c[headerLen+2:]))
	return place, c[keyStart:keyEnd:keyEnd]
}

// Last returns, of a Change that is not live, what became of the last row under
// the key. That is not the earlier row if one transaction has used the key again.
func (c Change) Last() Change {
	if own := c.Value(); len(own) > 0 {
		return own
	}
	return c
}

// Value returns the value of a live Change.
func (c Change) Value() []byte {
	start := headerLen
	if c.Kind() == Moved {
		_, key := c.Destination()
		start += moveHeaderLen + len(key)
	}
	return c[start:len(c):len(c)]
}

// Write is a Change to a key that has no timestamp yet.
type Write struct {
	Key       []byte
	Change    Change
	Statement uint32 // the statement that made it
	Subtxn    uint32 // the subtransaction that made it
}

// Version is a Change that is in the store. The zero Version means none.
type Version struct {
	Change
	Stamp  Timestamp
	Commit Timestamp // 0 while its transaction runs

	// Set while its transaction runs.
	Spill     *Spill
	Statement uint32
}

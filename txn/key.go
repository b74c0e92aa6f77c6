package txn

import (
	"github.com/cespare/xxhash/v2"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// MaxKeyBytes is the longest key that callers may pass.
const MaxKeyBytes = 8 << 10

// Timestamp orders commits and snapshots.
type Timestamp = mvcc.Timestamp

// Place is where a key lives: a slot or a pinned shard. It is stored with each
// version, so that slots can be moved.
type Place = mvcc.Place

// Everywhere is the Place of a Span that covers all shards.
const Everywhere Place = -1

// SlotOf returns the slot of the keys with the given encoded first column.
func SlotOf(firstColumn []byte) Place { return Place(xxhash.Sum64(firstColumn) % storage.Slots) }

// Pinned returns the Place that always means one shard.
func Pinned(shard int) Place { return Place(storage.Slots + shard) }

// ShardOf returns the shard of a Place other than Everywhere.
func (db *DB) ShardOf(place Place) int { return db.dir.ShardOf(int(place)) }

// Ref names the version of a key that was read. Version is 0 for an own write.
type Ref struct {
	Place   Place
	Key     []byte
	Version Timestamp
}

// Entry is a key and its value. Neither is changed or reused afterwards.
type Entry struct {
	Ref
	Value []byte
}

func entryOf(row *mvcc.Row) Entry {
	return Entry{Ref{row.Change.Place(), row.Key, row.Commit}, row.Change.Value()}
}

// Span is the keys in [Start, End) at a Place.
type Span struct {
	Place      Place
	Start, End []byte
	Reverse    bool
	Limit      int  // how many rows are probably wanted; 0 if unknown
	ForWrite   bool // the rows are read in order to lock or write them
	// Delegation, if set, may spare visits to rows of a shard on another node.
	Delegation Delegation
}

package txn

import (
	"bytes"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// MaxKeyBytes is the longest key that callers may pass.
const MaxKeyBytes = 8 << 10

// Timestamp orders commits and snapshots.
type Timestamp = mvcc.Timestamp

// Place says which shard a key lives on. It is a hash slot, which the data directory maps
// to a shard, or it is pinned to one shard. It is stored with each version, so that slots
// can be moved.
type Place = mvcc.Place

// Everywhere is the Place of a Span that covers all shards.
const Everywhere Place = -1

// SlotOf returns the slot of the keys with the given encoded first column.
func SlotOf(firstColumn []byte) Place { return Place(xxhash.Sum64(firstColumn) % storage.Slots) }

// Pinned returns the Place that always means one shard.
func Pinned(shard int) Place { return Place(storage.Slots + shard) }

// ShardOf returns the shard of a Place other than Everywhere.
func (db *DB) ShardOf(place Place) int { return db.dir.ShardOf(int(place)) }

// Ref names the version of a key that was read.
type Ref struct {
	Place   Place
	Key     []byte
	Version Timestamp // when it was committed; 0 for the transaction's own write
}

// Entry is a key and its value. Neither is changed or reused afterwards.
type Entry struct {
	Ref
	Value []byte
}

// newEntry returns the entry of a live version, with a copy of key.
func newEntry(key []byte, change mvcc.Change, commit Timestamp) Entry {
	return Entry{Ref{Place: change.Place(), Key: bytes.Clone(key), Version: commit}, change.Value()}
}

// singleKey returns the range that holds only key.
func singleKey(key []byte) interval.Range { return interval.Range{Start: string(key)} }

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

// TimeOf returns the moment, in UTC, that a timestamp stands for.
func TimeOf(ts Timestamp) time.Time { return time.Unix(0, int64(ts)).UTC() }

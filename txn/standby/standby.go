// Package standby says which moments a node can read from its own replicas, without the
// SQL leader. It is internal to txdb.
//
// Each replica has applied its shard's log up to some point, and those points differ. So
// the SQL leader regularly writes a closed time to every shard: a time up to which all
// commits precede it in that shard's log. A standby reads at the least closed time
// among its replicas, or before. So does the rescue of a cluster that has lost its majority.
package standby

import (
	"errors"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
)

// The names of two records, of kind storage.GarbageRecord, that every shard has.
const (
	// closedName holds the closed time.
	closedName = "closed"
	// droppedName holds a time up to which dropped relations may be gone from the shard.
	droppedName = "dropped"
)

// ErrReplicasApart says that a standby's replicas have no moment in common.
var ErrReplicasApart = errors.New("the replicas are too far apart to be read together")

// CloseTime offers a new closed time to the stores, and returns it.
func CloseTime(c *clock.Clock, stores []*storage.Store) mvcc.Timestamp {
	closed := c.Tick() // a new timestamp, or an idle cluster's time would stand still
	c.AwaitDurable(closed)
	var batches []storage.Batch
	for _, store := range stores {
		b := store.NewBatch()
		b.Put(storage.NumberRecord(storage.GarbageRecord, closedName, uint64(closed)))
		batches = append(batches, b)
	}
	storage.OfferAll(batches...)
	return closed
}

// DroppedRecord returns the record that must be written along with the removal of
// relations that were dropped by the given closed time.
func DroppedRecord(closed mvcc.Timestamp) storage.Record {
	return storage.NumberRecord(storage.GarbageRecord, droppedName, uint64(closed))
}

// LoadTimes returns the oldest snapshot that a store has all the data of, and its closed time. Either may be 0.
func LoadTimes(store *storage.Store) (oldest, closed mvcc.Timestamp, err error) {
	closedAt, closedErr := store.LoadNumber(storage.GarbageRecord, closedName)
	dropped, droppedErr := store.LoadNumber(storage.GarbageRecord, droppedName)
	horizon, horizonErr := mvcc.LoadHorizon(store)
	return max(horizon, mvcc.Timestamp(dropped)), mvcc.Timestamp(closedAt), errors.Join(closedErr, droppedErr, horizonErr)
}

// OnlyMoment returns the records that make a store serve one snapshot, whatever it holds.
func OnlyMoment(at mvcc.Timestamp) []storage.Record {
	return []storage.Record{storage.NumberRecord(storage.GarbageRecord, closedName, uint64(at)), DroppedRecord(at), mvcc.HorizonRecord(at)}
}

// ReadableTimes returns the oldest and the newest snapshot that the replicas on this
// node can serve together. It passes over shards that have no replica here.
func ReadableTimes(stores []*storage.Store) (oldest, newest mvcc.Timestamp, err error) {
	newest = mvcc.Latest
	var lastDrop mvcc.Timestamp
	for _, store := range stores {
		closed, closedErr := store.LoadNumber(storage.GarbageRecord, closedName)
		if pgerr.Is(closedErr, pgerr.CannotConnectNow) {
			continue
		}
		dropped, droppedErr := store.LoadNumber(storage.GarbageRecord, droppedName)
		horizon, horizonErr := mvcc.LoadHorizon(store)
		if err := errors.Join(closedErr, droppedErr, horizonErr); err != nil {
			return 0, 0, err
		}
		oldest = max(oldest, horizon)
		newest = min(newest, mvcc.Timestamp(closed))
		lastDrop = max(lastDrop, mvcc.Timestamp(dropped))
	}
	// The catalog is read at newest, and must not name a table that is gone.
	if newest == 0 || newest < max(lastDrop, oldest) {
		return 0, 0, ErrReplicasApart
	}
	return oldest, newest, nil
}

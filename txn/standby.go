package txn

import (
	"errors"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/arbiter"
)

// A standby is a DB on frozen replicas, each as far as it had got. Two records in
// every shard say which moments they can serve together.
const (
	// closedName: every commit up to this time is in the shard.
	closedName = "closed"
	// droppedName: stores that were dropped up to this time may be gone from the shard.
	droppedName = "dropped"
)

// ErrReplicasApart says that a standby's replicas have no moment in common.
var ErrReplicasApart = errors.New("the replicas are too far apart to be read together")

// closeTime tells the replicas how far they are complete, and returns that time.
func (db *DB) closeTime() Timestamp {
	closed := db.clock.Tick() // or an idle cluster's time would stand still
	db.clock.AwaitDurable(closed)
	var batches []storage.Batch
	for _, disk := range db.dir.Stores {
		b := disk.NewBatch()
		b.Put(storage.NumberRecord(storage.GarbageRecord, closedName, uint64(closed)))
		batches = append(batches, b)
	}
	storage.WriteAll(batches...)
	return closed
}

// standbyClock returns a clock that stands at the latest moment that the replicas
// on this node all have, and the time before which they may lack versions.
func (db *DB) standbyClock(versions []*mvcc.Versions) (clock *arbiter.Clock, horizon Timestamp, err error) {
	closed, dropped := latest, Timestamp(0)
	for i, disk := range db.dir.Stores {
		complete, err := disk.LoadNumber(storage.GarbageRecord, closedName)
		if pgerr.Is(err, pgerr.CannotConnectNow) {
			continue // not on this node: reading it fails
		}
		gone, droppedErr := disk.LoadNumber(storage.GarbageRecord, droppedName)
		collected, collectedErr := versions[i].Collected()
		err = errors.Join(err, droppedErr, collectedErr)
		if err != nil {
			return nil, 0, err
		}
		closed, dropped, horizon = min(closed, Timestamp(complete)), max(dropped, Timestamp(gone)), max(horizon, collected)
	}
	// The catalog is read at closed, and must not name a table that is gone.
	if closed == 0 || closed < max(dropped, horizon) {
		return nil, 0, ErrReplicasApart
	}
	return arbiter.StoppedClock(closed), horizon, nil
}

// Standby reports whether the DB serves only the past, from this node's replicas.
func (db *DB) Standby() bool { return db.cfg.Standby }

// Serves reports whether a standby holds the given moment.
func (db *DB) Serves(moment Timestamp) bool {
	return db.arbiter.AdvanceHorizon(0) <= moment && moment <= db.clock.Durable()
}

// needPresent refuses, on a standby, what depends on the cluster as it is now.
func (db *DB) needPresent() error {
	if !db.cfg.Standby {
		return nil
	}
	return pgerr.New(pgerr.CannotConnectNow, "this needs the cluster's arbiter, but this node is answering from its own replicas").
		WithDetail("It does so for AS OF SYSTEM TIME, and while it cannot reach a majority of the nodes. They are complete up to %s.",
			TimeOf(db.clock.Durable()).UTC().Format(MomentFormat)).
		WithHint("Use a transaction that is not AS OF SYSTEM TIME, on a node that has a majority, or only read from before that moment.")
}

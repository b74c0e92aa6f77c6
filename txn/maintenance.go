package txn

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/standby"
)

const (
	defaultMaintenancePeriod = 200 * time.Millisecond
	// replicaHistory is the least history that a cluster keeps. Replicas of different shards that
	// stop less than this far apart still have a moment in common, which a rescue can recover.
	replicaHistory = Timestamp(time.Second)
)

// maintenance is the state of the background goroutine that does what autovacuum does in
// PostgreSQL. It removes old versions, dropped relations and the records of finished
// commits, and it watches the free disk space.
type maintenance struct {
	stop, stopped chan struct{}
	space         atomic.Int32 // a storage.Space
	running       sync.Mutex   // held during each round
	closed        Timestamp    // the latest time that a cluster has closed; guarded by running
	someUnclosed  bool         // an outage kept that time from some shard; guarded by running

	mu    sync.Mutex
	drops []string // the prefixes of relations whose data is to be removed
}

func (m *maintenance) scheduleDrop(prefix string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.drops = append(m.drops, prefix)
}

func (m *maintenance) takeDrops() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	drops := m.drops
	m.drops = nil
	return drops
}

// scheduleSweep has a relation searched for garbage, once the horizon reaches the given time.
func (db *DB) scheduleSweep(prefix []byte, after Timestamp) {
	for _, s := range db.shards {
		s.Versions.Sweep(prefix, after)
	}
}

// recoverGarbage schedules the work that the last run left undone.
func (db *DB) recoverGarbage() error {
	for _, s := range db.shards {
		if s.Versions.Disk().IsLeftOut() {
			continue
		}
		if err := s.Versions.RecoverGarbage(db.clock.Durable()); err != nil {
			return err
		}
	}
	drops, err := db.shard0.LoadAll(storage.DropRecord)
	for _, r := range drops {
		db.maintenance.scheduleDrop(r.Name)
	}
	return err
}

func (db *DB) startMaintenance() {
	m := &db.maintenance
	m.stop = make(chan struct{})
	m.stopped = make(chan struct{})
	m.space.Store(int32(db.dir.Space()))
	go func() {
		defer close(m.stopped)
		ticker := time.NewTicker(cmp.Or(db.cfg.maintenancePeriod, defaultMaintenancePeriod))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				db.Maintain()
			case <-m.stop:
				return
			}
		}
	}()
}

// stopMaintenance runs a last round, and marks the shards that the next start need not sweep.
func (db *DB) stopMaintenance() {
	close(db.maintenance.stop)
	<-db.maintenance.stopped
	db.Maintain()
	const now = true
	_ = db.feed.Maintain(now) // in an outage, a slot's consumer gets some commits again
	if len(db.allClients()) > 0 {
		return // a client that is left, such as a prepared transaction, may have spilled
	}
	if db.dir.Outage() != nil {
		return
	}
	for i, store := range db.dir.Stores {
		if !db.shards[i].Versions.HasGarbage() {
			store.Save(mvcc.CleanRecord())
		}
	}
}

// Maintain runs one round of the maintenance that otherwise runs five times a second.
func (db *DB) Maintain() {
	err := db.runMaintenance()
	// In a cluster, a shard can be out of reach for a moment. The next round tries again.
	if err != nil && !pgerr.Is(err, pgerr.SerializationFailure) && !pgerr.Is(err, pgerr.CannotConnectNow) {
		db.cfg.Logger.Error("cannot collect old versions", "error", err)
	}
}

// runMaintenance works on every shard even if one fails, and returns the first failure.
func (db *DB) runMaintenance() (failure error) {
	defer pgerr.OnPanic(db.stopProcess)
	db.maintenance.running.Lock()
	defer db.maintenance.running.Unlock()
	db.updateSpace()
	db.clock.SaveAhead()
	db.commits.Forget(db.clock.Durable())
	if err := db.shard0.Outage(); err != nil {
		return err
	}

	outage := db.dir.Outage()
	var drops []string
	if outage == nil {
		drops = db.maintenance.takeDrops() // first, so that the closed time is after them
	}
	var records []storage.Record
	limit := db.historyStart()
	if db.cfg.Replicas != nil {
		m := &db.maintenance
		if db.cfg.History > 0 || len(drops) > 0 || db.clock.Durable() > m.closed || m.someUnclosed && outage == nil {
			stores := db.closableStores()
			m.closed = standby.CloseTime(db.clock, stores)
			m.someUnclosed = len(stores) < len(db.shards)
		}
		records = append(records, standby.DroppedRecord(m.closed))
		limit = min(limit, m.closed, clock.Now()-replicaHistory)
	}
	db.removeDropped(drops, records)

	horizon := db.snapshots.AdvanceHorizon(limit)
	for i, s := range db.shards {
		s.Versions.DropUnreadPages(clock.Now())
		if s.Versions.Disk().Outage() != nil {
			continue
		}
		if err := s.Versions.Collect(horizon); err != nil && failure == nil {
			failure = fmt.Errorf("shard %d: %w", i, err)
		}
	}
	const now = false
	return cmp.Or(failure, outage, db.feed.Maintain(now))
}

// removeDropped deletes the data of dropped relations, and writes the given records to
// each shard in the same batch. The DropRecords go last, so that a crash repeats the work.
func (db *DB) removeDropped(drops []string, records []storage.Record) {
	if len(drops) == 0 {
		return
	}
	for i, store := range db.dir.Stores {
		b := store.NewBatch()
		b.Put(records...)
		var reports []storage.Garbage
		for _, prefix := range drops {
			db.shards[i].Versions.Dropped([]byte(prefix))
			b.DeletePrefix([]byte(prefix))
			reports = append(reports, storage.Garbage{Prefix: prefix, Bytes: storage.AllBytes})
		}
		b.Sync()
		store.ReportGarbage(reports...)
	}
	b := db.shard0.NewBatch()
	for _, prefix := range drops {
		b.Put(storage.Deletion(storage.DropRecord, prefix))
	}
	b.Write()
}

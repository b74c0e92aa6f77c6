package txn

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	janitorPeriod = 200 * time.Millisecond
	// tidyName names the record that says a shard was closed with no garbage left.
	tidyName = "tidy"
	// tidyValue is that record's value. With the empty value of the first format,
	// old versions of index entries may remain, so the shard is swept.
	tidyValue = "\x01"
)

var tidyRecord = storage.Record{Kind: storage.GarbageRecord, Name: tidyName, Value: []byte(tidyValue)}

// janitor is the state of the background goroutine that removes old versions,
// dropped tables and old decisions, and watches the disk.
type janitor struct {
	stop, stopped chan struct{}
	space         atomic.Int32 // a storage.Space
	round         sync.Mutex   // held during Maintain

	mu    sync.Mutex
	drops []string // store prefixes
}

func (j *janitor) drop(prefix string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.drops = append(j.drops, prefix)
}

func (db *DB) sweep(prefix []byte, after Timestamp) {
	for _, s := range db.shards {
		s.Versions.Sweep(prefix, after)
	}
}

// recoverGarbage finds the work that the last run left undone.
func (db *DB) recoverGarbage() error {
	for i, disk := range db.dir.Stores {
		tidy, err := disk.Load(storage.GarbageRecord, tidyName)
		if err != nil {
			return err
		}
		if tidy != nil {
			disk.Save(storage.Record{Kind: storage.GarbageRecord, Name: tidyName})
		}
		if string(tidy) == tidyValue {
			continue
		}
		for _, prefix := range []byte{keyspace.Catalog, keyspace.Relations} {
			db.shards[i].Versions.Sweep([]byte{prefix}, db.clock.Durable())
		}
	}
	drops, err := db.home.LoadAll(storage.DropRecord)
	for _, r := range drops {
		db.janitor.drop(r.Name)
	}
	return err
}

func (db *DB) startJanitor() {
	j := &db.janitor
	j.stop, j.stopped = make(chan struct{}), make(chan struct{})
	j.space.Store(int32(db.dir.Space()))
	go func() {
		defer close(j.stopped)
		ticker := time.NewTicker(cmp.Or(db.cfg.upkeepPeriod, janitorPeriod))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				db.Maintain()
			case <-j.stop:
				return
			}
		}
	}()
}

func (db *DB) stopJanitor() {
	close(db.janitor.stop)
	<-db.janitor.stopped
	db.Maintain()
	db.mu.Lock()
	idle := len(db.clients) == 0 // or some may have spilled
	db.mu.Unlock()
	for i, disk := range db.dir.Stores {
		if idle && !db.shards[i].Versions.HasGarbage() {
			disk.Save(tidyRecord)
		}
	}
}

// Maintain runs one round of the upkeep that otherwise runs five times a second.
func (db *DB) Maintain() {
	// In a cluster, a shard can be out of reach for a moment. The next round tries again.
	if err := db.tidy(); err != nil && !pgerr.Is(err, pgerr.SerializationFailure) {
		db.cfg.Logger.Error("cannot collect old versions", "error", err)
	}
}

// tidy sees to every shard, and returns the first failure.
func (db *DB) tidy() (failure error) {
	defer db.stopOnPanic()
	j := &db.janitor
	j.round.Lock()
	defer j.round.Unlock()
	switch now := db.measureSpace(); storage.Space(j.space.Swap(int32(now))) {
	case now:
	case storage.Ample:
		db.cfg.Logger.Warn("the disk is nearly full; refusing writes until there is room")
	default:
		db.cfg.Logger.Info("free disk space has changed", "writes", now == storage.Ample, "deletes", now != storage.Critical)
	}
	db.commits.Forget()
	drops := j.takeDrops() // first, so that the closed time is after them
	var records []storage.Record
	if db.cfg.Replicas != nil && (db.cfg.History > 0 || len(drops) > 0) {
		records = append(records, storage.NumberRecord(storage.GarbageRecord, droppedName, uint64(db.closeTime())))
	}
	db.removeDropped(drops, records)
	horizon := db.arbiter.AdvanceHorizon(db.historyStart())
	for i, s := range db.shards {
		if err := s.Versions.Collect(horizon); err != nil && failure == nil {
			failure = fmt.Errorf("shard %d: %w", i, err)
		}
	}
	return failure
}

func (j *janitor) takeDrops() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	drops := j.drops
	j.drops = nil
	return drops
}

// removeDropped puts the records in each shard along with the removal.
func (db *DB) removeDropped(drops []string, records []storage.Record) {
	if len(drops) == 0 {
		return
	}
	for i, disk := range db.dir.Stores {
		b := disk.NewBatch()
		b.Put(records...)
		var reports []storage.Garbage
		for _, prefix := range drops {
			db.shards[i].Versions.Dropped([]byte(prefix))
			b.DeletePrefix([]byte(prefix))
			reports = append(reports, storage.Garbage{Prefix: prefix, Bytes: storage.AllBytes})
		}
		b.Sync()
		disk.ReportGarbage(reports...)
	}
	b := db.home.NewBatch()
	for _, prefix := range drops {
		b.Put(storage.Record{Kind: storage.DropRecord, Name: prefix})
	}
	b.Write()
}

package txn

import (
	"slices"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// vacuumPoll is how often Vacuum looks whether its compactions have ended.
const vacuumPoll = 2 * time.Millisecond

func (db *DB) space() storage.Space { return storage.Space(db.janitor.space.Load()) }

// measureSpace says how much room there is for data. Only the janitor calls it.
func (db *DB) measureSpace() storage.Space {
	if !db.cfg.Memory {
		return db.dir.Space()
	}
	data := db.shares.data
	data.Add(db.dir.TableBytes() - data.Used())
	if data.Exceeded() {
		return storage.Low
	}
	return storage.Ample
}

// checkSpace refuses a write early, since a log that cannot be written is fatal.
// Deletions may use most of the reserve.
func (t *Txn) checkSpace() error {
	switch space := t.db.space(); {
	case space == storage.Ample:
		return nil
	case space == storage.Low && !slices.ContainsFunc(t.stores, func(s storeUse) bool { return s.grows }):
		return nil
	case t.db.cfg.Memory:
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("The data takes more than three quarters of txdb.total_memory (%dkB).", t.db.memory.Limit>>10).
			WithHint("Delete rows, or drop or truncate a table.")
	}
	return pgerr.New(pgerr.DiskFull, "could not write: the disk that holds the data directory is nearly full").
		WithHint("Free some space, or delete rows, or drop or truncate a table.")
}

// Vacuum removes the versions in some tables and indexes that no snapshot can see,
// and gives their space back. With full it reads and compacts them whole, and does
// not rely on what is known of their garbage.
func (c *Client) Vacuum(storePrefixes [][]byte, full bool) error {
	db := c.db
	if err := db.needPresent(); err != nil {
		return err
	}
	var reports []storage.Garbage
	for _, prefix := range storePrefixes {
		report := storage.Garbage{Prefix: string(prefix), Now: true}
		if full {
			db.sweep(prefix, 0)
			report.Bytes = storage.AllBytes
		}
		reports = append(reports, report)
	}
	horizon := db.arbiter.AdvanceHorizon(db.historyStart())
	for more := true; more; more = db.sweeping(horizon) {
		if err := c.Interrupted(); err != nil {
			return err
		}
		if err := db.tidy(); err != nil {
			return storageError(err)
		}
	}
	for _, store := range db.dir.Stores {
		store.ReportGarbage(reports...)
	}
	for slices.ContainsFunc(db.dir.Stores, (*storage.Store).Reclaiming) {
		if err := c.Sleep(vacuumPoll); err != nil {
			return err
		}
	}
	db.Maintain() // so that writes resume if there is room now
	return nil
}

// sweeping reports whether a shard has yet to finish a sweep for commits up to the given time.
func (db *DB) sweeping(upTo Timestamp) bool {
	db.janitor.round.Lock()
	defer db.janitor.round.Unlock()
	for _, s := range db.shards {
		if s.Versions.Sweeping(upTo) {
			return true
		}
	}
	return false
}

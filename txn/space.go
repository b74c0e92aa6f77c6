package txn

import (
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// space returns how much room there was at the last round of maintenance.
func (db *DB) space() storage.Space { return storage.Space(db.maintenance.space.Load()) }

// updateSpace measures the room for data, and logs a change. Only maintenance calls it.
func (db *DB) updateSpace() {
	before := db.space()
	now := db.measureSpace()
	db.maintenance.space.Store(int32(now))
	switch {
	case now == before:
	case before == storage.Ample:
		db.cfg.Logger.Warn("the disk is nearly full; refusing writes until there is room")
	default:
		db.cfg.Logger.Info("free disk space has changed", "writes", now == storage.Ample, "deletes", now != storage.Critical)
	}
}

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
// A transaction that only deletes may use most of the reserve.
func (t *Txn) checkSpace() error {
	space := t.db.space()
	if space == storage.Ample {
		return nil
	}
	addsData := slices.ContainsFunc(t.relations, func(r relationUse) bool { return r.grows })
	if space == storage.Low && !addsData {
		return nil
	}
	if t.db.cfg.Memory {
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("The data takes more than three quarters of txdb.total_memory (%dkB).", t.db.memory.Limit>>10).
			WithHint("Delete rows, or drop or truncate a table.")
	}
	return pgerr.New(pgerr.DiskFull, "could not write: the disk that holds the data directory is nearly full").
		WithHint("Free some space, or delete rows, or drop or truncate a table.")
}

package txn

import (
	"slices"
	"time"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/shard"
)

// vacuumPoll is how often Vacuum checks whether its compactions have ended.
const vacuumPoll = 2 * time.Millisecond

// Vacuum removes the versions in some relations that no snapshot can see, and gives their
// space back. With full it reads and compacts the relations whole, and does not rely on
// what is known of their garbage.
func (c *Client) Vacuum(prefixes [][]byte, full bool) error {
	db := c.db
	if err := db.refuseOnStandby(); err != nil {
		return err
	}
	var reports []storage.Garbage
	for _, prefix := range prefixes {
		report := storage.Garbage{Prefix: string(prefix), Now: true}
		if full {
			db.scheduleSweep(prefix, 0)
			report.Bytes = storage.AllBytes
		}
		reports = append(reports, report)
	}
	if err := c.collectAllGarbage(); err != nil {
		return err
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

// collectAllGarbage runs rounds of maintenance until the sweeps that are due now have ended.
func (c *Client) collectAllGarbage() error {
	db := c.db
	horizon := db.snapshots.AdvanceHorizon(db.historyStart())
	for {
		if err := c.Interrupted(); err != nil {
			return err
		}
		if err := db.runMaintenance(); err != nil {
			return storage.SQLError(err)
		}
		if !db.sweeping(horizon) {
			return nil
		}
	}
}

// sweeping reports whether a shard has yet to finish a sweep for commits up to the given time.
func (db *DB) sweeping(upTo Timestamp) bool {
	db.maintenance.running.Lock()
	defer db.maintenance.running.Unlock()
	return slices.ContainsFunc(db.shards, func(s *shard.Shard) bool { return s.Versions.Sweeping(upTo) })
}

package txn

import (
	"fmt"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/ssi"
)

// start takes the transaction's snapshot, if it uses one.
func (t *Txn) start() (err error) {
	defer pgerr.OnPanic(t.db.stopProcess)
	switch {
	case !t.opts.AsOf.IsZero():
		err = t.startInPast()
	case t.db.cfg.Standby:
		err = t.db.refuseOnStandby()
	case t.method == oneSnapshot:
		t.snapshot = t.client.pin.Acquire()
	case t.method == oneSnapshotWithRowMarks:
		t.client.pin.Acquire()
		t.track(0)
	case t.method == oneSnapshotWithRangeMarks:
		t.client.pin.Acquire()
		if t.staysReadOnly && t.opts.Deferrable {
			err = t.awaitSafeSnapshot()
		} else {
			t.track(0)
		}
	}
	t.started = err == nil
	return err
}

func (t *Txn) ssiOptions() ssi.Options {
	return ssi.Options{
		Identity: ssi.Identity{Txn: t.ID(), PID: t.client.owner.PID},
		ReadOnly: t.staysReadOnly,
		RowsOnly: t.method == oneSnapshotWithRowMarks,
	}
}

// track starts SSI at the given snapshot, or at the newest if that is 0.
func (t *Txn) track(snapshot Timestamp) {
	opts := t.ssiOptions()
	opts.Snapshot = snapshot
	t.ssi = t.db.ssi.Begin(opts)
	t.snapshot = t.ssi.Snapshot
}

// awaitSafeSnapshot takes snapshots until one proves to need no tracking.
func (t *Txn) awaitSafeSnapshot() error {
	c, tracker := t.client, t.db.ssi
	defer c.deferrable.Store(nil)
	opts := t.ssiOptions()
	opts.Wake = c.owner.Wake
	for {
		tx := tracker.Begin(opts)
		c.deferrable.Store(tx)
		var unsafeAfter Timestamp
		err := c.owner.Block(0, func() bool {
			var awaits []ssi.Identity
			awaits, unsafeAfter = tracker.Safety(tx)
			return len(awaits) == 0
		})
		if err == nil && tx.Safe() {
			t.snapshot = tx.Snapshot
			return nil
		}
		tracker.Abort(tx)
		if err != nil {
			return err
		}
		t.db.clock.AwaitDurable(unsafeAfter)
	}
}

// MomentFormat is how errors show a time.
const MomentFormat = "2006-01-02 15:04:05.999999-07"

func (t *Txn) startInPast() error {
	asOf, now := t.opts.AsOf, clock.WallTime()
	refuse := func(why string) *pgerr.Error {
		return pgerr.New(pgerr.InvalidParameterValue, "AS OF SYSTEM TIME %s is %s", asOf.UTC().Format(MomentFormat), why)
	}
	if asOf.After(now) {
		return refuse("in the future")
	}
	ts := Timestamp(asOf.UnixNano())
	if asOf.Before(now.Add(-t.db.cfg.History)) || !t.client.pin.AcquireAt(ts) {
		return refuse("older than the history that is kept").
			WithDetail("The server keeps %s of history.", t.db.cfg.History).
			WithHint("Start the server with a longer --history.")
	}
	if ts > t.db.clock.Durable() {
		if err := t.db.refuseOnStandby(); err != nil {
			return err
		}
		t.db.clock.AwaitDurable(t.db.clock.Tick()) // now nothing can commit at or below ts
	}
	t.snapshot = ts
	return nil
}

// historyStart returns the oldest snapshot that AsOf may ask for.
func (db *DB) historyStart() Timestamp {
	if db.cfg.History == 0 {
		return latest
	}
	now := clock.Now()
	return now - min(now, Timestamp(db.cfg.History))
}

type exportedSnapshot struct {
	snapshot               Timestamp
	serializable, readOnly bool
	tracked                *ssi.Tx
}

// ExportSnapshot names the current snapshot for ImportSnapshot, until this
// transaction ends.
func (t *Txn) ExportSnapshot() (string, error) {
	if err := t.db.refuseOnStandby(); err != nil {
		return "", err
	}
	if t.method == sharedLocks || t.method == rangeLocks {
		return "", errNoSnapshot("export")
	}
	if !t.started {
		if err := t.start(); err != nil {
			return "", err
		}
	}
	snapshot := t.snapshot
	if !t.UsesSnapshot() {
		snapshot = t.client.pin.Acquire()
	}
	if t.oldestExport == 0 {
		t.oldestExport = snapshot
	}
	id := fmt.Sprintf("%08X-%08X-%d", uint32(t.client.owner.PID), t.ID(), len(t.exports)+1)
	t.exports = append(t.exports, id)
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	t.db.exported[id] = exportedSnapshot{snapshot, t.method == oneSnapshotWithRangeMarks, t.opts.ReadOnly, t.ssi}
	return id, nil
}

func errNoSnapshot(verb string) error {
	return pgerr.New(pgerr.FeatureNotSupported, "a transaction that locks what it reads cannot %s a snapshot", verb).
		WithHint("Use isolation level SNAPSHOT, or make a repeatable read transaction READ ONLY.")
}

// ImportSnapshot starts the transaction at a snapshot that another has exported.
func (t *Txn) ImportSnapshot(id string) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	if err := t.db.refuseOnStandby(); err != nil {
		return err
	}
	switch {
	case t.started:
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case t.method == sharedLocks || t.method == rangeLocks:
		return errNoSnapshot("import")
	case !t.UsesSnapshot():
		return pgerr.New(pgerr.FeatureNotSupported, "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	case !t.opts.AsOf.IsZero():
		return pgerr.Unsupported("importing a snapshot with AS OF SYSTEM TIME")
	}
	t.db.mu.Lock() // keeps the exporter, and so its snapshot, from ending
	defer t.db.mu.Unlock()
	source, ok := t.db.exported[id]
	if !ok || !t.client.pin.AcquireAt(source.snapshot) {
		return pgerr.New(pgerr.UndefinedObject, "snapshot %q does not exist", id)
	}
	if t.method == oneSnapshotWithRangeMarks {
		safe := source.tracked == nil || source.tracked.Safe()
		switch {
		case !source.serializable:
			return pgerr.New(pgerr.FeatureNotSupported, "a serializable transaction cannot import a snapshot from a non-serializable transaction")
		case (source.readOnly || safe) && !t.opts.ReadOnly:
			return pgerr.New(pgerr.FeatureNotSupported, "a non-read-only serializable transaction cannot import a snapshot from a read-only transaction")
		case t.opts.ReadOnly && t.opts.Deferrable:
			return pgerr.New(pgerr.FeatureNotSupported, "a snapshot-importing transaction must not be READ ONLY DEFERRABLE")
		case !safe:
			t.track(source.snapshot)
		}
	}
	if t.method == oneSnapshotWithRowMarks {
		t.track(source.snapshot)
	}
	t.snapshot, t.started = source.snapshot, true
	return nil
}

func (t *Txn) withdrawExports() {
	if len(t.exports) == 0 {
		return
	}
	t.db.mu.Lock()
	defer t.db.mu.Unlock()
	for _, id := range t.exports {
		delete(t.db.exported, id)
	}
	t.exports = nil
}

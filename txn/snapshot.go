package txn

import (
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/ssi"
)

// start takes the transaction's snapshot, if it uses one.
func (t *Txn) start() (err error) {
	defer pgerr.OnPanic(t.db.stopProcess)
	switch {
	case t.client.attempt != nil:
		err = t.startAttempt()
	case !t.opts.AsOf.IsZero():
		err = t.startInPast()
	case t.db.cfg.Standby:
		err = t.db.refuseOnStandby()
	case t.method == oneSnapshot:
		t.snapshot = t.client.pin.Acquire()
	case t.method.usesOneSnapshot():
		t.client.pin.Acquire() // SSI takes the snapshot itself, and this protects it
		if t.method == oneSnapshotWithRangeMarks && t.staysReadOnly && t.opts.Deferrable {
			err = t.awaitSafeSnapshot()
		} else {
			t.startSSI(newSnapshot)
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

// newSnapshot asks startSSI for the newest snapshot.
const newSnapshot Timestamp = 0

// startSSI has SSI track the transaction, which reads at the given snapshot.
func (t *Txn) startSSI(snapshot Timestamp) {
	opts := t.ssiOptions()
	opts.Snapshot = snapshot
	t.ssi = t.db.ssi.Begin(opts)
	t.snapshot = t.ssi.Snapshot
}

// awaitSafeSnapshot starts a SERIALIZABLE READ ONLY DEFERRABLE transaction. It takes
// snapshots until one proves to need no tracking.
func (t *Txn) awaitSafeSnapshot() error {
	client := t.client
	tracker := t.db.ssi
	defer client.deferrable.Store(nil)
	opts := t.ssiOptions()
	opts.Wake = client.owner.Wake
	for {
		tx := tracker.Begin(opts)
		client.deferrable.Store(tx)
		var unsafeAfter Timestamp
		err := client.owner.Block(lockmgr.NoTimeout, func() bool {
			var writers []ssi.Identity
			writers, unsafeAfter = tracker.Safety(tx)
			return len(writers) == 0
		})
		if err == nil && tx.Safe() {
			t.snapshot = tx.Snapshot
			return nil
		}
		tracker.Abort(tx)
		if err != nil {
			return err
		}
		t.db.clock.AwaitDurable(unsafeAfter) // or the next snapshot would be unsafe for the same reason
	}
}

// MomentFormat is how errors show a time.
const MomentFormat = "2006-01-02 15:04:05.999999-07"

// startInPast takes the snapshot of AS OF SYSTEM TIME.
func (t *Txn) startInPast() error {
	db := t.db
	asOf := t.opts.AsOf
	refuse := func(why string) *pgerr.Error {
		return pgerr.New(pgerr.InvalidParameterValue, "AS OF SYSTEM TIME %s is %s", asOf.UTC().Format(MomentFormat), why)
	}
	now := clock.WallTime()
	if asOf.After(now) {
		return refuse("in the future")
	}
	ts := Timestamp(asOf.UnixNano())
	kept := !asOf.Before(now.Add(-db.cfg.History))
	if kept {
		kept = t.client.pin.AcquireAt(ts)
	}
	if !kept {
		return refuse("older than the history that is kept").
			WithDetail("The server keeps %s of history.", db.cfg.History).
			WithHint("Start the server with a longer --history.")
	}
	if ts > db.clock.Durable() {
		if err := db.refuseOnStandby(); err != nil {
			return err
		}
		// Once a later timestamp is durable, nothing can commit at or below ts.
		later := db.clock.Tick()
		db.clock.AwaitDurable(later)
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

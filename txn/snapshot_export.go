package txn

import (
	"fmt"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/ssi"
)

// exportedSnapshot is the result of pg_export_snapshot, and what an importer must know of the exporter.
type exportedSnapshot struct {
	snapshot     Timestamp
	serializable bool
	readOnly     bool
	ssi          *ssi.Tx // nil if SSI does not track the exporter
}

// ExportSnapshot names the current snapshot for ImportSnapshot, until this
// transaction ends.
func (t *Txn) ExportSnapshot() (string, error) {
	if err := t.db.refuseOnStandby(); err != nil {
		return "", err
	}
	if t.method.locksReads() {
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
	t.db.exported[id] = exportedSnapshot{
		snapshot:     snapshot,
		serializable: t.method == oneSnapshotWithRangeMarks,
		readOnly:     t.opts.ReadOnly,
		ssi:          t.ssi,
	}
	return id, nil
}

func errNoSnapshot(verb string) error {
	return pgerr.New(pgerr.FeatureNotSupported, "a transaction that locks what it reads cannot %s a snapshot", verb).
		WithHint("Use isolation level SNAPSHOT, or make a repeatable read transaction READ ONLY.")
}

// ImportSnapshot starts the transaction at a snapshot that another has exported.
func (t *Txn) ImportSnapshot(id string) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	if err := t.checkCanImport(); err != nil {
		return err
	}
	t.db.mu.Lock() // keeps the exporter, and so its snapshot, from ending
	defer t.db.mu.Unlock()
	source, exists := t.db.exported[id]
	if exists {
		exists = t.client.pin.AcquireAt(source.snapshot)
	}
	if !exists {
		return pgerr.New(pgerr.UndefinedObject, "snapshot %q does not exist", id)
	}
	switch t.method {
	case oneSnapshotWithRowMarks:
		t.startSSI(source.snapshot)
	case oneSnapshotWithRangeMarks:
		if err := t.importSerializable(source); err != nil {
			return err
		}
	}
	t.snapshot = source.snapshot
	t.started = true
	return nil
}

func (t *Txn) checkCanImport() error {
	switch {
	case t.db.cfg.Standby:
		return t.db.refuseOnStandby()
	case t.started:
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case t.method.locksReads():
		return errNoSnapshot("import")
	case !t.UsesSnapshot():
		return pgerr.New(pgerr.FeatureNotSupported,
			"a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	case !t.opts.AsOf.IsZero():
		return pgerr.Unsupported("importing a snapshot with AS OF SYSTEM TIME")
	}
	return nil
}

// importSerializable applies PostgreSQL's rules for a serializable importer. It needs no
// tracking if the exporter's snapshot is safe.
func (t *Txn) importSerializable(source exportedSnapshot) error {
	safe := source.ssi == nil || source.ssi.Safe()
	switch {
	case !source.serializable:
		return pgerr.New(pgerr.FeatureNotSupported,
			"a serializable transaction cannot import a snapshot from a non-serializable transaction")
	case (source.readOnly || safe) && !t.opts.ReadOnly:
		return pgerr.New(pgerr.FeatureNotSupported,
			"a non-read-only serializable transaction cannot import a snapshot from a read-only transaction")
	case t.opts.ReadOnly && t.opts.Deferrable:
		return pgerr.New(pgerr.FeatureNotSupported, "a snapshot-importing transaction must not be READ ONLY DEFERRABLE")
	}
	if !safe {
		t.startSSI(source.snapshot)
	}
	return nil
}

// withdrawExports keeps others from importing the snapshots of a transaction that is ending.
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

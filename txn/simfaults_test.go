package txn

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/planted"
)

// Each has a name, a file, the correct code and the faulty.
var plantedFaults = [][4]string{
	{"a decision is not synced", "twopc/coordinator.go", "b.Sync() // before any participant applies", "b.Write()"},
	{"a one-shard commit is not synced", "twopc/coordinator.go", "b.StartSync()\n\t\tb.AwaitReadable()\n\t\tcommit.batch, commit.unsynced = b, true", "b.Write()"},
	{"a decision is forgotten too early", "twopc/coordinator.go", "c.syncAll() // before the decisions go", ""},
	{"PREPARE TRANSACTION is not synced", "txn/xa.go", "db.saveBetweenFreezes(record)", "b := db.home.NewBatch(); b.Put(record); b.Write()"},
	{"recovery skips decided commits", "twopc/recovery.go", "part.Writes = e.Writes", ""},
	{"recovery skips a prepared transaction's locks", "txn/shard/saved.go", "range saved.Locks", "range saved.Locks[:0]"},
	{"a reader drops its SSI edge", "txn/ssi/conflict.go", "return tr.flag(tx, tx, writer, key)", "return nil"},
	{"a writer drops its SSI edge", "txn/ssi/marks.go", "err = tr.flag(tx, reader, tx, narrower(r, n.Range))", ""},
	{"repeatable read misses the rows it read", "txn/ssi/marks.go", "replaced <= tx.Snapshot", "false"},
	{"collection ignores snapshots", "txn/arbiter/arbiter.go", "horizon = min(horizon, pinned)", ""},
}

func TestSimulationCatchesPlantedFaults(t *testing.T) {
	for _, f := range plantedFaults {
		t.Run(f[0], func(t *testing.T) {
			planted.Fault{File: f[1], Correct: f[2], Faulty: f[3]}.Check(t, "TestSimulation", "-sim.runs=200")
		})
	}
}

package txn

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var simFaults = flag.Bool("sim.faults", false, "check that the simulation catches planted faults (rebuilds the package for each)")

var plantedFaults = []struct{ name, file, correct, faulty string }{
	{"a decision is not synced", "twopc/coordinator.go", "b.Sync() // before any participant applies", "b.Write()"},
	{"a one-shard commit is not synced", "twopc/coordinator.go", "b.StartSync()\n\t\tb.AwaitReadable()\n\t\tcommit.batch, commit.unsynced = b, true", "b.Write()"},
	{"a decision is forgotten too early", "twopc/coordinator.go", "c.syncAll() // before the decisions go", ""},
	{"PREPARE TRANSACTION is not synced", "txn/xa.go", "db.saveBetweenFreezes(record)", "b := db.home.NewBatch(); b.Put(record); b.Write()"},
	{"recovery skips decided commits", "twopc/recovery.go", "part.Writes = e.Writes", ""},
	{"recovery skips a prepared transaction's locks", "shard/saved.go", "range saved.Locks", "range saved.Locks[:0]"},
	{"a reader drops its SSI edge", "arbiter/ssi/conflict.go", "return tr.flag(tx, tx, writer, key)", "return nil"},
	{"a writer drops its SSI edge", "arbiter/ssi/marks.go", "err = tr.flag(tx, reader, tx, narrower(r, n.Range))", ""},
	{"collection ignores snapshots", "arbiter/arbiter.go", "horizon = min(horizon, pinned)", ""},
}

// TestSimulationCatchesPlantedFaults builds the engine with one fault at a time,
// through an overlay that leaves the sources alone. Without -sim.faults it only
// checks that each fault still has its place.
func TestSimulationCatchesPlantedFaults(t *testing.T) {
	for _, fault := range plantedFaults {
		t.Run(fault.name, func(t *testing.T) {
			e := &env{TB: t}
			path, err := filepath.Abs(filepath.Join("..", fault.file))
			e.must(err)
			source, err := os.ReadFile(path)
			e.must(err)
			e.equal(strings.Count(string(source), fault.correct), 1)
			if !*simFaults {
				t.Skip("slow; run with -sim.faults")
			}
			faulty, overlay := filepath.Join(t.TempDir(), "faulty.go"), filepath.Join(t.TempDir(), "overlay.json")
			e.must(os.WriteFile(faulty, []byte(strings.Replace(string(source), fault.correct, fault.faulty, 1)), 0o600))
			text, err := json.Marshal(map[string]any{"Replace": map[string]string{path: faulty}})
			e.must(err)
			e.must(os.WriteFile(overlay, text, 0o600))

			out, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", "TestSimulation$", ".", "-sim.runs=200").CombinedOutput()
			_, verdict, caught := strings.Cut(string(out), "--- FAIL: TestSimulation/")
			if !caught {
				t.Fatalf("the fault was not caught:\n%s", out)
			}
			t.Log("caught by", strings.Join(strings.SplitN(verdict, "\n", 3)[:2], ""))
		})
	}
}

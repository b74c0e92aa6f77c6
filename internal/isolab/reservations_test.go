package isolab

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/stress"
	"github.com/txdb/txdb/internal/testutil/planted"
)

func TestStressOfReservations(t *testing.T) {
	type checked struct {
		Valid     bool
		Committed int
		Types     []string `json:"anomaly_types"`
	}
	for i, at := range level.All {
		l := newLab(string(at))
		l.Shards = 1 + i%2*2
		path := filepath.Join(t.TempDir(), []string{"h.edn", "h.json"}[i%2])
		options := stress.Options{Transactions: 300, Clients: 6, Keys: 4, Seed: 1, Reservations: true}
		ran := decode[checked](t, l, 0, l.Stress(t.Context(), options, path))
		read := decode[checked](t, l, 0, l.Check(t.Context(), path))
		if !ran.Valid || ran.Committed == 0 || read.Committed != ran.Committed || !slices.Equal(read.Types, ran.Types) {
			t.Errorf("%s: ran %+v, and read back %+v", at, ran, read)
		}
	}
}

// With the fault, a commit adds to a version that is no longer the newest.
func TestStressCatchesAPlantedFault(t *testing.T) {
	fault := planted.Fault{File: "../txn/escrow/row.go", Correct: "a.newest = version", Faulty: "_ = version"}
	fault.Check(t, "TestStressOfReservations")
}

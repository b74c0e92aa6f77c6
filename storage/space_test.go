package storage

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

func TestCutsBoundSectionsAndStayPut(t *testing.T) {
	var files []pebble.SSTableInfo
	var boundaries [][]byte
	choose := func(starts string, limit uint64) string {
		for _, start := range starts {
			var f pebble.SSTableInfo
			f.Smallest.UserKey, f.Size = AppendBare(nil, []byte{byte(start)}), 10
			files = append(files, f)
		}
		boundaries = chooseBoundaries(files, boundaries, limit)
		return fmt.Sprintf("%.1s", boundaries)
	}
	for _, step := range []struct {
		added string
		limit uint64
		want  string
	}{
		{"aceg", 40, "[]"},
		{"ikmoq", 40, "[i q]"},
		{"b", 40, "[g i q]"},
		{"", 20, "[c g i m q]"},
		{"", 200, "[i]"},
	} {
		if got := choose(step.added, step.limit); got != step.want {
			t.Errorf("after %q with limit %d: got %s, want %s", step.added, step.limit, got, step.want)
		}
	}
}

func TestAReplicaHearsOfGarbage(t *testing.T) {
	d, err := openPath(t.TempDir(), 1)
	must(t, err)
	defer func() { must(t, d.Close()) }()
	replica := d.Stores[0]
	leader := &Store{backend: mergingBackend{replica: replica}, dir: d}
	leader.ReportGarbage(Garbage{Prefix: "table", Bytes: 7}, Garbage{Prefix: "table", Bytes: 1})
	replica.reclaimer.mu.Lock()
	defer replica.reclaimer.mu.Unlock()
	if got := replica.reclaimer.pending["table"].bytes; got != 8 {
		t.Errorf("the replica knows of %d bytes", got)
	}
}

type mergingBackend struct {
	Backend
	replica *Store
}

func (m mergingBackend) Submit(changes []byte) func() {
	b := m.replica.NewBatch()
	b.Merge(changes)
	return b.Write
}

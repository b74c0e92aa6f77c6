package storage

import (
	"testing"
	"time"
)

func TestGrowingGarbageIsLeftToPebbleWhileNewDataKeepsUp(t *testing.T) {
	d, err := openPath(t.TempDir(), 1)
	must(t, err)
	defer func() { must(t, d.Close()) }()
	const garbage, loggedAtFirst = 100 << 20, 5 << 30
	for _, c := range []struct {
		name             string
		written          uint64
		sinceLastRemoval time.Duration
		isDue            bool
	}{
		{"deletes", garbage / 10, 0, true},
		{"updates", garbage * 2, 0, false},
		{"updates that have paused", garbage * 2, quietTime, false},
		{"updates that have ended", garbage * 2, idleTime, true},
	} {
		store := d.Stores[0]
		b := store.NewBatch()
		b.SetVersion([]byte("table "+c.name), 1, []byte("row"))
		b.Write()
		must(t, store.db.Flush())
		now := time.Now()
		p := pendingGarbage{bytes: garbage, first: now.Add(-busyTime), last: now.Add(-c.sinceLastRemoval), loggedAtFirst: loggedAtFirst}
		const onlyUrgent = false
		due, _, _ := store.reclaimer.choose(map[string]pendingGarbage{"table": p}, loggedAtFirst+c.written, onlyUrgent)
		if (len(due) > 0) != c.isDue {
			t.Errorf("after %s, %q is due", c.name, due)
		}
	}
}

func TestDataFromBeforeTheGarbageIsNotNew(t *testing.T) {
	const garbage, loaded = 1 << 20, 1 << 30
	r := newReclaimer(&Store{dir: &Dir{}})
	r.add(Garbage{Prefix: "table", Bytes: garbage})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteLogged(loaded)
	r.noteLogged(loaded + garbage/10)
	p := r.pending["table"]
	p.last = time.Now().Add(-quietTime)
	if quiet, _ := p.age(loaded + garbage/10); !quiet {
		t.Error("a load puts off the compaction of what is deleted after it")
	}
}

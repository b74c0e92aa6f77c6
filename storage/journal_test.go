package storage

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/txdb/txdb/internal/testutil/crashfs"
)

const journalShards = 3

func journalOptions(fs vfs.FS, path string) Options {
	return Options{
		Path: path, FS: fs, Shards: journalShards, CacheBytes: 8 << 20, ShareSyncs: true, journalBytes: 48 << 10,
		Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) },
	}
}

// numbered returns a store's batch number n. It adds a record, and deletes the one of batch n-2.
func numbered(s *Store, n int) Batch {
	b := s.NewBatch()
	b.Put(Record{CounterRecord, fmt.Sprintf("%06d", n), make([]byte, 900)}, NumberRecord(RowIDRecord, "", uint64(n)))
	if n > 2 && n%2 == 0 {
		b.DeleteRecordSetOnce(CounterRecord, fmt.Sprintf("%06d", n-2))
	}
	return b
}

// requirePrefix checks that a store holds exactly the batches up to some number, and returns that.
func requirePrefix(t *testing.T, s *Store) int {
	t.Helper()
	last, err := s.LoadNumber(RowIDRecord, "")
	must(t, err)
	records, err := s.LoadAll(CounterRecord)
	must(t, err)
	var got, want []string
	for _, r := range records {
		got = append(got, r.Name)
	}
	for n := 1; n <= int(last); n++ {
		if n%2 == 1 || n+2 > int(last) {
			want = append(want, fmt.Sprintf("%06d", n))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s is at batch %d, and holds %v", s.name, last, got)
	}
	return int(last)
}

// watchDisk calls a function before each sync, and before each removal of a journal's file.
func watchDisk(mem *vfs.MemFS, before func(d *crashfs.Disk, op errorfs.Op)) (d *crashfs.Disk) {
	d = crashfs.New(mem, func(op errorfs.Op) error {
		if crashfs.IsSync(op) || op.Kind == errorfs.OpRemove && isJournal(op.Path) {
			before(d, op)
		}
		return nil
	})
	return d
}

func isJournal(path string) bool { return strings.Contains(path, "journal-") }

// crashed spares none, half or all of the unsynced data.
func crashed(d *crashfs.Disk, seed int) *vfs.MemFS { return d.Crashed(seed%3*50, uint64(seed)) }

// crash is what a power cut left, and the batch of each shard that had been acknowledged by then.
type crash struct {
	disk   *vfs.MemFS
	synced [journalShards]int
}

func (c crash) verify(t *testing.T, fs vfs.FS) {
	t.Helper()
	d, err := Open(journalOptions(fs, "/"))
	must(t, err)
	for shard, s := range d.Stores {
		if last := requirePrefix(t, s); last < c.synced[shard] {
			t.Fatalf("shard %d is at batch %d, but %d was synced", shard, last, c.synced[shard])
		}
	}
	must(t, d.Close())
}

func TestJournalKeepsWhatWasSynced(t *testing.T) {
	var synced [journalShards]atomic.Int64
	var open atomic.Bool
	var mu sync.Mutex
	var crashes []crash
	syncs := 0
	disk := watchDisk(vfs.NewCrashableMem(), func(d *crashfs.Disk, op errorfs.Op) {
		mu.Lock()
		defer mu.Unlock()
		syncs++
		if !open.Load() || isJournal(op.Path) && syncs%5 != 0 {
			return
		}
		var c crash
		for shard := range synced {
			c.synced[shard] = int(synced[shard].Load())
		}
		c.disk = crashed(d, len(crashes))
		crashes = append(crashes, c)
	})
	d, err := Open(journalOptions(disk, "/"))
	must(t, err)
	open.Store(true)
	files := func() (file uint64) {
		d.journal.mu.Lock()
		defer d.journal.mu.Unlock()
		return d.journal.file
	}
	var writers sync.WaitGroup
	for shard, s := range d.Stores {
		writers.Go(func() {
			for n := 1; files() < 6; n++ {
				numbered(s, n).Write()
				if n%4 == 0 {
					s.Sync()
					synced[shard].Store(int64(n))
				}
			}
		})
	}
	writers.Wait()
	must(t, d.Close())
	open.Store(false)
	if left, _ := d.journalFiles(); len(left) > 0 {
		t.Errorf("a clean stop left the files %v", left)
	}
	for _, c := range crashes {
		c.verify(t, c.disk.CrashClone(vfs.CrashCloneCfg{}))
	}

	// Crash at each step of a recovery.
	first := crashes[len(crashes)/2]
	var again []*vfs.MemFS
	first.verify(t, watchDisk(first.disk, func(d *crashfs.Disk, _ errorfs.Op) {
		mu.Lock()
		defer mu.Unlock()
		again = append(again, crashed(d, len(again)))
	}))
	for _, disk := range again {
		first.verify(t, disk)
	}
}

func TestBatchesOfAllShardsTakeOneSync(t *testing.T) {
	var syncs atomic.Int64
	disk := watchDisk(vfs.NewCrashableMem(), func(_ *crashfs.Disk, op errorfs.Op) {
		if strings.HasSuffix(op.Path, ".log") {
			syncs.Add(1)
		}
	})
	d, err := Open(journalOptions(disk, "/"))
	must(t, err)
	defer func() { must(t, d.Close()) }()
	before := syncs.Load()
	batches := []Batch{numbered(d.Stores[0], 1), numbered(d.Stores[1], 1), numbered(d.Stores[2], 1)}
	StartSyncAll(batches)
	for _, b := range batches {
		b.AwaitSync()
	}
	if n := syncs.Load() - before; n != 1 {
		t.Errorf("they took %d syncs", n)
	}
	crashed := disk.Crashed(0, 0)
	crash{synced: [journalShards]int{1, 1, 1}}.verify(t, crashed.CrashClone(vfs.CrashCloneCfg{}))

	// A cluster can be founded on what the crash left.
	node, err := OpenNode(journalOptions(crashed, "/"))
	must(t, err)
	for shard := range journalShards {
		s, err := node.Shard(shard)
		must(t, err)
		if requirePrefix(t, s) != 1 {
			t.Errorf("the node lacks the batch of shard %d", shard)
		}
	}
	must(t, node.Close())
}

func TestDamageToSyncedBatchesIsRefused(t *testing.T) {
	// killed writes some batches to shard 0, and copies the directory as it is then.
	killed := func(journalBytes int64, batches int) (copied string) {
		opts := journalOptions(vfs.Default, t.TempDir())
		opts.journalBytes = journalBytes
		d, err := Open(opts)
		must(t, err)
		for n := 1; n <= batches; n++ {
			numbered(d.Stores[0], n).Sync()
		}
		must(t, d.journal.close()) // so that the files stand still
		d.journal = nil
		copied = t.TempDir()
		must(t, os.CopyFS(copied, os.DirFS(opts.Path)))
		must(t, d.Close())
		return copied
	}
	damage := func(dir, pattern string) {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		path := slices.Max(paths)
		content, err := os.ReadFile(path)
		must(t, err)
		copy(content[100:], "damage")
		must(t, os.WriteFile(path, content, 0o600))
	}
	dir := killed(1<<20, 100)
	damage(dir, "journal-*")
	refuses(t, dir, 0, "journal-000001.log")

	// The journal no longer has the first batches, and the store's log has lost them.
	dir = killed(2<<10, 100)
	paths, _ := filepath.Glob(filepath.Join(dir, "shard-0", "*.log"))
	must(t, os.Truncate(slices.Max(paths), 100))
	refuses(t, dir, 0, "batch 1 of shard-0 was synced, but is missing")
}

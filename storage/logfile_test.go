package storage

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A checkpoint copies the open log as a crash would leave it. Each flush begins another log, and the later ones are recycled.
func TestAPaddedLogIsRecovered(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(dir string) *pebble.DB {
		db, err := pebble.Open(dir, &pebble.Options{
			FS: paddedFS{vfs.Default}, FormatMajorVersion: pebble.FormatTableFormatV6, MemTableSize: 64 << 20,
		})
		must(err)
		return db
	}
	dir := t.TempDir()
	db := open(dir)
	defer func() { must(db.Close()) }()
	random := rand.New(rand.NewPCG(1, 2))
	var sizes []int
	for round := range 4 {
		for range 40 {
			size := random.IntN([]int{100, smallSyncBytes, 5 * smallSyncBytes}[random.IntN(3)])
			must(db.Set(fmt.Append(nil, len(sizes)), make([]byte, size), pebble.Sync))
			sizes = append(sizes, size)
		}
		crashed := t.TempDir()
		must(db.Checkpoint(filepath.Join(crashed, "copy")))
		recovered := open(filepath.Join(crashed, "copy"))
		for key, size := range sizes {
			value, closer, err := recovered.Get(fmt.Append(nil, key))
			if err != nil || len(value) != size {
				t.Fatalf("round %d, key %d: %d bytes, want %d: %v", round, key, len(value), size, err)
			}
			must(closer.Close())
		}
		must(recovered.Close())
		must(db.Flush())
	}
}

func TestOnlySmallSyncsPad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	f, err := paddedFS{vfs.Default}.Create(path, logCategory)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	const large = smallSyncBytes + 1
	for _, step := range []struct{ write, size int64 }{{large, large}, {10, large + 10 + paddingBytes}, {10, large + 10 + paddingBytes}} {
		if _, err := f.Write(make([]byte, step.write)); err != nil {
			t.Fatal(err)
		}
		if err := f.SyncData(); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Size() != step.size {
			t.Fatalf("after %d more bytes the file is %v, want %d bytes: %v", step.write, info, step.size, err)
		}
	}
}

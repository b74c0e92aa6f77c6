package standby

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
)

func TestReplicasAreReadableWhereTheyOverlap(t *testing.T) {
	opts := storage.Options{Path: "/", FS: vfs.NewMem(), Shards: 2, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)}
	dir, err := storage.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = dir.Close() }() // it is in memory
	expect := func(when string, wantOldest, wantNewest mvcc.Timestamp, wantErr error) {
		t.Helper()
		oldest, newest, err := ReadableTimes(dir.Stores)
		if oldest != wantOldest || newest != wantNewest || !errors.Is(err, wantErr) {
			t.Errorf("%s: got %d to %d and %v, want %d to %d and %v", when, oldest, newest, err, wantOldest, wantNewest, wantErr)
		}
	}
	expect("before any time is closed", 0, 0, ErrReplicasApart)

	c := clock.New(0, func(mvcc.Timestamp) {})
	first := CloseTime(c, dir.Stores)
	ahead := dir.Stores[0]
	second := CloseTime(c, []*storage.Store{ahead})
	ahead.Save(mvcc.HorizonRecord(first - 5))
	expect("with one replica ahead", first-5, first, nil)

	ahead.Save(DroppedRecord(second))
	expect("once that one has removed a table", 0, 0, ErrReplicasApart)
}

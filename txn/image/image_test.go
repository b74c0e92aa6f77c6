package image

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

var (
	table = keyspace.AppendRelationPrefix(nil, 1)
	quiet = slog.New(slog.DiscardHandler)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// version returns a row of table whose place is its key's first byte.
func version(key string, at mvcc.Timestamp) mvcc.Stored {
	content := mvcc.Content{Kind: mvcc.Inserted, Place: mvcc.Place(key[0]), Live: true, Value: []byte("row")}
	return mvcc.Stored{Key: slices.Concat(table, []byte(key)), Stamp: at, Value: content.Append(nil)}
}

// imageAt opens a directory, and returns its image at a time.
func imageAt(t *testing.T, path string, at mvcc.Timestamp) *Image {
	dir, err := storage.Open(storage.Options{Path: path, FS: vfs.Default, CacheBytes: 1 << 20, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { check(t, dir.Close()) })
	var frozen []*storage.Frozen
	for _, store := range dir.Stores {
		frozen = append(frozen, store.Freeze())
	}
	im, err := New(at, frozen)
	check(t, err)
	t.Cleanup(func() { check(t, im.Close()) })
	return im
}

func TestImageHoldsOneMomentOfAllShards(t *testing.T) {
	path := t.TempDir()
	b, err := NewBuilder(path, 2, quiet)
	check(t, err)
	for _, v := range []mvcc.Stored{version("a", 10), version("b", 20), version("c", 21), version("d", 5)} {
		check(t, b.AddVersion(v))
	}
	check(t, b.AddRecord(storage.NumberRecord(storage.XIDRecord, "before", 20)))
	check(t, b.AddRecord(storage.NumberRecord(storage.XIDRecord, "after", 21)))
	check(t, b.AddRecord(storage.NumberRecord(storage.CounterRecord, "sequence", 99)))
	check(t, b.AddRecord(storage.NumberRecord(storage.DropRecord, "local", 1)))
	check(t, b.Close(30))

	im := imageAt(t, path, 20)
	var versions []string
	check(t, im.Versions(table, func(v mvcc.Stored) error {
		versions = append(versions, fmt.Sprintf("%s@%d", v.Key[len(table):], uint64(v.Stamp)))
		return nil
	}))
	if want := []string{"a@10", "b@20", "d@5"}; !slices.Equal(versions, want) {
		t.Errorf("got versions %q, want %q", versions, want)
	}
	var records []string
	check(t, im.Records(func(r storage.Record) error {
		if r.Name != "" {
			records = append(records, r.Name)
		}
		return nil
	}))
	if want := []string{"sequence", "before"}; !slices.Equal(records, want) {
		t.Errorf("got records %q, want %q", records, want)
	}
}

func TestBuilderRefusesAMalformedVersion(t *testing.T) {
	b, err := NewBuilder(t.TempDir(), 1, quiet)
	check(t, err)
	v := version("a", 1)
	v.Value = nil
	if b.AddVersion(v) == nil {
		t.Error("a version without content was accepted")
	}
	check(t, b.Close(1))
}

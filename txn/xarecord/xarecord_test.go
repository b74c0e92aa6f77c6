package xarecord

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openDir(t *testing.T, shards int) *storage.Dir {
	opts := storage.Options{Path: "/", FS: vfs.NewMem(), Shards: shards, CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)}
	dir := must(storage.Open(opts))
	t.Cleanup(func() { must(0, dir.Close()) })
	return dir
}

// The files in testdata are records that builds of those formats wrote.
func TestMigrateConvertsWhatEarlierBuildsWrote(t *testing.T) {
	store := openDir(t, 1).Stores[0]
	store.Save(
		storage.Record{Kind: storage.XARecord, Name: "locking", Value: must(os.ReadFile("testdata/format1-transaction.gob"))},
		storage.Record{Kind: storage.XARecord, Name: "with id", Value: must(os.ReadFile("testdata/format2-transaction.gob"))},
		storage.Record{Kind: storage.HeuristicRecord, Name: "forced", Value: must(os.ReadFile("testdata/format1-heuristic.gob"))},
	)
	for range 2 { // the second finds nothing to do
		must(0, Migrate(store))
		var got []string
		for _, saved := range must(LoadTransactions(store)) {
			writes := 0
			for _, s := range saved.Shards {
				writes += len(s.Writes)
			}
			got = append(got, fmt.Sprintf("%s: level %d, xid %d, %d shards, written %t",
				saved.Gid, saved.Level, saved.Xid, len(saved.Shards), writes > 0))
		}
		for _, h := range must(LoadHeuristics(store)) {
			got = append(got, fmt.Sprintf("%s: committed %t", h.Gid, h.Committed))
		}
		want := []string{
			"locking: level 1, xid 0, 3 shards, written true",
			"with id: level 0, xid 3, 3 shards, written true",
			"forced: committed false",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADamagedRecordIsReported(t *testing.T) {
	shortPrefix := must((&Transaction{Relations: []*Relation{{Prefix: []byte{1}}}}).Record()).Value
	for _, value := range [][]byte{{}, []byte("not gob"), {protobufMarker, 0xff}, shortPrefix} {
		record, err := Upgrade(storage.Record{Kind: storage.XARecord, Name: "x", Value: value})
		if err == nil {
			_, err = DecodeTransaction(record)
		}
		if err == nil || !strings.Contains(err.Error(), `prepared transaction "x" is damaged`) {
			t.Errorf("%q gives %v", value, err)
		}
	}
}

func TestReshardCopiesOnlyTheLocksOfKeysThatWereNotWritten(t *testing.T) {
	written, locked := keyspace.AppendRelationPrefix(nil, 1), keyspace.AppendRelationPrefix(nil, 2)
	write := &Write{Key: written, Change: (&mvcc.Content{Place: 2, Live: true}).Append(nil)}
	rangeLocks := []*KeyLock{{Start: written, End: locked}}
	saved := &Transaction{Shards: []*Shard{
		{Writes: []*Write{write}, KeyLocks: []*KeyLock{{Start: written}}, RangeLocks: rangeLocks},
		{KeyLocks: []*KeyLock{{Start: locked}}, RangeLocks: rangeLocks},
	}}
	must(0, saved.Reshard(openDir(t, 3)))
	var got [][3]int
	for _, s := range saved.Shards {
		got = append(got, [3]int{len(s.Writes), len(s.KeyLocks), len(s.RangeLocks)})
	}
	if want := [][3]int{{0, 1, 1}, {0, 1, 1}, {1, 2, 1}}; !slices.Equal(got, want) {
		t.Errorf("writes, key locks and range locks by shard: got %v, want %v", got, want)
	}
}

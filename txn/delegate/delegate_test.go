package delegate

import (
	"bytes"
	"log/slog"
	"slices"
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

// evenFilter keeps the rows whose value is even, and counts the others.
type evenFilter struct{ odd byte }

func (f *evenFilter) Keeps(value []byte) (bool, error) {
	f.odd += value[0] % 2
	return value[0]%2 == 0, nil
}
func (f *evenFilter) Full() bool               { return false }
func (f *evenFilter) Summary() ([]byte, error) { return []byte{f.odd}, nil }

func TestPiecesCoverASpanOnceInEitherDirection(t *testing.T) {
	dir := must(storage.Open(storage.Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 8 << 20, Logger: slog.New(slog.DiscardHandler)}))
	defer func() { must(0, dir.Close()) }()
	prefix := keyspace.AppendRelationPrefix(nil, 1)
	b := dir.Stores[0].NewBatch()
	for n := range byte(12) { // row n is committed at n+1
		b.SetVersion(append(slices.Clip(prefix), n), uint64(n)+1, (&mvcc.Content{Live: true, Value: []byte{n}}).Append(nil))
	}
	b.Write()
	frozen := dir.Stores[0].Freeze()
	defer func() { must(0, frozen.Close()) }()
	compile := func([]byte) (PushdownFilter, error) { return &evenFilter{}, nil }

	for reverse, want := range map[bool][]byte{false: {0, 2, 4, 6, 8}, true: {8, 6, 4, 2, 0}} {
		span := mvcc.Span{Start: prefix, End: storage.PrefixEnd(prefix), Reverse: reverse}
		piece := Piece{Span: span, Snapshot: 10, Spills: &mvcc.Spills{}, Limit: 2}
		var kept []byte
		var odd byte
		for {
			reply := must(Run(frozen, must(encodeTask(piece)), compile))
			result := must(decodeReply(reply))
			for _, row := range result.Rows {
				kept = append(kept, row.Change.Value()...)
			}
			odd += result.Summary[0]
			if result.Last == nil {
				break
			}
			_, piece.Span = piece.Span.Cut(result.Last)
		}
		if !bytes.Equal(kept, want) || odd != 5 {
			t.Errorf("reverse %t: kept %v and counted %d others", reverse, kept, odd)
		}
	}
}

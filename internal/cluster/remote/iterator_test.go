package remote

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/storage"
)

// directView answers as another node would, with windows of at most three pairs.
type directView struct{ serverConn }

func (v *directView) scan(scan *pb.Scan) (*pb.Window, error) {
	scan.Limit = min(scan.Limit, 3)
	var response pb.Response
	err := v.handle(&pb.Request{Operation: &pb.Request_Scan{Scan: scan}}, &response)
	return response.GetWindow(), err
}

func TestRemoteIteratorMovesAsPebbleDoes(t *testing.T) {
	dir, err := storage.Open(storage.Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	const keys, stamps = 40, 6
	b := dir.Stores[0].NewBatch()
	for i := range keys * stamps {
		if i/stamps%4 > 0 && random.IntN(2) == 0 {
			b.SetVersion([]byte{2, byte(i / stamps)}, uint64(i%stamps), []byte{byte(i)})
		}
	}
	b.Write()
	view := &directView{serverConn{view: dir.Stores[0].Freeze()}}
	bare := func(key int) []byte { return storage.AppendBare(nil, []byte{2, byte(key)}) }
	for range 300 {
		from := random.IntN(keys)
		lower, upper := bare(from), bare(from+1+random.IntN(keys))
		points := random.IntN(4) == 0
		if points {
			lower, upper = nil, nil
		}
		want, _ := view.view.Iterate(lower, upper)
		got := newIterator(view, lower, upper)
		var history []string
		for range 40 {
			target := storage.AppendVersioned(nil, []byte{2, byte(random.IntN(keys))}, uint64(random.IntN(stamps)))
			moves := map[string]func(storage.Iterator) bool{
				"First": storage.Iterator.First, "Last": storage.Iterator.Last,
				"Next": storage.Iterator.Next, "Prev": storage.Iterator.Prev, "NextPrefix": storage.Iterator.NextPrefix,
				"SeekGE":       func(it storage.Iterator) bool { return it.SeekGE(target) },
				"SeekLT":       func(it storage.Iterator) bool { return it.SeekLT(target) },
				"SeekPrefixGE": func(it storage.Iterator) bool { return it.SeekPrefixGE(target) },
			}
			names := []string{"First", "Last", "SeekGE", "SeekLT"}
			switch {
			case points && want.Valid():
				names = []string{"SeekPrefixGE", "Next", "Next"}
			case points:
				names = []string{"SeekPrefixGE"}
			case want.Valid():
				names = append(names, "Next", "Next", "Next", "Prev", "Prev", "Prev", "NextPrefix", "NextPrefix")
			}
			name := names[random.IntN(len(names))]
			history = append(history, name)
			valid := moves[name](want)
			gotValid := moves[name](got)
			if gotValid != valid || got.Valid() != valid ||
				valid && (!bytes.Equal(got.Key(), want.Key()) || !bytes.Equal(got.Value(), want.Value())) {
				t.Fatalf("in [%x, %x), after %v to %x, Pebble is at %x and the window at %d of %x",
					lower, upper, history, target, want.Key(), got.at, got.window)
			}
		}
		if err := want.Close(); err != nil || got.Close() != nil {
			t.Fatal(err, got.Close())
		}
	}
	view.closeView()
	if dir.Close() != nil {
		t.Error("the store does not close")
	}
}

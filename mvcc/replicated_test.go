package mvcc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/storage"
)

// TestReplicatedKeepsCachesTrue compares the caches with the store, as commits, spills and undone commits reach a replica.
func TestReplicatedKeepsCachesTrue(t *testing.T) {
	const keys = 400
	for seed := range uint64(3) {
		random, spills := rand.New(rand.NewPCG(seed, 0)), NewLearnedSpills()
		disk := newStore(t, 0).disk
		cached, plain := NewVersions(disk, spills, 1<<20), NewVersions(disk, spills, 0)
		replicate := func(fill func(*pebble.Batch)) {
			var encoded pebble.Batch
			fill(&encoded)
			b := disk.NewBatch()
			b.Merge(encoded.Repr())
			b.Write()
			if random.IntN(20) == 0 {
				cached.Replaced()
			} else {
				cached.Replicated(encoded.Repr())
			}
		}
		compare := func(at Timestamp) {
			got, want := scanByPages(t, cached, 0, keys, &Reader{At: at}), scanByPages(t, plain, 0, keys, &Reader{At: at})
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("seed %d: a scan at %d gives %q, want %q", seed, at, got, want)
			}
			for k := 0; k < keys; k += 7 {
				got, gotErr := cached.Get(key(k), &Reader{At: at})
				want, wantErr := plain.Get(key(k), &Reader{At: at})
				if !bytes.Equal(got.Change, want.Change) || gotErr != nil || wantErr != nil {
					t.Fatalf("seed %d: key %d at %d gives %q, want %q", seed, k, at, got.Change, want.Change)
				}
			}
		}

		for ts := Timestamp(1); ts <= 60; ts++ {
			first := random.IntN(keys)
			last := min(keys, first+1+random.IntN(2)*random.IntN(keys))
			value := [][]byte{nil, fmt.Append(nil, ts)}[min(random.IntN(3), 1)]
			var spill *Spill
			if random.IntN(4) == 0 {
				spill = &Spill{ID: ts}
			}
			replicate(func(b *pebble.Batch) {
				for k := first; k < last; k++ {
					w := write(k, value)[0]
					stored := w.Change
					if spill != nil {
						stored = spill.appendTagged(nil, w)
					}
					must(t, b.Set(storage.AppendVersioned(nil, w.Key, uint64(ts)), stored, nil))
				}
			})
			compare(ts - 1)
			compare(Latest) // as a lookup reads
			switch {
			case random.IntN(4) == 0:
				replicate(func(b *pebble.Batch) {
					for k := first; k < last; k++ {
						must(t, b.SingleDelete(storage.AppendVersioned(nil, key(k), uint64(ts)), nil))
					}
				})
			case spill != nil:
				spills.Learn(spill.CommitRecord(ts))
			}
			compare(ts)
		}
	}
}

package placement

import (
	"slices"
	"testing"

	"github.com/txdb/txdb/storage"
)

func TestOnlyTheLastShardsSlotsMove(t *testing.T) {
	for shards := storage.MaxShards; shards > 1; shards-- {
		before := Topology{Shards: shards, Places: storage.NewPlaces(shards), FirstIndex: make([]uint64, shards)}
		last := shards - 1
		after := Topology{Shards: last, Places: before.PlacesWithoutLastShard(), FirstIndex: make([]uint64, last)}
		for place, shard := range after.Places {
			if was := before.Places[place]; shard >= last || was != last && was != shard {
				t.Fatalf("of %d shards, place %d goes from %d to %d", shards, place, was, shard)
			}
		}
		if counts := after.SlotCounts(); slices.Max(counts)-slices.Min(counts) > 1 {
			t.Errorf("of %d shards, the rest have %v slots", shards, counts)
		}
	}
}

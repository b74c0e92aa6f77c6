package storage

import (
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestTheBlockCacheGrowsOnlyByMissesThatCount(t *testing.T) {
	d, err := Open(Options{Path: "/", FS: vfs.NewMem(), CacheBytes: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer func() { must(t, d.Close()) }()
	s := d.Stores[0]
	const dataBytes = 40 << 20 // more than the cache has at first
	loader := s.NewLoader()
	random := rand.NewChaCha8([32]byte{})
	value := make([]byte, 4<<10)
	for i := range dataBytes / len(value) {
		_, _ = random.Read(value[:len(value)/4])
		loader.Add(binary.BigEndian.AppendUint32([]byte{2}, uint32(i)), 1, value)
	}
	must(t, loader.Finish())
	scan := func(cachedElsewhere int64) (missed uint64) {
		it, err := s.Range([]byte{2}, []byte{3})
		must(t, err)
		for it.First(); it.Valid(); {
			it.Next()
		}
		stats := it.Stats().InternalStats
		s.NoteMisses(it, cachedElsewhere)
		must(t, it.Close())
		return stats.BlockBytes - stats.BlockBytesInCache
	}
	scan(dataBytes)
	if scan(0) == 0 {
		t.Error("the cache grew for blocks that were cached elsewhere")
	}
	scan(0)
	scan(0)
	if missed := scan(0); missed > 0 {
		t.Errorf("%d bytes are still missed", missed)
	}
}

package txn

import (
	"errors"
	"maps"
	"math/rand/v2"
	"testing"
)

// The writes land just ahead of the scan, in the pages that are being filled for it.
func TestALongScanAndItsReadAheadMissNoWrite(t *testing.T) {
	const rows = 60_000
	onShards(t, Config{CacheBytes: 64 << 20}, func(e *env) {
		rng, state := rand.New(rand.NewPCG(1, 3)), map[int]int{}
		writer := e.begin(ReadCommitted)
		for k := range rows {
			e.must(writer.insert(k, 0))
			state[k] = 0
		}
		e.must(writer.Commit())
		for round := range 4 {
			if round%2 == 0 {
				e.close()
				e.reopen()
			}
			reader, want, got := e.begin(Snapshot), maps.Clone(state), map[int]int{}
			e.must(reader.scan(accounts.all(), func(k, value int) {
				got[k] = value
				if ahead := k + rng.IntN(20_000); k%3000 == 0 && ahead < rows {
					writer = e.begin(ReadCommitted)
					e.must(errors.Join(writer.add(ahead, 1), writer.Commit()))
					state[ahead]++
				}
			}))
			e.must(reader.Commit())
			if !maps.Equal(got, want) {
				e.Fatalf("round %d: the scan's %d rows differ from its snapshot's %d", round, len(got), len(want))
			}
		}
	})
}

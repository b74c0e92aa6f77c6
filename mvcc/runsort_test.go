package mvcc

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// The keys have long common prefixes, zeros at their ends, and repeats.
func TestARunSortsAsWholeKeysDo(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		run := &Run{Relation: "table", Unordered: true}
		var want []Write
		for i := range uint32(rng.IntN(2000)) {
			key := append([]byte("table"), make([]byte, rng.IntN(4)*rng.IntN(30))...)
			for range rng.IntN(12) {
				key = append(key, byte(rng.IntN(2)*255))
			}
			run.Append(key, &Content{Live: true}, i, 0)
			want = append(want, Write{Key: key, Statement: i})
		}
		slices.Reverse(want)
		slices.SortStableFunc(want, func(a, b Write) int { return bytes.Compare(a.Key, b.Key) })
		var got []Write
		for w := range run.inKeyOrder() {
			got = append(got, *w)
		}
		if !slices.EqualFunc(got, want, func(a, b Write) bool { return bytes.Equal(a.Key, b.Key) && a.Statement == b.Statement }) {
			t.Errorf("seed %d: the order is wrong", seed)
		}
	}
}

package interval

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOverlapsMatchesABruteForceSearch(t *testing.T) {
	type entry struct {
		node     *Node[int]
		from, to int
		expiry   uint64
	}
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() (r Range, from, to int) {
		from = rng.IntN(40)
		r.Start = string(rune('0' + from))
		if rng.IntN(2) == 0 {
			return r, from, from + 1
		}
		to = from + 1 + rng.IntN(8)
		r.End = string(rune('0' + to))
		return r, from, to
	}
	var tree Tree[int]
	var entries []entry
	for id := range 20_000 {
		r, from, to := random()
		switch i := rng.IntN(100); {
		case i >= len(entries):
			entries = append(entries, entry{tree.Insert(r, id), from, to, math.MaxUint64})
		case id%2 == 0:
			entries[i].expiry = rng.Uint64N(10)
			entries[i].node.Expire(entries[i].expiry)
		default:
			tree.Delete(entries[i].node)
			entries = slices.Delete(entries, i, i+1)
		}
		r, from, to = random()
		after := rng.Uint64N(10)
		var got, want []int
		tree.Overlaps(r, after, func(n *Node[int]) bool { got = append(got, n.Value); return true })
		for _, e := range entries {
			if e.from < to && from < e.to && e.expiry > after {
				want = append(want, e.node.Value)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: %v after %d overlaps %v, want %v", id, r, after, got, want)
		}
	}
}

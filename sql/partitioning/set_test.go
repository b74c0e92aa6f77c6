package partitioning

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/txdb/txdb/sql/types"
)

const span = 6 // keys are pairs of numbers below this, or NULL

func number(n int) types.Value {
	if n == span {
		return types.Null
	}
	return types.NewInt(int64(n))
}

// randomRanges cuts the pairs at random ends, and leaves gaps for the default partition.
func randomRanges(random *rand.Rand) *Set {
	keys := []*types.Type{types.Int4, types.Int4}
	ends := [][]Datum{{{Limit: MinValue}, {Limit: MinValue}}}
	for a := range span {
		ends = append(ends, []Datum{{Value: number(a)}, {Limit: MinValue}})
		for b := range span {
			ends = append(ends, []Datum{{Value: number(a)}, {Value: number(b)}})
		}
		ends = append(ends, []Datum{{Value: number(a)}, {Limit: MaxValue}})
	}
	ends = append(ends, []Datum{{Limit: MaxValue}, {Limit: MaxValue}})
	ends = slices.DeleteFunc(ends, func([]Datum) bool { return random.IntN(6) > 0 })
	bounds := []Bound{{Default: true}}
	for i := 1; i < len(ends); i++ {
		if random.IntN(4) > 0 {
			bounds = append(bounds, Bound{From: ends[i-1], To: ends[i]})
		}
	}
	return NewSet(Range, keys, bounds)
}

func randomEnd(random *rand.Rand) *End {
	if random.IntN(3) == 0 {
		return nil
	}
	return &End{number(random.IntN(span)), random.IntN(2) == 0}
}

func meets(c Condition, key []types.Value) bool {
	for i, choices := range c.Equal {
		if !slices.Contains(choices, key[i]) {
			return false
		}
	}
	within := func(e *End, side int64) bool {
		if e == nil {
			return true
		}
		v := key[len(c.Equal)]
		return !v.IsNull() && ((v.Int()-e.Value.Int())*side > 0 || e.Inclusive && v == e.Value)
	}
	return within(c.Low, 1) && within(c.High, -1)
}

func TestSelectKeepsEveryPartitionThatHoldsAMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pruned := 0
	for range 2000 {
		set := randomRanges(random)
		var c Condition
		for range random.IntN(3) {
			c.Equal = append(c.Equal, []types.Value{number(random.IntN(span + 1))})
		}
		if len(c.Equal) < 2 {
			c.Low = randomEnd(random)
			c.High = randomEnd(random)
		}
		chosen := make([]bool, len(set.Bounds))
		set.Select(c, chosen)
		for i := range (span + 1) * (span + 1) {
			key := []types.Value{number(i / (span + 1)), number(i % (span + 1))}
			if meets(c, key) && !chosen[set.Find(key)] {
				t.Fatalf("%+v prunes the partition of key %d in %+v", c, i, set.Bounds)
			}
		}
		if slices.Contains(chosen, false) {
			pruned++
		}
	}
	if pruned < 1000 {
		t.Errorf("only %d conditions pruned anything", pruned)
	}
}

func TestOverlapping(t *testing.T) {
	end := func(n int) []Datum { return []Datum{{Value: number(n)}} }
	keys := []*types.Type{types.Int4}
	ranges := NewSet(Range, keys, []Bound{{From: end(3), To: end(5)}, {From: end(0), To: end(2)}})
	lists := NewSet(List, keys, []Bound{{Values: []types.Value{types.Null}}, {Values: []types.Value{number(1), number(4)}}})
	hashes := NewSet(Hash, keys, []Bound{{Modulus: 4, Remainder: 3}})
	for i, c := range []struct {
		set   *Set
		bound Bound
		want  int
	}{
		{ranges, Bound{From: end(2), To: end(3)}, None},
		{ranges, Bound{From: end(2), To: end(4)}, 1},
		{ranges, Bound{Default: true}, None},
		{lists, Bound{Values: []types.Value{number(2), types.Null}}, 1},
		{lists, Bound{Values: []types.Value{number(2)}}, None},
		{hashes, Bound{Modulus: 2, Remainder: 1}, 0},
		{hashes, Bound{Modulus: 8, Remainder: 5}, None},
	} {
		if got := c.set.Overlapping(c.bound); got != c.want {
			t.Errorf("case %d overlaps partition %d, want %d", i, got, c.want)
		}
	}
}

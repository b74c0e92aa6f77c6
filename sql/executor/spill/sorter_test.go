package spill

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// Keys share prefixes that end on both sides of every eighth byte, repeat, and may differ only by trailing zeros.
func randomKeys(random *rand.Rand) [][]byte {
	prefix := bytes.Repeat([]byte{byte(random.IntN(2))}, random.IntN(radixBytes+10))
	alphabet := []int{1, 2, 17, 256}[random.IntN(4)]
	keys := make([][]byte, random.IntN(4000))
	for i := range keys {
		keys[i] = slices.Clone(prefix)
		if random.IntN(50) == 0 {
			keys[i] = keys[i][:random.IntN(len(prefix)+1)]
		}
		for range random.IntN(12) {
			keys[i] = append(keys[i], byte(random.IntN(alphabet)))
		}
	}
	return keys
}

func TestSorterAgreesWithAStableSort(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys := randomKeys(random)
		memory := []int64{math.MaxInt64, 20_000, math.MaxInt64, 60_000}[seed%4]
		sorter := NewSorter(Budget{Bytes: memory, Dir: dir, Interrupted: func() error { return nil }})
		want := make([]int, len(keys))
		for i := range want {
			want[i] = i
		}
		slices.SortStableFunc(want, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
		if seed%3 == 0 {
			sorter.Bound = 1 + random.Int64N(100)
			want = want[:min(len(want), int(sorter.Bound))]
		}
		for i, key := range keys {
			if !sorter.Wants(key) {
				continue
			}
			if err := sorter.Add(key, []byte(strconv.Itoa(i))); err != nil {
				t.Fatal(err)
			}
		}
		for place, i := range want {
			key, value, _, err := sorter.Next()
			if err != nil || !bytes.Equal(key, keys[i]) || string(value) != strconv.Itoa(i) {
				t.Fatalf("seed %d, place %d: got record %s with key %x (%v), want %d with %x", seed, place, value, key, err, i, keys[i])
			}
		}
		if _, _, more, _ := sorter.Next(); more && sorter.Bound == 0 {
			t.Fatalf("seed %d: more records than were added", seed)
		}
		sorter.Close()
	}
}

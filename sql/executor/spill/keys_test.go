package spill

import (
	"fmt"
	"testing"
)

func TestKeysAreEmptyAfterReset(t *testing.T) {
	var keys Keys
	for round, count := range []int{50, 100, 5000, 50} {
		key := func(i int) []byte { return fmt.Appendf(nil, "%0*d", 4+i%20, i) }
		for i := range count {
			if _, added := keys.Put(key(i), round+i); !added {
				t.Fatalf("round %d: key %d is left from before", round, i)
			}
		}
		for i := range count {
			if value, found := keys.Find(key(i)); !found || value != round+i {
				t.Fatalf("round %d: key %d has %d, %v", round, i, value, found)
			}
		}
		keys.Reset()
	}
}

package mvcc

import (
	"errors"
	"slices"
	"testing"
)

func TestKeysInDoubtAreNeitherReadNorCollected(t *testing.T) {
	const keys, firstInDoubt, lastInDoubt = 200, 70, 120
	s := newStore(t, 1<<20)
	for k := range keys {
		s.commit(write(k, []byte("old")), 1)
		s.commit(write(k, []byte("new")), 2)
	}
	s = NewVersions(s.disk, s.spills, 1<<20)
	refusal := errors.New("in doubt")
	s.SetInDoubt([][]byte{key(lastInDoubt), key(firstInDoubt)}, refusal)
	s.FillPageAt(key(0), 2)

	for k := range keys {
		_, err := s.Get(key(k), &Reader{At: 2})
		if inDoubt := k == firstInDoubt || k == lastInDoubt; errors.Is(err, refusal) != inDoubt {
			t.Errorf("key %d gives %v", k, err)
		}
	}
	for _, c := range []struct {
		span    Span
		rows    int
		refused bool
	}{
		{Span{key(0), key(keys), false}, firstInDoubt, true},
		{Span{key(0), key(keys), true}, keys - lastInDoubt - 1, true},
		{Span{key(firstInDoubt), key(firstInDoubt + 1), false}, 0, true},
		{Span{key(0), key(firstInDoubt), true}, firstInDoubt, false},
		{Span{key(firstInDoubt + 1), key(lastInDoubt), false}, lastInDoubt - firstInDoubt - 1, false},
	} {
		var rows []Row
		var err error
		for rest, more := c.span, true; more; {
			rows, more, err = s.Scan(rows, rest, PageRows, &Reader{At: 2})
			if more {
				_, rest = rest.Cut(rows[len(rows)-1].Key)
			}
		}
		if len(rows) != c.rows || errors.Is(err, refusal) != c.refused {
			t.Errorf("%v gives %d rows and %v", c.span, len(rows), err)
		}
	}

	s.Sweep([]byte("table"), 2)
	for s.HasGarbage() {
		must(t, s.Collect(2))
	}
	var kept [][]byte
	must(t, NewVersions(s.disk, s.spills, 0).All(key(0), key(keys), func(key []byte, v Version) bool {
		if v.Commit == 1 {
			kept = append(kept, slices.Clone(key))
		}
		return true
	}))
	if !slices.EqualFunc(kept, [][]byte{key(firstInDoubt), key(lastInDoubt)}, slices.Equal) {
		t.Errorf("old versions are left of %x", kept)
	}
}

package storage

import (
	"slices"
	"sort"

	"github.com/cockroachdb/pebble/v2"
)

// A compaction needs room for its output before it frees its input. So a store that is
// large beside the free space divides its keys into sections, and lets no new file cross
// a boundary between two. A compaction then reads and writes about one section.

// minSectionBytes keeps files from becoming tiny.
const minSectionBytes = 4 << 20

// measure brings the directory's usage and the store's boundaries up to date. Only the reclaimer calls it.
func (s *Store) measure(m *pebble.Metrics) {
	size := m.Total().TablesSize
	s.dir.usage.tableBytes.Add(size - s.tableBytes)
	changed := size != s.tableBytes
	s.tableBytes = size

	free, reserve := s.dir.room()
	// Compactions may take a quarter of the room, and every store may be compacting at once.
	sectionBytes := max(max(free, reserve)/4/uint64(s.dir.usage.stores.Load()), minSectionBytes)
	if reserve == 0 || uint64(size) <= sectionBytes {
		s.boundaries.Store(nil)
		return
	}
	if !changed && s.boundaries.Load() != nil {
		return
	}
	levels, err := s.db.SSTables()
	if err != nil {
		return // the old boundaries stay
	}
	boundaries := chooseBoundaries(slices.Concat(levels...), s.loadBoundaries(), sectionBytes)
	s.boundaries.Store(&boundaries)
}

func (s *Store) loadBoundaries() [][]byte {
	if boundaries := s.boundaries.Load(); boundaries != nil {
		return *boundaries
	}
	return nil
}

// chooseBoundaries divides the key space into sections of about limit bytes at most. It prefers
// the old boundaries, since a file that crosses a new one joins two sections in a compaction.
func chooseBoundaries(files []pebble.SSTableInfo, old [][]byte, limit uint64) (boundaries [][]byte) {
	slices.SortFunc(files, func(a, b pebble.SSTableInfo) int { return Compare(a.Smallest.UserKey, b.Smallest.UserKey) })
	var sectionBytes uint64
	for _, f := range files {
		start := f.Smallest.UserKey
		for ; len(old) > 0 && Compare(old[0], start) <= 0; old = old[1:] {
			if sectionBytes >= limit/4 { // a smaller section is merged with the next
				boundaries = append(boundaries, old[0])
				sectionBytes = 0
			}
		}
		isNew := len(boundaries) == 0 || Compare(boundaries[len(boundaries)-1], start) < 0
		if sectionBytes > 0 && sectionBytes+f.Size > limit && isNew {
			boundaries = append(boundaries, slices.Clone(start))
			sectionBytes = 0
		}
		sectionBytes += f.Size
	}
	return boundaries
}

// nextBoundary is Pebble's SpanPolicyFunc: a file that starts at key must end before the key returned.
func (s *Store) nextBoundary(key []byte) (pebble.SpanPolicy, []byte, error) {
	boundaries := s.loadBoundaries()
	i := sort.Search(len(boundaries), func(i int) bool { return Compare(boundaries[i], key) > 0 })
	if i == len(boundaries) {
		return pebble.SpanPolicy{}, nil, nil
	}
	return pebble.SpanPolicy{}, boundaries[i], nil
}

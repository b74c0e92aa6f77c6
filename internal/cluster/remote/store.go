package remote

import (
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/storage"
)

// Store is a shard as the SQL leader's engine has it: a storage.Backend that writes to
// the shard's log, and reads any replica that has applied what was written.
type Store struct {
	*Writer
	// Filter is set while the shard may hold versions that have moved to a newer shard.
	Filter atomic.Pointer[placement.Filter]
}

// Iterate reads the shard as it is after all writes that have been awaited.
func (s *Store) Iterate(lower, upper []byte) (storage.Iterator, error) {
	return s.iterate(s.Reader, lower, upper)
}

func (s *Store) iterate(r *Reader, lower, upper []byte) (storage.Iterator, error) {
	filter := s.Filter.Load() // first: once it is nil, any replica that is read afterwards has been purged
	it, err := r.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	return filter.Iterator(it), nil
}

// Freeze returns the shard as it is now.
func (s *Store) Freeze() storage.View {
	filter := s.Filter.Load() // first, as in Iterate
	return filter.View(s.Reader.Freeze())
}

// Distant is never true while there is a Filter, which the other node would not apply.
func (s *Store) Distant() bool { return s.Filter.Load() == nil && s.Reader.Distant() }

package remote

import (
	"errors"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/placement"
	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/storage"
)

// Store is a shard as the SQL leader's engine has it: a storage.Backend that writes to
// the shard's log, and reads any replica that has applied what was written.
type Store struct {
	*Writer
	// Filter is set while the shard may hold versions that have moved to a newer shard.
	Filter atomic.Pointer[placement.Filter]
}

var _ storage.Delegator = (*Store)(nil)

// readLocal calls read with this node's replica. It reports false if there is none that is up to date.
func (s *Store) readLocal(read func(*storage.Store)) bool {
	r := s.cfg.Cluster.LocalReplica(s.group)
	if r == nil || s.ctx.Err() != nil {
		return false
	}
	err := r.Read(s.Position(), func(store *storage.Store) error {
		read(store)
		return nil
	})
	return err == nil
}

// Iterate reads the shard as it is after all writes that have been awaited.
func (s *Store) Iterate(lower, upper []byte) (it storage.Iterator, err error) {
	filter := s.Filter.Load() // first: once it is nil, any replica that is read afterwards has been purged
	isLocal := s.readLocal(func(store *storage.Store) { it, err = store.Iterate(lower, upper) })
	if err != nil {
		return nil, err
	}
	if !isLocal {
		v := &view{writer: s.Writer}
		remote := newIterator(v, lower, upper)
		remote.ownedView = v
		it = remote
	}
	return filter.Iterator(it), nil
}

// Freeze returns the shard as it is now.
func (s *Store) Freeze() storage.View {
	filter := s.Filter.Load() // first, as in Iterate
	return filter.View(s.FreezeUnfiltered())
}

// FreezeUnfiltered is Freeze with the versions that the Filter hides.
func (s *Store) FreezeUnfiltered() (frozen storage.View) {
	isLocal := s.readLocal(func(store *storage.Store) { frozen = store.Freeze() })
	if isLocal {
		return frozen
	}
	v := &view{writer: s.Writer}
	_, _ = v.call(&pb.Request{}) // opens the view, which keeps any error for its iterators
	return v
}

// Distant reports whether a scan would best run on another node. That is never so while
// there is a Filter, which the other node would not apply.
func (s *Store) Distant() bool {
	return s.Filter.Load() == nil && !s.readLocal(func(*storage.Store) {})
}

// Delegate runs a part of a query on a node that has a replica.
func (s *Store) Delegate(task []byte) (result []byte, err error) {
	v := &view{writer: s.Writer}
	defer v.release()
	response, err := v.call(&pb.Request{Operation: &pb.Request_RunTask{RunTask: task}})
	if err != nil {
		return nil, err
	}
	if len(response.GetTaskResult()) == 0 {
		return nil, errors.New("the task failed")
	}
	return response.GetTaskResult(), nil
}

// Stats returns those of this node's replica, or zeros if it has none.
func (s *Store) Stats() storage.Stats {
	if r := s.cfg.Cluster.LocalReplica(s.group); r != nil {
		return r.Stats()
	}
	return storage.Stats{}
}

package cluster

import (
	"errors"
	"sync/atomic"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// shardStore is a shard as the arbiter's engine has it: the storage.Backend that
// writes to its log, and reads any replica that has applied what was written.
type shardStore struct {
	*writer
	owner atomic.Pointer[owner] // set while the shard may hold versions of other shards' places
}

func errEpochEnded() error {
	return pgerr.New(pgerr.SerializationFailure, "the arbiter changed").WithHint("The transaction might succeed if retried.")
}

// local calls open with this node's replica, and reports false if that will not do.
func (s *shardStore) local(open func(*storage.Store)) bool {
	r := s.reign.replicas.Get(s.group)
	return r != nil && s.ctx.Err() == nil && r.Read(s.position(), func(store *storage.Store) error { open(store); return nil }) == nil
}

func (s *shardStore) Iterate(lower, upper []byte) (it storage.Iterator, err error) {
	owner := s.owner.Load()
	if !s.local(func(store *storage.Store) { it, err = store.Iterate(lower, upper) }) {
		view := &remoteView{writer: s.writer}
		it = newRemoteIterator(view, lower, upper, view.Close)
	}
	if err != nil {
		return nil, err
	}
	return owner.filter(it), nil
}

func (s *shardStore) Freeze() storage.View {
	owner := s.owner.Load()
	return ownedView{s.freezeAll(), owner}
}

// freezeAll shows the versions of other shards too.
func (s *shardStore) freezeAll() (view storage.View) {
	if s.local(func(store *storage.Store) { view = store.Freeze() }) {
		return view
	}
	remote := &remoteView{writer: s.writer}
	_, _ = remote.ask(request{Op: freezeOp}, nil, nil) // the view keeps its error
	return remote
}

// Distant is false while there are versions to hide, which another node would not.
func (s *shardStore) Distant() bool {
	return s.owner.Load() == nil && !s.local(func(*storage.Store) {})
}

func (s *shardStore) Delegate(task []byte) ([]byte, error) {
	view := &remoteView{writer: s.writer}
	defer view.release()
	reply, err := view.ask(request{Op: delegateOp}, nil, task)
	if err == nil && len(reply) == 0 {
		err = errors.New("the task failed")
	}
	return reply, err
}

// Stats are those of this node's replica, if it has one.
func (s *shardStore) Stats() (stats storage.Stats) {
	if r := s.reign.replicas.Get(s.group); r != nil {
		stats = r.Stats()
	}
	return stats
}

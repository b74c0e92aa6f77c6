package replica

import (
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// Stopped is a replica in the directory of a node that is not running.
type Stopped struct {
	Group Group
	ID    ID // 0 if the logs do not say
	// Fault says why the replica must not run again, if so. Its store is still a state that its
	// group went through, but it may have acknowledged more.
	Fault error
	// Store is nil if it is missing or cannot be opened.
	Store *storage.Store
	// Applied is how far the store has got, and Committed the last index that the replica knew to be committed.
	Applied   Applied
	Committed uint64

	set     *Set
	replica *Replica // set once the log is loaded
}

// ReplayCommitted applies to the store the entries that are known to be committed. If the log
// cannot be read, it sets Fault.
func (s *Stopped) ReplayCommitted() {
	if s.Fault != nil || s.Store == nil {
		return
	}
	r := &Replica{ID: s.ID, set: s.set, group: s.Group, store: s.Store, applied: s.Applied, stored: s.Applied}
	r.log = raftLog{set: s.set, group: s.Group, applied: &r.applied}
	err := r.log.load()
	if err == nil {
		r.node, err = raft.NewRawNode(r.raftConfig()) // it works out the changes of members
	}
	if err != nil {
		s.Fault = fmt.Errorf("cannot read the log of %v: %w", s.Group, err)
		return
	}
	s.replica = r
	s.Committed = r.log.hard.GetCommit()
	s.replay(s.Committed)
}

// ReplayRest follows ReplayCommitted, and applies the rest of the log as if the replica had been elected.
// That includes entries that may never have been committed, so no node may start on the directory afterwards.
func (s *Stopped) ReplayRest() {
	if s.replica != nil {
		s.replay(s.replica.log.lastSaved)
	}
}

func (s *Stopped) replay(last uint64) {
	r := s.replica
	for index := r.stored.Index + 1; index <= last; index++ {
		r.apply([]applyJob{r.newApplyJob(&pb.Message{Entries: r.log.slice(index, index)})})
	}
	s.Applied = r.stored
}

package replica

import (
	"encoding/binary"
	"log/slog"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// Stopped is a replica in the directory of a node that is not running.
type Stopped struct {
	Group Group
	ID    ID

	// Replay sets the rest.
	Store *storage.Store
	// Applied is the end of the log, and Committed the last index that the replica knew to be committed.
	Applied   Applied
	Committed uint64

	set *Set
}

// ListStopped returns the replicas that a directory has.
func ListStopped(dir *storage.NodeDir) (stopped []*Stopped, err error) {
	s := &Set{cfg: Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)}}
	s.logs, err = dir.Logs()
	if err != nil {
		return nil, err
	}
	records, err := s.logs.LoadRange(storage.NodeRecord, latestRecordPrefix, string(storage.PrefixEnd([]byte(latestRecordPrefix))))
	for _, record := range records {
		if record.Value[latestIDBytes] == replicaExists {
			group := Group(record.Name[len(latestRecordPrefix)])
			stopped = append(stopped, &Stopped{Group: group, ID: ID(binary.BigEndian.Uint64(record.Value)), set: s})
		}
	}
	return stopped, err
}

// Replay applies all of the log to the store, as if the replica had been elected. That
// includes entries that may never have been committed, so no node may start on the directory afterwards.
func (s *Stopped) Replay() (err error) {
	r := &Replica{ID: s.ID, set: s.set, group: s.Group}
	r.store, err = s.set.store(s.Group)
	if err != nil {
		return err
	}
	r.applied, err = loadApplied(r.store)
	if err != nil {
		return err
	}
	r.stored = r.applied
	r.log = raftLog{set: s.set, group: s.Group, applied: &r.applied}
	if err := r.log.load(); err != nil {
		return err
	}
	r.node, err = raft.NewRawNode(r.raftConfig()) // it works out the changes of members
	if err != nil {
		return err
	}
	last, _ := r.log.LastIndex()
	for index := r.applied.Index + 1; index <= last; index++ {
		r.apply([]applyJob{r.newApplyJob(&pb.Message{Entries: r.log.slice(index, index)})})
	}
	s.Store = r.store
	s.Applied = r.stored
	s.Committed = r.log.hard.GetCommit()
	return nil
}

package replica

// A replica is in two folders: its log and its votes are in that of the logs, and its data is in
// its store. This file finds out whether they still belong together, before either is changed.

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/storage"
)

// A store is ahead of its log only if a snapshot replaced it just before a stop. To tell that
// from a log that has lost its end, this record has the index of the latest snapshot, and is
// saved first. It is missing until the replica first starts.
const snapshotRecordPrefix = "snapshot "

func snapshotRecord(group Group, index uint64) storage.Record {
	return storage.NumberRecord(storage.NodeRecord, snapshotRecordPrefix+group.key(), index)
}

// CheckDirectory returns an error if a replica has lost its store or part of its log, or if
// a store holds data that the logs do not account for. The arguments are those of ListStopped.
func CheckDirectory(dir *storage.NodeDir, logs *storage.Store, node int) error {
	stopped, err := ListStopped(dir, logs, node)
	for _, s := range stopped {
		err = cmp.Or(err, s.Fault)
	}
	return err
}

// ListStopped returns the replicas that a directory has or should have. logs is nil if they are
// lost, and node is 0 unless they say that the node is a member. It creates no store.
func ListStopped(dir *storage.NodeDir, logs *storage.Store, node int) (stopped []*Stopped, err error) {
	set := &Set{cfg: Config{Dir: dir, Node: node, Logger: slog.New(slog.DiscardHandler)}, logs: logs}
	var known map[Group]latestReplica
	if logs != nil {
		known, err = loadLatest(logs)
	}
	if err != nil {
		return nil, err
	}
	for group := Members; group < storage.MaxShards; group++ {
		s := &Stopped{Group: group, set: set}
		latest := known[group]
		if latest.exists {
			s.ID = latest.id
			s.Fault = s.checkReplica()
		} else {
			s.Fault = s.checkLeftover(latest.id)
		}
		if latest.exists || s.Fault != nil {
			stopped = append(stopped, s)
		}
	}
	return stopped, nil
}

// openStore sets Store and Applied, if there is a store.
func (s *Stopped) openStore() error {
	if !s.set.cfg.Dir.Holds(s.Group.folder()) {
		return nil
	}
	store, err := s.set.store(s.Group)
	if err != nil {
		return err
	}
	applied, err := loadApplied(store)
	if err != nil {
		return fmt.Errorf("cannot read %s/: %w", s.Group.folder(), err)
	}
	s.Store = store
	s.Applied = applied
	s.Committed = applied.Index
	return nil
}

// checkReplica requires the log to go on from where the store is.
func (s *Stopped) checkReplica() error {
	if err := s.openStore(); err != nil {
		return err
	}
	log := &raftLog{set: s.set, group: s.Group}
	base, baseErr := log.loadEntry(log.name(baseName))
	last, lastErr := log.loadEntry(log.entryName(s.Applied.Index))
	snapshot, snapshotErr := s.set.logs.Load(storage.NodeRecord, snapshotRecordPrefix+s.Group.key())
	if err := errors.Join(baseErr, lastErr, snapshotErr); err != nil {
		return fmt.Errorf("cannot read %s/: %w", storage.LogsFolder, err)
	}
	isApplied := func(e *pb.Entry) bool { return e.GetIndex() == s.Applied.Index && e.GetTerm() == s.Applied.Term }
	switch {
	case base.GetIndex() > s.Applied.Index && s.Store == nil:
		return fmt.Errorf("%s/ is missing or empty", s.Group.folder())
	case base.GetIndex() > s.Applied.Index:
		return fmt.Errorf("%s/ has lost data that its log no longer holds", s.Group.folder())
	case isApplied(base) || isApplied(last) || snapshot == nil || binary.BigEndian.Uint64(snapshot) == s.Applied.Index:
		return nil
	}
	return fmt.Errorf("%s/ has lost log entries that %s/ has applied", storage.LogsFolder, s.Group.folder())
}

// loadEntry returns an empty entry if the record is missing.
func (l *raftLog) loadEntry(name string) (*pb.Entry, error) {
	entry := &pb.Entry{}
	value, err := l.set.logs.Load(storage.RaftLogRecord, name)
	return entry, errors.Join(err, proto.Unmarshal(value, entry))
}

// checkLeftover looks at the store of a group that has no replica here. erased is the last that it had, if any.
func (s *Stopped) checkLeftover(erased ID) error {
	dir, node := s.set.cfg.Dir, s.set.cfg.Node
	seedShards, _ := dir.Seed()
	isSeed := node == 0 && s.Group != Members && int(s.Group) < seedShards // a single process's, to found a cluster with
	if isSeed && !dir.Adopted() {
		return nil
	}
	if err := s.openStore(); err != nil || s.Store == nil {
		return err
	}
	isEmpty, err := s.Store.IsEmpty()
	if err != nil {
		return fmt.Errorf("cannot read %s/: %w", s.Group.folder(), err)
	}
	a := s.Applied
	hasLaterID := slices.ContainsFunc(slices.Concat(a.Voters, a.Learners), func(id ID) bool { return id.Node() == node && id > erased })
	switch {
	case isEmpty || isSeed && a.Index == 0:
		return nil
	case s.set.logs == nil:
		return fmt.Errorf("%s/ holds data, but %s/, with its log and the node's votes, is lost", s.Group.folder(), storage.LogsFolder)
	case len(a.Voters) == 1 && a.Voters[0].Index() == a.Index: // a stop came just after seed had written it
		return nil
	case erased != 0 && a.Index > 0 && !hasLaterID: // or just before erase cleared it
		return nil
	}
	return fmt.Errorf("%s/ holds data of which %s/ has no record", s.Group.folder(), storage.LogsFolder)
}

package replica

import (
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// Transport takes messages to other nodes' Sets.
type Transport interface {
	// Send must not block. It may lose the message, and returns false if it knows that it has.
	Send(Group, *pb.Message) bool
	// SendSnapshot passes the bytes that write writes to the other node's Receive, and waits until that has returned.
	SendSnapshot(group Group, m *pb.Message, write func(io.Writer) error) error
}

// Config describes a Set to Open.
type Config struct {
	Dir       *storage.NodeDir
	Node      int
	Transport Transport
	Tick      time.Duration
	LogBytes  int // how much of each log is kept for followers that lag
	Logger    *slog.Logger
	// Elected is called when Members changes its leader or term. It must not block.
	Elected func()
}

// Set is the replicas of a node: at most one of each group.
type Set struct {
	cfg      Config
	logs     *storage.Store
	sending  sync.WaitGroup
	replicas atomic.Pointer[map[Group]*Replica] // replaced, never changed

	mu     sync.Mutex   // held to add or drop a replica
	latest map[Group]ID // the highest ID that each group has had here; nil once closed

	workers    sync.WaitGroup
	stop       chan struct{}
	strays     chan Message // for replicas that this node does not have
	saveWanted chan struct{}
	saveMu     sync.Mutex // held while logs are saved; is taken before raftMu

	// raftMu guards the Raft state of all replicas, and the rest. It is never held for I/O.
	raftMu      sync.Mutex
	ticks       int
	saves       []*save // those that have not started
	saveDue     deadline
	deferral    *time.Timer // calls doDeferred
	hasDeferred bool        // it is running
}

// Message is a message of Raft's, with its group.
type Message struct {
	Group Group
	*pb.Message
}

// Each group that has ever had a replica here has a record of the latest: 8 bytes of ID,
// and one that says whether the replica still exists. It keeps an ID from being used twice.
const (
	latestRecordPrefix = "seat "
	latestIDBytes      = 8

	replicaErased = 0
	replicaExists = 1
)

func latestRecord(group Group, id ID, state byte) storage.Record {
	value := append(binary.BigEndian.AppendUint64(nil, uint64(id)), state)
	return storage.Record{Kind: storage.NodeRecord, Name: latestRecordPrefix + group.key(), Value: value}
}

// latestReplica is what a latestRecord says.
type latestReplica struct {
	id     ID
	exists bool
}

func loadLatest(logs *storage.Store) (map[Group]latestReplica, error) {
	records, err := logs.LoadRange(storage.NodeRecord, latestRecordPrefix, string(storage.PrefixEnd([]byte(latestRecordPrefix))))
	known := map[Group]latestReplica{}
	for _, record := range records {
		group := Group(record.Name[len(latestRecordPrefix)])
		known[group] = latestReplica{id: ID(binary.BigEndian.Uint64(record.Value)), exists: record.Value[latestIDBytes] == replicaExists}
	}
	return known, err
}

// Open starts the replicas that the directory has, which CheckDirectory must have passed. Close must follow, also after an error.
func Open(cfg Config) (s *Set, err error) {
	s = &Set{
		cfg:        cfg,
		latest:     map[Group]ID{},
		stop:       make(chan struct{}),
		strays:     make(chan Message, storage.MaxShards),
		saveWanted: make(chan struct{}, 1),
	}
	s.replicas.Store(&map[Group]*Replica{})
	s.deferral = time.AfterFunc(cfg.Tick, s.doDeferred)
	s.logs, err = cfg.Dir.Logs()
	if err != nil {
		return s, err
	}
	known, err := loadLatest(s.logs)
	if err != nil {
		return s, err
	}
	for group, latest := range known {
		s.latest[group] = latest.id
		if !latest.exists {
			continue
		}
		if err := s.add(group, latest.id); err != nil {
			return s, err
		}
	}
	s.workers.Go(s.runTicks)
	s.workers.Go(s.saveLogs)
	s.workers.Go(s.createReplicas)
	return s, nil
}

// Seed turns what a group's store holds, with the records added, into the first state of
// a group that has only this node. It takes effect at Open, and may be repeated until then.
func Seed(dir *storage.NodeDir, node int, group Group, records ...storage.Record) error {
	logs, err := dir.Logs()
	if err != nil {
		return err
	}
	s := &Set{cfg: Config{Dir: dir}, logs: logs}
	return s.seed(group, NewID(node, 1), records...)
}

func (s *Set) seed(group Group, id ID, records ...storage.Record) error {
	store, err := s.store(group)
	if err != nil {
		return err
	}
	applied := Applied{Index: id.Index(), Term: 1, Voters: []ID{id}}
	store.Save(append(records, applied.record())...)
	s.logs.Save(latestRecord(group, id, replicaExists))
	return nil
}

// Bootstrap starts an empty group that has only this node, and whose log begins at the
// index. That must be above every index of an earlier group of the same number.
func (s *Set) Bootstrap(group Group, index uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := NewID(s.cfg.Node, index)
	if s.latest == nil || id <= s.latest[group] {
		return ErrStopped
	}
	if err := s.erase(group); err != nil {
		return err
	}
	if err := s.seed(group, id); err != nil {
		return err
	}
	return s.add(group, id)
}

func (s *Set) store(group Group) (*storage.Store, error) {
	if group == Members {
		return s.cfg.Dir.Members()
	}
	return s.cfg.Dir.Shard(int(group))
}

func (s *Set) add(group Group, id ID) error {
	r, err := s.start(group, id)
	if err != nil {
		return fmt.Errorf("cannot start the replica of %v: %w", group, err)
	}
	all := maps.Clone(s.All())
	all[group] = r
	s.latest[group] = id
	s.replicas.Store(&all)
	return nil
}

// erase removes a group's replica, if there is one, and all of its data.
func (s *Set) erase(group Group) error {
	if r := s.Get(group); r != nil {
		all := maps.Clone(s.All())
		delete(all, group)
		s.replicas.Store(&all)
		r.close()
		b := s.logs.NewBatch()
		b.Put(latestRecord(group, r.ID, replicaErased), storage.Deletion(storage.NodeRecord, snapshotRecordPrefix+group.key()))
		b.DeleteRecords(storage.RaftLogRecord, group.key(), group.key()+endOfNames)
		b.Sync()
	}
	store, err := s.store(group)
	if err != nil {
		return err
	}
	b := store.NewBatch()
	b.Clear()
	b.Sync()
	return nil
}

// Drop deletes a replica that its group has removed.
func (s *Set) Drop(group Group, id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.Get(group); s.latest != nil && r != nil && r.ID == id {
		s.stopOnError(s.erase(group))
		s.cfg.Logger.Info("dropped a replica", "group", group)
	}
}

// Get returns a group's replica, or nil.
func (s *Set) Get(group Group) *Replica { return s.All()[group] }

// All returns the replicas, in a map that must not be changed.
func (s *Set) All() map[Group]*Replica { return *s.replicas.Load() }

// Deliver takes messages from another node, or loses them. It does not wait for the disk.
func (s *Set) Deliver(messages ...Message) {
	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	all := s.All()
	for _, m := range messages {
		r := all[m.Group]
		switch {
		case m.GetType() == pb.MsgSnap: // it comes with its data, to Receive
		case r != nil && r.ID == ID(m.GetTo()):
			r.step(m.Message)
		case m.GetType() == pb.MsgHeartbeat || m.GetType() == pb.MsgApp:
			select {
			case s.strays <- m:
			default:
			}
		}
	}
	for _, m := range messages {
		if r := all[m.Group]; r != nil {
			r.processReady()
		}
	}
}

// createReplicas creates those that leaders send messages to.
func (s *Set) createReplicas() {
	for {
		select {
		case <-s.stop:
			return
		case m := <-s.strays:
			if r := s.recipient(m.Group, m.Message); r != nil {
				r.do(func() { r.step(m.Message) })
			}
		}
	}
}

// recipient returns the replica that a message is for, or nil. A leader's message
// to a new ID creates that replica, and proves that the group has removed the one before.
func (s *Set) recipient(group Group, m *pb.Message) *Replica {
	id := ID(m.GetTo())
	if r := s.Get(group); r != nil && r.ID == id {
		return r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fromLeader := m.GetType() == pb.MsgHeartbeat || m.GetType() == pb.MsgApp || m.GetType() == pb.MsgSnap
	isNewHere := s.latest != nil && id > s.latest[group] && id.Node() == s.cfg.Node
	if !fromLeader || !isNewHere || group < Members || group >= storage.MaxShards {
		return nil
	}
	s.stopOnError(s.erase(group))
	s.logs.Save(latestRecord(group, id, replicaExists))
	s.stopOnError(s.add(group, id))
	return s.Get(group)
}

// stopOnError ends the process, since a replica cannot go on without its disk.
func (s *Set) stopOnError(err error) {
	if err != nil {
		s.cfg.Dir.Fatal(err)
	}
}

// Close stops the replicas. The Transport must have stopped.
func (s *Set) Close() {
	s.mu.Lock()
	s.latest = nil
	s.mu.Unlock()
	for _, r := range s.All() {
		r.close()
	}
	close(s.stop)
	s.workers.Wait()
	s.sending.Wait()
	s.deferral.Stop()
}

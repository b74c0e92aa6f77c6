package replica

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// Group is a shard's number, or Members.
type Group int8

// Members is the group of all nodes, which keeps the cluster's topology.
const Members Group = -1

func (g Group) key() string { return string([]byte{byte(g)}) }

func (g Group) String() string {
	if g == Members {
		return "members"
	}
	return "shard " + strconv.Itoa(int(g))
}

// ID names a replica in its group by its node and the log index at which it was
// added. So a node's later replica has a higher ID, and none is used twice.
type ID uint64

const (
	nodeBits = 16
	nodeMask = 1<<nodeBits - 1
)

// NewID returns the ID of a replica added at the index.
func NewID(node int, index uint64) ID { return ID(index<<nodeBits) | ID(node) }

// Node returns the node that the replica is on.
func (id ID) Node() int { return int(id & nodeMask) }

// Index returns where in the log it was added.
func (id ID) Index() uint64 { return uint64(id >> nodeBits) }

// Transport takes messages to other nodes' Sets.
type Transport interface {
	// Send must not block. It may lose the message, and returns false if it knows that it has.
	Send(Group, *pb.Message) bool
	// SendSnapshot ends in Receive.
	SendSnapshot(Group, *pb.Message, storage.Source) error
}

// Config describes a Set to Open.
type Config struct {
	Dir       *storage.NodeDir
	Node      int
	Transport Transport
	Tick      time.Duration
	LogBytes  int // of each log are kept for followers that lag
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
	latest map[Group]ID // nil once closed
}

// Each group that has been here has a record of its latest replica: id(8) live(1).
const seatPrefix = "seat "

func seat(group Group, id ID, live byte) storage.Record {
	return storage.Record{Kind: storage.NodeRecord, Name: seatPrefix + group.key(), Value: append(binary.BigEndian.AppendUint64(nil, uint64(id)), live)}
}

// Open starts the replicas that the directory has. Close must follow, also after an error.
func Open(cfg Config) (s *Set, err error) {
	s = &Set{cfg: cfg, latest: map[Group]ID{}}
	s.replicas.Store(&map[Group]*Replica{})
	s.logs, err = cfg.Dir.Logs()
	if err != nil {
		return s, err
	}
	seats, err := s.logs.LoadRange(storage.NodeRecord, seatPrefix, string(storage.PrefixEnd([]byte(seatPrefix))))
	for _, record := range seats {
		group, id := Group(record.Name[len(seatPrefix)]), ID(binary.BigEndian.Uint64(record.Value))
		s.latest[group] = id
		if record.Value[8] != 0 {
			if err := s.add(group, id); err != nil {
				return s, err
			}
		}
	}
	return s, err
}

// Seed makes what a group's store holds, with the records added, the state of a
// new group of this node alone. It takes effect at Open, and may be repeated until then.
func Seed(dir *storage.NodeDir, node int, group Group, records ...storage.Record) (err error) {
	s := &Set{cfg: Config{Dir: dir}}
	s.logs, err = dir.Logs()
	if err != nil {
		return err
	}
	return s.seed(group, NewID(node, 1), records...)
}

func (s *Set) seed(group Group, id ID, records ...storage.Record) error {
	store, err := s.store(group)
	if err == nil {
		store.Save(append(records, Applied{Index: id.Index(), Term: 1, Voters: []ID{id}}.record())...)
		s.logs.Save(seat(group, id, 1))
	}
	return err
}

// Found starts an empty group of this node alone, whose log begins at the index.
// That must be above every index of an earlier group of the same number.
func (s *Set) Found(group Group, index uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := NewID(s.cfg.Node, index)
	if s.latest == nil || id <= s.latest[group] {
		return ErrStopped
	} else if err := s.vacate(group); err != nil {
		return err
	} else if err := s.seed(group, id); err != nil {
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
	all[group], s.latest[group] = r, id
	s.replicas.Store(&all)
	return nil
}

// vacate removes a group's replica, if there is one, and all of its data.
func (s *Set) vacate(group Group) error {
	if r := s.Get(group); r != nil {
		all := maps.Clone(s.All())
		delete(all, group)
		s.replicas.Store(&all)
		r.close()
		b := s.logs.NewBatch()
		b.Put(seat(group, r.ID, 0))
		b.DeleteRecords(storage.RaftLogRecord, group.key(), group.key()+pastNames)
		b.Sync()
	}
	store, err := s.store(group)
	if err == nil {
		b := store.NewBatch()
		b.Clear()
		b.Sync()
	}
	return err
}

// Drop deletes a replica that its group has removed.
func (s *Set) Drop(group Group, id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.Get(group); s.latest != nil && r != nil && r.ID == id {
		s.check(s.vacate(group))
		s.cfg.Logger.Info("dropped a replica", "group", group)
	}
}

// Get returns a group's replica, or nil.
func (s *Set) Get(group Group) *Replica { return s.All()[group] }

// All returns the replicas, in a map that must not be changed.
func (s *Set) All() map[Group]*Replica { return *s.replicas.Load() }

// Deliver takes a message from another node, or loses it.
func (s *Set) Deliver(group Group, m *pb.Message) {
	if r := s.addressee(group, m); r != nil && m.GetType() != pb.MsgSnap {
		r.offer(func() { r.step(m) })
	}
}

// addressee returns the replica that a message is for, or nil. A leader's message
// to a new one creates it, and shows that the one before was removed.
func (s *Set) addressee(group Group, m *pb.Message) *Replica {
	id := ID(m.GetTo())
	if r := s.Get(group); r != nil && r.ID == id {
		return r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fromLeader := m.GetType() == pb.MsgHeartbeat || m.GetType() == pb.MsgApp || m.GetType() == pb.MsgSnap
	if !fromLeader || s.latest == nil || id <= s.latest[group] || id.Node() != s.cfg.Node || group < Members || group >= storage.MaxShards {
		return nil
	}
	s.check(s.vacate(group))
	s.logs.Save(seat(group, id, 1))
	s.check(s.add(group, id))
	return s.Get(group)
}

func (s *Set) check(err error) {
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
	s.sending.Wait()
}

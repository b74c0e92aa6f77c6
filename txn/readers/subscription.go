package readers

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

var errEnded = errors.New("the link to the arbiter has ended")

// Source is what a reader reads.
type Source struct {
	Link   link.Link // to the SQL leader's Registry
	Shards []Shard
}

// Subscription is a reader's end of its link. It is safe for concurrent use.
type Subscription struct {
	handlers
	// Clock stands at the latest durable time that the SQL leader has told of.
	Clock     *clock.Clock
	Snapshots *clock.Snapshots
	Spills    *mvcc.Spills
	// Number is one that no other reader of the epoch has.
	Number uint32

	*endpoint
	shards  []*shard
	running sync.WaitGroup
	fence   atomic.Pointer[string] // the latest that it was told, encoded

	mu          sync.Mutex
	attempts    map[*Attempt]struct{}
	lastAttempt uint64
	excluded    map[uint32]bool
	suspensions uint32
	// One request for a snapshot is under way at a time. Whoever comes meanwhile shares the next.
	askedSnapshot, nextSnapshot *snapshotRequest

	catalogMu    sync.Mutex
	watchCatalog func([]CatalogChange) // nil while the catalog is being loaded
	loadedAt     mvcc.Timestamp
	early        []CatalogChange // those that came meanwhile
}

// Subscribe starts to follow the SQL leader. Close must follow, unless it fails.
func Subscribe(source Source, stores []*storage.Store, cacheBytes int64) (*Subscription, error) {
	first := &pb.Message{}
	if err := link.RecvProto(source.Link, first); err != nil {
		return nil, err
	}
	welcome, durable := first.GetWelcome(), mvcc.Timestamp(first.Durable)
	s := &Subscription{
		Clock:       clock.Stopped(durable),
		Spills:      mvcc.NewLearnedSpills(),
		Number:      welcome.GetNumber(),
		endpoint:    newEndpoint(source.Link),
		attempts:    map[*Attempt]struct{}{},
		excluded:    map[uint32]bool{},
		suspensions: welcome.GetSuspensions(),
	}
	s.fence.Store(new(string(first.Fence)))
	s.Snapshots = clock.NewSnapshots(s.Clock, durable)
	for _, table := range welcome.GetExcluded() {
		s.excluded[table] = true
	}
	s.openShards(source.Shards, stores, cacheBytes)
	s.running.Go(func() { s.run(s.handle) })
	if err := s.loadSpills(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// loadSpills reads those that committed before the subscription began. The SQL leader tells of the later ones.
func (s *Subscription) loadSpills() error {
	const wantsSafe = false
	if err := s.await(lockmgr.NewOwner(0), s.requestSnapshot(wantsSafe).answered); err != nil {
		return err
	}
	if err := s.shards[0].Await(); err != nil {
		return err
	}
	records, err := s.Versions(0).Disk().LoadAll(storage.SpillRecord)
	s.Spills.Learn(records...)
	return err
}

// Close ends the link. Attempts that are running then fail.
func (s *Subscription) Close() {
	s.link.Close()
	s.running.Wait()
}

// Ended is closed when the link has ended.
func (s *Subscription) Ended() <-chan struct{} { return s.ended }

func (s *Subscription) hasEnded() bool { return isClosed(s.ended) }

func (s *Subscription) handle(m *pb.Message) {
	s.Clock.Advance(mvcc.Timestamp(m.Durable))
	if m.Fence != nil {
		s.fence.Store(new(string(m.Fence)))
	}
	switch body := m.Body.(type) {
	case nil:
		s.send(&pb.Message{Horizon: uint64(s.Snapshots.AdvanceHorizon(mvcc.Latest))})
	case *pb.Message_Exclude:
		s.exclude(body.Exclude, m.Call)
	case *pb.Message_Admit:
		s.mu.Lock()
		delete(s.excluded, body.Admit)
		s.mu.Unlock()
	case *pb.Message_Suspend:
		s.mu.Lock()
		s.suspensions++
		s.mu.Unlock()
		s.send(&pb.Message{ReplyTo: m.Call})
	case *pb.Message_Resume:
		s.changeCatalog(body.Resume.Changes)
		s.mu.Lock()
		s.suspensions--
		s.mu.Unlock()
	case *pb.Message_Spill:
		s.Spills.Learn(storage.Record{Name: string(body.Spill.Name), Value: body.Spill.Value})
	case *pb.Message_Payload:
		if m.ReplyTo == 0 {
			s.answer(s.endpoint, m)
		}
	}
}

// exclude keeps later attempts from a table, and names those that have locked it.
func (s *Subscription) exclude(table uint32, call uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.excluded[table] = true
	holders := &pb.Holders{Pids: map[uint64]int32{}}
	for a := range s.attempts {
		if a.tables[table] {
			a.isAwaited = true
			holders.Pids[a.number] = a.owner.PID
		}
	}
	s.send(&pb.Message{ReplyTo: call, Body: &pb.Message_Holders{Holders: holders}})
}

// WatchCatalog has each later change of the catalog passed to watch, after the catalog has
// been loaded at the given snapshot. Calls of watch do not overlap.
func (s *Subscription) WatchCatalog(loadedAt mvcc.Timestamp, watch func([]CatalogChange)) {
	s.catalogMu.Lock()
	defer s.catalogMu.Unlock()
	s.loadedAt = loadedAt
	s.watchCatalog = watch
	s.deliverChanges()
}

func (s *Subscription) changeCatalog(changes []*pb.CatalogChange) {
	s.catalogMu.Lock()
	defer s.catalogMu.Unlock()
	for _, c := range changes {
		s.early = append(s.early, CatalogChange{Key: c.Key, Value: c.Value, Commit: mvcc.Timestamp(c.Commit)})
	}
	if s.watchCatalog != nil {
		s.deliverChanges()
	}
}

// deliverChanges passes on one commit at a time. s.catalogMu must be held.
func (s *Subscription) deliverChanges() {
	for len(s.early) > 0 {
		commit := s.early[0].Commit
		end := slices.IndexFunc(s.early, func(c CatalogChange) bool { return c.Commit != commit })
		if end < 0 {
			end = len(s.early)
		}
		if commit > s.loadedAt {
			s.watchCatalog(s.early[:end])
		}
		s.early = s.early[end:]
	}
	s.early = nil
}

// Ask sends the SQL leader a request, and returns its reply. An interrupt of the owner ends the wait.
func (s *Subscription) Ask(owner *lockmgr.Owner, topic Topic, request []byte) ([]byte, error) {
	var reply *pb.Message
	answered := make(chan struct{})
	s.call(payloadMessage(topic, request), func(m *pb.Message) {
		reply = m
		close(answered)
	})
	if err := s.await(owner, answered); err != nil {
		return nil, err
	}
	return reply.GetPayload().GetData(), nil
}

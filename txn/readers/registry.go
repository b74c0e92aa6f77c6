package readers

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/clock"
	"github.com/txdb/txdb/txn/locks"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
	"github.com/txdb/txdb/txn/ssi"
)

// Engine is the parts of the SQL leader's engine that its readers depend on.
type Engine struct {
	Stores    []*storage.Store
	Clock     *clock.Clock
	Snapshots *clock.Snapshots
	Locks     *locks.Manager
	SSI       *ssi.Tracker
}

// Registry is the SQL leader's list of readers. It is safe for concurrent use.
type Registry struct {
	handlers
	engine         Engine
	beforeAnnounce atomic.Pointer[func()]
	serving        sync.WaitGroup
	closing        chan struct{} // closed under mu

	fencing sync.Mutex // keeps a shard's fence from falling; is taken before mu
	// isFenceOffered says that some shard may lack the latest fence. fencing guards it.
	isFenceOffered bool

	mu          sync.Mutex
	readers     map[*subscriber]struct{} // a reader stays until it is shut out
	fence       fence
	count       uint32 // of all there have been
	exclusions  map[uint32]*exclusion
	suspensions uint32
}

// subscriber is the SQL leader's record of a reader.
type subscriber struct {
	*endpoint
	pin        *clock.Pin   // keeps what its snapshots need
	unanswered atomic.Int32 // announcements
	// standIns hold, by the number of an attempt, the table locks that somebody here may have to wait for.
	standIns map[uint64]*locks.Holder
	// awaited has the agreements that it has yet to give. Registry.mu guards it.
	awaited map[*Agreement]struct{}
}

// NewRegistry shuts out the readers of earlier epochs. It must precede all locks, commits and collection.
func NewRegistry(engine Engine) *Registry {
	g := &Registry{engine: engine, closing: make(chan struct{}), readers: map[*subscriber]struct{}{}, exclusions: map[uint32]*exclusion{}}
	engine.Locks.CountExclusive = g.countExclusive
	g.fence.epoch = engine.Clock.Durable()
	storage.WriteAll(g.fenceBatches(g.fence)...)
	g.serving.Go(g.announce)
	return g
}

// Close ends the links of all readers, and shuts them out.
func (g *Registry) Close() {
	g.mu.Lock()
	if !isClosed(g.closing) {
		close(g.closing)
	}
	for r := range g.readers {
		r.link.Close()
	}
	g.mu.Unlock()
	g.serving.Wait()
	g.completeFence()
}

// Serve runs a reader's link until it ends.
func (g *Registry) Serve(l link.Link) {
	r := &subscriber{endpoint: newEndpoint(l), standIns: map[uint64]*locks.Holder{}, awaited: map[*Agreement]struct{}{}}
	if !g.add(r) {
		l.Close()
		return
	}
	defer g.serving.Done()
	var requests sync.WaitGroup
	defer requests.Wait()
	r.run(func(m *pb.Message) {
		if m.GetPayload() != nil && m.ReplyTo == 0 {
			requests.Go(func() { g.answer(r.endpoint, m) }) // it may read tables
		}
		g.handle(r, m)
	})
	g.shutOut()
	g.remove(r)
}

func (g *Registry) add(r *subscriber) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if isClosed(g.closing) {
		return false
	}
	g.serving.Add(1)
	g.readers[r] = struct{}{}
	g.count++
	r.pin = g.engine.Snapshots.NewPin()
	welcome := &pb.Welcome{Excluded: slices.Collect(maps.Keys(g.exclusions)), Suspensions: g.suspensions, Number: g.count}
	r.send(&pb.Message{Durable: uint64(r.pin.Acquire()), Fence: g.fence.encode(), Body: &pb.Message_Welcome{Welcome: welcome}})
	return true
}

// remove forgets a reader that has been shut out, and so need no longer be waited for.
func (g *Registry) remove(r *subscriber) {
	r.pin.Close()
	for _, holder := range r.standIns {
		holder.Close()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.readers, r)
	for a := range r.awaited {
		a.give()
	}
}

func (g *Registry) handle(r *subscriber, m *pb.Message) {
	if m.Horizon != 0 {
		r.unanswered.Store(0)
		r.pin.Advance(mvcc.Timestamp(m.Horizon))
	}
	switch body := m.Body.(type) {
	case *pb.Message_SnapshotRequest:
		g.sendSnapshot(r, m.Call, body.SnapshotRequest.WantsSafe)
	case *pb.Message_Ended:
		r.standIns[body.Ended].Close()
		delete(r.standIns, body.Ended)
	}
}

func (g *Registry) sendSnapshot(r *subscriber, call uint64, wantsSafe bool) {
	at, safe := g.engine.Clock.Durable(), false
	if wantsSafe {
		at, safe = g.engine.SSI.TrySafeSnapshot()
	}
	snapshot := &pb.Snapshot{Time: uint64(at), Safe: safe, WallTime: time.Now().UnixNano()}
	for _, store := range g.engine.Stores { // after the time, so that they hold its commits
		snapshot.Positions = append(snapshot.Positions, store.Written())
	}
	g.prepareAnnouncement()
	r.send(&pb.Message{ReplyTo: call, Durable: snapshot.Time, Body: &pb.Message_Snapshot{Snapshot: snapshot}})
}

func (g *Registry) broadcast(message func() *pb.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for r := range g.readers {
		r.send(message())
	}
}

// BeforeAnnounce sets what to call before a reader is told a new durable time. What it sends arrives first.
func (g *Registry) BeforeAnnounce(f func()) { g.beforeAnnounce.Store(&f) }

func (g *Registry) prepareAnnouncement() {
	if f := g.beforeAnnounce.Load(); f != nil {
		(*f)()
	}
}

const (
	// announceEvery is how often the readers are told the durable time. A key that was written since cannot be looked up.
	announceEvery = 200 * time.Millisecond
	// maxUnanswered is how many announcements a reader may leave unanswered before its link is given up.
	maxUnanswered = 15
)

// announce tells the readers the durable time until Close. They answer with their horizons.
func (g *Registry) announce() {
	ticker := time.NewTicker(announceEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-g.closing:
			return
		}
		durable := g.engine.Clock.Durable()
		g.prepareAnnouncement()
		g.mu.Lock()
		for r := range g.readers {
			r.send(&pb.Message{Durable: uint64(durable)})
			if r.unanswered.Add(1) > maxUnanswered {
				r.link.Close()
			}
		}
		g.mu.Unlock()
	}
}

// SpillCommitted gives the readers a spill's commit record. It must precede the publishing of that commit.
func (g *Registry) SpillCommitted(record storage.Record) {
	g.broadcast(func() *pb.Message {
		return &pb.Message{Body: &pb.Message_Spill{Spill: &pb.Spill{Name: []byte(record.Name), Value: record.Value}}}
	})
}

// Tell sends every reader a request that has no reply.
func (g *Registry) Tell(topic Topic, request []byte) {
	g.broadcast(func() *pb.Message { return payloadMessage(topic, request) })
}

// Ask sends every reader a request, and passes each reply to use, on another goroutine. It waits
// until each reader has answered or has lost its link, or until the owner is interrupted.
func (g *Registry) Ask(owner *lockmgr.Owner, topic Topic, request []byte, use func(reply []byte)) {
	answers := map[*subscriber]chan struct{}{}
	g.mu.Lock()
	for r := range g.readers {
		answered := make(chan struct{})
		answers[r] = answered
		r.call(payloadMessage(topic, request), func(reply *pb.Message) {
			use(reply.GetPayload().GetData())
			close(answered)
		})
	}
	g.mu.Unlock()
	for r, answered := range answers {
		_ = r.await(owner, answered) // a reader without a link runs nothing, and the caller sees an interrupt for itself
	}
}

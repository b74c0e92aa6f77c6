package remote

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/readers"
)

// QuorumConfig describes a node's Quorum.
type QuorumConfig struct {
	Node     int
	Replicas *replica.Set
	// Send passes a message to another node's Deliver, or loses it. It returns false if it knows that it has.
	Send func(node int, message []byte) bool
	// Spawn runs work in the background, unless the node is stopping.
	Spawn func(work func()) bool
	// Timeout bounds a read. The nodes of one that takes longer are then left out for AvoidFor.
	Timeout, AvoidFor time.Duration
}

// Quorum makes one node's quorum reads, and takes part in those of the others. replica/lookup.go says why they are current.
// With three copies, a read takes two messages if this node has one of them, and otherwise three.
type Quorum struct {
	cfg QuorumConfig

	mu      sync.Mutex
	lastID  uint64
	pending map[uint64]chan<- *pb.QuorumRead
	avoided map[int]time.Time // until when
}

// NewQuorum returns a Quorum that has no reads under way.
func NewQuorum(cfg QuorumConfig) *Quorum {
	// A late answer to a read from before a restart must not pass for that of a new one.
	return &Quorum{cfg: cfg, lastID: rand.Uint64(), pending: map[uint64]chan<- *pb.QuorumRead{}, avoided: map[int]time.Time{}}
}

var errUnconfirmed = errors.New("no majority of the replicas confirms the read")

// Look answers lookups as a majority of a group's replicas has them. live has the nodes that
// are worth asking, out of so many voters.
func (q *Quorum) Look(group replica.Group, live []int, voters int, lookups []storage.Lookup) ([]storage.Pairs, error) {
	answer, err := q.run(q.newRead(group, lookups), live, voters)
	if err != nil {
		return nil, err
	}
	found := make([]storage.Pairs, len(answer.Found))
	for i, pairs := range answer.Found {
		found[i] = pairs
	}
	return found, nil
}

// Epoch returns the latest whose barrier a group had committed when the call began, or a later one.
func (q *Quorum) Epoch(group replica.Group, live []int, voters int) (uint64, error) {
	answer, err := q.run(q.newRead(group, nil), live, voters)
	return answer.GetEpoch(), err
}

// Confirm is Look for lookups that this node's replica has answered, when it had applied so much or more.
func (q *Quorum) Confirm(group replica.Group, live []int, applied replica.Applied, lookups []storage.Lookup) error {
	if applied.Index == 0 {
		return errUnconfirmed
	}
	read := q.newRead(group, lookups)
	describe(read, applied)
	_, err := q.run(read, live, len(applied.Voters))
	return err
}

func (q *Quorum) newRead(group replica.Group, lookups []storage.Lookup) *pb.QuorumRead {
	read := &pb.QuorumRead{Origin: int32(q.cfg.Node), Group: int32(group), Lookups: make([]*pb.Range, len(lookups))}
	for i, l := range lookups {
		read.Lookups[i] = &pb.Range{Lower: l.Lower, Upper: l.Upper}
	}
	return read
}

func (q *Quorum) run(read *pb.QuorumRead, live []int, voters int) (*pb.QuorumRead, error) {
	answers := make(chan *pb.QuorumRead, 1)
	route := q.begin(read, live, voters/2+1, answers)
	if route == nil {
		return nil, errUnconfirmed
	}
	defer q.end(read.Id)
	q.pass(read)

	timer := time.NewTimer(q.cfg.Timeout)
	defer timer.Stop()
	select {
	case answer := <-answers:
		return answer, checkAnswer(answer)
	case <-timer.C:
		q.avoid(route)
		return nil, errUnconfirmed
	}
}

// begin gives a read its number and its route, which starts here if this node is a voter. It returns nil if there is no route.
func (q *Quorum) begin(read *pb.QuorumRead, live []int, majority int, answers chan<- *pb.QuorumRead) (route []int32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(live, q.cfg.Node) {
		route = append(route, int32(q.cfg.Node))
	}
	for _, i := range rand.Perm(len(live)) {
		if node := live[i]; len(route) < majority && node != q.cfg.Node && !q.avoids(node) {
			route = append(route, int32(node))
		}
	}
	if len(route) < majority {
		return nil
	}
	q.lastID++
	read.Id = q.lastID
	read.Route = route
	q.pending[read.Id] = answers
	return route
}

func (q *Quorum) end(id uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.pending, id)
}

// avoids needs q.mu held.
func (q *Quorum) avoids(node int) bool {
	until, ok := q.avoided[node]
	return ok && time.Now().Before(until)
}

func (q *Quorum) avoid(route []int32) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, node := range route {
		q.avoided[int(node)] = time.Now().Add(q.cfg.AvoidFor)
	}
}

func checkAnswer(answer *pb.QuorumRead) error {
	if answer.TooLarge {
		return readers.ErrTooLarge
	}
	if int(answer.Witnesses) <= len(answer.Voters)/2 {
		return errUnconfirmed
	}
	return nil
}

// Deliver takes a message from another node. It does not wait for the disk.
func (q *Quorum) Deliver(message []byte) {
	read := &pb.QuorumRead{}
	if proto.Unmarshal(message, read) != nil {
		return
	}
	if len(read.Lookups) > 0 && read.Index == 0 {
		q.cfg.Spawn(func() { q.pass(read) })
	} else {
		q.pass(read)
	}
}

// pass does this node's part of a read, if it is next on the route, and sends the read on.
func (q *Quorum) pass(read *pb.QuorumRead) {
	if len(read.Route) > 0 && int(read.Route[0]) == q.cfg.Node {
		read.Route = read.Route[1:]
		if !q.visit(read) {
			read.Route = nil
		}
	}
	if len(read.Route) > 0 && q.send(read.Route[0], read) {
		return
	}
	read.Route = nil
	read.Lookups = nil
	if int(read.Origin) != q.cfg.Node {
		q.send(read.Origin, read)
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if answers := q.pending[read.Id]; answers != nil {
		answers <- read
		delete(q.pending, read.Id)
	}
}

func (q *Quorum) send(node int32, read *pb.QuorumRead) bool {
	message, err := proto.Marshal(read)
	return err == nil && q.cfg.Send(int(node), message)
}

// visit answers a read if this node is the first, and witnesses it. It reports whether going on is of use.
func (q *Quorum) visit(read *pb.QuorumRead) bool {
	r := q.cfg.Replicas.Get(replica.Group(read.Group))
	if r == nil {
		return false
	}
	lookups := make([]storage.Lookup, len(read.Lookups))
	for i, keys := range read.Lookups {
		lookups[i] = storage.Lookup{Lower: keys.Lower, Upper: keys.Upper}
	}
	if read.Index == 0 && answer(r, read, lookups) != nil {
		return false
	}
	if !slices.Contains(read.Voters, uint64(r.ID)) || !r.Witnesses(read.Index, lookups) {
		return false
	}
	read.Witnesses++
	return true
}

func answer(r *replica.Replica, read *pb.QuorumRead, lookups []storage.Lookup) error {
	applied, err := r.ReadApplied(func(store *storage.Store) error {
		for _, l := range lookups {
			found, complete, err := store.Look(l)
			if err != nil {
				return err
			}
			if !complete {
				read.TooLarge = true
				return readers.ErrTooLarge
			}
			read.Found = append(read.Found, found)
		}
		return nil
	})
	describe(read, applied)
	return err
}

// describe says how far the replica that answers a read had got.
func describe(read *pb.QuorumRead, applied replica.Applied) {
	read.Index = applied.Index
	read.Epoch = applied.Position.Epoch
	read.Voters = replica.ConvertIDs[uint64](applied.Voters)
}

package cluster

// A reader is the engine with which a node answers current reads. It lasts as long as its link
// to one epoch of the SQL leader. Package readers says what goes over that link.

import (
	"context"
	"errors"
	"slices"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/readers"
)

// Reader is a running reader.
type Reader interface {
	// Ended is closed when its link has ended.
	Ended() <-chan struct{}
	Close() error
}

// acceptReader returns the function that runs a reader's link on the SQL leader's Engine.
func (n *Node) acceptReader(caller int, answer *pb.Answer) (run func(link.Link), err error) {
	e, run, err := n.acceptLink(caller, Engine.ServeReader)
	if err != nil {
		return nil, err
	}
	hidesVersions := func(s *remote.Store) bool { return s.Filter.Load() != nil }
	if slices.ContainsFunc(e.shards, hidesVersions) {
		return nil, errNotNow("It is moving slots")
	}
	if len(e.leftOut) > 0 { // only its own engine knows which keys are in doubt
		return nil, errUnavailable(e.leftOut[0])
	}
	grant := &pb.ReaderGrant{Epoch: e.number, Shards: int32(len(e.shards))}
	for _, shard := range e.topology.Places {
		grant.Places = append(grant.Places, int32(shard))
	}
	answer.Result = &pb.Answer_ReaderGrant{ReaderGrant: grant}
	return run, nil
}

// runReaders keeps a reader open whenever one is of use.
func (n *Node) runReaders() {
	var warning repeatedWarning
	for n.ctx.Err() == nil {
		if leader := n.currentLeader(); n.wantsReader(leader) {
			warning.log(n.log, n.runReader(leader), "cannot answer reads on this node")
		}
		sleep(n.ctx, n.timing.tick)
	}
}

// wantsReader is false for a SQL leader that one other node can confirm. Its own engine answers as cheaply.
func (n *Node) wantsReader(leader *leaderContact) bool {
	if !leader.isLive() {
		return false
	}
	members := n.membersReplica()
	return leader.node != n.Number() || members != nil && isLargeCluster(members)
}

// runReader returns when the reader's link has ended, or this node has other replicas than it began with.
func (n *Node) runReader(leader *leaderContact) error {
	ctx, fail := context.WithCancelCause(leader.ctx)
	defer fail(errReaderEnded)
	l, answer, err := n.open(ctx, n.locate(leader.node), readerRequest)
	if err != nil {
		return nil //nolint:nilerr // the SQL leader is between epochs, or the loss of it is logged elsewhere
	}
	grant := answer.GetReaderGrant()
	shards := n.newReaderShards(ctx, fail, grant)
	source := readers.Source{Link: gatewayLink{l, n}}
	var backends []storage.Backend
	for _, s := range shards {
		defer s.Watch(nil)
		source.Shards = append(source.Shards, s)
		backends = append(backends, s)
	}
	places := make([]int, len(grant.Places))
	for i, shard := range grant.Places {
		places[i] = int(shard)
	}
	reader, err := n.cfg.OpenReader(n.dir.WithBackends(backends, places, n.dir.Space), source, leader.node == n.Number())
	if err != nil {
		sleep(ctx, n.timing.call) // each try costs a fence
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	for !isClosed(reader.Ended()) && n.wantsReader(leader) && !slices.ContainsFunc(shards, (*readerShard).hasMoved) {
		sleep(ctx, n.timing.tick)
	}
	fail(errReaderEnded)
	return reader.Close()
}

var errReaderEnded = errors.New("the reader has ended")

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (n *Node) newReaderShards(ctx context.Context, fail context.CancelCauseFunc, grant *pb.ReaderGrant) (shards []*readerShard) {
	cfg := &remote.Config{
		Cluster:     routeLocator{n},
		ViewTimeout: n.timing.down,
		GiveUpAfter: n.timing.tick, // the SQL leader can go on trying
		CheckShard:  func(replica.Group) error { return errReaderEnded },
	}
	for group := range replica.Group(grant.Shards) {
		s := &readerShard{Reader: remote.NewReader(ctx, fail, cfg, group, grant.Epoch), node: n, ctx: ctx}
		s.local = s.votingReplica()
		shards = append(shards, s)
	}
	return shards
}

// readerShard is a shard as a reader has it: a storage.Backend and a readers.Shard.
type readerShard struct {
	*remote.Reader
	node *Node
	ctx  context.Context
	// local, if set, is the only replica that is read, since the reader's caches follow it.
	local *replica.Replica
}

// votingReplica returns this node's replica of the shard, unless that has yet to catch up with its group.
func (s *readerShard) votingReplica() *replica.Replica {
	r := s.node.replicas.Get(s.Group())
	if r == nil || !slices.Contains(r.Status().Applied.Voters, r.ID) {
		return nil
	}
	return r
}

func (s *readerShard) hasMoved() bool { return s.votingReplica() != s.local }
func (s *readerShard) IsLocal() bool  { return s.local != nil }
func (s *readerShard) Distant() bool  { return s.local == nil }

func (s *readerShard) Watch(w readers.Watcher) {
	if s.local != nil {
		s.local.Watch(w)
	}
}

func (s *readerShard) Look(lookups ...storage.Lookup) ([]storage.Pairs, error) {
	route := s.node.routeOf(s.Group())
	return s.node.quorum.Look(s.Group(), route.live, route.voters, lookups)
}

func (s *readerShard) Confirm(read func() error, lookups ...storage.Lookup) error {
	route := s.node.routeOf(s.Group())
	applied := s.local.Status().Applied // first, since it must not be ahead of what is read
	if err := read(); err != nil {
		return err
	}
	return s.node.quorum.Confirm(s.Group(), route.live, applied, lookups)
}

// Await has nothing to wait for without a replica, since each request to another node carries the position.
func (s *readerShard) Await() error {
	at := s.Position()
	if s.local == nil || s.local.Read(at, func(*storage.Store) error { return nil }) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.node.timing.heartbeat)
	defer cancel()
	return s.local.Await(ctx, at)
}

func (s *readerShard) Iterate(lower, upper []byte) (it storage.Iterator, err error) {
	if s.local == nil {
		return s.Reader.Iterate(lower, upper)
	}
	err = s.local.Read(replica.Position{Epoch: s.Position().Epoch}, func(store *storage.Store) error {
		it, err = store.Iterate(lower, upper)
		return err
	})
	if err != nil {
		return nil, errNotNow("cannot read this node's replica of %v: %s", s.Group(), err)
	}
	return it, nil
}

// InterruptedBy makes it a storage.Interruptible.
func (s *readerShard) InterruptedBy(interrupted func() error) storage.Backend {
	if s.local != nil {
		return s
	}
	return &readerShard{Reader: s.Reader.InterruptedBy(interrupted), node: s.node, ctx: s.ctx}
}

func (s *readerShard) Submit([]byte) func() { panic("a reader was written to") }

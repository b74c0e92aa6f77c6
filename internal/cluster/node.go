package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Node is one process's part of a cluster.
type Node struct {
	cfg    Config
	timing timing
	log    *slog.Logger
	dir    *storage.NodeDir

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	identity atomic.Pointer[placement.Identity]
	starts   atomic.Pointer[startRecord]
	startsMu sync.Mutex // held to replace starts
	hasData  bool       // the directory holds the database of a single process, which is not yet a cluster's

	replicas *replica.Set
	started  chan struct{} // closed once replicas is set
	removed  chan struct{} // closed when the node learns that it is no longer a member
	removal  sync.Once     // records that, and closes removed
	stopping atomic.Bool   // set by Retire

	elections chan struct{}              // signals that the members group has a new leader or term
	leading   atomic.Pointer[leaderTerm] // set while this node is the SQL leader
	standbys  standbyCache
	outage    atomic.Pointer[outage]  // as of the last heartbeat
	routes    atomic.Pointer[[]route] // likewise
	quorum    *remote.Quorum          // set with replicas

	traffic *countingNetwork // it is cfg.Network
	reached sync.Map         // for each address that was called, whether the last call got through

	mu        sync.Mutex
	addresses map[int]string // never stale, as a node keeps its address
	outboxes  map[outboxKey]*outbox
	leader    *leaderContact
	livePeers map[int]livePeer
}

// Start opens the directory and takes the network over. A new node returns only once its
// cluster serves, and waits for that until ctx ends.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	dir, err := storage.OpenNode(cfg.Storage)
	if err != nil {
		return nil, errors.Join(err, cfg.Network.Close())
	}
	traffic := &countingNetwork{Network: cfg.Network}
	cfg.Network = traffic
	n := &Node{
		cfg:       cfg,
		traffic:   traffic,
		timing:    newTiming(cmp.Or(cfg.tick, defaultTick)),
		log:       cfg.Storage.Logger,
		dir:       dir,
		started:   make(chan struct{}),
		removed:   make(chan struct{}),
		elections: make(chan struct{}, 1),
		addresses: map[int]string{},
		outboxes:  map[outboxKey]*outbox{},
		livePeers: map[int]livePeer{},
		leader:    &leaderContact{liveness: expiredLiveness(), superseded: make(chan struct{})},
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	if err := n.checkDirectory(); err != nil {
		return err
	}
	if err := n.loadIdentity(); err != nil {
		return err
	}
	if err := n.loadStarts(); err != nil {
		return err
	}
	n.cfg.Network.Accept(n.serve)
	isNew := n.Number() == 0
	if isNew {
		if err := n.joinOrFound(ctx); err != nil {
			return err
		}
	}
	if err := n.recordStart(ctx); err != nil {
		return err
	}
	if err := n.openReplicas(); err != nil {
		return n.explainDamage(err)
	}
	if err := n.removeUnusedStores(); err != nil {
		return err
	}
	close(n.started)
	n.spawn(n.followElections)
	n.spawn(n.watchForRemoval)
	n.spawn(n.expireStandbys)
	if n.cfg.OpenReader != nil {
		n.spawn(n.runReaders)
	}
	if isNew {
		return n.awaitServing(ctx)
	}
	return nil
}

func (n *Node) openReplicas() (err error) {
	n.replicas, err = replica.Open(replica.Config{
		Dir:       n.dir,
		Node:      n.Number(),
		Transport: transport{n},
		Tick:      n.timing.tick,
		LogBytes:  cmp.Or(n.cfg.logBytes, defaultLogBytes),
		Logger:    n.log,
		Elected:   func() { notify(n.elections) },
	})
	n.quorum = remote.NewQuorum(remote.QuorumConfig{
		Node:     n.Number(),
		Replicas: n.replicas,
		Send:     n.sendQuorumRead,
		Spawn:    n.spawn,
		Timeout:  2 * n.timing.tick,
		AvoidFor: n.timing.call,
	})
	return err
}

// awaitServing waits until the SQL leader takes sessions from this node.
func (n *Node) awaitServing(ctx context.Context) error {
	for {
		l, err := n.DialLeader(ctx)
		if err == nil {
			l.Close()
			return nil
		}
		if !sleep(ctx, n.timing.tick) {
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Number returns the node's number in its cluster, or 0 before it is a member.
func (n *Node) Number() int { return n.identity.Load().Node }

// Removed is closed when the node learns that it is no longer a member.
func (n *Node) Removed() <-chan struct{} { return n.removed }

// spawn runs work in a goroutine that Close waits for. It reports false if Close has begun.
func (n *Node) spawn(work func()) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.workers.Go(work)
	return true
}

func (n *Node) hasStarted() bool {
	select {
	case <-n.started:
		return true
	default:
		return false
	}
}

// membersReplica returns the node's replica of the members group, or nil.
func (n *Node) membersReplica() *replica.Replica {
	if !n.hasStarted() {
		return nil
	}
	return n.replicas.Get(replica.Members)
}

// storedTopology returns what this node's replica of the members has, which may be old, or empty.
func (n *Node) storedTopology() placement.Topology {
	members := n.membersReplica()
	if members == nil {
		return placement.Topology{}
	}
	frozen := members.Freeze()
	if frozen == nil {
		return placement.Topology{}
	}
	t, err := placement.LoadTopology(frozen.Store())
	if err := errors.Join(err, frozen.Close()); err != nil {
		n.dir.Fatal(err)
	}
	return t
}

// followElections makes the node the SQL leader for as long as it leads the members.
func (n *Node) followElections() {
	for {
		members, term := n.ledMembers()
		current := n.leading.Load()
		switch {
		case current != nil && (members == nil || current.term != term):
			n.leading.Store(nil)
			current.end()
			continue // the status may have changed while that took its time
		case current == nil && members != nil:
			n.leading.Store(n.beginLeaderTerm(members, term))
		case current == nil && n.ctx.Err() != nil:
			return
		}
		select {
		case <-n.elections:
		case <-n.ctx.Done():
		}
	}
}

// ledMembers returns the node's replica of the members and its term, or nil unless that
// replica leads and the node is running.
func (n *Node) ledMembers() (members *replica.Replica, term uint64) {
	members = n.membersReplica()
	if members == nil || n.ctx.Err() != nil {
		return nil, 0
	}
	status := members.Status()
	if !status.Leads() {
		return nil, 0
	}
	return members, status.Term
}

// Retire passes all that the node leads to others, so that Close interrupts nobody
// else's work. It gives up after a few seconds.
func (n *Node) Retire() {
	n.stopping.Store(true) // the SQL leader learns of it, and plans accordingly
	ctx, cancel := context.WithTimeout(n.ctx, n.timing.handBack+n.timing.down)
	defer cancel()
	for n.leadsSharedGroup() && ctx.Err() == nil {
		sleep(ctx, n.timing.tick)
	}
}

// leadsSharedGroup reports whether the node leads a group that has another voter to take over.
func (n *Node) leadsSharedGroup() bool {
	for _, r := range n.replicas.All() {
		status := r.Status()
		if status.Leads() && len(status.Applied.Voters) > 1 {
			return true
		}
	}
	return false
}

// Close stops the node. To the others that is no different from a crash.
func (n *Node) Close() error {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.workers.Wait()
	err := n.cfg.Network.Close()
	if n.replicas != nil {
		n.replicas.Close()
	}
	return errors.Join(err, n.dir.Close())
}

// notify fills a channel of capacity one, unless it is full.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// repeatedWarning logs an error that lasts only once, and again when it changes.
type repeatedWarning struct{ last string }

func (w *repeatedWarning) log(log *slog.Logger, err error, message string, args ...any) {
	if err == nil {
		w.last = ""
	} else if w.last != err.Error() {
		w.last = err.Error()
		log.Warn(message, append(args, "error", err)...)
	}
}

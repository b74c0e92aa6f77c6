package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Node is one process's part of a cluster.
type Node struct {
	cfg Config
	timing
	log *slog.Logger
	dir *storage.NodeDir

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	identity atomic.Pointer[identity]
	starts   atomic.Pointer[starts]
	startsMu sync.Mutex    // held to replace starts
	hasData  bool          // of a single process, before it was a member
	started  chan struct{} // closed once replicas is set
	replicas *replica.Set
	elected  chan struct{}
	reign    atomic.Pointer[reign] // while it is the arbiter
	stopping atomic.Bool
	removed  chan struct{}
	standbys standbys

	mu        sync.Mutex
	addresses map[int]string // a node never changes its address
	outboxes  map[outboxKey]*outbox
	arbiter   *allegiance
}

// Start opens the directory and takes the network over. A new node returns once its
// cluster serves, for which it waits until ctx ends.
func Start(ctx context.Context, cfg Config) (*Node, error) {
	dir, err := storage.OpenNode(cfg.Storage)
	if err != nil {
		return nil, errors.Join(err, cfg.Network.Close())
	}
	n := &Node{
		cfg: cfg, timing: newTiming(cfg.tick), log: cfg.Storage.Logger, dir: dir,
		started: make(chan struct{}), elected: make(chan struct{}, 1), removed: make(chan struct{}),
		addresses: map[int]string{}, outboxes: map[outboxKey]*outbox{},
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.arbiter = noAllegiance()
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start(ctx context.Context) (err error) {
	if err := n.loadIdentity(); err != nil {
		return err
	}
	if err := n.loadStarts(); err != nil {
		return err
	}
	n.cfg.Network.Accept(n.serve)
	isNew := n.Number() == 0
	if isNew {
		if err := n.enter(ctx); err != nil {
			return err
		}
	}
	if err := n.recordStart(ctx); err != nil {
		return err
	}
	n.replicas, err = replica.Open(replica.Config{
		Dir: n.dir, Node: n.Number(), Transport: transport{n}, Tick: n.tick, LogBytes: cmp.Or(n.cfg.logBytes, defaultLogBytes),
		Logger: n.log, Elected: func() { nudge(n.elected) },
	})
	if err != nil {
		return err
	}
	close(n.started)
	n.spawn(n.followElections)
	n.spawn(n.askWhileAlone)
	n.spawn(n.retireStandbys)
	for isNew {
		if l, err := n.DialLeader(ctx); err == nil {
			l.Close()
			break
		} else if !sleep(ctx, n.tick) {
			return errors.Join(ctx.Err(), err)
		}
	}
	return nil
}

// Number returns the node's number in its cluster.
func (n *Node) Number() int { return n.identity.Load().Node }

// Removed is closed when the node learns that it is no longer a member.
func (n *Node) Removed() <-chan struct{} { return n.removed }

// spawn runs work in a goroutine that Close waits for, unless that has begun.
func (n *Node) spawn(work func()) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.workers.Go(work)
	return true
}

// members returns the node's replica of the members, or nil.
func (n *Node) members() *replica.Replica {
	select {
	case <-n.started:
		return n.replicas.Get(replica.Members)
	default:
		return nil
	}
}

// followElections makes the node the arbiter for as long as it leads the members.
func (n *Node) followElections() {
	for {
		var status replica.Status
		members := n.members()
		if members != nil {
			status = members.Status()
		}
		leads := members != nil && status.Leads() && n.ctx.Err() == nil
		if r := n.reign.Load(); r != nil && (!leads || r.term != status.Term) {
			n.reign.Store(nil)
			r.end()
			continue
		} else if r == nil && leads {
			n.reign.Store(n.beginReign(members, status.Term))
		} else if r == nil && n.ctx.Err() != nil {
			return
		}
		select {
		case <-n.elected:
		case <-n.ctx.Done():
		}
	}
}

// Retire passes all that the node leads to others, so that Close interrupts nobody
// else's work. It gives up after a few seconds.
func (n *Node) Retire() {
	n.stopping.Store(true)
	ctx, cancel := context.WithTimeout(n.ctx, n.dismiss+n.silence)
	defer cancel()
	for n.leadsSharedGroup() && sleep(ctx, n.tick) {
	}
}

func (n *Node) leadsSharedGroup() bool {
	for _, r := range n.replicas.All() {
		if status := r.Status(); status.Leads() && len(status.Applied.Voters) > 1 {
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

package cluster

import (
	"errors"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// standby is a read-only Engine on this node's replicas, frozen as far as they had got.
type standby struct {
	engine  Engine
	frozen  []*storage.Frozen
	partial bool // this node has no replica of some shard
	opened  time.Time
	users   sync.WaitGroup
}

// standbyCache keeps the newest standby for a few seconds. It must not keep one for long,
// because frozen replicas hold deleted data on the disk.
type standbyCache struct {
	mu       sync.Mutex
	current  *standby
	lastOpen time.Time // when opening one was last tried
	closing  sync.WaitGroup
}

func (c *standbyCache) serves(moment mvcc.Timestamp) bool {
	return c.current != nil && (moment == 0 || c.current.engine.Serves(moment))
}

// DialStandby links to a read-only Engine on this node's replicas, or returns nil if they
// do not hold the moment. The moment 0 means any. In an outage, another node's standby will
// do for that, so that a client can log in and see what is wrong.
func (n *Node) DialStandby(moment mvcc.Timestamp) link.Link {
	if s := n.useStandby(moment); s != nil {
		near, far := link.Pipe()
		go s.serve(far)
		return near
	}
	o := n.currentOutage()
	if moment != 0 || o == nil {
		return nil
	}
	for _, node := range o.shards[0].Replicas { // which has the roles
		l, err := n.dial(n.currentLeader().ctx, node, standbyRequest)
		if err == nil {
			return l
		}
	}
	return nil
}

// acceptStandbySession returns the function that runs another node's link on this node's standby.
func (n *Node) acceptStandbySession() (run func(link.Link), err error) {
	s := n.useStandby(0)
	if s == nil {
		return nil, errNotNow("%s has no standby", n.cfg.Address)
	}
	return s.serve, nil
}

// serve runs a link, and ends the use that useStandby began.
func (s *standby) serve(l link.Link) {
	defer s.users.Done()
	s.engine.Serve(l)
}

// useStandby returns one that holds the moment, with a user added, or nil. A node that lacks
// some shards offers it only while no SQL leader can run the transaction instead.
func (n *Node) useStandby(moment mvcc.Timestamp) *standby {
	if !n.cfg.KeepsHistory && (moment != 0 || n.currentOutage() == nil) {
		return nil
	}
	cache := &n.standbys
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if !cache.serves(moment) && time.Since(cache.lastOpen) > n.timing.heartbeat && n.ctx.Err() == nil {
		cache.lastOpen = time.Now()
		fresh, err := n.openStandby()
		if err != nil {
			n.log.Debug("this node's replicas cannot be read", "error", err)
		} else {
			n.replaceStandby(fresh)
		}
	}
	if !cache.serves(moment) || cache.current.partial && n.leaderServes() {
		return nil
	}
	cache.current.users.Add(1)
	return cache.current
}

// leaderServes reports whether there is a SQL leader that no outage keeps from taking sessions.
func (n *Node) leaderServes() bool {
	o := n.currentOutage()
	return n.HasSQLLeader() && (o == nil || !o.noEngine)
}

func (n *Node) openStandby() (*standby, error) {
	t := n.storedTopology()
	if t.Shards == 0 {
		return nil, errors.New("the topology is not here")
	}
	s := &standby{opened: time.Now()}
	backends := make([]storage.Backend, t.Shards)
	for shard := range backends {
		frozen := n.freezeShard(t, replica.Group(shard))
		if frozen == nil {
			s.partial = true
		} else {
			s.frozen = append(s.frozen, frozen)
		}
		backends[shard] = frozenStore{frozen: frozen, filter: &placement.Filter{Places: t.Places, Shard: shard}}
	}
	if err := n.startStandbyEngine(s, t, n.dir.WithBackends(backends, t.Places, n.dir.Space)); err != nil {
		return nil, errors.Join(err, s.closeReplicas())
	}
	return s, nil
}

// freezeShard returns nil if this node has no usable replica of the shard.
func (n *Node) freezeShard(t placement.Topology, shard replica.Group) *storage.Frozen {
	r := n.replicas.Get(shard)
	isNeeded := shard == 0 || n.cfg.KeepsHistory // without history, a standby reads only the catalog
	if r == nil || !isNeeded || !t.IsCurrent(shard, r.ID) {
		return nil
	}
	return r.Freeze()
}

func (n *Node) startStandbyEngine(s *standby, t placement.Topology, dir *storage.Dir) (err error) {
	for _, store := range dir.Stores {
		shards, _ := placement.LoadShardCount(store) // a store that cannot be read fails the queries on it
		theirs, err := placement.LoadTopology(store)
		if shards > t.Shards || err == nil && theirs.Layout != t.Layout {
			return errors.New("a shard has other slots than the topology says")
		}
	}
	if s.partial && n.leaderServes() {
		return errors.New("some shards are not here")
	}
	s.engine, err = n.cfg.OpenEngine(dir, &Admin{node: n})
	return err
}

func (s *standby) closeReplicas() (err error) {
	for _, frozen := range s.frozen {
		err = errors.Join(err, frozen.Close())
	}
	return err
}

// replaceStandby closes the old standby in the background. The cache's mutex must be held.
func (n *Node) replaceStandby(fresh *standby) {
	old := n.standbys.current
	n.standbys.current = fresh
	if old != nil {
		n.standbys.closing.Go(func() { n.closeStandby(old) })
	}
}

// closeStandby lets the standby's transactions finish, unless the node stops first.
func (n *Node) closeStandby(s *standby) {
	unused := make(chan struct{})
	go func() {
		s.users.Wait()
		close(unused)
	}()
	select {
	case <-unused:
	case <-n.ctx.Done():
	}
	engineErr := s.engine.Close()
	<-unused
	if err := errors.Join(engineErr, s.closeReplicas()); err != nil {
		n.log.Error("cannot close a standby", "error", err)
	}
}

// expireStandbys closes each standby when it has grown old, and the last when the node stops.
func (n *Node) expireStandbys() {
	cache := &n.standbys
	defer cache.closing.Wait()
	for running := true; running; {
		running = sleep(n.ctx, n.timing.call)
		cache.mu.Lock()
		if cache.current != nil && (!running || time.Since(cache.current.opened) > n.timing.giveUp) {
			n.replaceStandby(nil)
		}
		cache.mu.Unlock()
	}
}

// frozenStore is the storage.Backend of a standby.
type frozenStore struct {
	frozen *storage.Frozen // nil for a shard that is not here
	filter *placement.Filter
}

func (s frozenStore) Iterate(lower, upper []byte) (storage.Iterator, error) {
	if s.frozen == nil {
		return nil, errNotNow("this node has no replica of shard %d, and cannot reach a majority of the cluster", s.filter.Shard)
	}
	it, err := s.frozen.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	return s.filter.Iterator(it), nil
}

func (s frozenStore) Submit([]byte) func() { panic("a standby was written to") }
func (s frozenStore) Freeze() storage.View { return s }
func (s frozenStore) Close() error         { return nil }
func (s frozenStore) Stats() storage.Stats { return storage.Stats{} }

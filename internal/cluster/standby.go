package cluster

import (
	"errors"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// standby is an engine on this node's replicas, frozen as far as they had got.
type standby struct {
	host    Host
	frozen  []*storage.Frozen
	partial bool // some shard is not here
	opened  time.Time
	users   sync.WaitGroup
}

// standbys has the newest, until it grows old: it keeps deleted data on the disk.
type standbys struct {
	mu      sync.Mutex
	current *standby
	tried   time.Time
	closing sync.WaitGroup
}

// DialStandby links to a read-only Host on this node's replicas, if they hold the moment.
// Zero is any moment.
func (n *Node) DialStandby(moment mvcc.Timestamp) link.Link {
	if !n.cfg.KeepsHistory {
		return nil
	}
	all := &n.standbys
	all.mu.Lock()
	defer all.mu.Unlock()
	serves := func() bool { return all.current != nil && (moment == 0 || all.current.host.Serves(moment)) }
	if !serves() && time.Since(all.tried) > n.poll && n.ctx.Err() == nil {
		all.tried = time.Now()
		if fresh, err := n.openStandby(); err == nil {
			n.replaceStandby(fresh)
		} else {
			n.log.Debug("this node's replicas cannot be read", "error", err)
		}
	}
	if !serves() || all.current.partial && n.HasArbiter() {
		return nil
	}
	s := all.current
	here, there := link.Pipe()
	s.users.Go(func() { s.host.Serve(there) })
	return here
}

func (n *Node) openStandby() (s *standby, err error) {
	t := n.storedTopology()
	if t.Shards == 0 {
		return nil, errors.New("the topology is not here")
	}
	s = &standby{opened: time.Now()}
	backends := make([]storage.Backend, t.Shards)
	for shard := range backends {
		group, store := replica.Group(shard), frozenStore{owner: &owner{t.Places, shard}}
		if r := n.replicas.Get(group); r != nil && t.owns(group, r.ID) {
			store.frozen = r.Freeze()
		}
		backends[shard] = store
		if store.frozen != nil {
			s.frozen = append(s.frozen, store.frozen)
		} else {
			s.partial = true
		}
	}
	dir := n.dir.WithBackends(backends, t.Places, n.dir.Space)
	for _, store := range dir.Stores {
		if shards, _ := store.LoadNumber(storage.NodeRecord, shardsName); shards > uint64(t.Shards) { // a failure shows again later
			err = errors.New("the topology is older than a shard")
		}
	}
	if err == nil && s.partial && n.HasArbiter() {
		err = errors.New("some shards are not here")
	}
	if err == nil {
		s.host, err = n.cfg.Open(dir, nil)
	}
	if err != nil {
		return nil, errors.Join(err, s.thaw())
	}
	return s, nil
}

func (s *standby) thaw() (err error) {
	for _, frozen := range s.frozen {
		err = errors.Join(err, frozen.Close())
	}
	return err
}

// replaceStandby lets the old one's transactions finish.
func (n *Node) replaceStandby(fresh *standby) {
	all := &n.standbys
	old := all.current
	all.current = fresh
	if old == nil {
		return
	}
	all.closing.Go(func() {
		unused := make(chan struct{})
		go func() { old.users.Wait(); close(unused) }()
		select {
		case <-unused:
		case <-n.ctx.Done():
		}
		err := old.host.Close()
		<-unused
		err = errors.Join(err, old.thaw())
		if err != nil {
			n.log.Error("cannot close a standby", "error", err)
		}
	})
}

func (n *Node) retireStandbys() {
	all := &n.standbys
	defer all.closing.Wait()
	for alive := true; alive; {
		alive = sleep(n.ctx, n.attempt)
		all.mu.Lock()
		if all.current != nil && (!alive || time.Since(all.current.opened) > n.stuck) {
			n.replaceStandby(nil)
		}
		all.mu.Unlock()
	}
}

// frozenStore is the storage.Backend of a standby. frozen is nil for a shard that is not here.
type frozenStore struct {
	frozen *storage.Frozen
	owner  *owner
}

func (s frozenStore) Iterate(lower, upper []byte) (storage.Iterator, error) {
	if s.frozen == nil {
		return nil, errNotNow("this node has no replica of shard %d, and cannot reach a majority of the cluster", s.owner.shard)
	}
	return ownedView{s.frozen, s.owner}.Iterate(lower, upper)
}

func (s frozenStore) Submit([]byte) func() { panic("a standby was written to") }
func (s frozenStore) Freeze() storage.View { return s }
func (s frozenStore) Close() error         { return nil }
func (s frozenStore) Stats() storage.Stats { return storage.Stats{} }

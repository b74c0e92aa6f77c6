package cluster

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// epochBits is how many low bits of an epoch's number count the epochs of one term. The
// term is in the high bits, so a later term's epochs are above all of an earlier one's.
const epochBits = 24

// leaderTerm is a node's time as the SQL leader, which is one Raft term of leading the
// members. It sends the heartbeats, plans where replicas go, and runs one epoch after another.
type leaderTerm struct {
	node    *Node
	timing  timing
	log     *slog.Logger
	members *replica.Replica
	term    uint64
	stores  *remote.Config
	ctx     context.Context // ends with the term
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	updateMu     sync.Mutex     // held for the whole of a change to the topology
	membersStore *storage.Store // nil until the term's barrier is in the members' log

	unavailable atomic.Pointer[[]replica.Group] // the shards that have no majority
	lastLed     [storage.MaxShards]time.Time    // when each was last seen to have a leader; belongs to runPlacement
	leftOut     atomic.Pointer[[]replica.Group] // the shards that the latest epoch runs without
	cannotOpen  atomic.Bool                     // since the last epoch that served, one has failed to open or had to wait for a lost shard
	unconfirmed map[replica.Group][][]byte      // of the previous epoch; belongs to run

	mu        sync.Mutex
	topology  placement.Topology
	contacts  map[int]nodeContact
	goals     map[replica.Group]replica.Goal
	evictions map[replica.Group]replica.ID // the replicas that a repair wants rebuilt
	serving   *epoch                       // the one that takes sessions, or nil
	opened    chan struct{}                // closed when serving is set
	refusal   error                        // why serving is nil
}

func (n *Node) beginLeaderTerm(members *replica.Replica, term uint64) *leaderTerm {
	lt := &leaderTerm{
		node:      n,
		timing:    n.timing,
		log:       n.log,
		members:   members,
		term:      term,
		contacts:  map[int]nodeContact{},
		evictions: map[replica.Group]replica.ID{},
		opened:    make(chan struct{}),
		refusal:   errNotNow("It is taking over"),
	}
	lt.unavailable.Store(new([]replica.Group))
	lt.leftOut.Store(new([]replica.Group))
	lt.stores = newStoreConfig(lt)
	lt.ctx, lt.cancel = context.WithCancel(n.ctx)
	n.log.Info("elected the arbiter", "term", term)
	lt.setTopology(n.storedTopology()) // it may be old, but it lets heartbeats start at once
	lt.tasks.Go(lt.run)
	return lt
}

func (lt *leaderTerm) end() {
	lt.mu.Lock()
	lt.cancel()
	lt.mu.Unlock()
	lt.tasks.Wait()
	lt.log.Info("no longer the arbiter", "term", lt.term)
}

func (lt *leaderTerm) run() {
	firstEpoch := lt.term << epochBits // it has no engine, and writes only to the members
	w := remote.NewWriter(lt.ctx, func(error) { lt.cancel() }, lt.stores, replica.Members, firstEpoch)
	defer w.Wait()
	if !w.AwaitBarrier() {
		return
	}
	lt.setTopology(lt.node.storedTopology()) // after the barrier it is the latest
	lt.updateMu.Lock()
	lt.membersStore = lt.storeOver(w)
	lt.updateMu.Unlock()

	lt.tasks.Go(lt.runPlacement)
	lt.awaitFounders()
	for number := firstEpoch + 1; lt.ctx.Err() == nil; number++ {
		transferFailed := lt.transferLeadership()
		if lt.ctx.Err() == nil {
			lt.runEpoch(number, transferFailed)
		}
	}
}

// setTopology makes a topology the current one, and starts heartbeats to its new nodes.
func (lt *leaderTerm) setTopology(t placement.Topology) {
	lt.node.learnRoster(t.Roster)
	lt.mu.Lock()
	defer lt.mu.Unlock()
	lt.topology = t
	for node := range t.Nodes {
		if _, known := lt.contacts[node]; known {
			continue
		}
		lt.contacts[node] = nodeContact{liveness: newLiveness(lt.ctx, lt.timing.down)}
		if lt.ctx.Err() == nil {
			lt.tasks.Go(func() { lt.sendHeartbeats(node) })
		}
	}
}

// updateTopology changes the topology durably. Unless change fails, an error means that
// the term has not fully begun or has ended, and in that case the change may yet be durable.
func (lt *leaderTerm) updateTopology(change func(*placement.Topology) error) error {
	lt.updateMu.Lock()
	defer lt.updateMu.Unlock()
	if lt.membersStore == nil {
		return errNotNow("the arbiter is taking over")
	}
	t := lt.state().Clone()
	if err := change(&t); err != nil {
		return err
	}
	lt.membersStore.Save(t.Record())
	if lt.ctx.Err() != nil {
		return errNotNow("the arbiter has stepped down")
	}
	lt.setTopology(t)
	return nil
}

// awaitState waits until the cluster's state meets a condition. It reports false if ctx has ended.
func (lt *leaderTerm) awaitState(ctx context.Context, holds func(placement.State) bool) bool {
	for ctx.Err() == nil && !holds(lt.state()) {
		sleep(ctx, lt.timing.tick)
	}
	return ctx.Err() == nil
}

// awaitFounders keeps a new cluster from acknowledging anything before it has all its copies.
func (lt *leaderTerm) awaitFounders() {
	if lt.state().Founders == 0 {
		return
	}
	lt.refuseSessions(errNotNow("The cluster is being founded"))
	if !lt.awaitState(lt.ctx, isFounded) {
		return
	}
	_ = lt.updateTopology(func(t *placement.Topology) error { // it fails only if the term has ended
		t.Founders = 0
		return nil
	})
}

func isFounded(s placement.State) bool {
	for group := replica.Members; int(group) < s.Shards; group++ {
		if s.Health(group) != placement.Ready {
			return false
		}
	}
	return len(s.Group(replica.Members).Voters) >= s.Founders
}

// runPlacement plans where replicas belong, again and again. Heartbeats carry the shards'
// goals to their leaders, and the members group is reconciled here.
func (lt *leaderTerm) runPlacement() {
	for lt.ctx.Err() == nil {
		lt.mu.Lock()
		evictions := maps.Clone(lt.evictions)
		lt.mu.Unlock()
		state := lt.state()
		goals := placement.Plan(state, evictions)
		lt.mu.Lock()
		lt.goals = goals
		lt.mu.Unlock()

		lt.findUnavailable(state)
		lt.members.Reconcile(goals[replica.Members])
		lt.removeEmptiedNodes(state)
		sleep(lt.ctx, lt.timing.heartbeat/2)
	}
}

// removeEmptiedNodes takes off the roster the leaving nodes that are in no group any more.
func (lt *leaderTerm) removeEmptiedNodes(state placement.State) {
	for node := range state.Nodes {
		if !state.IsEmptied(node) || state.MayInclude(replica.Members, node) {
			continue
		}
		_ = lt.updateTopology(func(t *placement.Topology) error { // it fails only if the term has ended
			delete(t.Nodes, node)
			return nil
		})
	}
}

// successors returns the nodes that could take over, if this one is stopping or leaving. Otherwise it returns none.
func (lt *leaderTerm) successors() []int {
	s := lt.state()
	if !lt.node.stopping.Load() && !s.Nodes[s.SQLLeader].Leaving {
		return nil
	}
	voters := placement.NodesOf(lt.members.Status().Applied.Voters)
	return slices.DeleteFunc(voters, func(node int) bool { return node == s.SQLLeader || !s.IsAvailable(node) })
}

// transferLeadership ends the term, if there are successors. It reports whether it tried in vain.
func (lt *leaderTerm) transferLeadership() (failed bool) {
	start := time.Now()
	for time.Since(start) < lt.timing.down {
		successors := lt.successors()
		if len(successors) == 0 {
			return false
		}
		lt.members.TransferLeadership(successors)
		if !sleep(lt.ctx, lt.timing.tick) {
			return false
		}
	}
	return true
}

// refuseSessions makes new sessions fail, with the given reason.
func (lt *leaderTerm) refuseSessions(reason error) {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	lt.refusal = reason
	if lt.serving != nil {
		lt.serving = nil
		lt.opened = make(chan struct{})
	}
}

func (lt *leaderTerm) admitSessions(e *epoch) {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	lt.serving = e
	lt.cannotOpen.Store(false)
	close(lt.opened)
}

// awaitEpoch waits for one that takes sessions, but not for so long that the gateway's call times out.
func (lt *leaderTerm) awaitEpoch() (*epoch, error) {
	lt.mu.Lock()
	opened := lt.opened
	lt.mu.Unlock()
	select {
	case <-opened:
	case <-lt.ctx.Done():
	case <-time.After(lt.timing.call / 2):
	}
	lt.mu.Lock()
	defer lt.mu.Unlock()
	if lt.serving == nil {
		return nil, lt.refusal
	}
	return lt.serving, nil
}

package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// epochBits is how many low bits of an epoch count those of one term. So a later
// term's epochs are above all of an earlier one's.
const epochBits = 24

// reign is a node's time as the arbiter, which is one term of leading the members.
type reign struct {
	*Node
	members *replica.Replica
	term    uint64
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	amending sync.Mutex
	record   *storage.Store // of the members; nil until they are fenced

	mu        sync.Mutex
	topology  topology
	contacts  map[int]*contact
	goals     map[replica.Group]replica.Goal
	evictions map[replica.Group]replica.ID
	epoch     *epoch        // while it takes sessions
	opened    chan struct{} // closed when it does
	obstacle  error         // why it does not
}

func (n *Node) beginReign(members *replica.Replica, term uint64) *reign {
	r := &reign{
		Node: n, members: members, term: term, contacts: map[int]*contact{}, evictions: map[replica.Group]replica.ID{},
		opened: make(chan struct{}), obstacle: errNotNow("It is taking over"),
	}
	r.ctx, r.cancel = context.WithCancel(n.ctx)
	n.log.Info("elected the arbiter", "term", term)
	r.adopt(n.storedTopology())
	r.tasks.Go(r.run)
	return r
}

func (r *reign) end() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.tasks.Wait()
	r.log.Info("no longer the arbiter", "term", r.term)
}

// adopt makes a topology the current one, and polls its new nodes.
func (r *reign) adopt(t topology) {
	r.learnRoster(t.roster)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.topology = t
	for node := range t.Nodes {
		if r.contacts[node] != nil {
			continue
		}
		r.contacts[node] = r.newContact(nil)
		if r.ctx.Err() == nil {
			r.tasks.Go(func() { r.poll(node) })
		}
	}
}

// amend changes the topology durably.
func (r *reign) amend(change func(*topology) error) error {
	r.amending.Lock()
	defer r.amending.Unlock()
	if r.record == nil {
		return errNotNow("the arbiter is taking over")
	}
	t := r.survey().clone()
	if err := change(&t); err != nil {
		return err
	}
	r.record.Save(t.record())
	if r.ctx.Err() != nil {
		return errNotNow("the arbiter has stepped down")
	}
	r.adopt(t)
	return nil
}

func (r *reign) run() {
	w := r.newWriter(r.ctx, func(error) { r.cancel() }, replica.Members, r.term<<epochBits)
	defer w.wait()
	if !w.awaitFence() {
		return
	}
	r.adopt(r.storedTopology())
	r.amending.Lock()
	r.record = r.storeOver(w)
	r.amending.Unlock()
	r.tasks.Go(r.balance)
	r.awaitFounders()
	for number := uint64(1); r.ctx.Err() == nil; number++ {
		if stuck := r.abdicate(); r.ctx.Err() == nil {
			r.runEpoch(r.term<<epochBits|number, stuck)
		}
	}
}

// storeOver returns a store whose writes go to a group's log.
func (r *reign) storeOver(w *writer) *storage.Store {
	return r.dir.WithBackends([]storage.Backend{&shardStore{writer: w}}, nil, nil).Stores[0]
}

// await reports false if ctx ends before the survey shows what is wanted.
func (r *reign) await(ctx context.Context, wanted func(survey) bool) bool {
	for !wanted(r.survey()) && sleep(ctx, r.tick) {
	}
	return ctx.Err() == nil
}

// awaitFounders keeps a new cluster from acknowledging anything before it has all its copies.
func (r *reign) awaitFounders() {
	if r.survey().Founders == 0 {
		return
	}
	r.obstruct(errNotNow("The cluster is being founded"))
	founded := func(s survey) bool {
		for group := replica.Members; int(group) < s.Shards; group++ {
			if s.health(group) != Ready {
				return false
			}
		}
		return len(s.group(replica.Members).Voters) >= s.Founders
	}
	if r.await(r.ctx, founded) {
		_ = r.amend(func(t *topology) error { t.Founders = 0; return nil }) // it fails only with the reign
	}
}

// balance plans, steers the members, and strikes off the nodes that have left them.
func (r *reign) balance() {
	for ; r.ctx.Err() == nil; sleep(r.ctx, r.timing.poll/2) {
		r.mu.Lock()
		evictions := maps.Clone(r.evictions)
		r.mu.Unlock()
		s := r.survey()
		goals := makePlan(s, evictions)
		r.mu.Lock()
		r.goals = goals
		r.mu.Unlock()
		r.members.Steer(goals[replica.Members])
		for node := range s.Nodes {
			if s.isEmptied(node) && !s.countsOn(replica.Members, node) {
				_ = r.amend(func(t *topology) error { delete(t.Nodes, node); return nil }) // it fails only with the reign
			}
		}
	}
}

// successors returns who could take over, if this node is on its way out.
func (r *reign) successors() []int {
	s := r.survey()
	if !r.stopping.Load() && !s.Nodes[s.arbiter].Leaving {
		return nil
	}
	return slices.DeleteFunc(nodesOf(r.members.Status().Applied.Voters), func(node int) bool { return node == s.arbiter || !s.fit(node) })
}

// abdicate ends the reign if it should and can. It reports whether it tried in vain.
func (r *reign) abdicate() (stuck bool) {
	for start := time.Now(); time.Since(start) < r.silence; {
		nodes := r.successors()
		if len(nodes) == 0 {
			return false
		} else if r.members.Abdicate(nodes); !sleep(r.ctx, r.tick) {
			return false
		}
	}
	return true
}

// obstruct stops new sessions, for the given reason.
func (r *reign) obstruct(reason error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.obstacle = reason
	if r.epoch != nil {
		r.epoch, r.opened = nil, make(chan struct{})
	}
}

func (r *reign) admitSessions(e *epoch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.epoch = e
	close(r.opened)
}

// awaitEpoch waits briefly for one that takes sessions.
func (r *reign) awaitEpoch() (*epoch, error) {
	r.mu.Lock()
	opened := r.opened
	r.mu.Unlock()
	select {
	case <-opened:
	case <-r.ctx.Done():
	case <-time.After(r.attempt / 2):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.epoch == nil {
		return nil, r.obstacle
	}
	return r.epoch, nil
}

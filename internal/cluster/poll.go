package cluster

import (
	"context"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// orders is what the arbiter tells each node several times a second. A deposed
// arbiter's do no harm: goals are steps of Raft, and the rest is settled fact.
type orders struct {
	Term   uint64
	Roster roster
	Goals  map[replica.Group]replica.Goal
	Drops  map[replica.Group]replica.ID
}

// report answers orders.
type report struct {
	Replicas   map[replica.Group]replica.Status
	Space      storage.Space
	SQLAddress string
	Stopping   bool
}

func (n *Node) answerPoll(arbiter int, o orders) (report, error) {
	if !n.hear(arbiter, o.Term) {
		return report{}, errNotNow("a later arbiter has called")
	}
	n.learnRoster(o.Roster)
	for group, id := range o.Drops {
		n.replicas.Drop(group, id)
	}
	r := report{map[replica.Group]replica.Status{}, n.dir.Space(), n.cfg.SQLAddress, n.stopping.Load()}
	for group, local := range n.replicas.All() {
		if goal, ok := o.Goals[group]; ok {
			local.Steer(goal)
		}
		r.Replicas[group] = local.Status()
	}
	return r, nil
}

// contact is what the arbiter has of a node. Its context ends when the node falls
// silent, and with it that node's sessions and the calls to it.
type contact struct {
	report *report   // nil before the first
	heard  time.Time // at first, when polling began
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer
}

func (r *reign) newContact(last *report) *contact {
	c := &contact{report: last, heard: time.Now()}
	c.ctx, c.cancel = context.WithCancel(r.ctx)
	c.expiry = time.AfterFunc(r.silence, c.cancel)
	return c
}

// presence returns a context that ends when a node falls silent.
func (r *reign) presence(node int) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.contacts[node]; c != nil {
		return c.ctx
	}
	return noAllegiance().ctx
}

// poll calls a node for as long as it is a member, and once more to tell it so.
func (r *reign) poll(node int) {
	for member := true; member && r.ctx.Err() == nil; sleep(r.ctx, r.timing.poll) {
		o := r.ordersFor(node)
		member = !o.Roster.hasRemoved(node)
		var latest report
		if r.call(r.ctx, r.locate(node), pollService, o, &latest) != nil {
			continue
		}
		r.mu.Lock()
		if c := r.contacts[node]; c.expiry.Stop() {
			c.report, c.heard = &latest, time.Now()
			c.expiry.Reset(r.silence)
		} else {
			r.contacts[node] = r.newContact(&latest)
		}
		r.mu.Unlock()
	}
}

func (r *reign) ordersFor(node int) orders {
	s := r.survey()
	o := orders{Term: r.term, Roster: s.roster, Goals: map[replica.Group]replica.Goal{}, Drops: map[replica.Group]replica.ID{}}
	if s.goals == nil {
		return o // the topology may be old
	}
	for group, status := range s.nodes[node].Replicas {
		if group == replica.Members {
			continue
		} else if s.isLeftOver(group, status.ID) {
			o.Drops[group] = status.ID
		} else if goal, ok := s.goals[group]; ok {
			o.Goals[group] = goal
		}
	}
	return o
}

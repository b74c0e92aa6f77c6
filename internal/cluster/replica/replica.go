// Package replica keeps a node's copies of stores, each a member of a Raft group.
// It is internal to txdb.
//
// A group's log holds storage batches, numbered by the arbiter that wrote them.
// Nothing here knows what they mean, or how messages travel.
package replica

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/txdb/txdb/storage"
)

const (
	// electionTicks is the least silence after which a leader is replaced.
	electionTicks  = 10
	reproposeTicks = 5
	inboxDepth     = 1024
	// A log is cut back to Config.LogBytes when it has twice that. For a follower
	// that is catching up, it may grow to this many times as much.
	catchUpFactor = 32
	// catchUpTicks is how long such a follower may be silent, as while it installs a snapshot.
	catchUpTicks = 15 * electionTicks
)

// Replica is one copy of a group's store. One goroutine runs its Raft node.
type Replica struct {
	ID    ID
	set   *Set
	group Group
	store *storage.Store

	inbox         chan func()
	stop, stopped chan struct{}
	status        atomic.Pointer[Status]
	confirmations confirmations

	// reading is held to change these two, and to change the store in a way that
	// a reader of the position before must not see.
	reading sync.RWMutex
	applied Applied
	closed  bool

	// The rest belongs to the goroutine.
	node     *raft.RawNode
	log      raftLog
	soft     raft.SoftState
	ticks    int
	heard    map[ID]int // the tick of each replica's last message
	proposer ID         // of the last proposal that came from another,
	proposed int        // and its tick
	bunch    []*pb.Message
	bunchDue <-chan time.Time
	// These say what made the heartbeats that are yet to be sent.
	ticked, confirming bool
	waiters            []*waiter
	incoming           *storage.Replacement // the data of the snapshot being stepped
}

// Status is what a replica knows of its group.
type Status struct {
	ID, Leader ID
	// Term is published before any vote in it is sent.
	Term    uint64
	Applied Applied
}

// Leads reports whether the replica takes itself for the leader.
func (s Status) Leads() bool { return s.Leader == s.ID }

// Status returns the latest.
func (r *Replica) Status() Status { return *r.status.Load() }

func (s *Set) start(group Group, id ID) (r *Replica, err error) {
	r = &Replica{
		ID: id, set: s, group: group, heard: map[ID]int{},
		inbox: make(chan func(), inboxDepth), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	r.confirmations.wanted = make(chan struct{}, 1)
	r.log = raftLog{set: s, group: group, applied: &r.applied}
	r.store, err = s.store(group)
	if err != nil {
		return nil, err
	} else if r.applied, err = loadApplied(r.store); err != nil {
		return nil, err
	} else if err = r.log.load(); err != nil {
		return nil, err
	}
	r.node, err = raft.NewRawNode(&raft.Config{
		ID: uint64(id), Storage: &r.log, Applied: r.applied.Index, Logger: raftLogger{s.cfg.Logger.With("group", group), r.stopDiverged},
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		MaxSizePerMsg: 1 << 20, MaxCommittedSizePerReady: 4 << 20, MaxUncommittedEntriesSize: 64 << 20,
		MaxInflightMsgs: 64, MaxInflightBytes: 16 << 20,
	})
	if err != nil {
		return nil, err
	}
	if r.isSoleVoter() {
		_ = r.node.Campaign() // it only saves waiting for the timeout
	}
	r.publish()
	go r.run()
	return r, nil
}

func (r *Replica) isSoleVoter() bool { return slices.Equal(r.applied.Voters, []ID{r.ID}) }

func (r *Replica) close() {
	close(r.stop)
	<-r.stopped
	r.reading.Lock()
	defer r.reading.Unlock()
	r.closed = true
}

// do queues work for the replica's goroutine.
func (r *Replica) do(ctx context.Context, work func()) error {
	select {
	case r.inbox <- work:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-r.stopped:
		return ErrStopped
	}
}

// offer is do for work that may be lost.
func (r *Replica) offer(work func()) {
	select {
	case r.inbox <- work:
	default:
	}
}

func (r *Replica) run() {
	defer close(r.stopped)
	defer r.confirmations.close()
	ticker := time.NewTicker(r.set.cfg.Tick)
	defer ticker.Stop()
	for {
		r.catchUp()
		select {
		case <-r.stop:
			return
		case <-ticker.C:
			r.tick()
		case <-r.bunchDue:
			r.sendBunch()
		case <-r.confirmations.wanted:
		case work := <-r.inbox:
			work()
		}
		for range len(r.inbox) {
			(<-r.inbox)()
		}
	}
}

func (r *Replica) tick() {
	r.ticks, r.ticked = r.ticks+1, true
	r.node.Tick()
	r.repropose(reproposeTicks)
	if keep := r.set.cfg.LogBytes; r.log.bytes > 2*keep {
		r.truncate(keep)
	}
}

func (r *Replica) truncate(keep int) {
	limit := r.applied.Index
	if r.soft.RaftState == raft.StateLeader && r.log.bytes < catchUpFactor*keep {
		r.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
			if p.State != tracker.StateReplicate {
				p.Match = max(p.PendingSnapshot, p.Next-1)
			}
			if r.heardWithin(ID(id), catchUpTicks) {
				limit = min(limit, p.Match)
			}
		})
	}
	if first, _ := r.log.FirstIndex(); limit >= first {
		r.store.Sync()
		r.log.truncate(limit, keep)
	}
}

func (r *Replica) responds(id ID) bool { return r.heardWithin(id, electionTicks/2) }

func (r *Replica) heardWithin(id ID, ticks int) bool {
	last, ok := r.heard[id]
	return id == r.ID || ok && r.ticks-last < ticks
}

func (r *Replica) step(m *pb.Message) {
	if index, differs := r.log.contradicts(m); differs {
		r.stopDiverged(fmt.Sprintf("node %d leads, and has another entry at the committed index %d", ID(m.GetFrom()).Node(), index))
	}
	r.heard[ID(m.GetFrom())] = r.ticks
	if m.GetType() == pb.MsgProp {
		r.proposer, r.proposed = ID(m.GetFrom()), r.ticks
	}
	_ = r.node.Step(m) // it refuses what comes from a replica that was removed, or has no leader to go to
}

// stopDiverged ends the process, so that the replica neither serves nor counts as live.
func (r *Replica) stopDiverged(cause string) {
	r.set.cfg.Dir.Fatal(fmt.Errorf("the replica of %v disagrees with its group: %s. Some node has run on an old copy of its directory. "+
		"Keep this directory, which may hold commits that the others lack, and start the node with an empty one", r.group, cause))
}

// catchUp does all that Raft has asked for.
func (r *Replica) catchUp() {
	for r.startConfirmation(); r.node.HasReady(); r.startConfirmation() {
		ready := r.node.Ready()
		r.handle(ready)
		r.node.Advance(ready)
		if ready.SoftState != nil && ready.Lead != raft.None {
			r.repropose(0)
		}
	}
}

func (r *Replica) handle(ready raft.Ready) {
	before := r.log.hard
	if ready.SoftState != nil {
		r.soft = *ready.SoftState
	}
	if ready.HardState != nil {
		r.log.hard = ready.HardState
	}
	newTerm := r.log.hard.GetTerm() != before.GetTerm()
	if newTerm || ready.SoftState != nil {
		r.publish()
	}
	r.finishConfirmation(ready.ReadStates)
	// A leader's followers may write while it does: it counts itself only after Advance.
	early := r.soft.RaftState == raft.StateLeader && !newTerm
	if early {
		r.send(r.thin(ready))
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		r.install(before.GetCommit())
	}
	if ready.MustSync {
		r.log.save(ready.Entries)
	}
	if !early {
		r.send(ready.Messages)
	}
	if len(ready.CommittedEntries) > 0 {
		r.apply(ready.CommittedEntries)
		r.publish()
	}
}

func (r *Replica) send(messages []*pb.Message) {
	for _, m := range messages {
		if m.GetType() == pb.MsgSnap {
			r.sendSnapshot(m)
		} else if !r.set.cfg.Transport.Send(r.group, m) {
			r.node.ReportUnreachable(m.GetTo())
		}
	}
}

func (r *Replica) publish() {
	next := &Status{r.ID, ID(r.soft.Lead), r.log.hard.GetTerm(), r.applied}
	if last := r.status.Swap(next); r.group == Members && (last == nil || last.Leader != next.Leader || last.Term != next.Term) {
		r.set.cfg.Elected()
	}
}

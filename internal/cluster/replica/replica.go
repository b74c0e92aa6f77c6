// Package replica keeps a node's copies of stores, each a member of a Raft group.
// It is internal to txdb.
//
// [Open] returns the node's [Set], which has at most one [Replica] of each [Group].
// A group's log holds [Write]s: storage batches, numbered by the SQL leader that wrote
// them. Submit one to any replica, and Read any replica that has applied it. Nothing
// here knows what the batches mean, or how messages travel.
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
	electionTicks = 10
	// reproposeTicks is how long a proposal may go unapplied before it is repeated.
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

	inbox         chan func() // work for the goroutine
	stop, stopped chan struct{}
	status        atomic.Pointer[Status]
	confirmations confirmations

	// readMu is held to change applied and closed, and to change the store in a way
	// that a reader of the previous position must not see.
	readMu  sync.RWMutex
	applied Applied
	closed  bool

	// The rest belongs to the goroutine.
	node      *raft.RawNode
	log       raftLog
	soft      raft.SoftState
	ticks     int
	lastHeard map[ID]int // the tick of each replica's last message
	waiters   []*waiter
	incoming  *storage.Replacement // the data of the snapshot that Raft is being given

	// These serve throttle.go.
	proposer     ID  // the other replica that last forwarded a proposal
	proposerTick int // when it did
	deferred     []*pb.Message
	deferredDue  <-chan time.Time
	// Whether a tick, or a Confirmation, caused the heartbeats that are yet to be sent.
	ticked, confirming bool
}

// Status is what a replica knows of its group.
type Status struct {
	ID, Leader ID
	// Term is published before any vote in it is sent.
	Term    uint64
	Applied Applied
}

// Leads reports whether the replica believes that it is the leader.
func (s Status) Leads() bool { return s.Leader == s.ID }

// Status returns the replica's latest published status. Any goroutine may call it.
func (r *Replica) Status() Status { return *r.status.Load() }

// start loads a replica from disk, and starts its goroutine.
func (s *Set) start(group Group, id ID) (*Replica, error) {
	store, err := s.store(group)
	if err != nil {
		return nil, err
	}
	applied, err := loadApplied(store)
	if err != nil {
		return nil, err
	}
	r := &Replica{
		ID:        id,
		set:       s,
		group:     group,
		store:     store,
		applied:   applied,
		lastHeard: map[ID]int{},
		inbox:     make(chan func(), inboxDepth),
		stop:      make(chan struct{}),
		stopped:   make(chan struct{}),
	}
	r.confirmations.wanted = make(chan struct{}, 1)
	r.log = raftLog{set: s, group: group, applied: &r.applied}
	if err := r.log.load(); err != nil {
		return nil, err
	}
	r.node, err = raft.NewRawNode(r.raftConfig())
	if err != nil {
		return nil, err
	}
	if r.isSoleVoter() {
		_ = r.node.Campaign() // it only saves waiting for the timeout
	}
	r.publishStatus()
	go r.run()
	return r, nil
}

func (r *Replica) raftConfig() *raft.Config {
	return &raft.Config{
		ID:                        uint64(r.ID),
		Storage:                   &r.log,
		Applied:                   r.applied.Index,
		Logger:                    raftLogger{log: r.set.cfg.Logger.With("group", r.group), broken: r.stopDiverged},
		ElectionTick:              electionTicks,
		HeartbeatTick:             1,
		PreVote:                   true,
		CheckQuorum:               true,
		StepDownOnRemoval:         true,
		MaxSizePerMsg:             1 << 20,
		MaxCommittedSizePerReady:  4 << 20,
		MaxUncommittedEntriesSize: 64 << 20,
		MaxInflightMsgs:           64,
		MaxInflightBytes:          16 << 20,
	}
}

func (r *Replica) isSoleVoter() bool { return slices.Equal(r.applied.Voters, []ID{r.ID}) }

func (r *Replica) close() {
	close(r.stop)
	<-r.stopped
	r.readMu.Lock()
	defer r.readMu.Unlock()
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

// tryDo is do for work that may be lost.
func (r *Replica) tryDo(work func()) {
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
		r.processReady()
		select {
		case <-r.stop:
			return
		case <-ticker.C:
			r.tick()
		case <-r.deferredDue:
			r.sendDeferred()
		case <-r.confirmations.wanted:
		case work := <-r.inbox:
			work()
		}
		for range len(r.inbox) {
			work := <-r.inbox
			work()
		}
	}
}

func (r *Replica) tick() {
	r.ticks++
	r.ticked = true
	r.node.Tick()
	r.repropose(reproposeTicks)
	if keep := r.set.cfg.LogBytes; r.log.bytes > 2*keep {
		r.truncate(keep)
	}
}

// truncate cuts the log back to keep bytes. A leader keeps more for the followers that are catching up.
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
	first, _ := r.log.FirstIndex()
	if limit >= first {
		r.store.Sync()
		r.log.truncate(limit, keep)
	}
}

func (r *Replica) isResponsive(id ID) bool { return r.heardWithin(id, electionTicks/2) }

func (r *Replica) heardWithin(id ID, ticks int) bool {
	last, ok := r.lastHeard[id]
	return id == r.ID || ok && r.ticks-last < ticks
}

// step gives Raft a message from another replica.
func (r *Replica) step(m *pb.Message) {
	if index, differs := r.log.contradicts(m); differs {
		r.stopDiverged(fmt.Sprintf("node %d leads, and has another entry at the committed index %d", ID(m.GetFrom()).Node(), index))
	}
	r.lastHeard[ID(m.GetFrom())] = r.ticks
	if m.GetType() == pb.MsgProp {
		r.proposer = ID(m.GetFrom())
		r.proposerTick = r.ticks
	}
	_ = r.node.Step(m) // it refuses what comes from a replica that was removed, or has no leader to go to
}

// stopDiverged ends the process, so that the replica neither serves nor counts as live.
func (r *Replica) stopDiverged(cause string) {
	r.set.cfg.Dir.Fatal(fmt.Errorf("the replica of %v disagrees with its group: %s. "+
		"Some node has run on an old copy of its directory. "+
		"Keep this directory, which may hold commits that the others lack, and start the node with an empty one", r.group, cause))
}

// processReady does all that Raft has asked for.
func (r *Replica) processReady() {
	for {
		r.startConfirmation()
		if !r.node.HasReady() {
			return
		}
		ready := r.node.Ready()
		r.handle(ready)
		r.node.Advance(ready)
		if ready.SoftState != nil && ready.Lead != raft.None {
			r.repropose(0) // the new leader may not have the proposals
		}
	}
}

// handle saves, sends and applies what one Ready holds.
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
		r.publishStatus()
	}
	r.finishConfirmation(ready.ReadStates)
	// A leader may send before it saves, so that its followers sync while it does. That is
	// safe because it counts itself towards a majority only after Advance.
	sendsFirst := r.soft.RaftState == raft.StateLeader && !newTerm
	if sendsFirst {
		r.send(r.throttle(ready))
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		r.install(before.GetCommit())
	}
	if ready.MustSync {
		r.log.save(ready.Entries)
	}
	if !sendsFirst {
		r.send(ready.Messages)
	}
	if len(ready.CommittedEntries) > 0 {
		r.apply(ready.CommittedEntries)
		r.publishStatus()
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

func (r *Replica) publishStatus() {
	next := &Status{ID: r.ID, Leader: ID(r.soft.Lead), Term: r.log.hard.GetTerm(), Applied: r.applied}
	last := r.status.Swap(next)
	if r.group == Members && (last == nil || last.Leader != next.Leader || last.Term != next.Term) {
		r.set.cfg.Elected()
	}
}

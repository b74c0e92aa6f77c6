// Package replica keeps a node's copies of stores, each a member of a Raft group.
// It is internal to txdb.
//
// [Open] returns the node's [Set], which has at most one [Replica] of each [Group].
// A group's log holds [Write]s: storage batches, numbered by the SQL leader that wrote
// them. Submit one to any replica, and Read any replica that has applied it. Nothing
// here knows what the batches mean, or how messages travel.
//
// Raft itself runs on whichever goroutine brings a message, a proposal or a tick, under a
// mutex that is never held for I/O (ready.go). One goroutine saves the logs of all groups
// with one sync (save.go), and each replica has one that changes its store (apply.go).
package replica

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

const (
	// electionTicks is the least silence after which a leader is replaced.
	electionTicks = 10
	// reproposeTicks is how long a proposal may go unapplied before it is repeated.
	reproposeTicks = 5
	// stallTicks is how long one write to the disk may take. A replica that waits longer
	// falls silent, so that its group goes on without it.
	stallTicks = 6 * electionTicks
	// maxMessageBytes bounds a message of several entries.
	maxMessageBytes = 1 << 20
	// maxBacklogBytes bounds the committed entries that a replica has yet to apply.
	maxBacklogBytes = 16 << 20
)

// Replica is one copy of a group's store.
type Replica struct {
	ID    ID
	set   *Set
	group Group
	store *storage.Store

	applyWanted   chan struct{} // wakes the goroutine that changes the store
	stop, stopped chan struct{} // of that goroutine
	status        atomic.Pointer[Status]
	watcher       atomic.Pointer[Watcher]
	unreported    unreported // belongs to that goroutine

	// readMu is held to change stored and closed, and to change the store in a way
	// that a reader of the previous position must not see.
	readMu sync.RWMutex
	stored Applied // what the store holds
	closed bool

	// Set.raftMu guards the rest.
	node          *raft.RawNode
	log           raftLog
	soft          raft.SoftState
	applied       Applied // stored, as far as Raft has been told
	lastIndex     uint64  // of the log, with the entries that are yet to be saved
	halted        bool
	peers         map[ID]*peer
	waiters       []*waiter
	confirmations confirmations

	// The work that waits for the disk.
	unsaved      int // how many of its saves have not ended
	unapplied    []applyJob
	applyDue     deadline
	mustTruncate bool
	incoming     *incomingSnapshot // the one that Raft is being given
	installing   *save             // has a snapshot, and so is left to the goroutine that changes the store
	parked       []*save           // those that must wait for it

	// These serve throttle.go.
	proposer     ID   // the other replica that last forwarded a proposal
	proposerTick int  // when it did
	confirming   bool // a Confirmation caused the heartbeats that are yet to be sent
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
		ID:          id,
		set:         s,
		group:       group,
		store:       store,
		stored:      applied,
		applied:     applied,
		peers:       map[ID]*peer{},
		applyWanted: make(chan struct{}, 1),
		stop:        make(chan struct{}),
		stopped:     make(chan struct{}),
	}
	r.log = raftLog{set: s, group: group, applied: &r.applied}
	if err := r.log.load(); err != nil {
		return nil, err
	}
	b := s.logs.NewBatch()
	b.Put(snapshotRecord(group, 0)) // the log now agrees with the store
	b.Write()
	r.node, err = raft.NewRawNode(r.raftConfig())
	if err != nil {
		return nil, err
	}
	r.lastIndex = r.log.lastSaved
	r.publishStatus()
	go r.changeStore()
	r.do(func() {
		if r.isSoleVoter() {
			_ = r.node.Campaign() // it only saves waiting for the timeout
		}
	})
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
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             maxMessageBytes,
		MaxCommittedSizePerReady:  4 << 20,
		MaxUncommittedEntriesSize: 32 << 20,
		MaxInflightMsgs:           256,
		MaxInflightBytes:          8 << 20,
	}
}

func (r *Replica) isSoleVoter() bool { return slices.Equal(r.applied.Voters, []ID{r.ID}) }

// close returns once the replica writes no more to its log or its store.
func (r *Replica) close() {
	r.halt()
	close(r.stop)
	<-r.stopped
	r.readMu.Lock()
	defer r.readMu.Unlock()
	r.closed = true
}

func (r *Replica) halt() {
	s := r.set
	s.saveMu.Lock()
	defer s.saveMu.Unlock()
	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	r.halted = true
	r.confirmations.close()
	for _, w := range r.waiters {
		w.result <- ErrStopped
	}
	r.waiters = nil
}

func (r *Replica) tick() {
	r.node.Tick()
	r.repropose(reproposeTicks)
	r.mustTruncate = r.log.bytes > 2*r.set.cfg.LogBytes
	if r.mustTruncate || len(r.unapplied) > 0 {
		notify(r.applyWanted)
	}
}

// isStalled reports whether the replica has waited so long for its disk that it must neither send nor receive.
func (r *Replica) isStalled() bool {
	return r.set.saveDue.hasPassed(r.set.ticks) || r.applyDue.hasPassed(r.set.ticks)
}

// isBacklogged reports whether the store is so far behind the log that no more entries may come in.
func (r *Replica) isBacklogged() bool {
	if r.log.bytes <= maxBacklogBytes {
		return false
	}
	last, _ := r.log.LastIndex()
	last = min(last, r.log.hard.GetCommit())
	return last > r.applied.Index && memorySize(r.log.slice(r.applied.Index+1, last)) > maxBacklogBytes
}

func (r *Replica) isResponsive(id ID) bool { return r.heardWithin(id, electionTicks/2) }

func (r *Replica) heardWithin(id ID, ticks int) bool {
	p := r.peers[id]
	return id == r.ID || p != nil && p.wasHeard && r.set.ticks-p.lastHeard < ticks
}

// step gives Raft a message from another replica, or loses it.
func (r *Replica) step(m *pb.Message) {
	if r.halted || r.isStalled() || len(m.GetEntries()) > 0 && r.isBacklogged() {
		return
	}
	if index, differs := r.log.contradicts(m); differs {
		r.stopDiverged(fmt.Sprintf("node %d leads, and has another entry at the committed index %d", ID(m.GetFrom()).Node(), index))
	}
	r.noteMessage(m)
	if m.GetType() == msgHurry {
		r.sendDeferred(r.peer(ID(m.GetFrom())))
		return
	}
	_ = r.node.Step(m) // it refuses what comes from a replica that was removed, or has no leader to go to
}

// stopDiverged ends the process, so that the replica neither serves nor counts as live.
func (r *Replica) stopDiverged(cause string) {
	r.set.cfg.Dir.Fatal(fmt.Errorf("the replica of %v disagrees with its group: %s. "+
		"Some node has run on an old copy of its directory. "+
		"Keep this directory, which may hold commits that the others lack, and start the node with an empty one", r.group, cause))
}

func (r *Replica) publishStatus() {
	next := &Status{ID: r.ID, Leader: ID(r.soft.Lead), Term: r.log.hard.GetTerm(), Applied: r.applied}
	last := r.status.Swap(next)
	if r.group == Members && (last == nil || last.Leader != next.Leader || last.Term != next.Term) {
		r.set.cfg.Elected()
	}
}

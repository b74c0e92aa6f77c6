package replica

import (
	"encoding/json"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/storage"
)

// Applied is how far a store has followed its group's log. It is a record of the
// store, and changes in the same batch as the data.
type Applied struct {
	Index    uint64   `json:"index"`
	Term     uint64   `json:"term"`
	Position Position `json:"position"`
	Voters   []ID     `json:"voters"`
	Learners []ID     `json:"learners,omitempty"`
	// PieceBytes is how much the store holds of a batch whose last piece is yet to come.
	PieceBytes int `json:"piece_bytes,omitempty"`
}

// Has reports whether a replica is in the group.
func (a Applied) Has(id ID) bool {
	return slices.Contains(a.Voters, id) || slices.Contains(a.Learners, id)
}

func (a Applied) record() storage.Record {
	value, _ := json.Marshal(a) // numbers always encode
	return storage.Record{Kind: storage.ReplicaRecord, Value: value}
}

func loadApplied(store *storage.Store) (a Applied, err error) {
	value, err := store.Load(storage.ReplicaRecord, "")
	if value != nil {
		err = json.Unmarshal(value, &a)
	}
	return a, err
}

// snapshot returns Raft's description of a store in this state, without the data.
func (a Applied) snapshot() *pb.Snapshot {
	conf := &pb.ConfState{Voters: ConvertIDs[uint64](a.Voters), Learners: ConvertIDs[uint64](a.Learners)}
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &a.Index, Term: &a.Term, ConfState: conf}}
}

// ConvertIDs converts between a list of IDs and the plain numbers that messages carry.
func ConvertIDs[To, From ~uint64](from []From) (to []To) {
	for _, n := range from {
		to = append(to, To(n))
	}
	return to
}

// applyJob is committed entries, as one of Raft's MsgStorageApply.
type applyJob struct {
	*pb.Message
	members map[uint64]*pb.ConfState // what each change of members among them results in, by index
}

// queueApply takes committed entries from Raft. A follower at which nobody waits gathers
// them for a while, to apply many in one batch.
func (r *Replica) queueApply(m *pb.Message) {
	r.unapplied = append(r.unapplied, r.newApplyJob(m))
	if r.group == Members || r.soft.RaftState == raft.StateLeader || len(r.waiters) > 0 {
		notify(r.applyWanted)
	} else {
		r.set.startDeferral()
	}
}

// newApplyJob also tells Raft of the changes of members among the entries.
func (r *Replica) newApplyJob(m *pb.Message) applyJob {
	job := applyJob{Message: m}
	for _, e := range m.GetEntries() {
		if e.GetType() != pb.EntryConfChange {
			continue
		}
		// Raft hears of the change now, because a snapshot could overtake it on the way to the store.
		change := &pb.ConfChange{}
		r.set.stopOnError(proto.Unmarshal(e.GetData(), change))
		if job.members == nil {
			job.members = map[uint64]*pb.ConfState{}
		}
		job.members[e.GetIndex()] = r.node.ApplyConfChange(change)
	}
	return job
}

// changeStore is the goroutine that applies entries, installs snapshots and truncates the log.
func (r *Replica) changeStore() {
	defer close(r.stopped)
	for {
		select {
		case <-r.stop:
			return
		case <-r.applyWanted:
		}
		var jobs []applyJob
		var snapshot *save
		var mustTruncate bool
		isRunning := r.do(func() {
			jobs, snapshot, mustTruncate = r.unapplied, r.installing, r.mustTruncate
			r.unapplied = nil
			r.mustTruncate = false
			r.applyDue = deadline(r.set.ticks + stallTicks*timeoutFactor(jobs))
		})
		if !isRunning {
			return
		}

		r.apply(jobs) // they precede the snapshot, since Raft hands out none while it has one
		if snapshot != nil {
			r.install(snapshot)
		}
		r.reportApplied(jobs)
		if mustTruncate {
			r.truncate()
		}
	}
}

func timeoutFactor(jobs []applyJob) int {
	factor := 1
	for _, job := range jobs {
		for _, e := range job.GetEntries() {
			if w := writeOf(e); w != nil {
				factor = max(factor, w.TimeoutFactor())
			}
		}
	}
	return factor
}

// writeOf returns nil for a change of members, and for the entry with which a Raft leader starts its term.
func writeOf(e *pb.Entry) Write {
	if e.GetType() != pb.EntryNormal || len(e.GetData()) == 0 {
		return nil
	}
	return e.GetData()
}

// apply writes committed entries to the store. That needs no sync, because the log can
// repeat it. A change of members is synced all the same, so that a restart does not go
// back to an earlier quorum.
func (r *Replica) apply(jobs []applyJob) {
	if len(jobs) == 0 {
		return
	}
	next := r.stored
	b := r.store.NewBatch()
	mustSync := false
	for _, job := range jobs {
		for _, e := range job.GetEntries() {
			if members := job.members[e.GetIndex()]; members != nil {
				next.Voters, next.Learners = ConvertIDs[ID](members.GetVoters()), ConvertIDs[ID](members.GetLearners())
				mustSync = true
			}
			w := writeOf(e)
			applies := w != nil && w.Position().follows(next.Position)
			if applies {
				b = r.applyWrite(b, w, &next)
			}
			next.Index, next.Term = e.GetIndex(), e.GetTerm()
			if applies && w.IsPiece() && next.PieceBytes == 0 { // the joined batch goes alone, or it would be copied to grow
				r.commit(b, next)
				b = r.store.NewBatch()
			}
		}
	}
	r.commit(b, next)
	if mustSync {
		r.store.Sync()
	}
}

// applyWrite adds a write to a batch that leads to next. It returns the batch to go on with.
func (r *Replica) applyWrite(b storage.Batch, w Write, next *Applied) storage.Batch {
	piece, total := w.piece()
	switch {
	case w.Position().IsBarrier():
		dropPieces(b, next) // the rest of them will never come
	case piece == nil:
		for changes := range w.Batches() {
			b.Merge(changes)
			r.unreported.batches = append(r.unreported.batches, changes)
		}
	case next.PieceBytes+len(piece) < total:
		keepPiece(b, piece, next)
	default:
		r.commit(b, *next)
		b = r.joinPieces(piece, total)
		r.unreported.isLarge = true
		dropPieces(b, next)
	}
	next.Position = w.Position()
	return b
}

// commit writes a batch that takes the store to next.
func (r *Replica) commit(b storage.Batch, next Applied) {
	b.Put(next.record())
	write := func() {
		b.WriteLarge()
		r.report()
	}
	if next.Position.Epoch == r.stored.Position.Epoch {
		write()
		r.advance(next, func() {})
	} else { // a reader of the old epoch must not see the new one's writes
		r.advance(next, write)
	}
}

// advance makes next the stored state, and keeps readers out while changeStore runs.
func (r *Replica) advance(next Applied, changeStore func()) {
	r.readMu.Lock()
	defer r.readMu.Unlock()
	changeStore()
	r.stored = next
}

// reportApplied tells Raft and the waiters what the store now holds.
func (r *Replica) reportApplied(jobs []applyJob) {
	r.do(func() {
		r.applyDue = noDeadline
		r.applied = r.stored
		r.publishStatus()
		for _, job := range jobs {
			r.respond(job.GetResponses())
		}
		r.waiters = slices.DeleteFunc(r.waiters, r.finishWaiter)
	})
}

// Read calls open with the store, if that covers the position. The iterators and
// views that open makes stay valid afterwards, whatever becomes of the replica.
func (r *Replica) Read(at Position, open func(*storage.Store) error) error {
	r.readMu.RLock()
	defer r.readMu.RUnlock()
	if r.closed {
		return ErrStopped
	}
	if err := r.stored.Position.covers(at); err != nil {
		return err
	}
	return open(r.store)
}

// Freeze returns the store as far as it has got, or nil if it holds nothing.
func (r *Replica) Freeze() *storage.Frozen {
	r.readMu.RLock()
	defer r.readMu.RUnlock()
	if r.closed || r.stored.Index == 0 {
		return nil
	}
	return r.store.Freeze()
}

// Stats describes the store.
func (r *Replica) Stats() storage.Stats { return r.store.Stats() }

package replica

import (
	"encoding/json"
	"slices"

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

// apply writes committed entries to the store. That needs no sync, because the log can
// repeat it. A change of members is synced all the same, so that a restart does not go
// back to an earlier quorum.
func (r *Replica) apply(entries []*pb.Entry) {
	next := r.applied
	b := r.store.NewBatch()
	commit := storage.Batch.Write
	for _, e := range entries {
		next.Index, next.Term = e.GetIndex(), e.GetTerm()
		if e.GetType() == pb.EntryConfChange {
			next.Voters, next.Learners = r.applyConfChange(e)
			commit = storage.Batch.Sync
			continue
		}
		w := Write(e.GetData()) // empty in the entry with which a Raft leader starts its term
		if len(w) > 0 && w.Position().follows(next.Position) {
			next.Position = w.Position()
			for batch := range w.Batches() {
				b.Merge(batch)
			}
		}
	}
	b.Put(next.record())
	if next.Position.Epoch == r.applied.Position.Epoch {
		commit(b)
		r.advance(next, func() {})
	} else { // a reader of the old epoch must not see the new one's writes
		r.advance(next, func() { commit(b) })
	}
}

func (r *Replica) applyConfChange(e *pb.Entry) (voters, learners []ID) {
	change := &pb.ConfChange{}
	r.set.stopOnError(proto.Unmarshal(e.GetData(), change))
	conf := r.node.ApplyConfChange(change)
	return ConvertIDs[ID](conf.GetVoters()), ConvertIDs[ID](conf.GetLearners())
}

// advance makes next the applied state, and keeps readers out while changeStore runs.
func (r *Replica) advance(next Applied, changeStore func()) {
	r.readMu.Lock()
	changeStore()
	r.applied = next
	r.readMu.Unlock()
	r.waiters = slices.DeleteFunc(r.waiters, r.finishWaiter)
}

// Read calls open with the store, if that covers the position. The iterators and
// views that open makes stay valid afterwards, whatever becomes of the replica.
func (r *Replica) Read(at Position, open func(*storage.Store) error) error {
	r.readMu.RLock()
	defer r.readMu.RUnlock()
	if r.closed {
		return ErrStopped
	}
	if err := r.applied.Position.covers(at); err != nil {
		return err
	}
	return open(r.store)
}

// Freeze returns the store as far as it has got, or nil if it holds nothing.
func (r *Replica) Freeze() *storage.Frozen {
	r.readMu.RLock()
	defer r.readMu.RUnlock()
	if r.closed || r.applied.Index == 0 {
		return nil
	}
	return r.store.Freeze()
}

// Stats describes the store.
func (r *Replica) Stats() storage.Stats { return r.store.Stats() }

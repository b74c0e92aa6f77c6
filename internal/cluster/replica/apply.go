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

func (a Applied) snapshot() *pb.Snapshot {
	conf := &pb.ConfState{Voters: convert[uint64](a.Voters), Learners: convert[uint64](a.Learners)}
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &a.Index, Term: &a.Term, ConfState: conf}}
}

func convert[To, From ~uint64](from []From) (to []To) {
	for _, n := range from {
		to = append(to, To(n))
	}
	return to
}

// apply needs no sync, since the log can repeat it. A change of members is synced
// all the same, so that a restart does not go back to an earlier quorum.
func (r *Replica) apply(entries []*pb.Entry) {
	next, b, write := r.applied, r.store.NewBatch(), storage.Batch.Write
	for _, e := range entries {
		next.Index, next.Term = e.GetIndex(), e.GetTerm()
		if w := Write(e.GetData()); e.GetType() == pb.EntryConfChange {
			change := &pb.ConfChange{}
			r.set.check(proto.Unmarshal(w, change))
			conf := r.node.ApplyConfChange(change)
			next.Voters, next.Learners, write = convert[ID](conf.GetVoters()), convert[ID](conf.GetLearners()), storage.Batch.Sync
		} else if len(w) > 0 && w.Position().follows(next.Position) {
			next.Position = w.Position()
			for batch := range w.Batches() {
				b.Merge(batch)
			}
		}
	}
	b.Put(next.record())
	if next.Position.Epoch == r.applied.Position.Epoch {
		write(b)
		r.advance(next, func() {})
	} else {
		r.advance(next, func() { write(b) })
	}
}

// advance publishes a new state, and keeps readers out while change runs.
func (r *Replica) advance(next Applied, change func()) {
	r.reading.Lock()
	change()
	r.applied = next
	r.reading.Unlock()
	r.waiters = slices.DeleteFunc(r.waiters, r.settle)
}

// Read calls open with the store, if that covers the position. The iterators and
// views that open makes stay valid afterwards, whatever becomes of the replica.
func (r *Replica) Read(at Position, open func(*storage.Store) error) error {
	r.reading.RLock()
	defer r.reading.RUnlock()
	if r.closed {
		return ErrStopped
	} else if err := r.applied.Position.covers(at); err != nil {
		return err
	}
	return open(r.store)
}

// Freeze returns the store as far as it has got, or nil if it holds nothing.
func (r *Replica) Freeze() *storage.Frozen {
	r.reading.RLock()
	defer r.reading.RUnlock()
	if r.closed || r.applied.Index == 0 {
		return nil
	}
	return r.store.Freeze()
}

// Stats describes the store.
func (r *Replica) Stats() storage.Stats { return r.store.Stats() }

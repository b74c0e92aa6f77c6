package replica

import (
	"context"
	"errors"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/storage"
)

// sendSnapshot sends the store as it is now, which may be later than Raft thinks.
func (r *Replica) sendSnapshot(m *pb.Message) {
	m = proto.CloneOf(m)
	m.Snapshot = r.applied.snapshot()
	data := r.store.Freeze()
	r.set.sending.Go(func() {
		status := raft.SnapshotFinish
		if err := errors.Join(r.set.cfg.Transport.SendSnapshot(r.group, m, data), data.Close()); err != nil {
			r.set.cfg.Logger.Warn("cannot send a snapshot", "group", r.group, "to", ID(m.GetTo()).Node(), "error", err)
			status = raft.SnapshotFailure
		}
		_ = r.do(context.Background(), func() { r.node.ReportSnapshot(m.GetTo(), status) }) // unless it has stopped
	})
}

// Receive takes the snapshot that a message announces. next returns its pairs in
// order, and none at the end.
func (s *Set) Receive(group Group, m *pb.Message, next func() (storage.Pairs, error)) error {
	r := s.addressee(group, m)
	if r == nil {
		return ErrStopped
	}
	data := r.store.NewReplacement()
	defer data.Discard()
	for {
		pairs, err := next()
		if err == nil {
			err = data.Add(pairs)
		}
		if err != nil {
			return err
		} else if len(pairs) == 0 {
			break
		}
	}
	if err := data.Seal(); err != nil {
		return err
	}
	stepped := make(chan struct{})
	err := r.do(context.Background(), func() {
		r.incoming = data
		r.step(m)
		r.catchUp()
		r.incoming = nil
		close(stepped)
	})
	select {
	case <-stepped:
		return err
	case <-r.stopped:
		return ErrStopped
	}
}

// install replaces the store. The term goes to disk first, but with the commit
// index of before, which is all that holds for the log that is still there.
func (r *Replica) install(commit uint64) {
	hard := r.log.hard
	r.log.hard = &pb.HardState{Term: hard.Term, Vote: hard.Vote, Commit: &commit}
	r.log.save(nil)
	r.log.hard = hard
	r.advance(Applied{}, r.incoming.Install)
	applied, err := loadApplied(r.store)
	r.set.check(err)
	r.advance(applied, func() {})
	r.log.reset()
	r.publish()
	r.set.cfg.Logger.Info("caught up by a snapshot", "group", r.group, "index", applied.Index)
}

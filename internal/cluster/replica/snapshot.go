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
		sendErr := r.set.cfg.Transport.SendSnapshot(r.group, m, data)
		if err := errors.Join(sendErr, data.Close()); err != nil {
			r.set.cfg.Logger.Warn("cannot send a snapshot", "group", r.group, "to", ID(m.GetTo()).Node(), "error", err)
			status = raft.SnapshotFailure
		}
		_ = r.do(context.Background(), func() { r.node.ReportSnapshot(m.GetTo(), status) }) // unless it has stopped
	})
}

// Receive takes the snapshot that a message announces. next returns its pairs in
// order, and none at the end.
func (s *Set) Receive(group Group, m *pb.Message, next func() (storage.Pairs, error)) error {
	r := s.recipient(group, m)
	if r == nil {
		return ErrStopped
	}
	data := r.store.NewReplacement()
	defer data.Discard()
	for {
		pairs, err := next()
		if err != nil {
			return err
		}
		if len(pairs) == 0 {
			break
		}
		if err := data.Add(pairs); err != nil {
			return err
		}
	}
	if err := data.Seal(); err != nil {
		return err
	}
	stepped := make(chan struct{})
	err := r.do(context.Background(), func() {
		r.incoming = data
		r.step(m)
		r.processReady()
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

// install replaces the store by the incoming snapshot. The new term goes to disk first,
// but with the old commit index: after a crash in between, the old log is still there,
// and only that index is true of it.
func (r *Replica) install(oldCommit uint64) {
	hard := r.log.hard
	r.log.hard = &pb.HardState{Term: hard.Term, Vote: hard.Vote, Commit: &oldCommit}
	r.log.save(nil)
	r.log.hard = hard
	r.advance(Applied{}, r.incoming.Install)
	applied, err := loadApplied(r.store)
	r.set.stopOnError(err)
	r.advance(applied, func() {})
	r.log.reset()
	r.publishStatus()
	r.set.cfg.Logger.Info("caught up by a snapshot", "group", r.group, "index", applied.Index)
}

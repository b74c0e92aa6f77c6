package replica

// A snapshot travels as a stream of bytes: each of the store's keys in order and then its
// value, both after their length as a varint, and at the end an empty key.

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/txdb/txdb/storage"
)

// sendSnapshot sends the store, and tells Raft how that went. It runs on a goroutine of its own.
func (r *Replica) sendSnapshot(m *pb.Message) {
	status := raft.SnapshotFinish
	if err := r.sendStore(m); err != nil {
		r.set.cfg.Logger.Warn("cannot send a snapshot", "group", r.group, "to", ID(m.GetTo()).Node(), "error", err)
		status = raft.SnapshotFailure
	}
	r.do(func() { r.node.ReportSnapshot(m.GetTo(), status) })
}

// sendStore sends the store as it is now, which may be later than Raft thinks.
func (r *Replica) sendStore(m *pb.Message) (err error) {
	data := r.Freeze()
	if data == nil {
		return ErrStopped
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	applied, err := loadApplied(data.Store())
	if err != nil {
		return err
	}
	if applied.Term > m.GetTerm() {
		return errors.New("the replica no longer leads")
	}
	m.Snapshot = applied.snapshot()
	return r.set.cfg.Transport.SendSnapshot(r.group, m, func(w io.Writer) error { return writePairs(w, data) })
}

func writePairs(w io.Writer, data storage.Source) (err error) {
	it, err := data.Iterate(storage.FirstKey, storage.EndKey)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()
	var head []byte
	for it.First(); it.Valid(); it.Next() {
		key, value := it.Key(), it.Value()
		head = binary.AppendUvarint(head[:0], uint64(len(key)))
		head = append(head, key...)
		head = binary.AppendUvarint(head, uint64(len(value)))
		if _, err := w.Write(head); err != nil {
			return err
		}
		if _, err := w.Write(value); err != nil {
			return err
		}
	}
	if err := it.Error(); err != nil {
		return err
	}
	_, err = w.Write([]byte{0})
	return err
}

func readPairs(stream io.Reader, into *storage.Replacement) (err error) {
	in := bufio.NewReader(stream)
	var key, value []byte
	for {
		key, err = readField(in, key)
		if err != nil || len(key) == 0 {
			return err
		}
		value, err = readField(in, value)
		if err != nil {
			return err
		}
		if err := into.Add(key, value); err != nil {
			return err
		}
	}
}

// readField reads a key or a value, into the buffer if it fits.
func readField(in *bufio.Reader, buffer []byte) ([]byte, error) {
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if length > math.MaxInt32 {
		return nil, errors.New("the snapshot is malformed")
	}
	field := slices.Grow(buffer[:0], int(length))[:length]
	_, err = io.ReadFull(in, field)
	return field, err
}

// incomingSnapshot is one that has arrived whole.
type incomingSnapshot struct {
	data      *storage.Replacement
	installed chan struct{}
}

// Receive takes the snapshot that a message announces.
func (s *Set) Receive(group Group, m *pb.Message, stream io.Reader) error {
	r := s.recipient(group, m)
	if r == nil {
		return ErrStopped
	}
	snapshot := &incomingSnapshot{data: r.store.NewReplacement(), installed: make(chan struct{})}
	defer snapshot.data.Discard()
	if err := readPairs(stream, snapshot.data); err != nil {
		return err
	}
	if err := snapshot.data.Seal(); err != nil {
		return err
	}
	r.do(func() {
		r.incoming = snapshot
		r.step(m)
		r.processReady()
		if r.incoming != nil { // Raft has no use for it
			r.incoming = nil
			close(snapshot.installed)
		}
	})
	select {
	case <-snapshot.installed:
		return nil
	case <-r.stopped:
		return ErrStopped
	}
}

// install makes a save that replaces the store by a snapshot. The new term goes to disk
// first, but with the old commit index: after a crash in between, the old log is still
// there, and only that index is true of it.
func (r *Replica) install(job *save) {
	s := r.set
	s.saveMu.Lock() // waits for the replica's earlier saves
	b := s.logs.NewBatch()
	r.log.stageHardState(b, &pb.HardState{Term: job.hard.Term, Vote: job.hard.Vote, Commit: &job.oldCommit})
	b.Put(snapshotRecord(r.group, job.GetSnapshot().GetMetadata().GetIndex()))
	b.Sync()
	s.saveMu.Unlock()

	r.advance(Applied{}, job.snapshot.data.Install)
	r.unreported.isLarge = true
	r.report()
	applied, err := loadApplied(r.store)
	s.stopOnError(err)
	r.advance(applied, func() {})
	r.log.resetOnDisk(applied)
	s.cfg.Logger.Info("caught up by a snapshot", "group", r.group, "index", applied.Index)

	r.do(func() {
		r.applied = applied
		r.log.resetInMemory()
		// The rest of the save is like any other, and comes before those that have waited.
		close(job.snapshot.installed)
		job.snapshot = nil
		s.saves = slices.Concat([]*save{job}, r.parked, s.saves)
		r.installing = nil
		r.parked = nil
		notify(s.saveWanted)
	})
}

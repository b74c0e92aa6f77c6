package replica

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/storage"
)

// A group's records in the store of logs are named by the group's byte and one of these.
const (
	baseName      = "b" // the entry before the first, without its data
	entryName     = "e" // followed by the index
	hardStateName = "h"
	endOfNames    = "i" // sorts after all the others

	entryOverhead = 256 // about the memory that an entry takes beside its data
)

// raftLog is a group's log. All of it is in memory as well as on disk. Set.raftMu guards it,
// apart from lastSaved and the methods that only fill a batch.
type raftLog struct {
	*raft.MemoryStorage
	set     *Set
	group   Group
	applied *Applied
	hard    *pb.HardState // the latest, of which the disk may have an older Commit
	bytes   int           // about the memory that the entries take

	lastSaved uint64 // the last index on disk; it belongs to whoever runs the group's current save
}

func (l *raftLog) name(part string) string { return l.group.key() + part }

func (l *raftLog) entryName(index uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(l.name(entryName)), index))
}

func (l *raftLog) record(name string, m proto.Message) storage.Record {
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, m)
	l.set.stopOnError(err)
	return storage.Record{Kind: storage.RaftLogRecord, Name: name, Value: value}
}

// load reads the log from disk, and makes it agree with the store.
func (l *raftLog) load() error {
	base, entries, err := l.readRecords()
	if err != nil {
		return err
	}
	if base.GetIndex() > l.applied.Index {
		return errors.New("its store has lost data that its log no longer holds")
	}
	start := *l.applied
	start.Index, start.Term = base.GetIndex(), base.GetTerm()
	l.MemoryStorage = raft.NewMemoryStorage()
	if err := l.ApplySnapshot(start.snapshot()); err != nil {
		return err
	}
	if err := l.Append(entries); err != nil {
		return err
	}
	l.bytes = memorySize(entries)
	term, err := l.Term(l.applied.Index)
	if err != nil || term != l.applied.Term {
		// The store was bootstrapped, or took a snapshot, just before a stop.
		l.resetOnDisk(*l.applied)
		l.resetInMemory()
	}
	l.lastSaved, _ = l.LastIndex()
	l.hard.Commit = new(max(l.hard.GetCommit(), l.applied.Index))
	l.hard.Term = new(max(l.hard.GetTerm(), l.applied.Term))
	return l.SetHardState(l.hard)
}

// readRecords sets l.hard, and returns the entries with the one that comes before them.
func (l *raftLog) readRecords() (base *pb.Entry, entries []*pb.Entry, err error) {
	records, err := l.set.logs.LoadRange(storage.RaftLogRecord, l.name(""), l.name(endOfNames))
	if err != nil {
		return nil, nil, err
	}
	base = &pb.Entry{}
	l.hard = &pb.HardState{}
	for _, r := range records {
		var into proto.Message
		switch r.Name {
		case l.name(baseName):
			into = base
		case l.name(hardStateName):
			into = l.hard
		default:
			entry := &pb.Entry{}
			entries = append(entries, entry)
			into = entry
		}
		if err := proto.Unmarshal(r.Value, into); err != nil {
			return nil, nil, err
		}
	}
	return base, entries, nil
}

func memorySize(entries []*pb.Entry) (bytes int) {
	for _, e := range entries {
		bytes += len(e.GetData()) + entryOverhead
	}
	return bytes
}

// contradicts reports whether a leader's message disagrees with an entry that was applied
// here. Raft does not look at those, since that cannot happen unless a voter has lost data.
func (l *raftLog) contradicts(m *pb.Message) (index uint64, differs bool) {
	if m.GetType() != pb.MsgApp || m.GetTerm() < l.hard.GetTerm() || m.GetIndex() > l.applied.Index {
		return 0, false
	}
	if term, err := l.Term(m.GetIndex()); err == nil && term != m.GetLogTerm() {
		return m.GetIndex(), true
	}
	first, _ := l.FirstIndex()
	for _, theirs := range m.GetEntries() {
		index := theirs.GetIndex()
		if index < first || index > l.applied.Index {
			continue
		}
		ours := l.slice(index, index)[0]
		if ours.GetTerm() != theirs.GetTerm() || !bytes.Equal(ours.GetData(), theirs.GetData()) {
			return index, true
		}
	}
	return 0, false
}

// Snapshot describes the store, which is what a follower is sent.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) { return l.applied.snapshot(), nil }

// stage adds entries to a batch of the store of logs.
func (l *raftLog) stage(b storage.Batch, entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	if first := entries[0].GetIndex(); first <= l.lastSaved { // a new leader overwrites uncommitted entries
		b.DeleteRecords(storage.RaftLogRecord, l.entryName(first), l.entryName(math.MaxUint64))
	}
	for _, e := range entries {
		b.Put(l.record(l.entryName(e.GetIndex()), e))
		l.lastSaved = e.GetIndex()
	}
}

func (l *raftLog) stageHardState(b storage.Batch, hard *pb.HardState) {
	b.Put(l.record(l.name(hardStateName), hard))
}

// appendSaved adds entries that have become durable.
func (l *raftLog) appendSaved(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	first := entries[0].GetIndex()
	last, _ := l.LastIndex()
	if first <= last {
		l.bytes -= memorySize(l.slice(first, last))
	}
	l.set.stopOnError(l.Append(entries))
	l.bytes += memorySize(entries)
}

func (l *raftLog) slice(first, last uint64) []*pb.Entry {
	entries, err := l.Entries(first, last+1, math.MaxUint64)
	l.set.stopOnError(err)
	return entries
}

// resetOnDisk empties the log, to go on from where the store is. resetInMemory must follow.
func (l *raftLog) resetOnDisk(from Applied) {
	l.deleteEntries(from.Index, from.Term, math.MaxUint64).Sync()
	l.lastSaved = from.Index
}

func (l *raftLog) resetInMemory() {
	l.MemoryStorage = raft.NewMemoryStorage()
	l.bytes = 0
	l.set.stopOnError(l.ApplySnapshot(l.applied.snapshot()))
}

// deleteEntries returns a batch that deletes the entries below an index, and records the log's new base.
func (l *raftLog) deleteEntries(baseIndex, baseTerm, below uint64) storage.Batch {
	b := l.set.logs.NewBatch()
	b.DeleteRecords(storage.RaftLogRecord, l.entryName(0), l.entryName(below))
	b.Put(l.record(l.name(baseName), &pb.Entry{Index: &baseIndex, Term: &baseTerm}))
	return b
}

// compact drops entries up to the index limit from memory, but leaves about keep bytes of
// the log. It returns the last that it dropped, or nil.
func (l *raftLog) compact(limit uint64, keep int) (base *pb.Entry) {
	first, _ := l.FirstIndex()
	if limit < first {
		return nil
	}
	for _, e := range l.slice(first, limit) {
		if l.bytes <= keep {
			break
		}
		base = e
		l.bytes -= len(e.GetData()) + entryOverhead
	}
	if base != nil {
		l.set.stopOnError(l.Compact(base.GetIndex()))
	}
	return base
}

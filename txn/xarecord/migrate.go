package xarecord

import (
	"bytes"
	"encoding/gob"
	"slices"
	"time"

	"github.com/txdb/txdb/storage"
)

// Data formats 1 and 2 stored these records with encoding/gob. A gob stream starts with
// the length of its first message, which is never zero, so never with protobufMarker.
//
// Gob matches fields by name. The names in the gob types below are therefore those of
// the old format, and must not change.

// Migrate rewrites the records of earlier formats that a store holds, in one synced
// batch. The directory's format must have been raised, so that no earlier build meets them.
func Migrate(shard0 *storage.Store) error {
	var upgraded []storage.Record
	for _, kind := range []storage.Kind{storage.XARecord, storage.HeuristicRecord} {
		records, err := shard0.LoadAll(kind)
		if err != nil {
			return err
		}
		for _, old := range slices.DeleteFunc(records, isCurrent) {
			current, err := Upgrade(old)
			if err != nil {
				return err
			}
			upgraded = append(upgraded, current)
		}
	}
	if len(upgraded) > 0 {
		shard0.Save(upgraded...)
	}
	return nil
}

// Upgrade returns a record in the current format. A record that is current already, or
// is of a kind that this package does not own, is returned as it is.
func Upgrade(r storage.Record) (storage.Record, error) {
	var old interface {
		upgrade() (storage.Record, error)
	}
	switch {
	case isCurrent(r):
		return r, nil
	case r.Kind == storage.XARecord:
		old = &gobTransaction{}
	case r.Kind == storage.HeuristicRecord:
		old = &gobHeuristic{}
	default:
		return r, nil
	}
	if err := gob.NewDecoder(bytes.NewReader(r.Value)).Decode(old); err != nil {
		return r, errDamaged(r, err)
	}
	return old.upgrade()
}

type gobHeuristic struct {
	GID       string
	Committed bool
	At        time.Time
}

func (old *gobHeuristic) upgrade() (storage.Record, error) {
	h := &Heuristic{Gid: []byte(old.GID), Committed: old.Committed, At: old.At.UnixNano()}
	return h.Record()
}

type gobTransaction struct {
	Info struct {
		GID  string
		ID   uint64
		At   time.Time
		Note []byte
	}
	Options struct {
		Level                int
		ReadOnly, Deferrable bool
		AsOf                 time.Time
	}
	Shards []gobShard
	Locks  []struct {
		Advisory bool
		Key      []byte
		Mode     uint8
	}
	Stores []struct {
		Prefix                     [5]byte
		Private, Dropped, Replaces bool
		Writes                     int64
	}
	Leases []struct {
		Name  string
		Token int64
	}
	Tracked bool
	Marks   struct{ Reads, Writes []gobRange }
	Spill   uint64
	Undone  []struct{ First, Last uint32 }
	XID     uint64 // since format 2
}

type gobShard struct {
	Writes        []struct{ Key, Change []byte }
	Locks, Fences []gobKeyLock
}

type gobKeyLock struct {
	Range gobRange
	Mode  uint8
}

type gobRange struct{ Start, End string }

func (old *gobTransaction) upgrade() (storage.Record, error) {
	t := &Transaction{
		Gid:        []byte(old.Info.GID),
		Id:         old.Info.ID,
		PreparedAt: old.Info.At.UnixNano(),
		Note:       old.Info.Note,
		Level:      uint32(old.Options.Level),
		ReadOnly:   old.Options.ReadOnly,
		Deferrable: old.Options.Deferrable,
		SpillId:    old.Spill,
		Xid:        old.XID,
	}
	if !old.Options.AsOf.IsZero() {
		t.AsOf = old.Options.AsOf.UnixNano()
	}
	for _, s := range old.Shards {
		t.Shards = append(t.Shards, upgradeShard(s))
	}
	for _, l := range old.Locks {
		t.Locks = append(t.Locks, &Lock{Advisory: l.Advisory, Key: l.Key, Mode: uint32(l.Mode)})
	}
	for _, s := range old.Stores {
		relation := &Relation{Prefix: s.Prefix[:], Created: s.Private, Dropped: s.Dropped, Replaces: s.Replaces, Writes: s.Writes}
		t.Relations = append(t.Relations, relation)
	}
	for _, l := range old.Leases {
		t.Leases = append(t.Leases, &LeaseCheck{Name: []byte(l.Name), Token: l.Token})
	}
	if old.Tracked {
		t.Marks = &Marks{Reads: upgradeRanges(old.Marks.Reads), Writes: upgradeRanges(old.Marks.Writes)}
	}
	for _, r := range old.Undone {
		t.Undone = append(t.Undone, &SubtxnRange{First: r.First, Last: r.Last})
	}
	return t.Record()
}

func upgradeShard(old gobShard) *Shard {
	s := &Shard{KeyLocks: upgradeKeyLocks(old.Locks), RangeLocks: upgradeKeyLocks(old.Fences)}
	for _, w := range old.Writes {
		s.Writes = append(s.Writes, &Write{Key: w.Key, Change: w.Change})
	}
	return s
}

func upgradeKeyLocks(old []gobKeyLock) (locks []*KeyLock) {
	for _, l := range old {
		locks = append(locks, &KeyLock{Start: []byte(l.Range.Start), End: []byte(l.Range.End), Mode: uint32(l.Mode)})
	}
	return locks
}

func upgradeRanges(old []gobRange) (ranges []*KeyRange) {
	for _, r := range old {
		ranges = append(ranges, &KeyRange{Start: []byte(r.Start), End: []byte(r.End)})
	}
	return ranges
}

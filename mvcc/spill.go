package mvcc

import (
	"encoding/binary"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
)

// A spilled version's value is a tag and then the Change. The tag is spilledFlag and the
// fields at these offsets, which are big-endian.
const (
	tagSpillIDAt   = 1
	tagStatementAt = 9
	tagSubtxnAt    = 13
	spillTagLen    = 17
)

// Spill is the status of the versions that one transaction has spilled, as an entry of
// pg_xact is in PostgreSQL. Each of those versions is tagged with its ID.
type Spill struct {
	ID  Timestamp // unique across restarts
	Txn uint64    // whom to wait for while it runs

	commit atomic.Uint64 // 0 while it runs
	undone atomic.Pointer[[]SubtxnRange]
}

// SubtxnRange is the subtransactions from First to Last, which a rollback undid.
type SubtxnRange struct{ First, Last uint32 }

// Undo voids the versions written in r, which must end after all earlier ranges.
func (s *Spill) Undo(r SubtxnRange) {
	ranges := s.Undone()
	for len(ranges) > 0 && ranges[len(ranges)-1].First >= r.First {
		ranges = slices.Clip(ranges[:len(ranges)-1]) // readers may still use the old array
	}
	ranges = append(ranges, r)
	s.undone.Store(&ranges)
}

// Undone returns the voided subtransactions in order.
func (s *Spill) Undone() []SubtxnRange {
	if ranges := s.undone.Load(); ranges != nil {
		return *ranges
	}
	return nil
}

func (s *Spill) isUndone(subtxn uint32) bool {
	ranges := s.Undone()
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].Last >= subtxn })
	return i < len(ranges) && ranges[i].First <= subtxn
}

// CommitRecord returns the record that commits the versions once it is durable. Its name is
// the ID. Its value is the timestamp(8), and first(4) last(4) for each undone range.
func (s *Spill) CommitRecord(ts Timestamp) storage.Record {
	value := binary.BigEndian.AppendUint64(nil, uint64(ts))
	for _, r := range s.Undone() {
		value = binary.BigEndian.AppendUint32(value, r.First)
		value = binary.BigEndian.AppendUint32(value, r.Last)
	}
	name := binary.BigEndian.AppendUint64(nil, uint64(s.ID))
	return storage.Record{Kind: storage.SpillRecord, Name: string(name), Value: value}
}

// Spills holds the running and committed spills of all shards. A version whose
// spill is not here was rolled back or cut off by a crash.
type Spills struct {
	byID       sync.Map // Timestamp to *Spill
	running    atomic.Int32
	lastCommit atomic.Uint64
	unknown    *Spill // if set, it stands for those that are not here
}

// LoadSpills reads the commit records that shard 0 keeps.
func LoadSpills(shard0 storage.Records) (*Spills, error) {
	records, err := shard0.LoadAll(storage.SpillRecord)
	return DecodeSpills(records), err
}

// DecodeSpills returns the committed spills that have the given commit records.
func DecodeSpills(records []storage.Record) *Spills {
	spills := &Spills{}
	spills.Learn(records...)
	return spills
}

// Learn adds the spills that have the given commit records.
func (ss *Spills) Learn(records ...storage.Record) {
	for _, r := range records {
		s := &Spill{ID: Timestamp(binary.BigEndian.Uint64([]byte(r.Name)))}
		for undone := range slices.Chunk(r.Value[8:], 8) {
			s.Undo(SubtxnRange{First: binary.BigEndian.Uint32(undone), Last: binary.BigEndian.Uint32(undone[4:])})
		}
		ss.running.Add(1)
		ss.Commit(s, Timestamp(binary.BigEndian.Uint64(r.Value)))
		ss.byID.Store(s.ID, s)
	}
}

// CommitRecords returns what LoadSpills reads, up to a limit.
func (ss *Spills) CommitRecords(limit int) (records []storage.Record) {
	ss.byID.Range(func(_, value any) bool {
		if s := value.(*Spill); s.commit.Load() != 0 {
			records = append(records, s.CommitRecord(Timestamp(s.commit.Load())))
		}
		return len(records) < limit
	})
	return records
}

// Start registers a running spill.
func (ss *Spills) Start(id Timestamp, txn uint64) *Spill {
	s := &Spill{ID: id, Txn: txn}
	ss.running.Add(1)
	ss.byID.Store(id, s)
	return s
}

// Commit gives the spill's versions their timestamp.
func (ss *Spills) Commit(s *Spill, ts Timestamp) {
	storeMax(&ss.lastCommit, ts)
	s.commit.Store(uint64(ts))
	ss.running.Add(-1)
}

// Abort voids the spill's versions.
func (ss *Spills) Abort(s *Spill) {
	ss.byID.Delete(s.ID)
	ss.running.Add(-1)
}

// find returns nil for a spill that is void.
func (ss *Spills) find(id Timestamp) *Spill {
	if s, ok := ss.byID.Load(id); ok {
		return s.(*Spill)
	}
	return ss.unknown
}

// storeMax raises a to ts, unless it is there or above already.
func storeMax(a *atomic.Uint64, ts Timestamp) {
	for {
		old := a.Load()
		if old >= uint64(ts) {
			return
		}
		if a.CompareAndSwap(old, uint64(ts)) {
			return
		}
	}
}

// decoder turns stored values into Versions.
type decoder struct {
	spills *Spills
	last   *Spill // neighbours mostly share a spill
}

// decode returns the zero Version for one that is void. The Change aliases value.
func (d *decoder) decode(stamp uint64, value []byte) Version {
	if len(value) == 0 {
		return Version{} // unreadable: closing the iterator reports why
	}
	if value[0] != spilledFlag {
		return Version{Change: value, Stamp: Timestamp(stamp), Commit: Timestamp(stamp)}
	}
	if id := Timestamp(binary.BigEndian.Uint64(value[tagSpillIDAt:])); d.last == nil || d.last.ID != id {
		d.last = d.spills.find(id)
		if d.last == nil {
			return Version{}
		}
	}
	v := Version{Change: value[spillTagLen:], Stamp: Timestamp(stamp), Commit: Timestamp(d.last.commit.Load())}
	if d.last.isUndone(binary.BigEndian.Uint32(value[tagSubtxnAt:])) {
		return Version{}
	}
	if v.Commit == 0 {
		v.Spill = d.last
		v.Statement = binary.BigEndian.Uint32(value[tagStatementAt:])
	}
	return v
}

// appendTagged appends the stored value of a spilled write.
func (s *Spill) appendTagged(dst []byte, w *Write) []byte {
	dst = append(dst, spilledFlag)
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.ID))
	dst = binary.BigEndian.AppendUint32(dst, w.Statement)
	dst = binary.BigEndian.AppendUint32(dst, w.Subtxn)
	return append(dst, w.Change...)
}

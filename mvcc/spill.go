package mvcc

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// A spilled version starts with: spilledFlag(1) id(8) statement(4) subtxn(4).
const spillTagLen = 17

// Spill decides the kind of the versions that one transaction spilled.
type Spill struct {
	ID  Timestamp // unique across restarts
	Txn uint64    // whom to wait for while it runs

	commit atomic.Uint64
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
	i, _ := slices.BinarySearchFunc(ranges, subtxn, func(r SubtxnRange, subtxn uint32) int { return int(r.Last) - int(subtxn) })
	return i < len(ranges) && ranges[i].First <= subtxn
}

// CommitRecord returns the record whose being durable commits the versions.
func (s *Spill) CommitRecord(ts Timestamp) storage.Record {
	value := binary.BigEndian.AppendUint64(nil, uint64(ts))
	for _, r := range s.Undone() {
		value = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(value, r.First), r.Last)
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
}

// LoadSpills reads the commit records that shard 0 keeps.
func LoadSpills(shard0 storage.Records) (*Spills, error) {
	records, err := shard0.LoadAll(storage.SpillRecord)
	return DecodeSpills(records), err
}

// DecodeSpills returns the committed spills that have the given commit records.
func DecodeSpills(records []storage.Record) *Spills {
	spills := &Spills{}
	for _, r := range records {
		id := Timestamp(binary.BigEndian.Uint64([]byte(r.Name)))
		commit := Timestamp(binary.BigEndian.Uint64(r.Value))
		s := spills.Start(id, 0)
		for undone := range slices.Chunk(r.Value[8:], 8) {
			s.Undo(SubtxnRange{First: binary.BigEndian.Uint32(undone), Last: binary.BigEndian.Uint32(undone[4:])})
		}
		spills.Commit(s, commit)
	}
	return spills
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
	raise(&ss.lastCommit, ts)
	s.commit.Store(uint64(ts))
	ss.running.Add(-1)
}

// Abort voids the spill's versions.
func (ss *Spills) Abort(s *Spill) {
	ss.byID.Delete(s.ID)
	ss.running.Add(-1)
}

func raise(a *atomic.Uint64, ts Timestamp) {
	for old := a.Load(); old < uint64(ts) && !a.CompareAndSwap(old, uint64(ts)); {
		old = a.Load()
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
	if id := Timestamp(binary.BigEndian.Uint64(value[1:])); d.last == nil || d.last.ID != id {
		s, ok := d.spills.byID.Load(id)
		if !ok {
			return Version{}
		}
		d.last = s.(*Spill)
	}
	v := Version{Change: value[spillTagLen:], Stamp: Timestamp(stamp), Commit: Timestamp(d.last.commit.Load())}
	if d.last.isUndone(binary.BigEndian.Uint32(value[13:])) {
		return Version{}
	}
	if v.Commit == 0 {
		v.Spill, v.Statement = d.last, binary.BigEndian.Uint32(value[9:])
	}
	return v
}

// Spill stores writes durably as versions of a running transaction. They are
// sorted by key, the later write of a key first. The stamps from first to
// first+len(writes) must be unused and above all that were issued before.
func (s *Versions) Spill(spill *Spill, writes []*Write, first Timestamp) error {
	loader := s.disk.NewLoader()
	var value []byte
	for i, w := range writes {
		if i > 0 && !bytes.Equal(keyspace.RelationOf(w.Key), keyspace.RelationOf(writes[i-1].Key)) {
			loader.EndTable()
		}
		value = spill.appendTagged(value[:0], w)
		loader.Add(w.Key, uint64(first)+uint64(len(writes)-i), value)
	}
	err := loader.Finish()
	for _, w := range writes {
		s.cache.forget(w.Key)
	}
	s.spilled(writes)
	return err
}

// SpillRuns is Spill for tables that nobody else can reach, of keys above all
// others there. The runs are in order. It leaves them as pages, since new tables are soon read.
func (s *Versions) SpillRuns(spill *Spill, runs []*Run, stamp Timestamp) error {
	loader := s.disk.NewLoader()
	var value []byte
	for _, run := range runs {
		for w := range run.Writes() {
			value = spill.appendTagged(value[:0], &w)
			loader.Add(w.Key, uint64(stamp), value)
		}
		loader.EndTable()
	}
	err := loader.Finish()
	for _, run := range runs {
		var previous *page
		for chunk, writes := range run.batches() {
			s.spilled(writes)
			p := loadedPage(spill, chunk, writes)
			if previous != nil && err == nil {
				previous.end = p.start
				s.pages.add(previous)
			}
			previous = p
		}
		if err == nil {
			s.pages.add(previous)
		}
	}
	return err
}

func (s *Versions) spilled(writes []*Write) {
	s.gaps.clip(writes)
	s.pages.written(writes, 0)
	s.filters.add(writes)
}

func (s *Spill) appendTagged(dst []byte, w *Write) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, spilledFlag), uint64(s.ID))
	dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, w.Statement), w.Subtxn)
	return append(dst, w.Change...)
}

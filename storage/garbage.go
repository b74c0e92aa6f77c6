package storage

import (
	"encoding/binary"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

// AllBytes is the Garbage.Bytes of a table that may be nothing but garbage. It is small
// enough that a sum of a few does not overflow.
const AllBytes = math.MaxInt64 / 4

// Garbage says that versions under a prefix have been deleted.
type Garbage struct {
	Prefix string
	Bytes  int64 // before compression
	// Now asks for what has been reported there to be compacted at once.
	Now bool
}

// ReportGarbage follows the writing of deletions. Each replica of the store compacts for itself.
func (s *Store) ReportGarbage(reports ...Garbage) {
	if len(reports) == 0 {
		return
	}
	if s.backend == nil {
		s.reclaimer.add(reports...)
		return
	}
	b := s.NewBatch()
	for _, g := range reports {
		s.check(b.batch.LogData(g.encode(), nil))
	}
	b.Write()
}

// Reclaiming reports whether compactions that were asked for with Now are still to
// end. A replicated store does not wait for those of its replicas.
func (s *Store) Reclaiming() bool {
	if s.backend != nil {
		return false
	}
	r := s.reclaimer
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pending {
		if p.now {
			return true
		}
	}
	return r.urgent
}

// A report travels to replicas as a batch's log data: now(1) bytes(8) prefix.
const garbageHeaderLen = 9

func (g Garbage) encode() []byte {
	data := []byte{0}
	if g.Now {
		data[0] = 1
	}
	data = binary.BigEndian.AppendUint64(data, uint64(g.Bytes))
	return append(data, g.Prefix...)
}

// decodeGarbage returns nothing unless the encoded batch is one of ReportGarbage's.
func decodeGarbage(changes []byte) (reports []Garbage) {
	reader := batchrepr.Read(changes)
	for {
		kind, data, _, ok, err := reader.Next()
		if !ok || err != nil || kind != pebble.InternalKeyKindLogData || len(data) <= garbageHeaderLen {
			return reports
		}
		reports = append(reports, Garbage{
			Now:    data[0] == 1,
			Bytes:  int64(binary.BigEndian.Uint64(data[1:])),
			Prefix: string(data[garbageHeaderLen:]),
		})
	}
}

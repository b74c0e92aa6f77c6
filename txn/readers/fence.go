package readers

// A reader whose link has ended may not know that, and go on. So the SQL leader then raises the
// fence: a number in every shard, which it first tells the other readers. An Attempt stands only if no
// shard that it has read has a later fence than its reader knows. Each epoch begins by raising it too.

import (
	"encoding/binary"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

// fenceName names the record, of kind storage.GarbageRecord, that holds a shard's encoded fence.
const fenceName = "fence"

var fenceLookup = storage.RecordLookup(storage.GarbageRecord, fenceName)

type fence struct {
	epoch mvcc.Timestamp // the time at which it began
	count uint64         // of the readers that it has lost
}

// encode gives bytes that sort as the fences do.
func (f fence) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(f.epoch)), f.count)
}

// fenceBatches leaves out the shards that the epoch runs without. It changes neither those nor the catalog.
func (g *Registry) fenceBatches(f fence) (batches []storage.Batch) {
	for _, store := range g.engine.Stores {
		if !store.IsLeftOut() {
			b := store.NewBatch()
			b.Put(storage.Record{Kind: storage.GarbageRecord, Name: fenceName, Value: f.encode()})
			batches = append(batches, b)
		}
	}
	return batches
}

// shutOut raises the fence. It does not wait for a shard that has no majority, which takes the fence before anything that is written later.
func (g *Registry) shutOut() {
	g.fencing.Lock()
	defer g.fencing.Unlock()
	g.mu.Lock()
	g.fence.count++
	raised := g.fence
	g.mu.Unlock()
	g.broadcast(func() *pb.Message { return &pb.Message{Fence: raised.encode()} })
	storage.OfferAll(g.fenceBatches(raised)...)
	g.isFenceOffered = true
}

// completeFence waits until every shard has the latest fence.
func (g *Registry) completeFence() {
	g.fencing.Lock()
	defer g.fencing.Unlock()
	if g.isFenceOffered {
		storage.WriteAll(g.fenceBatches(g.fence)...)
		g.isFenceOffered = false
	}
}

// knowsFence reports whether the SQL leader has told the reader of a shard's fence, which is then not meant for it.
func (s *Subscription) knowsFence(encoded []byte) bool { return string(encoded) <= *s.fence.Load() }

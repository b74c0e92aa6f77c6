package feed

import (
	"bytes"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/mvcc"
	pb "github.com/txdb/txdb/txn/feed/feedpb"
)

const (
	defaultChunkBytes = 256 << 10
	// maxReusedBytes bounds the buffer that a Capture keeps for the next transaction.
	maxReusedBytes = 8 << 10
)

// Capture holds the changes of one transaction. The zero value is ready for use, and so it is again after End.
type Capture struct {
	// Origin names where the changes come from, if they are those of a subscription.
	Origin string

	feed    *Feed // nil until the transaction first writes
	isOn    bool
	changes []byte // those after the chunks
	count   int    // of all that were added
	undo    []*pb.KeyValue

	stream      uint64 // 0 until a chunk is stored
	chunks      []*pb.Chunk
	chunkBytes  uint64 // the sum of their lengths
	storedCount uint32 // counts the chunks that were rolled back too
	storedBytes uint64 // likewise
	isCommitted bool
}

// IsOn reports whether the transaction must Add its changes. The first call decides that for good.
func (c *Capture) IsOn(f *Feed) bool {
	if c.feed == nil {
		c.start(f)
	}
	return c.isOn
}

// HasStarted reports whether IsOn has been asked.
func (c *Capture) HasStarted() bool { return c.feed != nil }

// start counts the transaction before it looks again, and a new slot turns the feed on before it
// reads the count. So either the transaction captures, or the slot waits for it.
func (c *Capture) start(f *Feed) {
	c.feed = f
	c.isOn = f.IsOn()
	if c.isOn {
		return
	}
	f.uncaptured.Add(1)
	c.isOn = f.IsOn()
	if c.isOn {
		f.uncaptured.Add(-1)
	}
}

// Add copies a change. If IsFull then, Flush must follow.
func (c *Capture) Add(change Change) {
	c.changes = change.append(c.changes)
	c.count++
}

// Count returns how many timestamps the commit must keep free before its own, so that each change has a position.
func (c *Capture) Count() int { return c.count }

// IsFull reports whether the changes in memory make a chunk.
func (c *Capture) IsFull() bool { return len(c.changes) >= c.feed.cfg.ChunkBytes }

// Len returns the size of the changes so far, which is also a point to RollbackTo.
func (c *Capture) Len() uint64 { return c.chunkBytes + uint64(len(c.changes)) }

// RollbackTo drops the changes since Len returned the given length.
func (c *Capture) RollbackTo(length uint64) {
	if length >= c.chunkBytes {
		c.changes = c.changes[:length-c.chunkBytes]
		return
	}
	c.changes = c.changes[:0]
	for c.chunkBytes > length {
		last := c.chunks[len(c.chunks)-1]
		cut := min(last.Length, c.chunkBytes-length)
		last.Length -= cut
		c.chunkBytes -= cut
		if last.Length == 0 {
			c.chunks = c.chunks[:len(c.chunks)-1]
		}
	}
}

// AddUndo notes the committed value, or nil, of a catalog key that the transaction is about to commit.
func (c *Capture) AddUndo(key, value []byte) {
	c.undo = append(c.undo, &pb.KeyValue{Key: bytes.Clone(key), Value: bytes.Clone(value)})
}

func (c *Capture) entry(xid uint64) *pb.Entry {
	return &pb.Entry{
		Xid: xid, Count: uint64(c.count), Size: c.storedBytes + uint64(len(c.changes)),
		Stream: c.stream, Chunks: c.chunks, Changes: bytes.Clone(c.changes), Origin: c.Origin,
	}
}

// Commit returns the versions that the commit at ts must write, with its others, on the shard of place.
// That must be shard 0 if it changes the catalog. It must precede the publishing of ts, and Len must not be 0.
func (c *Capture) Commit(ts mvcc.Timestamp, xid uint64, place mvcc.Place) []*mvcc.Write {
	f := c.feed
	entry := c.entry(xid)
	c.isCommitted = true
	f.mu.Lock()
	entry.Offset = f.total
	f.total += entry.Size
	f.remember(&Commit{Time: ts, entry: entry})
	if c.stream != 0 {
		f.streams[c.stream] = ts
	}
	f.mu.Unlock()

	writes := []*mvcc.Write{{Key: keyOf(entrySection, ts), Change: versionOf(place, marshal(entry))}}
	if len(c.undo) > 0 {
		writes = append(writes, &mvcc.Write{Key: keyOf(undoSection, ts), Change: versionOf(onShard0, marshal(&pb.Undo{Values: c.undo}))})
	}
	return writes
}

// marshal is for messages whose strings are valid UTF-8, which cannot fail.
func marshal(m proto.Message) []byte {
	encoded, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return encoded
}

// End must follow the transaction's rollback, or the publishing of its commit.
func (c *Capture) End() {
	switch {
	case c.feed == nil:
	case !c.isOn:
		c.feed.uncaptured.Add(-1)
	case c.isCommitted:
		c.feed.wakeReaders()
	case c.stream != 0:
		c.feed.abandonStream(c.stream)
	}
	reused := c.changes[:0]
	if cap(reused) > maxReusedBytes {
		reused = nil
	}
	*c = Capture{changes: reused}
}

// Save returns what a transaction that is being prepared must find again, or nil if it does not capture.
func (c *Capture) Save(f *Feed, xid uint64) *pb.Prepared {
	if !c.IsOn(f) {
		return nil
	}
	return &pb.Prepared{Entry: c.entry(xid), Undo: &pb.Undo{Values: c.undo}, StoredCount: c.storedCount}
}

// Restore is the inverse of Save. A transaction whose chunks are gone, as they are from a backup, does not capture.
func (c *Capture) Restore(f *Feed, saved *pb.Prepared) {
	c.feed = f
	entry := saved.GetEntry()
	if entry == nil || entry.Stream != 0 && !f.resumeStream(entry.Stream) {
		f.uncaptured.Add(1)
		return
	}
	c.isOn = true
	c.Origin = entry.Origin
	c.changes = entry.Changes
	c.count = int(entry.Count)
	c.undo = saved.Undo.GetValues()
	c.stream = entry.Stream
	c.chunks = entry.Chunks
	c.storedCount = saved.StoredCount
	c.storedBytes = entry.Size - uint64(len(entry.Changes))
	for _, chunk := range c.chunks {
		c.chunkBytes += chunk.Length
	}
}

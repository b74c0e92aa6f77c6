package feed

// A large transaction stores its changes ahead of its commit, as a stream of chunks on shard 0. The
// stream's record, of kind storage.StreamRecord, holds 0 until the commit's own batch gives it the
// commit's time. That batch, or the one that prepares the transaction, also syncs the chunks.

import (
	"encoding/binary"
	"errors"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	pb "github.com/txdb/txdb/txn/feed/feedpb"
)

// abandoned stands for the commit time of a stream whose transaction has rolled back. It is behind every slot.
const abandoned mvcc.Timestamp = 1

func streamName(stream uint64) string { return string(binary.BigEndian.AppendUint64(nil, stream)) }

// Flush stores the changes that are in memory as a chunk. Shard 0 must be able to take writes.
func (c *Capture) Flush() {
	f := c.feed
	b := f.shard0.NewBatch()
	if c.stream == 0 {
		c.stream = uint64(f.cfg.Clock.Reserve(1))
		f.setStream(c.stream, 0)
		b.Put(c.StreamRecord(0))
	}
	chunk := &pb.Chunk{Number: c.storedCount, Length: uint64(len(c.changes))}
	b.SetVersion(chunkKey(c.stream, chunk.Number), c.stream, versionOf(onShard0, c.changes))
	b.Write()
	c.chunks = append(c.chunks, chunk)
	c.chunkBytes += chunk.Length
	c.storedCount++
	c.storedBytes += chunk.Length
	c.changes = c.changes[:0]
	if cap(c.changes) > 2*f.cfg.ChunkBytes {
		c.changes = nil
	}
}

// HasStream reports whether the transaction's commit must write its StreamRecord on shard 0.
func (c *Capture) HasStream() bool { return c.stream != 0 && c.Len() > 0 }

// StreamRecord returns the record which says that the transaction committed at ts.
func (c *Capture) StreamRecord(ts mvcc.Timestamp) storage.Record {
	return storage.NumberRecord(storage.StreamRecord, streamName(c.stream), uint64(ts))
}

func (f *Feed) setStream(stream uint64, commit mvcc.Timestamp) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams[stream] = commit
}

func (f *Feed) abandonStream(stream uint64) { f.setStream(stream, abandoned) }

// loadStreams counts those that have not committed as abandoned, until resumeStream.
func (f *Feed) loadStreams() error {
	records, err := f.shard0.LoadAll(storage.StreamRecord)
	for _, r := range records {
		f.streams[binary.BigEndian.Uint64([]byte(r.Name))] = max(abandoned, mvcc.Timestamp(binary.BigEndian.Uint64(r.Value)))
	}
	return err
}

// resumeStream keeps that of a prepared transaction, and reports whether it is there.
func (f *Feed) resumeStream(stream uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, exists := f.streams[stream]
	if exists {
		f.streams[stream] = 0
	}
	return exists
}

var errChunkMissing = errors.New("some changes of a large transaction are missing")

// loadChunk returns the changes that count.
func (f *Feed) loadChunk(stream uint64, chunk *pb.Chunk) (changes []byte, err error) {
	it, err := f.shard0.Range(chunkKey(stream, chunk.Number), chunkKey(stream, chunk.Number+1))
	if err != nil {
		return nil, err
	}
	if it.First() {
		changes = append(changes, mvcc.Change(it.Value()).Value()[:chunk.Length]...)
	}
	if err := it.Close(); err != nil || changes != nil {
		return changes, err
	}
	return nil, errChunkMissing
}

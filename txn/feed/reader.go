package feed

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	pb "github.com/txdb/txdb/txn/feed/feedpb"
)

// Commit is a transaction in the feed.
type Commit struct {
	Time  mvcc.Timestamp
	entry *pb.Entry
}

// XID returns the id that the transaction's rows show as xmin.
func (c *Commit) XID() uint64 { return c.entry.Xid }

// Start returns the position of its first change. The others follow one by one, all before Time and after earlier commits.
func (c *Commit) Start() mvcc.Timestamp { return c.Time - mvcc.Timestamp(c.entry.Count) }

// Origin returns Capture.Origin.
func (c *Commit) Origin() string { return c.entry.Origin }

func (c *Commit) memory() int {
	const overhead, chunkOverhead = 200, 64
	return overhead + len(c.entry.Changes) + chunkOverhead*len(c.entry.Chunks)
}

// decodeCommit reads the entry that an iterator is at.
func decodeCommit(it storage.Iterator) (*Commit, error) {
	_, stamp := storage.SplitVersioned(it.Key())
	c := &Commit{Time: mvcc.Timestamp(stamp), entry: &pb.Entry{}}
	return c, proto.Unmarshal(mvcc.Change(it.Value()).Value(), c.entry)
}

// A Reader takes at most this much at once.
const (
	batchCommits = 1024
	batchBytes   = 1 << 20
)

// Reader goes through the feed for a slot's process.
type Reader struct {
	slot     *Slot
	position mvcc.Timestamp
	batch    []*Commit
	batchEnd mvcc.Timestamp // the position after the batch
}

// Read starts at a position, which must be neither before the slot's nor after the feed's. Close must follow.
func (s *Slot) Read(from mvcc.Timestamp) *Reader {
	return &Reader{slot: s, position: from, batchEnd: from}
}

// Close undoes WakeOnce.
func (r *Reader) Close() {
	f := r.slot.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.waiting, r)
}

// WakeOnce has wake called after the next commit, or when the slot is lost. It must not block.
func (r *Reader) WakeOnce(wake func()) {
	f := r.slot.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting[r] = wake
}

// Position returns the one before which Next has returned every commit.
func (r *Reader) Position() mvcc.Timestamp { return r.position }

// End returns the position of the feed.
func (r *Reader) End() mvcc.Timestamp { return r.slot.feed.Position() }

// Next returns the next commit, or nil if there is none before both the given position and the feed's.
func (r *Reader) Next(before mvcc.Timestamp) (*Commit, error) {
	if len(r.batch) == 0 {
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	if len(r.batch) == 0 || r.batch[0].Time >= before {
		r.position = max(r.position, min(before, r.batchEnd))
		return nil, nil
	}
	c := r.batch[0]
	r.batch = r.batch[1:]
	r.position = c.Time + 1
	return c, nil
}

func (r *Reader) fill() error {
	batch, end, err := r.slot.feed.read(r.batchEnd, batchCommits)
	// A slot is marked as lost before its entries go. So if it is not lost now, none was missing.
	if err := cmp.Or(r.slot.Check(), storage.SQLError(err)); err != nil {
		return err
	}
	r.batch = batch
	r.batchEnd = end
	return nil
}

// Changes visits those of a commit, in order. Their bytes are never changed.
func (r *Reader) Changes(c *Commit, visit func(Change) error) error {
	for _, chunk := range c.entry.Chunks {
		changes, err := r.slot.feed.loadChunk(c.entry.Stream, chunk)
		if err != nil {
			return cmp.Or(r.slot.Check(), storage.SQLError(err))
		}
		if err := visitChanges(changes, visit); err != nil {
			return err
		}
	}
	return visitChanges(c.entry.Changes, visit)
}

// read returns the first durable commits from a position on, and the position after them.
func (f *Feed) read(from mvcc.Timestamp, limit int) (commits []*Commit, end mvcc.Timestamp, err error) {
	end = f.Position() // first, so that all commits before it have been remembered
	f.mu.Lock()
	isRecent := from >= f.recentFrom
	if isRecent {
		commits = f.recent[f.searchRecent(from):f.searchRecent(end)]
		if len(commits) > limit {
			end = commits[limit].Time
			commits = commits[:limit]
		}
		commits = slices.Clone(commits)
	}
	f.mu.Unlock()
	if isRecent || from >= end {
		return commits, end, nil
	}
	return f.readStores(from, end, limit)
}

// readStores is read for the commits before end, which it merges from all shards.
func (f *Feed) readStores(from, end mvcc.Timestamp, limit int) (commits []*Commit, _ mvcc.Timestamp, err error) {
	if err := f.cfg.Dir.Outage(); err != nil {
		return nil, 0, err
	}
	var its []storage.Iterator
	defer func() {
		for _, it := range its {
			err = errors.Join(err, it.Close())
		}
	}()
	for _, store := range f.cfg.Dir.Stores {
		it, err := store.Range(keyOf(entrySection, from), keyOf(entrySection, end))
		if err != nil {
			return nil, 0, err
		}
		its = append(its, it)
		it.First()
	}
	size := 0
	for it := leastOf(its); it != nil; it = leastOf(its) {
		c, err := decodeCommit(it)
		if err != nil || len(commits) == limit || size >= batchBytes {
			return commits, c.Time, err
		}
		commits = append(commits, c)
		size += c.memory()
		it.Next()
	}
	return commits, end, nil
}

// leastOf returns the iterator whose key comes first, or nil if all have ended.
func leastOf(its []storage.Iterator) (least storage.Iterator) {
	for _, it := range its {
		if it.Valid() && (least == nil || bytes.Compare(it.Key(), least.Key()) < 0) {
			least = it
		}
	}
	return least
}

// UndoCatalog turns the catalog of a snapshot, by key, into that of the reader's position, which must not be later.
func (r *Reader) UndoCatalog(catalog map[string][]byte, snapshot mvcc.Timestamp) error {
	it, err := r.slot.feed.shard0.Range(keyOf(undoSection, r.position), keyOf(undoSection, snapshot+1))
	if err != nil {
		return storage.SQLError(err)
	}
	for ok := it.Last(); ok && err == nil; ok = it.Prev() {
		var undo pb.Undo
		err = proto.Unmarshal(mvcc.Change(it.Value()).Value(), &undo)
		for _, earlier := range undo.Values {
			if earlier.Value == nil {
				delete(catalog, string(earlier.Key))
			} else {
				catalog[string(earlier.Key)] = earlier.Value
			}
		}
	}
	err = errors.Join(err, it.Close())
	return cmp.Or(r.slot.Check(), storage.SQLError(err))
}

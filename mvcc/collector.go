package mvcc

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/txdb/txdb/storage"
)

// collector deletes versions during one call of Collect.
type collector struct {
	decoder
	disk    *storage.Store
	doubts  *doubts
	horizon Timestamp
	batch   storage.Batch
	steps   int // how many versions the sweep has looked at
	removed map[relationPrefix]int64
}

// startBatch records the horizon with the deletions that rely on it.
func (c *collector) startBatch() {
	c.batch = c.disk.NewBatch()
	c.batch.Put(HorizonRecord(c.horizon))
}

func (c *collector) remove(key []byte, stamp Timestamp, size int) {
	c.batch.DeleteVersion(key, uint64(stamp))
	var prefix relationPrefix
	copy(prefix[:], key)
	c.removed[prefix] += int64(len(key) + size)
	if c.batch.Size() > collectBatchSize {
		storage.OfferAll(c.batch)
		c.startBatch()
	}
}

// removeReplaced deletes the versions that queued commits have replaced.
func (c *collector) removeReplaced(due []replacement) error {
	it, err := c.disk.PointIterator()
	if err != nil {
		return err
	}
	// The memtable takes sorted keys much faster.
	slices.SortFunc(due, func(a, b replacement) int {
		return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(b.commit, a.commit))
	})
	pruned := map[string]bool{}
	var key, target []byte
	for _, r := range due {
		key = append(key[:0], r.key...)
		if r.stamp != unknownStamp {
			c.remove(key, r.stamp, r.size)
			continue
		}
		if pruned[r.key] || c.doubts.has(key) {
			continue
		}
		pruned[r.key] = true
		target = storage.AppendVersioned(target[:0], key, uint64(c.horizon))
		found := it.SeekPrefixGE(target)
		if found {
			c.prune(it, key)
		}
		if it.Error() != nil {
			break // Close returns the error
		}
	}
	return it.Close()
}

// sweep prunes keys from the given one, and returns where to go on, or nil.
func (c *collector) sweep(from, to []byte) (next []byte, err error) {
	it, err := c.disk.Range(from, to)
	if err != nil {
		return from, err
	}
	var key []byte
	c.steps = 0
	it.First()
	for it.Valid() {
		current, _ := storage.SplitVersioned(it.Key())
		key = append(key[:0], current...)
		if c.steps > sweepSteps {
			next = key
			break
		}
		c.prune(it, key)
	}
	if err := errors.Join(it.Error(), it.Close()); err != nil {
		return from, err
	}
	return next, nil
}

// prune removes the garbage among key's versions from the iterator's position
// on, and leaves the iterator after them.
func (c *collector) prune(it storage.Iterator, key []byte) {
	if c.doubts.has(key) { // undoing its version would uncover the one before
		it.NextPrefix()
		return
	}
	var deletion Timestamp
	hidden := false // the remaining versions are behind one that every snapshot sees
	for ok := true; ok; ok = it.Next() {
		current, stamp := storage.SplitVersioned(it.Key())
		if !bytes.Equal(current, key) {
			break
		}
		c.steps++
		value, err := it.ValueAndErr()
		if err != nil {
			return
		}
		if hidden {
			c.remove(key, Timestamp(stamp), len(value))
			continue
		}
		v := c.decode(stamp, value)
		if v.Change == nil { // void
			c.remove(key, Timestamp(stamp), len(value))
			continue
		}
		hidden = v.Commit != 0 && v.Commit <= c.horizon
		if hidden && !v.Live() {
			deletion = v.Stamp
		}
	}
	// A deletion goes last, or a crash could bring back what it hides.
	if deletion != 0 && it.Error() == nil {
		c.remove(key, deletion, 0)
	}
}

package mvcc

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/storage"
)

// Filter is a Bloom filter of all keys that have a version in one table or
// index. Without it each key of a large load in random order would be looked
// for in every file spilled before it.
//
// It stays complete because every writer adds its keys after writing them and
// before releasing their locks. So its answer is valid under the key's lock.
type Filter struct {
	prefix []byte
	seed   maphash.Seed
	words  []atomic.Uint64
}

// filters is the Filters that are open on a Versions.
type filters struct {
	mu   sync.Mutex // held to replace list
	list atomic.Pointer[[]*Filter]
}

// bits returns the bits that stand for key. They are all in one word, so that a lookup
// touches one cache line.
func (f *Filter) bits(key []byte) (word *atomic.Uint64, mask uint64) {
	const bitsPerKey, hashBitsEach = 5, 6
	hash := maphash.Bytes(f.seed, key)
	// The low half of the hash picks the bits, and the high half the word.
	for shift := 0; shift < bitsPerKey*hashBitsEach; shift += hashBitsEach {
		mask |= 1 << (hash >> shift % 64)
	}
	index := ((hash >> 32) * uint64(len(f.words))) >> 32
	return &f.words[index], mask
}

func (f *Filter) add(key []byte) {
	word, mask := f.bits(key)
	word.Or(mask)
}

// Excludes reports that key certainly has no version.
func (f *Filter) Excludes(key []byte) bool {
	word, mask := f.bits(key)
	return word.Load()&mask != mask
}

// open returns the open filters. The slice is never changed, so it needs no mutex.
func (fs *filters) open() []*Filter {
	if list := fs.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (fs *filters) change(edit func([]*Filter) []*Filter) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	list := edit(slices.Clone(fs.open()))
	fs.list.Store(&list)
}

func (fs *filters) add(writes []*Write) {
	for _, f := range fs.open() {
		for _, w := range writes {
			if bytes.HasPrefix(w.Key, f.prefix) {
				f.add(w.Key)
			}
		}
	}
}

// OpenFilter builds a filter of the given size for the keys under prefix. It
// returns nil if there are more than maxKeys of them already.
func (vs *Versions) OpenFilter(prefix []byte, size, maxKeys int) (*Filter, error) {
	f := &Filter{prefix: bytes.Clone(prefix), seed: maphash.MakeSeed(), words: make([]atomic.Uint64, size/8)}
	// Before the iterator opens, so that each write reaches f one way or the other.
	vs.filters.change(func(list []*Filter) []*Filter { return append(list, f) })
	it, err := vs.disk.Range(prefix, storage.PrefixEnd(prefix))
	if err == nil {
		for ok := it.First(); ok && maxKeys >= 0; ok = it.NextPrefix() {
			key, _ := storage.SplitVersioned(it.Key())
			f.add(key)
			maxKeys--
		}
		err = it.Close()
	}
	if err != nil || maxKeys < 0 {
		vs.CloseFilter(f)
		return nil, err
	}
	return f, nil
}

// CloseFilter stops keeping f, which may be nil, up to date.
func (vs *Versions) CloseFilter(f *Filter) {
	if f != nil {
		vs.filters.change(func(list []*Filter) []*Filter {
			return slices.DeleteFunc(list, func(other *Filter) bool { return other == f })
		})
	}
}

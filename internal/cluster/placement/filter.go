package placement

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// ShardOf returns the shard that a stored pair belongs to, or false if it is no version of a row.
func ShardOf(places []int, key, value []byte) (shard int, ok bool) {
	if key[0] < storage.FirstVersion[0] {
		return 0, false
	}
	change := mvcc.Stored{Value: value}.Change()
	if change == nil || int(change.Place()) >= len(places) {
		return 0, false
	}
	return places[change.Place()], true
}

// Filter hides from a shard's readers the versions that belong to another: those that have
// moved and are not purged yet, and copies that are yet to move here. A nil *Filter hides nothing.
type Filter struct {
	Places []int // as in Topology
	Shard  int
}

// Hides reports whether a stored pair belongs to another shard.
func (f *Filter) Hides(key, value []byte) bool {
	shard, ok := ShardOf(f.Places, key, value)
	return ok && shard != f.Shard
}

// Iterator returns an iterator that skips the hidden pairs.
func (f *Filter) Iterator(it storage.Iterator) storage.Iterator {
	if f == nil {
		return it
	}
	return filteredIterator{it, f}
}

// View returns a view whose iterators skip the hidden pairs.
func (f *Filter) View(view storage.View) storage.View { return filteredView{view, f} }

type filteredView struct {
	storage.View
	filter *Filter
}

func (v filteredView) Iterate(lower, upper []byte) (storage.Iterator, error) {
	it, err := v.View.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	return v.filter.Iterator(it), nil
}

type filteredIterator struct {
	storage.Iterator
	filter *Filter
}

// skip steps on from a move's result until it is at a pair that is not hidden.
func (it filteredIterator) skip(valid bool, step func(storage.Iterator) bool) bool {
	for valid && it.filter.Hides(it.Key(), it.Value()) {
		valid = step(it.Iterator)
	}
	return valid
}

func (it filteredIterator) forward(valid bool) bool  { return it.skip(valid, storage.Iterator.Next) }
func (it filteredIterator) backward(valid bool) bool { return it.skip(valid, storage.Iterator.Prev) }

func (it filteredIterator) First() bool            { return it.forward(it.Iterator.First()) }
func (it filteredIterator) Next() bool             { return it.forward(it.Iterator.Next()) }
func (it filteredIterator) NextPrefix() bool       { return it.forward(it.Iterator.NextPrefix()) }
func (it filteredIterator) SeekGE(key []byte) bool { return it.forward(it.Iterator.SeekGE(key)) }
func (it filteredIterator) Last() bool             { return it.backward(it.Iterator.Last()) }
func (it filteredIterator) Prev() bool             { return it.backward(it.Iterator.Prev()) }
func (it filteredIterator) SeekLT(key []byte) bool { return it.backward(it.Iterator.SeekLT(key)) }

func (it filteredIterator) SeekPrefixGE(key []byte) bool {
	return it.forward(it.Iterator.SeekPrefixGE(key))
}

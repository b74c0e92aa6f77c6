package cluster

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// owner is a shard under one assignment of the places.
type owner struct {
	places []int
	shard  int
}

// shardOf returns the shard that a pair belongs to, or false if it is no version.
func shardOf(places []int, key, value []byte) (int, bool) {
	if key[0] < storage.FirstVersion[0] {
		return 0, false
	}
	change := mvcc.Stored{Value: value}.Change()
	if change == nil || int(change.Place()) >= len(places) {
		return 0, false
	}
	return places[change.Place()], true
}

func (o *owner) disowns(key, value []byte) bool {
	shard, ok := shardOf(o.places, key, value)
	return ok && shard != o.shard
}

// filter hides other shards' versions. A nil owner hides nothing.
func (o *owner) filter(it storage.Iterator) storage.Iterator {
	if o == nil {
		return it
	}
	return ownedIterator{it, o}
}

type ownedView struct {
	storage.View
	owner *owner
}

func (v ownedView) Iterate(lower, upper []byte) (storage.Iterator, error) {
	it, err := v.View.Iterate(lower, upper)
	if err != nil {
		return nil, err
	}
	return v.owner.filter(it), nil
}

type ownedIterator struct {
	storage.Iterator
	owner *owner
}

func (it ownedIterator) skip(valid bool, step func(storage.Iterator) bool) bool {
	for valid && it.owner.disowns(it.Key(), it.Value()) {
		valid = step(it.Iterator)
	}
	return valid
}

func (it ownedIterator) forward(valid bool) bool  { return it.skip(valid, storage.Iterator.Next) }
func (it ownedIterator) backward(valid bool) bool { return it.skip(valid, storage.Iterator.Prev) }

func (it ownedIterator) First() bool            { return it.forward(it.Iterator.First()) }
func (it ownedIterator) Next() bool             { return it.forward(it.Iterator.Next()) }
func (it ownedIterator) NextPrefix() bool       { return it.forward(it.Iterator.NextPrefix()) }
func (it ownedIterator) SeekGE(key []byte) bool { return it.forward(it.Iterator.SeekGE(key)) }
func (it ownedIterator) Last() bool             { return it.backward(it.Iterator.Last()) }
func (it ownedIterator) Prev() bool             { return it.backward(it.Iterator.Prev()) }
func (it ownedIterator) SeekLT(key []byte) bool { return it.backward(it.Iterator.SeekLT(key)) }

func (it ownedIterator) SeekPrefixGE(key []byte) bool {
	return it.forward(it.Iterator.SeekPrefixGE(key))
}

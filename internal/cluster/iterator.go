package cluster

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/storage"
)

// A window starts small after a seek, and grows for as long as the scan goes on.
const (
	pointWindow, firstWindow = 2, 64
	lastWindow               = 4096
	windowGrowth             = 8
)

// asker answers requests on one frozen view.
type asker interface {
	ask(req request, lower, upper []byte) ([]byte, error)
}

type pair struct{ key, value []byte }

// remoteIterator reads another node's store a window at a time.
type remoteIterator struct {
	view         asker
	lower, upper []byte
	end          []byte // upper, or that of the prefix sought
	release      func() error
	err          error

	// window has all pairs in [from, to), ascending. at may be one outside it.
	window   []pair
	from, to []byte
	at, size int
}

func newRemoteIterator(view asker, lower, upper []byte, release func() error) *remoteIterator {
	if upper == nil {
		lower, upper = storage.FirstKey, storage.EndKey
	}
	return &remoteIterator{view: view, lower: bytes.Clone(lower), upper: bytes.Clone(upper), release: release}
}

// fetch replaces the window by the one that starts, or going backward ends, at key.
func (it *remoteIterator) fetch(op operation, key []byte, size int) bool {
	it.from, it.to = bytes.Clone(key), it.end
	if op == backwardOp {
		it.from, it.to = it.lower, it.from
	}
	it.window, it.at, it.size = it.window[:0], 0, min(size, lastWindow)
	if it.err != nil || storage.Compare(it.from, it.to) >= 0 {
		return it.enter(op)
	}
	var reply storage.Pairs
	reply, it.err = it.view.ask(request{Op: op, Count: uint32(it.size)}, it.from, it.to)
	for key, value := range reply.All() {
		it.window = append(it.window, pair{key, value})
	}
	if len(it.window) == 0 {
		return false
	}
	edge := it.window[len(it.window)-1].key
	it.window = it.window[:len(it.window)-1]
	if len(edge) > 0 && op == forwardOp {
		it.to = edge
	} else if len(edge) > 0 {
		it.from = edge
	}
	return it.enter(op)
}

func (it *remoteIterator) enter(op operation) bool {
	if op == backwardOp {
		slices.Reverse(it.window)
		it.at = len(it.window) - 1
	}
	return it.Valid()
}

// settle goes to a place in the window, or on to the next window if it is just outside.
func (it *remoteIterator) settle(at int) bool {
	it.at = min(max(at, -1), len(it.window))
	switch {
	case at >= len(it.window) && storage.Compare(it.to, it.end) < 0:
		return it.fetch(forwardOp, it.to, it.size*windowGrowth)
	case at < 0 && storage.Compare(it.from, it.lower) > 0:
		return it.fetch(backwardOp, it.from, it.size*windowGrowth)
	}
	return it.Valid()
}

// search returns the place of the first pair at or above key, if the window can tell.
func (it *remoteIterator) search(key []byte) (int, bool) {
	if it.from == nil || storage.Compare(key, it.from) < 0 || storage.Compare(key, it.to) > 0 {
		return 0, false
	}
	at, _ := slices.BinarySearchFunc(it.window, key, func(p pair, key []byte) int { return storage.Compare(p.key, key) })
	return at, true
}

// clamp also leaves the prefix that was sought.
func (it *remoteIterator) clamp(key []byte) []byte {
	it.end = it.upper
	if storage.Compare(key, it.lower) < 0 {
		return it.lower
	} else if storage.Compare(key, it.upper) > 0 {
		return it.upper
	}
	return key
}

func (it *remoteIterator) seek(key []byte, size int) bool {
	if at, ok := it.search(key); ok {
		return it.settle(at)
	}
	return it.fetch(forwardOp, key, size)
}

func (it *remoteIterator) SeekGE(key []byte) bool { return it.seek(it.clamp(key), firstWindow) }

func (it *remoteIterator) SeekLT(key []byte) bool {
	key = it.clamp(key)
	if at, ok := it.search(key); ok {
		return it.settle(at - 1)
	}
	return it.fetch(backwardOp, key, firstWindow)
}

func (it *remoteIterator) SeekPrefixGE(key []byte) bool {
	from := it.clamp(key)
	if end := storage.NextBare(key); storage.Compare(end, it.upper) < 0 {
		it.end = end
	}
	return it.fetch(forwardOp, from, pointWindow)
}

func (it *remoteIterator) First() bool { return it.SeekGE(it.lower) }
func (it *remoteIterator) Last() bool  { return it.SeekLT(it.upper) }
func (it *remoteIterator) Next() bool  { return it.settle(it.at + 1) }
func (it *remoteIterator) Prev() bool  { return it.settle(it.at - 1) }

func (it *remoteIterator) NextPrefix() bool {
	return it.Valid() && it.seek(storage.NextBare(it.Key()), it.size)
}

func (it *remoteIterator) Valid() bool {
	return it.err == nil && it.at >= 0 && it.at < len(it.window)
}

func (it *remoteIterator) Key() []byte                  { return it.window[it.at].key }
func (it *remoteIterator) Value() []byte                { return it.window[it.at].value }
func (it *remoteIterator) ValueAndErr() ([]byte, error) { return it.Value(), nil }
func (it *remoteIterator) Error() error                 { return it.err }
func (it *remoteIterator) Stats() pebble.IteratorStats  { return pebble.IteratorStats{} }
func (it *remoteIterator) Close() error                 { return cmp.Or(it.err, it.release()) }

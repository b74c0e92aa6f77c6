package remote

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/storage"
)

// A window is the pairs that one request fetches. It starts small after a seek, and grows
// for as long as the scan goes on. These are its sizes, in pairs.
const (
	pointWindow  = 2
	firstWindow  = 64
	maxWindow    = 4096
	windowGrowth = 8
)

// direction is the way in which a window is fetched from a key.
type direction bool

const (
	forward  direction = false
	backward direction = true
)

// scanner fetches windows of one frozen view.
type scanner interface {
	scan(*pb.Scan) (*pb.Window, error)
}

type pair struct{ key, value []byte }

// iterator is a storage.Iterator over another node's store, which it reads a window at a time.
type iterator struct {
	view         scanner
	ownedView    *view // if set, it is closed with the iterator
	lower, upper []byte
	end          []byte // upper or, after SeekPrefixGE, the end of that prefix
	err          error

	// window has all pairs in [from, to), ascending.
	window   []pair
	from, to []byte
	size     int // that was asked for
	at       int // the current index in window, or one step outside it
}

func newIterator(view scanner, lower, upper []byte) *iterator {
	if upper == nil {
		lower, upper = storage.FirstKey, storage.EndKey
	}
	return &iterator{view: view, lower: bytes.Clone(lower), upper: bytes.Clone(upper)}
}

// fetch replaces the window by the one that starts, or going backward ends, at key. It
// moves to the pair nearest to key.
func (it *iterator) fetch(dir direction, key []byte, size int) bool {
	if dir == forward {
		it.from, it.to = bytes.Clone(key), it.end
	} else {
		it.from, it.to = it.lower, bytes.Clone(key)
	}
	it.window = it.window[:0]
	it.size = min(size, maxWindow)
	if it.err == nil && storage.Compare(it.from, it.to) < 0 {
		it.err = it.fill(dir)
	}
	it.at = 0
	if dir == backward {
		slices.Reverse(it.window)
		it.at = len(it.window) - 1
	}
	return it.Valid()
}

// fill reads pairs of [from, to) into the window, and narrows that range to what it got.
func (it *iterator) fill(dir direction) error {
	keys := &pb.Range{Lower: it.from, Upper: it.to}
	window, err := it.view.scan(&pb.Scan{Range: keys, Backward: dir == backward, Limit: uint32(it.size)})
	if err != nil {
		return err
	}
	for key, value := range storage.Pairs(window.GetPairs()).All() {
		it.window = append(it.window, pair{key, value})
	}
	switch edge := window.GetEdge(); {
	case len(edge) == 0:
	case dir == forward:
		it.to = edge
	default:
		it.from = edge
	}
	return nil
}

// moveTo goes to an index in the window, or on to the next window if the index is outside.
func (it *iterator) moveTo(at int) bool {
	it.at = min(max(at, -1), len(it.window))
	switch {
	case at >= len(it.window) && storage.Compare(it.to, it.end) < 0:
		return it.fetch(forward, it.to, it.size*windowGrowth)
	case at < 0 && storage.Compare(it.from, it.lower) > 0:
		return it.fetch(backward, it.from, it.size*windowGrowth)
	}
	return it.Valid()
}

// search returns the index of the first pair at or above key, if the window covers key.
func (it *iterator) search(key []byte) (at int, covered bool) {
	if it.from == nil || storage.Compare(key, it.from) < 0 || storage.Compare(key, it.to) > 0 {
		return 0, false
	}
	at, _ = slices.BinarySearchFunc(it.window, key, func(p pair, key []byte) int { return storage.Compare(p.key, key) })
	return at, true
}

// beginSeek ends the limit of an earlier SeekPrefixGE, and returns key clamped to the bounds.
func (it *iterator) beginSeek(key []byte) []byte {
	it.end = it.upper
	switch {
	case storage.Compare(key, it.lower) < 0:
		return it.lower
	case storage.Compare(key, it.upper) > 0:
		return it.upper
	}
	return key
}

func (it *iterator) seek(key []byte, size int) bool {
	if at, ok := it.search(key); ok {
		return it.moveTo(at)
	}
	return it.fetch(forward, key, size)
}

func (it *iterator) SeekGE(key []byte) bool {
	key = it.beginSeek(key)
	return it.seek(key, firstWindow)
}

func (it *iterator) SeekLT(key []byte) bool {
	key = it.beginSeek(key)
	if at, ok := it.search(key); ok {
		return it.moveTo(at - 1)
	}
	return it.fetch(backward, key, firstWindow)
}

func (it *iterator) SeekPrefixGE(key []byte) bool {
	from := it.beginSeek(key)
	if end := storage.NextBare(key); storage.Compare(end, it.upper) < 0 {
		it.end = end
	}
	return it.fetch(forward, from, pointWindow)
}

func (it *iterator) First() bool { return it.SeekGE(it.lower) }
func (it *iterator) Last() bool  { return it.SeekLT(it.upper) }
func (it *iterator) Next() bool  { return it.moveTo(it.at + 1) }
func (it *iterator) Prev() bool  { return it.moveTo(it.at - 1) }

func (it *iterator) NextPrefix() bool {
	return it.Valid() && it.seek(storage.NextBare(it.Key()), it.size)
}

func (it *iterator) Valid() bool {
	return it.err == nil && it.at >= 0 && it.at < len(it.window)
}

func (it *iterator) Key() []byte                  { return it.window[it.at].key }
func (it *iterator) Value() []byte                { return it.window[it.at].value }
func (it *iterator) ValueAndErr() ([]byte, error) { return it.Value(), nil }
func (it *iterator) Error() error                 { return it.err }
func (it *iterator) Stats() pebble.IteratorStats  { return pebble.IteratorStats{} }

func (it *iterator) Close() error {
	if it.ownedView != nil {
		_ = it.ownedView.Close() // it never fails
	}
	return it.err
}

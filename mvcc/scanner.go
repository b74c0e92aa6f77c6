package mvcc

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/txdb/txdb/storage"
)

const (
	// stepsBeforeSeek is how many versions of one key a scan steps over before
	// it seeks past the rest.
	stepsBeforeSeek = 6
	// maxBatchBytes ends a batch of wide rows early.
	maxBatchBytes = 1 << 20
	// maxArenaBytes bounds the blocks that rows are copied into, unless one row is larger.
	maxArenaBytes = 32 << 10
)

// scanner reads one batch of rows from the store.
type scanner struct {
	decoder
	it     storage.Iterator
	reader *Reader

	rows    []Row
	emitted int    // how many of rows it has added
	room    int    // how many more are wanted
	bytes   int    // of the keys and changes emitted
	arena   []byte // the block that they are being copied into
	key     []byte // the key whose versions are being looked at
	target  []byte // reused for seeks

	// These tell the page cache what the rows cost, and whether they hold for later snapshots.
	allocated   int  // bytes of all blocks
	uncacheable bool // some key has a version that is uncommitted, or too new for the reader

	// These find a stretch of deleted keys among the first rows: see gaps. A step is a move
	// of the iterator over one of Pebble's entries.
	steps      int  // of the iterators that are closed
	stepsAtRow int  // of all iterators, at the last row
	fastRows   int  // how many rows came few steps after the one before
	slow       bool // the next row, or the end, came after many steps
}

func (vs *Versions) scanner(dst []Row, limit int, r *Reader) *scanner {
	return &scanner{reader: r, decoder: decoder{spills: vs.spills}, rows: dst, room: limit}
}

// read is Scan from Pebble. An iterator steps over deleted keys before it returns,
// so each part of the span between two gaps gets its own.
func (sc *scanner) read(vs *Versions, span Span) (rows []Row, more bool, err error) {
	for rest := span; !more && !rest.isEmpty(); {
		var part Span
		part, rest = vs.gaps.split(rest, sc.reader)
		if part.isEmpty() {
			continue
		}
		more, err = sc.readPart(vs.disk, part)
		if err != nil {
			return sc.rows, false, err
		}
	}
	if sc.slow {
		err = vs.findGaps(sc.slowPart(span), sc.reader.At)
	}
	return sc.rows, more, err
}

// readPart reads a span that has no known gap, with one iterator.
func (sc *scanner) readPart(disk *storage.Store, span Span) (more bool, err error) {
	sc.it, err = disk.Range(span.Start, span.End)
	if err != nil {
		return false, err
	}
	if span.Reverse {
		more = sc.backward()
	} else {
		more = sc.forward()
	}
	sc.steps += stepsOf(sc.it)
	if !more && sc.countsSteps() {
		sc.slow = sc.steps-sc.stepsAtRow > minGapSteps
	}
	sc.steps += iteratorSteps
	disk.NoteMisses(sc.it, 0)
	return more, sc.it.Close()
}

// slowPart returns the part of span between the two rows that were many steps apart.
func (sc *scanner) slowPart(span Span) Span {
	rows := sc.rows[len(sc.rows)-sc.emitted:]
	if sc.fastRows > 0 {
		_, span = span.Cut(rows[sc.fastRows-1].Key)
	}
	switch {
	case sc.fastRows == len(rows):
		// The slow part runs to the end of the span.
	case span.Reverse:
		span.Start = []byte(keyAfter(rows[sc.fastRows].Key))
	default:
		span.End = rows[sc.fastRows].Key
	}
	return span
}

func (sc *scanner) full() bool { return sc.room == 0 || sc.bytes >= maxBatchBytes }

// emit adds a copy of a row to the batch.
func (sc *scanner) emit(key []byte, v *Version) {
	if sc.countsSteps() {
		steps := sc.steps + stepsOf(sc.it)
		sc.slow = steps-sc.stepsAtRow > minGapSteps
		sc.stepsAtRow = steps
		if !sc.slow {
			sc.fastRows++
		}
	}
	size := len(key) + len(v.Change)
	if cap(sc.arena)-len(sc.arena) < size {
		// Grow with the scan, as many ask for more rows than there are.
		sc.arena = make([]byte, 0, max(size, min(size*sc.room, 4*(sc.bytes+size), maxArenaBytes)))
		sc.allocated += cap(sc.arena)
	}
	start := len(sc.arena)
	keyEnd := start + len(key)
	end := start + size
	sc.arena = append(sc.arena, key...)
	sc.arena = append(sc.arena, v.Change...)
	row := Row{Key: sc.arena[start:keyEnd:keyEnd], Change: sc.arena[keyEnd:end:end], Commit: v.Commit}
	if v.Spill != nil && v.Spill != sc.reader.Own {
		row.Commit = Latest
	}
	sc.rows = append(sc.rows, row)
	sc.room--
	sc.emitted++
	sc.bytes += size
}

// forward meets each key's versions newest first, so the first that the reader sees decides.
func (sc *scanner) forward() (more bool) {
	it := sc.it
	decided := false // the current key's visible version has been found
	steps := 0       // over the current key's versions
	for ok := it.First(); ok; {
		key, stamp := storage.SplitVersioned(it.Key())
		if !bytes.Equal(key, sc.key) {
			sc.key = append(sc.key[:0], key...)
			steps = 0
		} else if decided {
			ok = it.NextPrefix()
			continue
		}
		v := sc.decode(stamp, it.Value())
		decided = sc.reader.sees(&v)
		if v.Spill != nil || !decided && v.Change != nil {
			sc.uncacheable = true
		}
		if decided && v.Live() {
			sc.emit(key, &v)
			if sc.full() {
				return true
			}
		}
		steps++
		switch {
		case decided && (steps > 1 || v.Kind() != Inserted):
			// Older versions are likely, and so are Pebble's tombstones for
			// collected ones, which Next would visit one by one.
			ok = it.NextPrefix()
		case steps > stepsBeforeSeek && v.Commit != 0 && v.Stamp > sc.reader.At:
			ok = it.SeekGE(sc.versioned(sc.reader.At))
		default:
			ok = it.Next()
		}
	}
	return false
}

// countsSteps reports whether the scanner is still looking for a stretch of deleted keys.
func (sc *scanner) countsSteps() bool { return !sc.slow && sc.emitted <= gapRows }

// stepsOf returns how many entries an iterator has moved over, Pebble's tombstones included.
func stepsOf(it storage.Iterator) int {
	stats := it.Stats()
	return stats.ForwardStepCount[pebble.InternalIterCall] + stats.ReverseStepCount[pebble.InternalIterCall]
}

// versioned returns the Pebble key of the current key at a stamp. It is valid until the next call.
func (sc *scanner) versioned(stamp Timestamp) []byte {
	sc.target = storage.AppendVersioned(sc.target[:0], sc.key, uint64(stamp))
	return sc.target
}

// backward meets each key's versions oldest first, so the last one seen wins.
func (sc *scanner) backward() (more bool) {
	it := sc.it
	var change []byte
	for ok := it.Last(); ok; {
		key, _ := storage.SplitVersioned(it.Key())
		sc.key = append(sc.key[:0], key...)
		var best Version
		for steps := 0; ok; steps++ {
			key, stamp := storage.SplitVersioned(it.Key())
			if !bytes.Equal(key, sc.key) {
				break
			}
			if steps == stepsBeforeSeek {
				best = sc.seekVisible()
				ok = false
				if it.Error() == nil { // a seek would clear the error
					ok = it.SeekLT(sc.versioned(Latest))
				}
				break
			}
			v := sc.decode(stamp, it.Value())
			if sc.reader.sees(&v) {
				change = append(change[:0], v.Change...) // the iterator is about to move
				best = v
				best.Change = change
			}
			ok = it.Prev()
		}
		if best.Live() {
			sc.emit(sc.key, &best)
			if sc.full() {
				return true
			}
		}
	}
	return false
}

// seekVisible finds the current key's visible version from the newest down.
func (sc *scanner) seekVisible() Version {
	for ok := sc.it.SeekGE(sc.versioned(Latest)); ok; {
		key, stamp := storage.SplitVersioned(sc.it.Key())
		if !bytes.Equal(key, sc.key) {
			break
		}
		v := sc.decode(stamp, sc.it.Value())
		switch {
		case sc.reader.sees(&v):
			v.Change = bytes.Clone(v.Change)
			return v
		case v.Commit != 0 && v.Stamp > sc.reader.At:
			ok = sc.it.SeekGE(sc.versioned(sc.reader.At))
		default:
			ok = sc.it.Next()
		}
	}
	return Version{}
}

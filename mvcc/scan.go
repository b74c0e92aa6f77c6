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
	maxArenaBytes = 32 << 10
)

// Row is a live key as a reader sees it. Its bytes are never reused.
type Row struct {
	Key    []byte
	Change Change
	Commit Timestamp // 0 for the reader's own write, Latest for another's uncommitted one
}

// Span is the keys in [Start, End), and a direction.
type Span struct {
	Start, End []byte
	Reverse    bool
}

// Scan appends the first rows of span to dst, up to limit. If more is true the
// span may hold others beyond the last, and at least one row was appended.
func (s *Versions) Scan(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	if !span.Reverse {
		return s.scanPages(dst, span, limit, r)
	}
	return s.scanner(dst, limit, r).read(s, span)
}

// ScanFrozen is Scan of a store that has no Versions of its own, at a snapshot.
func ScanFrozen(disk *storage.Frozen, spills *Spills, dst []Row, span Span, limit int, at Timestamp) (rows []Row, more bool, err error) {
	s := &Versions{disk: disk.Store(), spills: spills}
	return s.scanner(dst, limit, &Reader{At: at}).read(s, span)
}

// Disk returns where the versions are kept.
func (s *Versions) Disk() *storage.Store { return s.disk }

func (s *Versions) scanner(dst []Row, limit int, r *Reader) *scanner {
	return &scanner{reader: r, decoder: decoder{spills: s.spills}, rows: dst, room: limit}
}

// read is Scan from Pebble. An iterator steps over deleted keys before it returns,
// so each part of the span between two gaps gets its own.
func (sc *scanner) read(s *Versions, span Span) (rows []Row, more bool, err error) {
	for rest := span; !more && !rest.isEmpty(); {
		var part Span
		part, rest = s.gaps.split(rest, sc.reader)
		if part.isEmpty() {
			continue
		}
		more, err = sc.readPart(s.disk, part)
		if err != nil {
			return sc.rows, false, err
		}
	}
	if sc.slow {
		err = s.findGaps(sc.slowPart(span), sc.reader.At)
	}
	return sc.rows, more, err
}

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
	if !more {
		sc.slow = sc.slow || sc.countsSteps() && sc.steps+stepsOf(sc.it)-sc.stepsAtRow > minGapSteps
	}
	sc.steps += stepsOf(sc.it) + iteratorSteps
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
	case span.Reverse:
		span.Start = []byte(after(rows[sc.fastRows].Key))
	default:
		span.End = rows[sc.fastRows].Key
	}
	return span
}

type scanner struct {
	decoder
	it     storage.Iterator
	reader *Reader

	rows   []Row
	room   int // rows still wanted
	bytes  int
	arena  []byte
	key    []byte // the key being decided
	target []byte

	allocated int  // bytes of all arenas
	unsettled bool // some key has a version that is running, or that is too new for the reader

	emitted    int
	steps      int  // of the iterators that are closed
	stepsAtRow int  // of all iterators, at the last row
	fastRows   int  // how many rows came few steps after the one before
	slow       bool // the next did not
}

func (sc *scanner) full() bool { return sc.room == 0 || sc.bytes >= maxBatchBytes }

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
	sc.arena = append(append(sc.arena, key...), v.Change...)
	middle, end := start+len(key), len(sc.arena)
	row := Row{sc.arena[start:middle:middle], sc.arena[middle:end:end], v.Commit}
	if v.Spill != nil && v.Spill != sc.reader.Own {
		row.Commit = Latest
	}
	sc.rows = append(sc.rows, row)
	sc.room--
	sc.emitted++
	sc.bytes += size
}

func (sc *scanner) forward() (more bool) {
	it := sc.it
	decided, steps := false, 0
	for ok := it.First(); ok; {
		key, stamp := storage.SplitVersioned(it.Key())
		if !bytes.Equal(key, sc.key) {
			sc.key, steps = append(sc.key[:0], key...), 0
		} else if decided {
			ok = it.NextPrefix()
			continue
		}
		v := sc.decode(stamp, it.Value())
		decided = sc.reader.sees(&v)
		sc.unsettled = sc.unsettled || v.Spill != nil || !decided && v.Change != nil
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

func (sc *scanner) countsSteps() bool { return !sc.slow && sc.emitted <= gapRows }

// stepsOf returns how many entries an iterator has moved over, Pebble's tombstones included.
func stepsOf(it storage.Iterator) int {
	stats := it.Stats()
	return stats.ForwardStepCount[pebble.InternalIterCall] + stats.ReverseStepCount[pebble.InternalIterCall]
}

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
				ok = it.Error() == nil && it.SeekLT(sc.versioned(Latest))
				break
			}
			if v := sc.decode(stamp, it.Value()); sc.reader.sees(&v) {
				change = append(change[:0], v.Change...)
				best, best.Change = v, change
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

// All visits every version in [start, end) that is not void. The bytes are good
// only during the call.
func (s *Versions) All(start, end []byte, visit func(key []byte, v Version) bool) error {
	it, err := s.disk.Range(start, end)
	if err != nil {
		return err
	}
	d := decoder{spills: s.spills}
	for ok := it.First(); ok; ok = it.Next() {
		key, stamp := storage.SplitVersioned(it.Key())
		if v := d.decode(stamp, it.Value()); v.Change != nil && !visit(key, v) {
			break
		}
	}
	return it.Close()
}

func (s Span) isEmpty() bool { return bytes.Compare(s.Start, s.End) >= 0 }

// Precedes reports whether a scan of the span meets a before b.
func (s Span) Precedes(a, b []byte) bool {
	if s.Reverse {
		a, b = b, a
	}
	return bytes.Compare(a, b) < 0
}

// Cut divides the span into the part that a scan reads up to and including last,
// and the rest.
func (s Span) Cut(last []byte) (read, rest Span) {
	if s.Reverse {
		return Span{last, s.End, true}, Span{s.Start, last, true}
	}
	next := append(last[:len(last):len(last)], 0)
	return Span{s.Start, next, false}, Span{next, s.End, false}
}

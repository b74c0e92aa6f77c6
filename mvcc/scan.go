package mvcc

import (
	"slices"

	"github.com/txdb/txdb/storage"
)

// Row is a live key as a reader sees it. Its bytes are never reused.
type Row struct {
	Key    []byte
	Change Change
	Commit Timestamp // 0 for the reader's own write, Latest for another's uncommitted one
}

// Scan appends the first rows of span to dst, up to limit. If more is true the
// span may hold others beyond the last, and at least one row was appended.
func (vs *Versions) Scan(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	if vs.HasDoubts() && vs.HasDoubtsIn(span) {
		return vs.scanUpToDoubt(dst, span, limit, r)
	}
	if !span.Reverse {
		return vs.scanPages(dst, span, limit, r)
	}
	if rows, cached := vs.readShortSpan(dst, span, r); cached {
		slices.Reverse(rows[len(dst):])
		wanted := len(dst) + limit
		return rows[:min(len(rows), wanted)], len(rows) > wanted, nil
	}
	return vs.scanner(dst, limit, r).read(vs, span)
}

// readShortSpan appends all rows of span to dst, in ascending order, if they are few and one page has them.
func (vs *Versions) readShortSpan(dst []Row, span Span, r *Reader) (rows []Row, cached bool) {
	const fillIfMissing = false
	p, _ := vs.pages.open(span, fillIfMissing)
	if span.isEmpty() || p.end < borrowString(span.End) || p.newest > r.At {
		return dst, false
	}
	rows, end := p.read(dst, span, PageRows, r)
	return rows, end == borrowString(span.End)
}

// ScanFrozen is Scan at a snapshot, without caches, of a store that has no Versions of its own.
func ScanFrozen(disk *storage.Frozen, spills *Spills, dst []Row, span Span, limit int, at Timestamp) (rows []Row, more bool, err error) {
	vs := &Versions{disk: disk.Store(), spills: spills, memory: &memory{}}
	return vs.scanner(dst, limit, &Reader{At: at}).read(vs, span)
}

// All visits every version in [start, end) that is not void. The bytes are valid
// only during the call.
func (vs *Versions) All(start, end []byte, visit func(key []byte, v Version) bool) error {
	if vs.HasDoubtsIn(Span{Start: start, End: end}) {
		return vs.doubts.refusal
	}
	it, err := vs.disk.Range(start, end)
	if err != nil {
		return err
	}
	d := decoder{spills: vs.spills}
	for ok := it.First(); ok; ok = it.Next() {
		key, stamp := storage.SplitVersioned(it.Key())
		if v := d.decode(stamp, it.Value()); v.Change != nil && !visit(key, v) {
			break
		}
	}
	return it.Close()
}

// scanPages is Scan for a forward span. It reads from the page cache where it can, and
// fills that if the batch is large. It goes on until it has a row or the span ends.
func (vs *Versions) scanPages(dst []Row, span Span, limit int, r *Reader) (rows []Row, more bool, err error) {
	rows = dst
	for len(rows) == len(dst) && !span.isEmpty() {
		var end string // the keys below it have been read
		p, pending := vs.pages.open(span, limit >= PageRows && !vs.isUncached)
		switch {
		case pending != nil:
			rows, end, err = vs.fillPage(pending, dst, Span{Start: span.Start, End: []byte(p.end)}, limit, r)
		case p.end == "" || p.newest > r.At: // there is no page, or it is too new for the reader
			return vs.scanner(dst, limit, r).read(vs, span)
		default:
			rows, end = p.read(dst, span, limit, r)
		}
		more = end < borrowString(span.End)
		if err != nil || !more {
			return rows, false, err
		}
		if len(rows) == len(dst) {
			span.Start = []byte(end)
		}
	}
	return rows, more, nil
}

// fillPage reads the first rows of span from the store, both into dst and into a pending
// page, which it closes. It has then read the keys below end.
func (vs *Versions) fillPage(pending *page, dst []Row, span Span, limit int, r *Reader) (rows []Row, end string, err error) {
	cacheableEnd := pending.start
	defer func() { vs.pages.close(pending, cacheableEnd) }()

	// The page needs the newest commit among its own rows only.
	newestBefore := r.Newest
	r.Newest = 0
	sc := vs.scanner(dst, limit, r)
	rows, more, err := sc.read(vs, span)
	pending.newest = r.Newest
	r.Newest = max(r.Newest, newestBefore)

	end = borrowString(span.End)
	if more {
		end = keyAfter(rows[len(rows)-1].Key)
	}
	if err == nil && !sc.uncacheable {
		cacheableEnd = end
		pending.rows = slices.Clone(rows[len(dst):])
		pending.bytes = pageBytes + sc.allocated + len(pending.rows)*rowBytes
		pending.patchCredit = patchesPerRead
	}
	return rows, end, err
}

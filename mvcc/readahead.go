package mvcc

import (
	"bytes"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// readAheadPages is how many batches make a scan long, and how many pages are then filled
// at a time. Those pages are called a window.
const readAheadPages = 16

// ReadAhead fills the pages that a long forward scan is about to want, on another
// core. It only warms the cache, as another reader of the span would, so it cannot
// change what the scan sees. The zero value is ready. It must be closed before
// the scan's snapshot is given up.
type ReadAhead struct {
	batches int
	start   []byte      // of the window being filled
	end     chan []byte // yields the window's end, or nil if going on is no use
}

// Before announces that the scan will now read up to limit rows from the start of rest.
func (a *ReadAhead) Before(vs *Versions, rest Span, limit int, at Timestamp) {
	if rest.Reverse || limit < PageRows || vs.isUncached {
		return
	}
	a.batches++
	if a.batches == readAheadPages {
		a.begin(vs, rest, limit, at)
	}
	// Once the scan enters the window that is being filled, start on the next.
	if a.end != nil && bytes.Compare(rest.Start, a.start) >= 0 {
		end := <-a.end
		a.end = nil
		if end != nil {
			a.begin(vs, Span{Start: end, End: rest.End}, limit, at)
		}
	}
}

func (a *ReadAhead) begin(vs *Versions, span Span, limit int, at Timestamp) {
	end := make(chan []byte, 1)
	a.start = span.Start
	a.end = end
	go func() { end <- vs.warm(span, limit, at) }()
}

// Close waits for the window being filled.
func (a *ReadAhead) Close() {
	if a.end != nil {
		<-a.end
		a.end = nil
	}
}

// warm makes sure that the first pages of span are cached, and returns where they end. It returns
// nil at the end of the span, and if a page cannot be kept. Errors are left for the scan to meet.
func (vs *Versions) warm(span Span, limit int, at Timestamp) []byte {
	const fillIfMissing = true
	var rows []Row
	for range readAheadPages {
		p, pending := vs.pages.open(span, fillIfMissing)
		if pending != nil {
			rows, _, _ = vs.fillPage(pending, rows[:0], Span{Start: span.Start, End: []byte(p.end)}, limit, &Reader{At: at})
			p, _ = vs.pages.open(span, !fillIfMissing)
		}
		if p.end == "" || p.end >= borrowString(span.End) {
			return nil
		}
		span.Start = []byte(p.end)
	}
	return span.Start
}

// probedPageRows is the size of the pages that FillPageAt makes.
const probedPageRows = 256

// FillPageAt caches the rows of a table or index from start on, for the short scans that may follow there. It reports
// whether it had to read them. Like a ReadAhead, it leaves errors for those scans to meet.
func (vs *Versions) FillPageAt(start []byte, at Timestamp) (read bool) {
	fillIfMissing := !vs.isUncached
	p, pending := vs.pages.open(Span{Start: start, End: storage.PrefixEnd(keyspace.RelationOf(start))}, fillIfMissing)
	if pending != nil {
		_, _, _ = vs.fillPage(pending, nil, Span{Start: start, End: []byte(p.end)}, probedPageRows, &Reader{At: at})
	}
	return pending != nil
}

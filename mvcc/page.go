package mvcc

import (
	"slices"
	"sort"
	"unsafe"
)

const (
	// What a page and each of its rows cost beyond keys and values.
	pageBytes = 256
	rowBytes  = int(unsafe.Sizeof(Row{}))

	// patchesPerRead is how many writes a page takes as patches after each read. One that
	// is written more often than that is not worth keeping.
	patchesPerRead = 8
	// maxPatches is how many patches a page has before the older half is merged into its rows.
	maxPatches = 16
)

// page is the live rows of the keys in [start, end), for every snapshot from
// newest on. Once it has been read, the elements of its slices never change, so
// a copy of the struct can be used without a mutex.
type page struct {
	start, end string
	newest     Timestamp
	rows       []Row
	// patches are later writes, deletions too, with those of one key in commit order.
	// A read applies those that its snapshot holds.
	patches []patch

	bytes       int
	patchBytes  int // the part of bytes that patches have added
	patchCredit int // how many more patches it takes before it is read again

	// A page that was made from a spill has these in place of rows, until it is first read.
	loadedBy *Spill
	loaded   packed
}

// patch is a write to a page.
type patch struct {
	Row
	at int // how many of the page's rows lie below it
}

// loadedPage returns the page of a chunk of spilled writes.
func loadedPage(spill *Spill, chunk packed, writes []*Write) *page {
	return &page{
		start:    string(writes[0].Key),
		end:      keyAfter(writes[len(writes)-1].Key),
		bytes:    pageBytes + cap(chunk) + len(writes)*rowBytes,
		loadedBy: spill,
		loaded:   chunk,
	}
}

// unpack makes the rows of a loadedPage whose spill has committed.
func (p *page) unpack(commit Timestamp) {
	count := (p.bytes - pageBytes - cap(p.loaded)) / rowBytes // as loadedPage counted them
	p.rows = make([]Row, 0, count)
	var w Write
	for rest := p.loaded; len(rest) > 0; {
		rest = rest.next(&w)
		if w.Change.Live() && borrowString(w.Key) < p.end {
			p.rows = append(p.rows, Row{w.Key, w.Change, commit})
		}
	}
	p.newest = commit
	p.loadedBy = nil
	p.loaded = nil
}

// search returns how many rows lie below key.
func search(rows []Row, key string) int {
	switch {
	case len(rows) == 0 || key <= borrowString(rows[0].Key):
		return 0
	case key > borrowString(rows[len(rows)-1].Key):
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return borrowString(rows[i].Key) >= key })
}

// worthPatching reports whether a write should be patched in, rather than drop the page.
func (p *page) worthPatching() bool { return p.patchCredit > 0 && p.patchBytes < p.bytes/2 }

// patch adds a committed write, and returns by how much the page grew.
func (p *page) patch(w *Write, commit Timestamp) int {
	if len(p.patches) == maxPatches {
		p.mergeOlderPatches()
	}
	copied := slices.Concat(w.Key, w.Change)
	keyEnd := len(w.Key)
	row := Row{Key: copied[:keyEnd:keyEnd], Change: copied[keyEnd:], Commit: commit}
	p.patches = append(p.patches, patch{row, search(p.rows, borrowString(row.Key))})
	size := rowBytes + len(copied)
	p.bytes += size
	p.patchBytes += size
	p.patchCredit--
	return size
}

// mergeOlderPatches leaves the later half apart, for the snapshots that are older than it.
func (p *page) mergeOlderPatches() {
	p.rows = slices.Clone(p.rows)
	for _, old := range p.patches[:maxPatches/2] {
		p.rows = apply(p.rows, 0, old.Row)
		p.newest = max(p.newest, old.Commit)
	}
	p.patches = slices.Clone(p.patches[maxPatches/2:])
	for i := range p.patches {
		p.patches[i].at = search(p.rows, borrowString(p.patches[i].Key))
	}
}

// apply puts a write into rows[from:], which is sorted.
func apply(rows []Row, from int, write Row) []Row {
	i := from + search(rows[from:], borrowString(write.Key))
	j := i
	if i < len(rows) && borrowString(rows[i].Key) == borrowString(write.Key) {
		j++
	}
	if write.Change.Live() {
		return slices.Replace(rows, i, j, write)
	}
	return slices.Delete(rows, i, j)
}

// read appends to dst the first rows of span, up to limit. It has then read the keys below end.
func (p *page) read(dst []Row, span Span, limit int, r *Reader) (rows []Row, end string) {
	start := borrowString(span.Start)
	end = min(p.end, borrowString(span.End))
	first := 0
	if start != p.start { // a long scan needs no search, which would wait for the keys' memory
		first = search(p.rows, start)
	}
	found := p.rows[first:]
	if len(found) > limit {
		end = min(end, borrowString(found[limit].Key))
		found = found[:limit]
	}
	if end != p.end {
		found = found[:search(found, end)]
	}
	rows = append(dst, found...)
	r.Newest = max(r.Newest, p.newest)
	for i := range p.patches {
		w := &p.patches[i]
		if w.at < first || w.at > first+len(found) || w.Commit > r.At { // positions spare most reads of a key
			continue
		}
		if key := borrowString(w.Key); start <= key && key < end {
			rows = apply(rows, len(dst), w.Row)
			r.Newest = max(r.Newest, w.Commit)
		}
	}
	if full := len(dst) + limit; len(rows) > full { // patches have inserted rows
		end = borrowString(rows[full].Key)
		rows = rows[:full]
	}
	return rows, end
}

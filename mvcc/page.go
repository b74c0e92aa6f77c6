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

	// writesPerRead is how many writes a page is kept up to date through without being read.
	writesPerRead = 8
	maxPatches    = 16
)

// page is the live rows of the keys in [start, end), for every snapshot from
// newest on. Once it has been read, the elements of its slices never change, so
// a copy can be used without a lock.
type page struct {
	start, end string
	newest     Timestamp
	rows       []Row
	// patches are later writes, deletions too, with those of one key in commit order.
	patches           []Row
	bytes, patchBytes int // patchBytes is the part of bytes that writes have added
	credit            int // writes that it is still worth patching in
	// A page made from a spill has these in place of rows, until it is first read.
	loadedBy *Spill
	loaded   packed
}

func loadedPage(spill *Spill, chunk packed, writes []*Write) *page {
	return &page{
		start: string(writes[0].Key), end: after(writes[len(writes)-1].Key),
		loadedBy: spill, loaded: chunk, bytes: pageBytes + cap(chunk) + len(writes)*rowBytes,
	}
}

// unpack makes the rows of a page whose spill has committed.
func (p *page) unpack(commit Timestamp) {
	p.rows = make([]Row, 0, (p.bytes-pageBytes-cap(p.loaded))/rowBytes)
	var w Write
	for rest := p.loaded; len(rest) > 0; {
		rest = rest.next(&w)
		if w.Change.Live() {
			p.rows = append(p.rows, Row{w.Key, w.Change, commit})
		}
	}
	p.newest, p.loadedBy, p.loaded = commit, nil, nil
}

// after returns the least key above key.
func after(key []byte) string { return string(key) + "\x00" }

// search returns how many rows lie below key.
func search(rows []Row, key string) int {
	switch {
	case len(rows) == 0 || key <= view(rows[0].Key):
		return 0
	case key > view(rows[len(rows)-1].Key):
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return view(rows[i].Key) >= key })
}

// patch adds a committed write, and returns by how much the page grew.
func (p *page) patch(w *Write, commit Timestamp) int {
	if len(p.patches) == maxPatches {
		// The later half stays apart, for the snapshots that are still older.
		p.rows = slices.Clone(p.rows)
		for _, old := range p.patches[:maxPatches/2] {
			p.rows, p.newest = apply(p.rows, 0, old), max(p.newest, old.Commit)
		}
		p.patches = slices.Clone(p.patches[maxPatches/2:])
	}
	both := slices.Concat(w.Key, w.Change)
	p.patches = append(p.patches, Row{both[:len(w.Key):len(w.Key)], both[len(w.Key):], commit})
	size := rowBytes + len(both)
	p.bytes, p.patchBytes, p.credit = p.bytes+size, p.patchBytes+size, p.credit-1
	return size
}

// apply puts a write into rows[from:], which is sorted.
func apply(rows []Row, from int, write Row) []Row {
	i := from + search(rows[from:], view(write.Key))
	j := i
	if i < len(rows) && view(rows[i].Key) == view(write.Key) {
		j++
	}
	if write.Change.Live() {
		return slices.Replace(rows, i, j, write)
	}
	return slices.Delete(rows, i, j)
}

// read appends the first rows of span, up to limit, and says how far it has read.
func (p *page) read(dst []Row, span Span, limit int, r *Reader) (rows []Row, end string) {
	start, end := view(span.Start), min(p.end, view(span.End))
	found := p.rows[search(p.rows, start):search(p.rows, end)]
	if len(found) > limit {
		found, end = found[:limit], view(found[limit].Key)
	}
	rows, r.Newest = append(dst, found...), max(r.Newest, p.newest)
	for _, w := range p.patches {
		if key := view(w.Key); w.Commit <= r.At && start <= key && key < end {
			rows, r.Newest = apply(rows, len(dst), w), max(r.Newest, w.Commit)
		}
	}
	if full := len(dst) + limit; len(rows) > full {
		rows, end = rows[:full], view(rows[full].Key)
	}
	return rows, end
}

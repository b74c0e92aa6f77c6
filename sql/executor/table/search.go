package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/txn"
)

// A query of inverted indexes is answered by streams of rows in the table's order. The entries of one term are such a stream
// as they are stored. A conjunction lets its streams overtake each other, so a rare term spares reading a common one.
// Anything else is sorted, within work_mem.
//
// The entries are read like any others, so SSI marks them and two-phase locking locks them. A row can only come to meet
// the query by gaining an entry where one was looked for. A row that met it was itself read.

// posting is a row that an entry leads to.
type posting struct {
	place   txn.Place
	columns []byte // of its key
}

// stream yields postings in order.
type stream interface {
	// seek returns the first posting whose columns are at least from, which never decreases. The bytes last until the next call.
	seek(from []byte) (_ posting, found bool, _ error)
	close()
}

// Searcher reads a table's inverted indexes.
type Searcher struct {
	View     *txn.View
	Table    *catalog.Relation
	Budget   spill.Budget
	ForWrite bool
}

// Each visits, in the table's order and once each, the rows whose terms meet a query other than Everything. The key's bytes are reused.
func (s *Searcher) Each(q terms.Query, visit func(txn.Place, []byte) error) error {
	var key []byte
	return s.drain(q, func(p posting) error {
		key = append(appendPrefix(key[:0], s.Table.FileNode), p.columns...)
		return visit(p.place, key)
	})
}

func (s *Searcher) drain(q terms.Query, visit func(posting) error) error {
	rows, err := s.open(q)
	if err != nil {
		return err
	}
	defer rows.close()
	var next []byte
	for {
		p, found, err := rows.seek(next)
		if !found || err != nil {
			return err
		}
		next = append(append(next[:0], p.columns...), 0)
		if err := visit(p); err != nil {
			return err
		}
	}
}

func (s *Searcher) open(q terms.Query) (stream, error) {
	switch q.Op {
	case terms.Term:
		span := s.span(q)
		return &termStream{view: s.View, span: span, term: span.Start}, nil
	case terms.And:
		var all intersection
		for _, arg := range q.Args {
			rows, err := s.open(arg)
			if err != nil {
				all.close()
				return nil, err
			}
			all = append(all, rows)
		}
		return all, nil
	}
	sorted := &sortedStream{sorter: spill.NewSorter(s.Budget), min: max(q.Min, 1)}
	if err := s.collect(q, sorted.add); err != nil {
		sorted.close()
		return nil, err
	}
	return sorted, nil
}

func (s *Searcher) span(q terms.Query) txn.Span {
	start, end := q.Bounds()
	return txn.Span{Place: placeOfAll(s.Table), Start: start, End: end, ForWrite: s.ForWrite}
}

// collect visits the postings of a query in any order, and once for each alternative that they meet.
func (s *Searcher) collect(q terms.Query, visit func(posting) error) error {
	switch q.Op {
	case terms.Term, terms.Span:
		return s.View.Scan(s.span(q), func(e txn.Entry) error {
			if q.Keep != nil && !q.Keep(e.Key[len(q.Prefix):]) {
				return nil
			}
			return visit(posting{e.Place, rowColumns(e)})
		})
	case terms.And:
		return s.drain(q, visit)
	}
	for _, arg := range q.Args {
		each := s.collect
		if arg.Min > 1 {
			each = s.drain
		}
		if err := each(arg, visit); err != nil {
			return err
		}
	}
	return nil
}

// The sizes of a termStream's batches. They grow while they are used, and are small while most is skipped.
const minBatch, maxBatch = 8, 256

// termStream reads the entries of one term.
type termStream struct {
	view       *txn.View
	span       txn.Span
	term       []byte
	batch      []posting
	seeks      int // since the batch was read
	isComplete bool
}

var errBatchFull = errors.New("the batch is full")

func (t *termStream) seek(from []byte) (posting, bool, error) {
	t.seeks++
	for len(t.batch) > 0 && bytes.Compare(t.batch[0].columns, from) < 0 {
		t.batch = t.batch[1:]
	}
	if len(t.batch) == 0 && !t.isComplete {
		if err := t.read(from); err != nil {
			return posting{}, false, err
		}
	}
	if len(t.batch) == 0 {
		return posting{}, false, nil
	}
	return t.batch[0], true, nil
}

func (t *termStream) read(from []byte) error {
	t.span.Start = slices.Concat(t.term, from)
	t.span.Limit = min(max(2*t.seeks, minBatch), maxBatch)
	t.seeks = 0
	err := t.view.Scan(t.span, func(e txn.Entry) error {
		t.batch = append(t.batch, posting{e.Place, e.Key[len(t.term):]})
		if len(t.batch) == t.span.Limit {
			return errBatchFull
		}
		return nil
	})
	if errors.Is(err, errBatchFull) {
		return nil
	}
	t.isComplete = true
	return err
}

func (*termStream) close() {}

// intersection has the postings that all its streams have.
type intersection []stream

func (all intersection) seek(from []byte) (p posting, found bool, err error) {
	for i, agreed := 0, 0; agreed < len(all); i = (i + 1) % len(all) {
		p, found, err = all[i].seek(from)
		if !found || err != nil {
			return p, false, err
		}
		if !bytes.Equal(p.columns, from) {
			from = bytes.Clone(p.columns)
			agreed = 0
		}
		agreed++
	}
	return p, true, nil
}

func (all intersection) close() {
	for _, rows := range all {
		rows.close()
	}
}

// sortedStream has the postings that were added at least min times.
type sortedStream struct {
	sorter  *spill.Sorter
	min     int
	current posting
	count   int // of current, so far
}

func (s *sortedStream) add(p posting) error {
	var place [2]byte
	binary.BigEndian.PutUint16(place[:], uint16(p.place))
	return s.sorter.Add(p.columns, place[:])
}

func (s *sortedStream) seek(from []byte) (posting, bool, error) {
	for s.count < s.min || bytes.Compare(s.current.columns, from) < 0 {
		columns, place, ok, err := s.sorter.Next()
		if !ok || err != nil {
			return posting{}, false, err
		}
		if !bytes.Equal(columns, s.current.columns) {
			s.current = posting{txn.Place(binary.BigEndian.Uint16(place)), append(s.current.columns[:0], columns...)}
			s.count = 0
		}
		s.count++
	}
	return s.current, true, nil
}

func (s *sortedStream) close() { s.sorter.Close() }

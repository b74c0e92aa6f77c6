package operator

import (
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/txn"
)

// arm is one of the ways in which a scan of an OR finds rows: the ranges of a btree, or a search of inverted indexes.
type arm struct {
	*plan.Scan
	ranges *table.Ranges
	search queryFunc
	query  terms.Query
}

func (p *Program) arm(n *plan.Scan) *arm {
	if n.Search != nil {
		return &arm{Scan: n, search: p.searchQuery(n.Search)}
	}
	return &arm{Scan: n, ranges: table.NewRanges(&p.Compiler, n)}
}

// evaluate computes what the arm looks for. ok is false if it rules out no row. An error in
// a value is left to the scan's filter, which raises it only for a row that gets so far.
func (a *arm) evaluate() (ok bool, err error) {
	if a.search != nil {
		a.query, err = a.search()
		return err == nil && !a.query.IsEverything(), err
	}
	err = a.ranges.Evaluate()
	if eval.Deferrable(err) {
		return false, nil
	}
	return err == nil, err
}

// each visits the key of each row that the arm finds. The bytes are reused.
func (a *arm) each(searcher *table.Searcher, visit func(txn.Place, []byte) error) error {
	if a.search != nil {
		return searcher.Each(a.query, visit)
	}
	var key []byte
	entry := func(e txn.Entry) error {
		if a.Index.Clustered() {
			return visit(e.Place, e.Key)
		}
		var place txn.Place
		place, key, _ = table.ReadEntry(searcher.Table, e.Value, key)
		return visit(place, key)
	}
	return a.ranges.Each(searcher.View, func(span txn.Span) error {
		span.ForWrite = searcher.ForWrite
		if span.End != nil {
			return searcher.View.Scan(span, entry)
		}
		if a.Index.Clustered() { // the fetch tells whether there is such a row
			return visit(span.Place, span.Start)
		}
		e, found, err := searcher.View.Get(span.Place, span.Start, span.ForWrite)
		if !found || err != nil {
			return err
		}
		return entry(e)
	})
}

// eachInArms visits, in the table's order and once each, the keys that any arm finds.
func (s *scanner) eachInArms(searcher *table.Searcher, visit func(txn.Place, []byte) error) error {
	keys := spill.NewSorter(searcher.Budget)
	defer keys.Close()
	var encoded [2]byte
	add := func(place txn.Place, key []byte) error {
		binary.BigEndian.PutUint16(encoded[:], uint16(place))
		return keys.Add(key, encoded[:])
	}
	for _, a := range s.arms {
		if err := a.each(searcher, add); err != nil {
			return err
		}
	}
	var last keyChange
	return keys.Each(func(key, place []byte) error {
		if !last.differs(key) {
			return nil
		}
		return visit(txn.Place(binary.BigEndian.Uint16(place)), key)
	})
}

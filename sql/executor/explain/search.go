package explain

import (
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// search describes a search of inverted indexes, in the words that PostgreSQL has for a bitmap.
func (d *describer) search(s *plan.Search) *entry {
	if indexes := s.Indexes(); len(indexes) == 1 {
		e := &entry{kind: "Bitmap Index Scan", target: " on " + types.QuoteIdent(indexes[0].Name), index: indexes[0].Name, step: true}
		e.add("Index Cond", d.condition(s.Condition))
		return e
	}
	e := &entry{kind: "BitmapAnd", step: true}
	if s.Op == plan.Or {
		e.kind = "BitmapOr"
	}
	for _, arg := range s.Args {
		e.children = append(e.children, d.search(arg))
	}
	return e
}

// arms describes the ways in which the scan of an OR finds its rows.
func (d *describer) arms(arms []*plan.Scan) *entry {
	all := &entry{kind: "BitmapOr", step: true}
	for _, arm := range arms {
		if arm.Search != nil {
			all.children = append(all.children, d.search(arm.Search))
			continue
		}
		e := &entry{kind: "Bitmap Index Scan", target: " on " + types.QuoteIdent(arm.Index.Name), index: arm.Index.Name, step: true}
		e.add("Index Cond", d.condition(arm.Range.Served...))
		all.children = append(all.children, e)
	}
	return all
}

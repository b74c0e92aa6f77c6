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

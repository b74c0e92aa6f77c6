package optimize

import (
	"regexp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/types"
)

// virtualScan plans a sequence or a system table. Their rows are computed on demand, so it passes on a key if the table can use one.
func (o *optimizer) virtualScan(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) plan.Node {
	filters = suitingCollator(filters, nil)
	switch {
	case s.Table.System == nil: // a sequence
		return withEstimates(s, 1, 1)
	case o.matchSystemKey(s, filters, own):
		return withEstimates(s, 1, seekCost)
	case o.matchRelationName(s, filters, own):
		return withEstimates(s, guessedListLength, guessedListLength*seekCost)
	}
	return withEstimates(s, guessedRows*o.selectivity(filters), guessedRows*seekCost)
}

// matchSystemKey looks for a filter that fixes a key of a system table, and records it in s.
func (o *optimizer) matchSystemKey(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) bool {
	t := s.Table
	for _, name := range t.System.Keyed {
		for _, e := range filters {
			key := o.columns.Ref(t.Col(t.ColumnIndex(name)))
			m, ok := equalTo(e, key, own)
			if !ok {
				m, ok = matchedExactly(e, key)
			}
			if ok && m.Value != nil {
				s.KeyColumn = name
				s.Range.Equal = []plan.Match{m}
				return true
			}
		}
	}
	return false
}

var literalPattern = regexp.MustCompile(`^\^(?:(\w+)|\((\w+)\))\$$`)

// matchedExactly finds the one value of key that can match a regular expression such as ^name$ or ^(name)$.
func matchedExactly(e, key *plan.Expr) (plan.Match, bool) {
	if e.Op != plan.Call || e.Func.Name != "~" || len(e.Args) != 2 || key.Type.Category != types.CategoryString {
		return plan.Match{}, false
	}
	pattern := e.Args[1]
	if !isKeyOperand(e.Args[0], key) || !isConst(pattern) || pattern.Value.IsNull() {
		return plan.Match{}, false
	}
	groups := literalPattern.FindStringSubmatch(pattern.Value.Str())
	if groups == nil {
		return plan.Match{}, false
	}
	return plan.Match{Value: plan.Constant(key.Type, types.NewString(groups[1]+groups[2]))}, true
}

// matchRelationName looks for a filter on a column that holds the names of relations, and records it in s.
// Testing the names first spares computing the rows of all other relations.
func (o *optimizer) matchRelationName(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) bool {
	t := s.Table
	for _, name := range t.System.RelationKeys {
		key := o.columns.Ref(t.Col(t.ColumnIndex(name)))
		for _, e := range filters {
			if !isNameFilter(e, key) {
				continue
			}
			s.KeyColumn = name
			s.NameFilter = e
			if e.Func.Name == "~~" && isKeyOperand(e.Args[0], key) && isFixed(e.Args[1], own) {
				s.NamePattern = e.Args[1]
			}
			return true
		}
	}
	return false
}

// nameOperators holds equality, LIKE, ILIKE and the matches of regular expressions.
var nameOperators = []string{"=", "~~", "~~*", "~", "~*"}

// isNameFilter reports whether e applies one of nameOperators, and depends on the column key alone.
func isNameFilter(e, key *plan.Expr) bool {
	if e.Op != plan.Call || !slices.Contains(nameOperators, e.Func.Name) || len(e.Args) != 2 {
		return false
	}
	return e.Cols().Has(key.Col) && e.Cols().SubsetOf(key.Cols()) && !e.Volatile() && !e.HasSubquery()
}

package optimize

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

// guessedSearchSelectivity is that of a condition such as @> or @@, which statistics say nothing about.
const guessedSearchSelectivity = 0.005

// searchMatcher turns a scan's conditions into a search of its table's inverted indexes.
type searchMatcher struct {
	o       *optimizer
	indexes []*plan.Index
	own     plan.ColSet
	// samples says that only a few rows are wanted. Another scan may then do better, so a sample is worth testing.
	samples bool
}

// searchScan returns the scan that finds its rows in inverted indexes, or nil if none applies.
func (o *optimizer) searchScan(base plan.Scan, filters []*plan.Expr, own plan.ColSet, r request, tableRows float64) *plan.Scan {
	m := searchMatcher{o: o, own: own, samples: r.rows > 0}
	for _, ix := range base.Table.Indexed {
		if ix.Inverted() && !ix.Outdated && o.canRead(ix, filters) {
			m.indexes = append(m.indexes, ix)
		}
	}
	if m.indexes == nil {
		return nil
	}
	base.Search = m.allOf(filters)
	if base.Search == nil {
		return nil
	}
	base.Entries = tableRows * base.Search.Fraction
	base.Startup = 2 * rangeCost(tableRows)
	base.Cost = base.Startup + tableRows*entriesRead(base.Search) + base.Entries*fetchCost(tableRows)
	return &base
}

// isGuessed reports whether nothing shows that any row meets a search.
func isGuessed(s *plan.Search) bool {
	if s.Op == plan.Or {
		return every(s.Args, isGuessed)
	}
	return s.Guessed || slices.ContainsFunc(s.Args, isGuessed)
}

// entriesRead estimates the entries that a search reads for each row of the table.
func entriesRead(s *plan.Search) float64 {
	if s.Index != nil {
		return s.Fraction
	}
	var total float64
	for _, arg := range s.Args {
		total += entriesRead(arg)
	}
	return total
}

// allOf returns the search for those of some conditions that are worth looking up, or nil.
func (m searchMatcher) allOf(conditions []*plan.Expr) *plan.Search {
	var found []*plan.Search
	for _, e := range conditions {
		if s := m.match(e); s != nil {
			found = append(found, s)
		}
	}
	if len(found) == 0 {
		return nil
	}
	slices.SortStableFunc(found, func(a, b *plan.Search) int { return cmp.Compare(a.Fraction, b.Fraction) })
	all := &plan.Search{Op: plan.And}
	var served []*plan.Expr
	for _, s := range found {
		// The entries of a range of values must all be read, and that may cost more than the rows which it rules out.
		if !isBound(s) || s.Fraction <= found[0].Fraction*seekCost || slices.ContainsFunc(all.Args, boundsSameKey(s)) {
			all.Args = append(all.Args, s)
			served = append(served, s.Condition)
		}
	}
	if len(all.Args) == 1 {
		return all.Args[0]
	}
	all.Condition = plan.Conjunction(served)
	all.Fraction = min(found[0].Fraction, m.o.selectivity(served))
	if slices.ContainsFunc(all.Args, isBound) { // the two ends of a range are read as one span
		for _, s := range all.Args {
			s.Fraction = min(s.Fraction, m.boundsFraction(all.Args, s))
		}
	}
	return all
}

func isBound(s *plan.Search) bool {
	return s.Index != nil && s.Index.Terms[s.Key].Scheme == indexam.Whole && s.Operator != "=" && !s.Any
}

func boundsSameKey(s *plan.Search) func(*plan.Search) bool {
	return func(other *plan.Search) bool { return isBound(other) && other.Index == s.Index && other.Key == s.Key }
}

// boundsFraction estimates the rows within all the bounds that some searches put on the key of s.
func (m searchMatcher) boundsFraction(searches []*plan.Search, s *plan.Search) float64 {
	var bounds []*plan.Expr
	for _, other := range searches {
		if boundsSameKey(s)(other) {
			bounds = append(bounds, other.Condition)
		}
	}
	return m.o.selectivity(bounds)
}

// match returns the search for one condition, or nil.
func (m searchMatcher) match(e *plan.Expr) *plan.Search {
	switch e.Op {
	case plan.And:
		return m.allOf(e.Args)
	case plan.Or:
		either := &plan.Search{Op: plan.Or, Condition: e}
		for _, arm := range e.Args {
			s := m.match(arm)
			if s == nil {
				return nil
			}
			either.Args = append(either.Args, s)
			either.Fraction = min(1, either.Fraction+s.Fraction)
		}
		return either
	case plan.Call, plan.AnyOf:
		for _, ix := range m.indexes {
			for key := range ix.Keys {
				if s := m.matchKey(e, ix, key); s != nil {
					return s
				}
			}
		}
	}
	return nil
}

// commutators gives the operator that means the same once the operands are swapped.
var commutators = map[string]string{
	"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "@>": "<@", "<@": "@>", "&&": "&&", "-|-": "-|-", "~=": "~=",
	"<<": ">>", ">>": "<<", "<<=": ">>=", ">>=": "<<=", "@@": "@@", "@@@": "@@@", "%": "%", "<%": "%>", "<<%": "%>>",
}

// matchKey reads a condition as "key operator value", if the index serves that.
func (m searchMatcher) matchKey(e *plan.Expr, ix *plan.Index, i int) *plan.Search {
	if len(e.Args) != 2 || e.Func.OID != 0 || e.Func.Operator != 0 { // a user's operator may mean anything
		return nil
	}
	s := &plan.Search{Index: ix, Key: i, Operator: e.Func.Name, Value: e.Args[1], Any: e.Op == plan.AnyOf, Condition: e}
	scheme := ix.Terms[i].Scheme
	if scheme == indexam.Whole {
		if e.Func.Comparison == function.NotComparison {
			return nil
		}
		s.Operator = e.Func.Comparison.Operator()
	}
	key := m.o.fold(ix.Exprs[i])
	if !isKeyOperand(e.Args[0], key) {
		if s.Any || !isKeyOperand(e.Args[1], key) {
			return nil
		}
		s.Operator = commutators[s.Operator]
		s.Value = e.Args[0]
	}
	if !ix.Terms[i].Serves(s.Operator) || !isFixed(s.Value, m.own) || !comparesAsKey(e, ix, i) {
		return nil
	}
	if scheme == indexam.Whole {
		s.Fraction = m.o.conditionSelectivity(e)
	} else if m.samples || m.o.isCostlyToGuess(e) {
		s.Fraction, _ = m.o.sampledFraction(e)
	}
	if s.Fraction == 0 {
		s.Fraction = guessedSearchSelectivity
		s.Guessed = true
	}
	return s
}

// comparesAsKey reports whether a condition takes the same values to be equal, or in order, as a key's terms do.
func comparesAsKey(e *plan.Expr, ix *plan.Index, i int) bool {
	switch key := ix.Terms[i]; {
	case key.Scheme == indexam.Trigrams:
		// Trigrams are lowered by no language's own rules, such as Turkish and Lithuanian have for I.
		casing := e.Input.Collator()
		return key.Type != types.Citext && (casing == nil || casing.Equality() == nil && casing.Lower("IÌ") == "iì")
	case key.Scheme == indexam.Elements && (e.Args[0].Type.Elem == types.Bpchar) != (key.Type.Elem == types.Bpchar):
		return false
	case key.Scheme == indexam.Whole && isInequality(e.Func.Comparison):
		return e.Collator() == key.Collator
	default:
		return e.Collator().Equality() == key.Collator.Equality()
	}
}

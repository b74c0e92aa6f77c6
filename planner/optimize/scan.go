package optimize

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// scan picks the cheapest way to read a table.
func (o *optimizer) scan(n *plan.Scan, r request) plan.Node {
	t, filters := n.Table, o.finishConditions(r.filters)
	own := plan.Output(n)
	base := plan.Scan{Table: t, WillLock: n.WillLock, Impatient: n.Impatient, Filter: plan.Conjunction(filters), Needed: r.needed.Union(plan.ColsOf(filters...)).Intersect(own)}
	if t.Store == 0 {
		return o.systemScan(&base, filters, own)
	}
	var candidates []*plan.Scan
	for _, ix := range t.Indexed {
		if !ix.Clustered() && (ix.Outdated || slices.Contains(o.Unreadable, ix.OID) || !o.implies(filters, ix.Where)) {
			continue
		}
		s := new(base)
		s.Index, s.IndexOnly = ix, !ix.Clustered() && covers(ix, t, base.Needed)
		if o.IndexScan {
			s.Range = o.matchIndex(ix, filters, own)
		} else if !ix.Clustered() {
			continue
		}
		if findsOneRow(s) {
			return estimated(s, 1, entryCost(s)+seekCost)
		}
		candidates = append(candidates, s)
	}
	if !slices.ContainsFunc(candidates, func(s *plan.Scan) bool { return s.Index.Clustered() }) {
		candidates = append(candidates, &base)
	}
	total := max(1, o.tableStatistics(t.Relation).Rows)
	rows := total * o.selectivity(filters)
	var best *plan.Scan
	bestCost := math.Inf(1)
	for _, s := range candidates {
		if cost := o.costScan(s, r, total, rows); cost < bestCost {
			best, bestCost = s, cost
		}
	}
	return best
}

// costScan estimates s, turns it round if that gives the wanted order, and
// returns its cost together with that of any sort above it.
func (o *optimizer) costScan(s *plan.Scan, r request, total, rows float64) float64 {
	read, seeks := total*o.selectivity(s.Range.Served), 1.0
	partial := s.Index != nil && s.Index.Where != nil
	if partial {
		read *= o.share(s.Index.Where)
	}
	for _, m := range s.Range.Equal {
		if m.Any {
			seeks *= listLength(m.Value)
		}
	}
	ordered := indexProvides(s.Index, s.Range.Equal, false, r.order, s.Table)
	if !ordered && indexProvides(s.Index, s.Range.Equal, true, r.order, s.Table) {
		ordered, s.Reverse = true, true
	}
	cost := seeks*seekCost + read*entryCost(s)
	if len(s.Range.Served) == 0 && !partial {
		cost += minScanCost
		if !o.SeqScan && (len(r.order) == 0 || !ordered) {
			cost += disabledCost
		}
		if len(r.order) == 0 && s.Index != nil && !s.Index.Clustered() {
			return math.Inf(1) // rows with no order asked for come in the table's own
		}
	}
	estimated(s, rows, cost).Ordered = ordered && len(r.order) > 0
	switch {
	case !ordered:
		return cost + sortCost(rows)
	case r.rows > 0 && r.rows < rows:
		s.Limit = int(min(math.Ceil(r.rows*max(1, read/rows)), math.MaxInt32))
		s.Cost = seekCost + cost*r.rows/rows
	}
	return s.Cost
}

func entryCost(s *plan.Scan) float64 {
	if s.Index == nil || s.Index.Clustered() || s.IndexOnly {
		return 1
	}
	return 1 + seekCost
}

func findsOneRow(s *plan.Scan) bool {
	return s.Index.AlwaysUnique() && len(s.Range.Equal) == len(s.Index.Keys) &&
		!slices.ContainsFunc(s.Range.Equal, func(m plan.Match) bool { return m.Any || m.Value == nil })
}

func covers(ix *plan.Index, t *plan.Table, needed plan.ColSet) bool {
	var covered plan.ColSet
	for _, position := range ix.Covered() {
		covered = covered.With(t.Col(position))
	}
	return needed.SubsetOf(covered)
}

// indexProvides reports whether reading an index, with its first keys fixed, gives an order.
func indexProvides(ix *plan.Index, fixed []plan.Match, reverse bool, order []plan.SortKey, t *plan.Table) bool {
	if ix == nil {
		return len(order) == 0
	}
	isKey := func(i int, col plan.Col) bool { return ix.Keys[i].Expr == nil && t.Col(ix.Keys[i].Column) == col }
	constant := func(i int) bool { return i < len(fixed) && !fixed[i].Any }
	next := 0
wanted:
	for _, key := range order {
		for i := range fixed {
			if constant(i) && isKey(i, key.Col) {
				continue wanted
			}
		}
		for constant(next) {
			next++
		}
		if next == len(ix.Keys) || !isKey(next, key.Col) {
			return false
		}
		have := ix.Order(next)
		if have.Desc != reverse != key.Order.Desc || have.NullsFirst != reverse != key.Order.NullsFirst && !t.Columns[ix.Keys[next].Column].NotNull {
			return false
		}
		next++
	}
	return true
}

// comparedWith reads a condition as "key compared with a value", where the
// value is the same for the whole scan. It returns NotComparison otherwise.
func comparedWith(e, key *plan.Expr, own plan.ColSet) (function.Comparison, *plan.Expr) {
	c := e.Comparison()
	if c == function.NotComparison {
		return c, nil
	}
	for side, value := range []*plan.Expr{e.Args[1], e.Args[0]} {
		if isKeyOperand(e.Args[side], key) && isFixed(value, own) {
			return c, value
		}
		c = mirrored[c]
	}
	return function.NotComparison, nil
}

func isFixed(value *plan.Expr, own plan.ColSet) bool {
	return !value.Cols().Overlaps(own) && !value.Volatile()
}

// isKeyOperand sees through relabeling, except to or from bpchar, which compares without its padding.
func isKeyOperand(e, key *plan.Expr) bool {
	return plan.Equal(e.Bare(), key.Bare()) && (e.Type == types.Bpchar) == (key.Type == types.Bpchar)
}

// equalTo returns what a condition fixes key to.
func equalTo(e, key *plan.Expr, own plan.ColSet) (plan.Match, bool) {
	switch c, value := comparedWith(e, key, own); {
	case c == function.Eq:
		return plan.Match{Value: value}, true
	case e.Op == plan.IsNull && isKeyOperand(e.Args[0], key):
		return plan.Match{}, true
	case e.Op == plan.AnyOf && e.Func.Comparison == function.Eq && isKeyOperand(e.Args[0], key) && isFixed(e.Args[1], own):
		return plan.Match{Value: e.Args[1], Any: true}, true
	case key.Type == types.Bool && plan.Equal(e, key):
		return plan.Match{Value: plan.Boolean(true)}, true
	case e.Op == plan.Or && key.Type.Array != nil:
		var values []*plan.Expr
		for _, arm := range e.Args {
			if c, value := comparedWith(arm, key, own); c == function.Eq {
				values = append(values, value)
			} else {
				return plan.Match{}, false
			}
		}
		return plan.Match{Value: plan.New(plan.Array, key.Type.Array, values...), Any: true}, true
	}
	return plan.Match{}, false
}

func (o *optimizer) matchIndex(ix *plan.Index, filters []*plan.Expr, own plan.ColSet) (r plan.Range) {
	for _, key := range ix.Exprs {
		key = o.fold(key)
		// Only one key may take a list, so that the number of seeks is linear in the query's size.
		listed := slices.ContainsFunc(r.Equal, func(m plan.Match) bool { return m.Any })
		var best plan.Match
		var served *plan.Expr
		for _, e := range filters {
			if m, ok := equalTo(e, key, own); ok && (!m.Any || !listed) && (served == nil || best.Any && !m.Any) {
				best, served = m, e
			}
		}
		if served == nil {
			o.matchBounds(&r, key, filters, own)
			break
		}
		r.Equal, r.Served = append(r.Equal, best), append(r.Served, served)
	}
	return r
}

func (o *optimizer) matchBounds(r *plan.Range, key *plan.Expr, filters []*plan.Expr, own plan.ColSet) {
	for _, e := range filters {
		c, value := comparedWith(e, key, own)
		if c < function.Lt {
			continue
		}
		bound := &r.Low
		if c == function.Lt || c == function.Le {
			bound = &r.High
		}
		if bound.Value == nil {
			*bound, r.Served = plan.Bound{Value: value, Inclusive: c == function.Le || c == function.Ge}, append(r.Served, e)
		}
	}
	for _, e := range filters {
		if prefix := likePrefix(e, key); prefix != "" && r.Low.Value == nil && r.High.Value == nil {
			// No text has the byte 0xFF. The range only narrows the scan, so the conditions
			// that stand for it in estimates are copies, and LIKE itself is still tested.
			low, high := plan.Constant(types.Text, types.NewString(prefix)), plan.Constant(types.Text, types.NewString(prefix+"\xff"))
			r.Low, r.High = plan.Bound{Value: low, Inclusive: true}, plan.Bound{Value: high}
			r.Served = append(r.Served, o.textComparison(">=", key, low), o.textComparison("<", key, plan.Constant(types.Text, types.NewString(prefix+string(utf8.MaxRune)))))
		}
	}
}

func (o *optimizer) textComparison(name string, left, right *plan.Expr) *plan.Expr {
	resolved, err := o.Registry.ResolveOperator(name, types.Text, types.Text)
	if err != nil {
		panic(err)
	}
	return plan.NewCall(resolved, plan.AsOperator, left, right)
}

// likePrefix returns the text that a LIKE condition requires key to start with.
func likePrefix(e, key *plan.Expr) string {
	if e.Op != plan.Call || e.Func.Name != "~~" || key.Type != types.Text && key.Type != types.Varchar ||
		!isKeyOperand(e.Args[0], key) || !isConst(e.Args[1]) {
		return ""
	}
	pattern := e.Args[1].Value.Str()
	return pattern[:strings.IndexAny(pattern+"%", `%_\`)]
}

var literalPattern = regexp.MustCompile(`^\^(?:(\w+)|\((\w+)\))\$$`)

// matchedExactly finds the one value of key that can match a regular expression such as ^name$.
func matchedExactly(e, key *plan.Expr) (plan.Match, bool) {
	if e.Op != plan.Call || e.Func.Name != "~" || len(e.Args) != 2 || key.Type.Category != types.CategoryString ||
		!isKeyOperand(e.Args[0], key) || e.Args[1].Op != plan.Const || e.Args[1].Value.IsNull() {
		return plan.Match{}, false
	}
	groups := literalPattern.FindStringSubmatch(e.Args[1].Value.Str())
	if groups == nil {
		return plan.Match{}, false
	}
	return plan.Match{Value: plan.Constant(key.Type, types.NewString(groups[1]+groups[2]))}, true
}

// systemScan plans a sequence or a system table, passing on a key if the table can use one.
func (o *optimizer) systemScan(s *plan.Scan, filters []*plan.Expr, own plan.ColSet) plan.Node {
	t := s.Table
	if t.System == nil {
		return estimated(s, 1, 1)
	}
	for _, name := range t.System.Keyed {
		for _, e := range filters {
			key := o.columns.Ref(t.Col(t.ColumnIndex(name)))
			m, ok := equalTo(e, key, own)
			if !ok {
				m, ok = matchedExactly(e, key)
			}
			if ok && m.Value != nil {
				s.KeyColumn, s.Range.Equal = name, []plan.Match{m}
				return estimated(s, 1, seekCost)
			}
		}
	}
	for _, name := range t.System.RelationKeys {
		key := o.columns.Ref(t.Col(t.ColumnIndex(name)))
		for _, e := range filters {
			if e.Op == plan.Call && slices.Contains([]string{"=", "~~", "~~*", "~", "~*"}, e.Func.Name) && len(e.Args) == 2 &&
				e.Cols().Has(key.Col) && e.Cols().SubsetOf(key.Cols()) && !e.Volatile() && !e.HasSubquery() {
				s.KeyColumn, s.Sieve = name, e
				if e.Func.Name == "~~" && isKeyOperand(e.Args[0], key) && isFixed(e.Args[1], own) {
					s.Pattern = e.Args[1]
				}
				return estimated(s, guessedListLength, guessedListLength*seekCost)
			}
		}
	}
	return estimated(s, guessedRows*o.selectivity(filters), guessedRows*seekCost)
}

package textsearch

import (
	"cmp"
	"slices"
	"strings"
)

// term is a query in which And and Or may have any number of operands. These are listed from right to left,
// and their order decides how the result prints, so each step keeps to PostgreSQL's.
type term struct {
	*Query   // its Left and Right are not used
	operands []*term
	// substituted protects a term from the rule that put it there.
	substituted bool
}

func termOf(q *Query) *term {
	t := &term{Query: q}
	for _, operand := range []*Query{q.Right, q.Left} {
		if operand != nil {
			t.operands = append(t.operands, termOf(operand))
		}
	}
	return t
}

// canonical merges nested Ands and nested Ors, and sorts their operands.
func (t *term) canonical() *term {
	t.substituted = false
	t.operands = t.appendMerged(nil, t.Op)
	t.sort()
	return t
}

func (t *term) appendMerged(list []*term, op Op) []*term {
	for _, operand := range t.operands {
		if operand.Op == op && (op == And || op == Or) {
			list = operand.appendMerged(list, op)
		} else {
			list = append(list, operand.canonical())
		}
	}
	return list
}

func (t *term) sort() {
	if t.Op != Phrase {
		slices.SortStableFunc(t.operands, compareTerms)
	}
}

func (t *term) sortDeeply() {
	for _, operand := range t.operands {
		operand.sortDeeply()
	}
	t.sort()
}

func compareTerms(a, b *term) int {
	if order := cmp.Or(cmp.Compare(b.Op, a.Op), cmp.Compare(len(b.operands), len(a.operands))); order != 0 {
		return order
	}
	if a.Op == Operand {
		return cmp.Or(cmp.Compare(lexemeRank(a.Lexeme), lexemeRank(b.Lexeme)), strings.Compare(a.Lexeme, b.Lexeme))
	}
	return cmp.Or(slices.CompareFunc(a.operands, b.operands, compareTerms), cmp.Compare(b.Distance, a.Distance))
}

func (t *term) query() *Query {
	switch {
	case t == nil:
		return nil
	case t.Op == Operand:
		return t.Query
	case t.Op == Not:
		return Negate(t.operands[0].query())
	}
	q := Join(t.Op, t.Distance, t.operands[1].query(), t.operands[0].query())
	for _, operand := range slices.Backward(t.operands[2:]) {
		q = Join(t.Op, t.Distance, operand.query(), q)
	}
	return q
}

// Rewriter applies the rules of ts_rewrite to a query.
type Rewriter struct {
	root *term
	// The rule that is being applied, and the number of nodes that it has added.
	target     *term
	substitute *Query
	added      int
}

// NewRewriter starts with a query.
func NewRewriter(q *Query) *Rewriter {
	if q == nil {
		return &Rewriter{}
	}
	return &Rewriter{root: termOf(q)}
}

// Replace replaces each occurrence of target. An empty substitute removes them.
func (r *Rewriter) Replace(target, substitute *Query) error {
	if r.root == nil || target == nil {
		return nil
	}
	r.target = termOf(target).canonical()
	r.substitute = substitute
	r.added = 0
	r.root = r.rewrite(r.root.canonical())
	if r.added > MaxSize {
		return errTooLarge()
	}
	return r.Query().Check()
}

// Canonicalize puts the operands in order, as PostgreSQL does after each rule that comes from a table.
func (r *Rewriter) Canonicalize() {
	if r.root != nil {
		r.root.canonical()
	}
}

// Query returns the result so far.
func (r *Rewriter) Query() *Query { return r.root.query() }

func (r *Rewriter) replacement() *term {
	r.added += r.substitute.Nodes()
	if r.substitute == nil || r.added > MaxSize {
		return nil
	}
	t := termOf(r.substitute)
	t.substituted = true
	return t
}

func (r *Rewriter) rewrite(t *term) *term {
	switch {
	case t.substituted:
		return t
	case compareTerms(t, r.target) == 0:
		return r.replacement()
	case t.Op == Operand:
		return t
	case t.Op == r.target.Op && len(t.operands) > len(r.target.operands):
		r.replaceSubset(t)
	}
	kept := t.operands[:0]
	for _, operand := range t.operands {
		if rewritten := r.rewrite(operand); rewritten != nil {
			kept = append(kept, rewritten)
		}
	}
	t.operands = kept
	switch {
	case len(kept) == 0:
		return nil
	case len(kept) == 1 && t.Op != Not:
		return kept[0]
	}
	return t
}

// replaceSubset replaces the target's operands, if they are all among those of t.
func (r *Rewriter) replaceSubset(t *term) {
	var others []*term
	wanted := r.target.operands
	for _, operand := range t.operands {
		if len(wanted) > 0 && compareTerms(operand, wanted[0]) == 0 {
			wanted = wanted[1:]
		} else {
			others = append(others, operand)
		}
	}
	if len(wanted) > 0 {
		return
	}
	if replacement := r.replacement(); replacement != nil {
		replacement.sortDeeply()
		others = append(others, replacement)
	}
	t.operands = others
	t.sort()
}

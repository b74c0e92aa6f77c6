package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// manyRows binds VALUES of several rows, each converted for the table on its own.
func (in *insertion) manyRows(s *scope, lists []*pg.Node) (plan.Node, []*plan.Expr) {
	b := in.b
	defer s.enter("VALUES", allowSubqueries)()
	node := &plan.Values{Tuples: make([][]*plan.Expr, len(lists))}
	row := make([]*plan.Expr, len(in.table.Columns))
	var known *precedents
	var width int
	for r, list := range lists {
		items := list.GetList().Items
		if known.follow(node, r, items) {
			continue
		}
		values := b.valuesOrDefaults(s, items)
		if r == 0 {
			width = len(values)
		} else if len(values) != width {
			fail(noLocation, pgerr.SyntaxError, "VALUES lists must all be the same length")
		}
		converted := in.row(s, values)
		for position, e := range converted {
			if r == 0 && e != nil {
				col := b.columnFor(numberedName(len(node.Cols)), e)
				node.Cols = append(node.Cols, col)
				row[position] = b.columns.Ref(col)
			}
		}
		node.Tuples[r] = slices.DeleteFunc(converted, func(e *plan.Expr) bool { return e == nil })
		if r == 0 {
			known = in.precedents(len(lists), width, len(node.Cols))
		}
		known.learn(items, node.Tuples[r])
	}
	return node, row
}

// precedents is how the earlier rows of a long VALUES were bound. Most rows differ from those only in the values of
// their literals. Such a row needs no expressions of its own: its literals are converted at once, to plan.Values.Constants.
// Any other row, and one whose conversion fails, is bound in the plain way.
type precedents struct {
	b     *binder
	items []itemPrecedents
	// tuple is that of the last row that followed them. scratch is for the next.
	tuple, scratch []*plan.Expr
}

// itemPrecedents holds those of the nth item of the rows.
type itemPrecedents struct {
	place       int // in a tuple
	conversions []conversion
	// shared is the last item that was no literal, and expr its value. The parser may give rows the same node, as for now().
	shared any
	expr   *plan.Expr
}

// conversion makes a column's value from a literal of some type.
type conversion struct {
	from *types.Type
	// read is the type that a quoted literal is read as.
	read *types.Type
	// apply computes the value from argument.
	apply    eval.Func
	argument *types.Value
}

// minPrecedentRows is the length from which VALUES is bound with precedents.
const minPrecedentRows = 16

// precedents returns nil unless there are many rows, each of whose items is the value of one column.
func (in *insertion) precedents(rows, width, columns int) *precedents {
	b := in.b
	isStored := b.trace != nil || b.recording != nil || b.definition != nil
	setsParts := slices.ContainsFunc(in.targets, func(n *pg.Node) bool { return len(n.GetResTarget().Indirection) > 0 })
	if rows < minPrecedentRows || width != columns || isStored || setsParts || in.override == pg.OverridingKind_OVERRIDING_USER_VALUE {
		return nil
	}
	p := &precedents{b: b, items: make([]itemPrecedents, width), scratch: make([]*plan.Expr, width)}
	inTableOrder := slices.Sorted(slices.Values(in.positions[:width]))
	for i := range p.items {
		p.items[i].place, _ = slices.BinarySearch(inTableOrder, in.positions[i])
	}
	return p
}

// learn notes a row that was bound in the plain way. p may be nil.
func (p *precedents) learn(items []*pg.Node, tuple []*plan.Expr) {
	mayExpand := func(n *pg.Node) bool { return n.GetColumnRef() != nil || n.GetAIndirection() != nil } // as t.* does
	if p == nil || len(items) != len(p.items) || slices.ContainsFunc(items, mayExpand) {
		return
	}
	for i, item := range items {
		known := &p.items[i]
		e := tuple[known.place]
		literal := item.GetAConst()
		if literal == nil {
			known.shared, known.expr = item.Node, e
			continue
		}
		from, _ := p.b.literalValue(literal)
		if known.conversionOf(from) != nil {
			continue
		}
		if withParam, read := literalAsParam(e); withParam != nil && (from == types.Unknown || from == read) {
			compiler := &eval.Compiler{Env: p.b.Env, Params: make([]types.Value, 1)}
			c := conversion{from: from, read: read, apply: compiler.Compile(withParam), argument: &compiler.Params[0]}
			known.conversions = append(known.conversions, c)
		}
	}
}

// literalAsParam takes a literal in casts that the optimizer would fold, and returns those casts around $1, and the literal's type.
// It returns nil for any other expression, and for the types whose literals typeLiteral or assign read in a way of their own.
func literalAsParam(e *plan.Expr) (_ *plan.Expr, literalType *types.Type) {
	t := e.Type
	if t.Base != nil || t.IsComposite() || t == types.Interval || t == types.Regclass {
		return nil, nil
	}
	if e.Op == plan.Const {
		return &plan.Expr{Op: plan.Param, Type: t, Typmod: e.Typmod, Location: e.Location}, t
	}
	isPureCast := e.Op == plan.Call && e.Func.OID == 0 && e.Func.Volatility == function.Immutable && len(e.Args) == 1
	if e.Op != plan.Relabel && e.Op != plan.FitTypmod && !isPureCast {
		return nil, nil
	}
	arg, literalType := literalAsParam(e.Args[0])
	if arg == nil {
		return nil, nil
	}
	e = e.Copy()
	e.Args = []*plan.Expr{arg}
	return e, literalType
}

func (known *itemPrecedents) conversionOf(from *types.Type) *conversion {
	for i := range known.conversions {
		if known.conversions[i].from == from {
			return &known.conversions[i]
		}
	}
	return nil
}

// follow binds row r of node, and reports whether all its items have precedents. p may be nil.
func (p *precedents) follow(node *plan.Values, r int, items []*pg.Node) bool {
	if p == nil || len(items) != len(p.items) {
		return false
	}
	for i, item := range items {
		known := &p.items[i]
		literal := item.GetAConst()
		if literal == nil {
			if known.shared != any(item.Node) {
				return false
			}
			p.scratch[known.place] = known.expr
			continue
		}
		value, ok := p.convert(known, literal)
		if !ok {
			return false
		}
		if node.Constants == nil {
			node.Constants = make([]types.Value, len(node.Tuples)*len(items))
		}
		node.Constants[r*len(items)+known.place] = value
		p.scratch[known.place] = nil
	}
	if !slices.Equal(p.tuple, p.scratch) {
		p.tuple = slices.Clone(p.scratch)
	}
	node.Tuples[r] = p.tuple
	return true
}

func (p *precedents) convert(known *itemPrecedents, literal *pg.A_Const) (_ types.Value, ok bool) {
	from, value := p.b.literalValue(literal)
	c := known.conversionOf(from)
	if c == nil {
		return value, false
	}
	if from == types.Unknown && !value.IsNull() {
		value = p.b.parseLiteral(value.Str(), literal.Location, c.read)
	}
	*c.argument = value
	value, err := c.apply()
	return value, err == nil
}

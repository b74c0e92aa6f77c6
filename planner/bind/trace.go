package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Trace links a stored definition's parse tree to what each part was bound to,
// so that it can be printed with its written structure and present names.
type Trace struct {
	Columns *plan.Columns
	// Exprs and Written are each other's inverse, but Written leaves out literals and all casts but those to a row type.
	Exprs   map[*pg.Node]*plan.Expr
	Written map[*plan.Expr]*pg.Node
	// Calls holds each call itself, even where a column stands for its result.
	Calls map[*pg.FuncCall]*plan.Expr
	Stars map[*pg.Node]Star
	// Outputs holds the items of ORDER BY and the like that name an output, by its position.
	Outputs map[*pg.Node]int
	Items   map[*pg.Node]FromItem
	// RowTypes holds the relation that each cast to a row type names.
	RowTypes map[*pg.TypeName]*catalog.Relation
	Results  map[*pg.SelectStmt][]*types.Type
}

// Star is what * stood for.
type Star struct {
	Names  []string
	Values []*plan.Expr
}

// FromItem is an entry of FROM, a join among them.
type FromItem struct {
	Name     string
	Relation *catalog.Relation
	Columns  []FromColumn
	Using    []string     // of a join
	Calls    []*plan.Expr // of functions
}

// FromColumn is a column under the name that the definition knows it by.
type FromColumn struct {
	Name   string
	Col    plan.Col
	Attnum int // in the item's Relation
}

func newTracer(ctx Context) *binder {
	b := newBinder(ctx)
	b.trace = &Trace{
		Columns: b.columns, Exprs: map[*pg.Node]*plan.Expr{}, Written: map[*plan.Expr]*pg.Node{}, Calls: map[*pg.FuncCall]*plan.Expr{},
		Stars: map[*pg.Node]Star{}, Outputs: map[*pg.Node]int{}, Items: map[*pg.Node]FromItem{}, Results: map[*pg.SelectStmt][]*types.Type{},
		RowTypes: map[*pg.TypeName]*catalog.Relation{},
	}
	return b
}

// TraceView binds a view's query.
func TraceView(ctx Context, view *catalog.Relation) (_ *pg.SelectStmt, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	tree, err := view.Query.Statement()
	check(-1, err)
	b := newTracer(ctx)
	b.freeze(view.Query)
	b.query(nil, tree.GetSelectStmt(), false)
	return tree.GetSelectStmt(), b.trace, nil
}

// TraceStored is Stored with a trace.
func TraceStored(ctx Context, r *catalog.Relation, source *catalog.Source, position int) (_ *plan.Expr, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	return b.storedOf(r, source, position), b.trace, nil
}

// tracing is false inside the views that the traced one reads.
func (b *binder) tracing() bool { return b.trace != nil && len(b.views) == 0 }

func (b *binder) expr(s *scope, node *pg.Node) *plan.Expr {
	b.descend()
	e := b.untracedExpr(s, node)
	b.depth--
	if !b.tracing() {
		return e
	}
	if (node.GetTypeCast() == nil || e.Type == types.RecordType) && node.GetAConst() == nil {
		// e may be a part of the node's own operand, as in (ROW(1, 2)).f1, which would then print itself without end.
		if b.trace.Written[e] != nil || node.GetFuncCall() == nil && node.GetColumnRef() == nil {
			e = e.Copy()
		}
		b.trace.Written[e] = node
	}
	b.trace.Exprs[node] = e
	return e
}

func (b *binder) resolveCall(s *scope, n *pg.FuncCall) *plan.Expr {
	e := b.untracedCall(s, n)
	if b.tracing() {
		b.trace.Calls[n] = e
	}
	return e
}

// expandStar returns what *, t.* or (value).* stands for. ok is false for any other node.
func (b *binder) expandStar(s *scope, node *pg.Node) (names []string, values []*plan.Expr, ok bool) {
	names, values, ok = b.untracedStar(s, node)
	if ok && b.tracing() {
		b.trace.Stars[node] = Star{names, values}
	}
	return names, values, ok
}

// refer returns the output that a bare name or a number stands for, or -1.
func (l *outputList) refer(s *scope, node *pg.Node, clause string) int {
	i := l.untracedRefer(s, node, clause)
	if i >= 0 && l.b.tracing() {
		l.b.trace.Outputs[node] = i
	}
	return i
}

// query binds a SELECT, VALUES or set operation. keepUntyped leaves the types
// of bare literals and parameters among its outputs to the caller.
func (b *binder) query(parent *scope, n *pg.SelectStmt, keepUntyped bool) *query {
	b.descend()
	if b.Env != nil {
		check(-1, b.Env.Interrupted())
	}
	q := b.untracedQuery(parent, n, keepUntyped)
	b.depth--
	if b.tracing() && len(q.untyped) == 0 {
		b.trace.Results[n] = typesOf(b.columns.Refs(q.cols))
	}
	return q
}

// fromItem binds one entry of FROM. The last item returned has the entry's columns.
// s.items holds what LATERAL may see.
func (b *binder) fromItem(s *scope, node *pg.Node) (plan.Node, []*item) {
	b.descend()
	result, items := b.untracedFromItem(s, node)
	b.depth--
	if !b.tracing() {
		return result, items
	}
	it := items[len(items)-1]
	traced := FromItem{Name: it.name, Relation: it.relation, Using: it.using}
	for _, c := range it.columns {
		traced.Columns = append(traced.Columns, FromColumn{c.name, c.col, c.use.Attnum})
	}
	if node.GetRangeFunction() != nil {
		for _, call := range result.(*plan.ProjectSet).Calls {
			e := call.Expr
			if e.Op == plan.Call && e.Func.Name == builtins.SameRecord.Name {
				e = e.Args[0].Copy()
				e.Fields, b.trace.Written[e] = call.Expr.Fields, b.trace.Written[call.Expr.Args[0]]
			}
			traced.Calls = append(traced.Calls, e)
		}
	}
	b.trace.Items[node] = traced
	return result, items
}

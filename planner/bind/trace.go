package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Trace links a stored definition's parse tree to what each part was bound to,
// so that it can be printed with its written structure and present names.
type Trace struct {
	Columns *plan.Columns
	// Exprs and Written are each other's inverse, but Written leaves out literals and all casts but those of a record.
	Exprs   map[*pg.Node]*plan.Expr
	Written map[*plan.Expr]*pg.Node
	// Calls holds each call itself, even where a column stands for its result.
	Calls map[*pg.FuncCall]*plan.Expr
	// Tests holds the comparison that IN, ANY or ALL makes with each row of a subquery.
	Tests map[*pg.SubLink]*plan.Expr
	Stars map[*pg.Node]Star
	// Outputs holds the items of ORDER BY and the like that name an output, by its position.
	Outputs map[*pg.Node]int
	Items   map[*pg.Node]FromItem
	// Collations holds what each COLLATE names.
	Collations map[*pg.CollateClause]*locale.Collation
	// WrittenRows holds each use of the table that the statement writes, if any.
	WrittenRows []*plan.Table
	// Results holds the types of each query's outputs, unless its reader chooses some of them.
	Results map[*pg.SelectStmt][]*types.Type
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
		Columns: b.columns,
		Exprs:   map[*pg.Node]*plan.Expr{},
		Written: map[*plan.Expr]*pg.Node{},
		Calls:   map[*pg.FuncCall]*plan.Expr{},
		Tests:   map[*pg.SubLink]*plan.Expr{},
		Stars:   map[*pg.Node]Star{},
		Outputs: map[*pg.Node]int{},
		Items:   map[*pg.Node]FromItem{},
		Results: map[*pg.SelectStmt][]*types.Type{},

		Collations: map[*pg.CollateClause]*locale.Collation{},
	}
	return b
}

// TraceView binds a view's query.
func TraceView(ctx Context, view *catalog.Relation) (_ *pg.SelectStmt, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	tree, err := view.Query.Statement()
	check(noLocation, err)
	b := newTracer(ctx)
	b.enterDefinition(view.Query)
	b.query(nil, tree.GetSelectStmt(), resolveOutputs)
	return tree.GetSelectStmt(), b.trace, nil
}

// TraceStored is Stored with a trace.
func TraceStored(ctx Context, r *catalog.Relation, source *catalog.Source, position int) (_ *plan.Expr, _ *Trace, err error) {
	defer pgerr.Catch(&err)
	b := newTracer(ctx)
	return b.storedOf(r, source, position), b.trace, nil
}

// tracing reports whether to add to the trace. The views that the traced definition reads are left out.
func (b *binder) tracing() bool { return b.trace != nil && len(b.views) == 0 }

// addExpr records that node was bound to e. It returns the expression to use, which may be a copy of e.
func (t *Trace) addExpr(node *pg.Node, e *plan.Expr) *plan.Expr {
	castsRecord := e.Type.IsComposite() && (e.Op == plan.Case || e.Op == plan.Let)
	callsByDot := node.GetColumnRef() != nil && t.Written[e].GetFuncCall() != nil // it is printed as that call
	if (node.GetTypeCast() == nil || castsRecord) && node.GetAConst() == nil && !callsByDot {
		// e may be a part of the node's own operand, as in (ROW(1, 2)).f1. Without a copy, printing it would never end.
		if t.Written[e] != nil || node.GetFuncCall() == nil && node.GetColumnRef() == nil {
			e = e.Copy()
		}
		t.Written[e] = node
	}
	t.Exprs[node] = e
	return e
}

// addFromItem records that an entry of FROM was bound to a plan and a name.
func (t *Trace) addFromItem(node *pg.Node, bound plan.Node, it *fromItem) {
	traced := FromItem{Name: it.name, Relation: it.relation, Using: it.using}
	for _, c := range it.columns {
		traced.Columns = append(traced.Columns, FromColumn{c.name, c.col, c.use.Attnum})
	}
	if node.GetRangeFunction() != nil {
		for _, call := range bound.(*plan.ProjectSet).Calls {
			e := call.Expr
			if e.Op == plan.Call && e.Func.Name == builtins.SameRecord.Name { // spreadRecords added this call
				e = e.Args[0].Copy()
				e.Fields = call.Expr.Fields
				t.Written[e] = t.Written[call.Expr.Args[0]]
			}
			if written := t.callOf(e); written != nil && t.Written[e] == nil {
				t.Written[e] = &pg.Node{Node: &pg.Node_FuncCall{FuncCall: written}}
				t.Calls[written] = e
			}
			traced.Calls = append(traced.Calls, e)
		}
	}
	t.Items[node] = traced
}

// callOf returns what was written for a call of a stored function in FROM, or nil. e may be a copy of the bound call.
func (t *Trace) callOf(e *plan.Expr) *pg.FuncCall {
	for written, call := range t.Calls {
		if e.Op == plan.Call && e.Func.OID != 0 && call.Op == plan.Call && call.Location == e.Location && call.Func.OID == e.Func.OID {
			return written
		}
	}
	return nil
}

// traceRows records that some tables hold rows of the one that the statement writes. Any may be nil.
func (b *binder) traceRows(tables ...*plan.Table) {
	for _, t := range tables {
		if t != nil && b.tracing() {
			b.trace.WrittenRows = append(b.trace.WrittenRows, t)
		}
	}
}

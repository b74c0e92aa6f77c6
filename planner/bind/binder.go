// Package bind turns a parse tree into a plan: it resolves names and types by
// PostgreSQL's rules and reports PostgreSQL's errors. It does no I/O and never
// changes the tree.
//
// Binding recurses deeply and nearly every step can fail, so inside the package
// an error unwinds as a panic. Every exported function turns it back.
package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// PostgreSQL's numbers for the table locks that statements take.
const (
	accessShare  = 1
	rowShare     = 2
	rowExclusive = 3
)

// Limits on one statement.
const (
	maxParams        = 65535
	maxOutputColumns = 1664
	// maxColumns bounds the work of expanding views that refer to views.
	maxColumns = 200_000
	// maxDepth bounds the recursion through views, each of which the parser bounds only by itself.
	maxDepth = 10_000
	maxCTEs  = 5000
	// columnBytes is what one column of a plan takes, with its share of the nodes.
	columnBytes = 400
)

// Context is what names and literals are resolved against.
type Context struct {
	Catalog *catalog.Path
	Env     function.Env
	// Lock, if set, is called for each relation before its descriptor is relied on.
	Lock func(plan.RelationLock) error
	// Literals, if set, is shared by all bindings of one statement.
	Literals *Literals
}

type binder struct {
	Context
	privileges
	columns   *plan.Columns
	statement *plan.Statement
	// noParams makes $1 an error, as in a stored definition.
	noParams bool
	// owner is the query level at which each column was last found.
	owner map[plan.Col]*scope
	// frozen is the stored definition being bound, if any.
	frozen *catalog.Source
	// recording collects what a definition being created depends on.
	recording   *catalog.Source
	ctes, depth int
	trace       *Trace
	// through gives the view, if any, by which a command knows a row of its table.
	through map[*plan.Table]*writtenView
	// While a view is peeled, standIn replaces the next table scanned, and viewTops collects the views met.
	standIn  *plan.Table
	viewTops map[plan.Node][]*catalog.Relation
	// defined holds the column definition list of each function in FROM that has one.
	defined map[*pg.FuncCall][]types.Field
	// relationRows holds the expressions that were written as a relation's whole row, or cast to its type.
	relationRows map[*plan.Expr]bool
}

func newBinder(ctx Context) *binder {
	columns := &plan.Columns{}
	return &binder{
		Context: ctx, columns: columns, statement: &plan.Statement{Columns: columns}, owner: map[plan.Col]*scope{},
		through: map[*plan.Table]*writtenView{}, defined: map[*pg.FuncCall][]types.Field{},
	}
}

func fail(location int32, code pgerr.Code, format string, args ...any) {
	pgerr.Raise(pgerr.New(code, format, args...).At(location))
}

func unsupported(location int32, format string, args ...any) {
	pgerr.Raise(pgerr.Unsupported(format, args...).At(location))
}

// check raises err, if any, pointing at location.
func check(location int32, err error) {
	if err != nil {
		pgerr.Raise(pgerr.From(err).At(location))
	}
}

// Statement binds a SELECT, INSERT, UPDATE, DELETE or MERGE. Parameter types
// that are nil or missing are inferred.
func Statement(ctx Context, node *pg.Node, params []*types.Type) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.statement.Params = slices.Clone(params)
	q := b.anyStatement(nil, node)
	for i, t := range b.statement.Params {
		if t == nil || t == types.Unknown {
			fail(-1, pgerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	return b.finish(q), nil
}

func (b *binder) finish(q *query) *plan.Statement {
	s := b.statement
	s.Root, s.Output, s.Names, s.Command = q.node, q.cols, q.names, q.command
	s.ReturnsRows = q.command == "" || len(q.cols) > 0
	for _, scan := range q.scans {
		if q.unlockable == "" && scan.Table.Store != 0 {
			s.Bases = append(s.Bases, scan.Table)
		}
	}
	if q.command == "" {
		s.Command = "SELECT"
	}
	return s
}

func (b *binder) anyStatement(parent *scope, node *pg.Node) *query {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		return b.query(parent, n.SelectStmt, false)
	case *pg.Node_InsertStmt:
		return b.insert(parent, n.InsertStmt)
	case *pg.Node_UpdateStmt:
		return b.update(parent, n.UpdateStmt)
	case *pg.Node_DeleteStmt:
		return b.delete(parent, n.DeleteStmt)
	case *pg.Node_MergeStmt:
		return b.merge(parent, n.MergeStmt)
	}
	unsupported(-1, "%s here", parser.FeatureName(node))
	return nil
}

func (b *binder) lock(r *catalog.Relation, mode int) {
	lock := plan.RelationLock{Relation: r, Mode: mode}
	if r.System != nil || slices.Contains(b.statement.Locks, lock) {
		return
	}
	b.statement.Locks = append(b.statement.Locks, lock)
	if b.Lock != nil {
		if err := b.Lock(lock); err != nil {
			pgerr.Raise(err)
		}
	}
}

func (b *binder) needsWrite(r *catalog.Relation, command string) {
	if !r.Temporary && b.statement.NeedsWrite == "" {
		b.statement.NeedsWrite = command
	}
}

func (b *binder) addColumn(info plan.ColInfo) plan.Col {
	if len(b.columns.Info) > maxColumns {
		fail(-1, pgerr.StatementTooComplex, "statement uses more than %d columns once its views are expanded", maxColumns)
	}
	if len(b.columns.Info)%1024 == 1023 {
		check(-1, b.Env.Memory().Take(1024*columnBytes))
	}
	return b.columns.Add(info)
}

// descend goes one level down. The caller comes back up by b.depth--.
func (b *binder) descend() {
	b.depth++
	if b.depth > maxDepth {
		fail(-1, pgerr.StatementTooComplex, "stack depth limit exceeded")
	}
}

// columnFor makes a column that can hold the value of e.
func (b *binder) columnFor(name string, e *plan.Expr) plan.Col {
	return b.addColumn(plan.ColInfo{Name: name, Type: e.Type, Typmod: e.Typmod, Collation: e.Collation().Implicit(), Fields: e.Fields})
}

// projection gathers the columns to compute on top of a node.
type projection struct {
	b       *binder
	input   plan.Node
	compute []plan.Assignment
}

// add returns a column with the value of e, reusing one if it can.
func (p *projection) add(name string, e *plan.Expr) plan.Col {
	if e.Op == plan.Column && plan.Output(p.input).Has(e.Col) {
		return e.Col
	}
	col := p.b.columnFor(name, e)
	p.compute = append(p.compute, plan.Assignment{Col: col, Expr: e})
	return col
}

func (p *projection) node() plan.Node {
	if len(p.compute) == 0 {
		return p.input
	}
	return &plan.Project{Input: p.input, Compute: p.compute}
}

func filtered(input plan.Node, condition *plan.Expr) plan.Node {
	if condition == nil {
		return input
	}
	return &plan.Filter{Input: input, Condition: condition}
}

func oneRow() plan.Node { return &plan.Values{Tuples: [][]*plan.Expr{nil}} }

// Strings returns the values of a list of String nodes.
func Strings(nodes []*pg.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.GetString_().GetSval()
	}
	return names
}

func numberedName(i int) string { return fmt.Sprintf("column%d", i+1) }

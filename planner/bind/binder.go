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
)

// columnBytes estimates what one column of a plan takes, with its share of the nodes. Memory is charged for columnBatch columns at a time.
const (
	columnBytes = 400
	columnBatch = 1024
)

// Context is what names and literals are resolved against.
type Context struct {
	Catalog *catalog.Path
	Env     function.Env
	// Lock, if set, is called for each relation before its descriptor is relied on.
	Lock func(plan.RelationLock) error
	// Snapshot, unless zero, is the time as of which a partition counts as detached.
	Snapshot uint64
	// Literals, if set, is shared by all bindings of one statement.
	Literals *Literals
	// Variables is set for a statement of stored code.
	Variables Variables
}

// binder holds the state of binding one statement.
type binder struct {
	Context
	privileges
	rowSecurity
	columns   *plan.Columns
	statement *plan.Statement
	// noParams makes $1 an error, as in a stored definition.
	noParams bool
	// replicates is set by Replicated.
	replicates bool
	// hasCollateClause is set once one is seen. Until then, only the calls that need a collation derive theirs.
	hasCollateClause bool
	// owner is the query level at which each column was last found.
	owner map[plan.Col]*scope
	// ctes counts the statement's WITH queries, and depth the current recursion.
	ctes, depth int

	// definition is the stored definition being bound, if any. Names resolve as they did when it was created.
	definition *catalog.Source
	// recording collects what the names of a definition that is being created resolve to.
	recording *catalog.Source
	// forStorage says that the expression's values are stored, so that a whole row must keep the columns that it first had.
	forStorage bool
	// trace, if set, records what each node of the parse tree is bound to.
	trace *Trace

	// writtenThrough gives the view, if any, by whose names a write refers to a table.
	writtenThrough map[*plan.Table]*writtenView
	// unwrittenRow is NEW while the condition of a BEFORE trigger is defined.
	unwrittenRow *plan.Table
	writesView   bool
	// These are set while expandUpdatableView fills in updatable. The next table that is scanned, or view with
	// an INSTEAD OF trigger for writeEvent, is the one to write. substitute, if set, takes its place.
	updatable  *updatableView
	writeEvent catalog.TriggerEvents
	substitute *plan.Table

	// columnDefs holds the column definition list of each function in FROM that has one.
	columnDefs    map[*pg.FuncCall][]types.Field
	untypedFields []untypedField

	// routines holds the function that stands for each stored routine in this statement.
	routines map[catalog.OID]*function.Func
	// callStatement is the call of a CALL statement, the only one that may name a procedure.
	callStatement *pg.FuncCall
	inlining      inlining
}

func newBinder(ctx Context) *binder {
	columns := &plan.Columns{}
	return &binder{
		Context:        ctx,
		columns:        columns,
		statement:      &plan.Statement{Columns: columns},
		owner:          map[plan.Col]*scope{},
		writtenThrough: map[*plan.Table]*writtenView{},
		columnDefs:     map[*pg.FuncCall][]types.Field{},
	}
}

// noLocation is the location of an error or an expression that corresponds to no place in the statement's text.
const noLocation = -1

// fail raises an error that points at a byte offset in the statement's text. It does not return.
func fail(location int32, code pgerr.Code, format string, args ...any) {
	pgerr.Raise(pgerr.New(code, format, args...).At(location))
}

// unsupported is fail for a feature that txdb lacks.
func unsupported(location int32, format string, args ...any) {
	pgerr.Raise(pgerr.Unsupported(format, args...).At(location))
}

// check raises err, if any, pointing at location.
func check(location int32, err error) {
	if err != nil {
		pgerr.Raise(pgerr.From(err).At(location))
	}
}

// Statement binds a SELECT, INSERT, UPDATE, DELETE, MERGE or CALL. Parameter types
// that are nil or missing are inferred.
func Statement(ctx Context, node *pg.Node, params []*types.Type) (_ *plan.Statement, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.enterBody()
	b.statement.Params = slices.Clone(params)
	q := b.anyStatement(nil, node)
	b.resolveUntypedFields()
	for i, t := range b.statement.Params {
		if t == nil || t == types.Unknown {
			fail(noLocation, pgerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	return b.finish(q), nil
}

// finish makes q the root of the statement.
func (b *binder) finish(q *query) *plan.Statement {
	s := b.statement
	s.Root = q.node
	s.Output = q.cols
	s.Names = q.names
	s.Command = q.command
	s.Depth += b.ctes + len(b.columns.Info)/4 // a bound on joins and set operations, which have no count
	s.ReturnsRows = q.command == "" || len(q.cols) > 0
	for _, scan := range q.scans {
		if q.unlockable == "" && scan.Table.FileNode != 0 {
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
		return b.query(parent, n.SelectStmt, resolveOutputs)
	case *pg.Node_InsertStmt:
		return b.withPolicies(b.insert(parent, n.InsertStmt))
	case *pg.Node_UpdateStmt:
		return b.withReservation(b.withPolicies(b.update(parent, n.UpdateStmt)))
	case *pg.Node_DeleteStmt:
		return b.withPolicies(b.delete(parent, n.DeleteStmt))
	case *pg.Node_MergeStmt:
		return b.withPolicies(b.merge(parent, n.MergeStmt))
	case *pg.Node_CallStmt:
		return b.callProcedure(n.CallStmt)
	}
	unsupported(noLocation, "%s here", parser.FeatureName(node))
	return nil
}

// lock adds a table lock to the statement's, and takes it if the context can.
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

// needsWrite notes a command that a read-only transaction must refuse. It may write temporary tables.
func (b *binder) needsWrite(r *catalog.Relation, command string) {
	if !r.Temporary && b.statement.NeedsWrite == "" {
		b.statement.NeedsWrite = command
	}
}

func (b *binder) addColumn(info plan.ColInfo) plan.Col {
	if len(b.columns.Info) > maxColumns {
		fail(noLocation, pgerr.StatementTooComplex, "statement uses more than %d columns once its views are expanded", maxColumns)
	}
	if len(b.columns.Info)%columnBatch == columnBatch-1 {
		check(noLocation, b.Env.Memory().Take(columnBatch*columnBytes))
	}
	return b.columns.Add(info)
}

// descend goes one level down. The caller comes back up by b.depth--.
func (b *binder) descend() {
	b.depth++
	b.statement.Depth = max(b.statement.Depth, b.depth)
	if b.depth > maxDepth {
		fail(noLocation, pgerr.StatementTooComplex, "stack depth limit exceeded")
	}
}

// columnFor makes a column that can hold the value of e.
func (b *binder) columnFor(name string, e *plan.Expr) plan.Col {
	return b.addColumn(plan.ColInfo{Name: name, Type: e.Type, Typmod: e.Typmod, Collation: e.Collation().Implicit(), Fields: e.Fields})
}

// Strings returns the values of a list of String nodes.
func Strings(nodes []*pg.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.GetString_().GetSval()
	}
	return names
}

// numberedName returns the name of a column of VALUES.
func numberedName(i int) string { return fmt.Sprintf("column%d", i+1) }

// Value binds an expression that reads no table, converted as by assignment.
func Value(ctx Context, node *pg.Node, to *types.Type) (_ *plan.Expr, _ *plan.Columns, err error) {
	defer pgerr.Catch(&err)
	b := newBinder(ctx)
	b.noParams = true
	e := b.expr(&scope{clause: clause{name: "EXECUTE parameters"}}, node)
	converted := b.tryCoerce(e, to, function.Assignment)
	if converted == nil {
		pgerr.Raise(pgerr.New(pgerr.DatatypeMismatch, "parameter of type %s cannot be coerced to the expected type %s", e.Type, to).
			WithHint("You will need to rewrite or cast the expression.").At(e.Location))
	}
	return converted, b.columns, nil
}

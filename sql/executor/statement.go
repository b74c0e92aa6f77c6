package executor

import (
	"errors"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/executor/statistics"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Column describes a column of a result.
type Column struct {
	Name   string
	Type   *types.Type
	Typmod int32
	Table  uint32 // with Attnum, the table's column that it shows, if any
	Attnum int16
	// Collation is nil if it is that of the type.
	Collation *locale.Collation
}

// Statement is a prepared statement. It belongs to its Conn, and plans itself
// again when the catalog, the settings or its tables' statistics change.
type Statement struct {
	Params      []*types.Type
	Columns     []Column
	ReturnsRows bool

	conn *Conn
	// utility runs a statement that has no plan of its own.
	utility func(params []types.Value, emit func([]types.Value) error) (Tag, error)
	// bind is nil for a statement that runs once, as soon as it is bound.
	bind     func(bind.Context) (*plan.Statement, error)
	literals bind.Literals
	building bool
	measure  bool
	nested   bool // made by PrepareNested

	// What follows is replaced together.
	path           *catalog.Path
	bound, planned *plan.Statement
	// denied says why it may not run, such as a missing privilege. Any change of role or grants replaces path.
	denied error
	// planErr is an error that planning met, such as one in a constant. As in PostgreSQL, only a run raises it.
	planErr    error
	statistics []*statistics.Version
	// newestCreateTS is when the newest of the plan's tables and indexes was created.
	// uncommitted says that this transaction has created one.
	newestCreateTS uint64
	uncommitted    bool
	idle           *Run
	// agreed counts the custom plans in a row that were no better than planned.
	agreed int
	// underestimated says that a run of planned has read many rows, so that its estimated cost is not to be trusted.
	underestimated bool
}

// IsPlanned reports whether a statement has a plan. Any other is a utility statement.
func IsPlanned(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt, *pg.Node_CallStmt:
		return true
	case *pg.Node_SelectStmt:
		return intoClause(n.SelectStmt) == nil
	}
	return false
}

// Prepare checks and plans a statement. Parameter types that are nil or missing are inferred.
func (c *Conn) Prepare(node *pg.Node, params []*types.Type) (*Statement, error) {
	if !IsPlanned(node) {
		return c.prepareUtility(node, params)
	}
	s := &Statement{conn: c, Params: params}
	variables := c.variables
	s.bind = func(ctx bind.Context) (*plan.Statement, error) {
		if s.outdated(ctx.Catalog) {
			s.literals = bind.Literals{}
		}
		ctx.Literals = &s.literals
		ctx.Variables = variables
		return bind.Statement(ctx, node, s.Params)
	}
	return s, s.rebind()
}

// outdated reports whether PostgreSQL would analyse the statement again, and so
// read its literals again: once the search path or one of its relations has changed.
func (s *Statement) outdated(now *catalog.Path) bool {
	if s.path == nil || !slices.Equal(s.path.Searched, now.Searched) {
		return true
	}
	return slices.ContainsFunc(s.bound.Locks, func(l plan.RelationLock) bool { return now.Relation(l.Relation.OID) != l.Relation })
}

// ReadsClock reports whether the statement has a literal such as 'now', so that
// the same text would mean something else if it were prepared again.
func (s *Statement) ReadsClock() bool { return s.literals.ReadsClock }

// DependsOnSession reports whether it has a literal, such as a date, whose value depends on when and where it was prepared.
func (s *Statement) DependsOnSession() bool { return s.literals.DependOnSession() }

// Invalidate makes the statement be analysed again before its next run.
func (s *Statement) Invalidate() { s.path = nil }

// errRebind says that a descriptor changed while its lock was awaited.
var errRebind = errors.New("catalog changed")

// lock takes a statement's lock on a relation, and checks that its descriptor still stands.
func (c *Conn) lock(l plan.RelationLock) error {
	if err := c.txn.LockTable(l.Relation.OID, txn.TableMode(l.Mode), txn.Wait); err != nil {
		return err
	}
	if err := c.requireReadable(l.Relation); err != nil {
		return err
	}
	c.usedTemporary = c.usedTemporary || l.Relation.Temporary
	if c.Catalog().Relation(l.Relation.OID) != l.Relation {
		return errRebind
	}
	return nil
}

// Bind calls f with a context that locks relations as they are resolved, again if one changed meanwhile.
func (c *Conn) Bind(f func(bind.Context) error) error {
	for {
		ctx := c.Context()
		ctx.Lock = c.lock
		ctx.Snapshot = uint64(c.txn.NextSnapshot())
		if err := f(ctx); !errors.Is(err, errRebind) {
			return err
		}
	}
}

func (s *Statement) rebind() error {
	return s.conn.Bind(func(ctx bind.Context) error {
		bound, err := s.bind(ctx)
		if err != nil {
			return err
		}
		if s.bound != nil && !s.nested && !slices.EqualFunc(s.Columns, resultColumns(bound), sameResult) {
			return ErrResultChanged()
		}
		err = s.plan(bound)
		if err == nil {
			s.path = ctx.Catalog
		}
		return err
	})
}

// ErrResultChanged is the error for a prepared statement whose columns are no longer those that the client was told of.
func ErrResultChanged() error {
	err := pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
	err.Routine = "RevalidateCachedQuery" // drivers look for it, to prepare again
	return err
}

func sameResult(a, b Column) bool {
	return a.Name == b.Name && a.Type.OID == b.Type.OID && a.Typmod == b.Typmod
}

func resultColumns(bound *plan.Statement) []Column {
	columns := make([]Column, len(bound.Output))
	for i, col := range bound.Output {
		info := bound.Columns.Info[col]
		columns[i] = Column{Name: bound.Names[i], Type: info.Type, Typmod: info.Typmod, Collation: info.Collation}
		if info.Table != nil {
			columns[i].Table, columns[i].Attnum = info.Table.OID, int16(info.Position+1)
		}
	}
	return columns
}

// plan optimizes a bound statement and makes it this one.
func (s *Statement) plan(bound *plan.Statement) error {
	planned, used, err := s.conn.optimize(bound, nil, nil)
	if err != nil && !eval.Deferrable(err) {
		return err
	}
	s.planErr = err
	s.bound = bound
	s.planned = planned
	s.statistics = used
	s.idle = nil
	s.agreed = 0
	s.underestimated = false
	s.newestCreateTS = 0
	s.uncommitted = false
	s.Params, s.Columns, s.ReturnsRows = bound.Params, resultColumns(bound), bound.ReturnsRows
	cat := s.conn.Catalog()
	s.denied = s.conn.refusal(bound)
	for _, l := range bound.Locks {
		for _, fileNode := range l.Relation.FileNodes() {
			created := cat.CreateTS(fileNode)
			s.newestCreateTS = max(s.newestCreateTS, created)
			s.uncommitted = s.uncommitted || created == 0
		}
	}
	return nil
}

// optimize plans a statement, for any values of its parameters if params is nil.
func (c *Conn) optimize(
	bound *plan.Statement, params []types.Value, unreadable []catalog.OID,
) (_ *plan.Statement, used []*statistics.Version, _ error) {
	settings, cat := c.session.Settings(), c.Catalog()
	planned, err := optimize.Statement(optimize.Options{
		Env: c.session, Registry: cat.Registry.Registry, Unreadable: unreadable,
		Params: params, Methods: settings.Methods, HashMemory: settings.WorkMem * operator.HashMemoryFactor,
		Statistics: func(r *catalog.Relation) *optimize.Statistics {
			used = append(used, c.engine.statistics.Get(c.txn, cat.Snapshot, r))
			return &used[len(used)-1].Statistics
		},
	}, bound)
	return planned, used, err
}

// validate takes the statement's locks, and leaves it with a plan that suits the catalog under them.
func (s *Statement) validate() error {
	current := s.bind == nil || s.path == s.conn.Catalog() && !s.bound.Transient &&
		!slices.ContainsFunc(s.statistics, (*statistics.Version).Stale)
	for i := 0; current && i < len(s.bound.Locks); i++ {
		if err := s.conn.lock(s.bound.Locks[i]); errors.Is(err, errRebind) {
			current = s.bind == nil
		} else if err != nil {
			return err
		}
	}
	if current {
		return nil
	}
	return s.rebind()
}

// Revalidate locks a statement's tables, and fails if it can no longer run or give its Columns.
func (s *Statement) Revalidate() error {
	if s.utility != nil {
		return nil
	}
	return s.validate()
}

// ResolveType resolves a type's name.
func (c *Conn) ResolveType(name *pg.TypeName) (*types.Type, error) {
	t, _, err := bind.Type(c.Context(), name)
	return t, err
}

// Evaluate computes an expression that reads no table, as a value of the given type.
func (c *Conn) Evaluate(node *pg.Node, to *types.Type) (types.Value, error) {
	e, columns, err := bind.Value(c.Context(), node, to)
	if err != nil {
		return types.Null, err
	}
	c.running = nil // a suspended cursor may have been the last to run
	return (&eval.Compiler{Env: c.session, Slots: make([]types.Value, len(columns.Info))}).Compile(e)()
}

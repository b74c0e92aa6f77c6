package executor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/executor/statistics"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Tag is a statement's command tag.
type Tag struct {
	Command string
	Rows    int64
	HasRows bool
}

// Run is one execution of a statement.
type Run struct {
	statement *Statement
	planned   *plan.Statement
	program   *operator.Program
	view      *txn.View
	params    []types.Value // of a utility statement
	// visible is how many of a row's values the client sees. A cursor's rows
	// go on with the identity of each base table's row.
	visible int
	rows    int64
	emit    func([]types.Value) error
	deliver func([]types.Value) error
}

// Start locks a statement's tables and takes its snapshot. It copies params.
func (c *Conn) Start(s *Statement, params []types.Value) (*Run, error) {
	if s.utility != nil {
		return &Run{statement: s, params: slices.Clone(params)}, nil
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	return c.startValid(s, params)
}

func errReadOnly(command string) error {
	return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
}

// refusal returns why a validated statement cannot run now, if it cannot.
func (s *Statement) refusal() error {
	if s.planErr == nil && s.bound.NeedsWrite != "" && s.conn.txn.Options().ReadOnly {
		return errReadOnly(s.bound.NeedsWrite)
	}
	return cmp.Or(s.planErr, s.denied)
}

// startValid is Start for a statement that has been validated.
func (c *Conn) startValid(s *Statement, params []types.Value) (*Run, error) {
	if err := s.refusal(); err != nil {
		return nil, err
	}
	planned, err := s.planFor(params)
	if err != nil {
		return nil, err
	}
	return c.startPlan(s, planned, params, false)
}

// startInternal starts a statement of the server's own, by its generic plan. With newest, it reads past the snapshot.
func (c *Conn) startInternal(s *Statement, params []types.Value, newest bool) (*Run, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if err := s.refusal(); err != nil {
		return nil, err
	}
	return c.startPlan(s, s.planned, params, newest)
}

// errOutdatedPlan passes a query on to the SQL leader. A reader learns only with its snapshot that a table has just grown.
var errOutdatedPlan = errors.New("the plan is from outdated statistics")

func (c *Conn) startPlan(s *Statement, planned *plan.Statement, params []types.Value, newest bool) (*Run, error) {
	var view *txn.View
	var err error
	switch {
	case newest:
		view = c.txn.Newest()
	case c.Nested() && c.innermost().readOnly:
		view, err = c.viewOfCaller(s)
	case s.ReturnsRows:
		view, err = c.txn.Statement()
	default:
		view, err = c.txn.WriteOnlyStatement()
	}
	if err != nil {
		return nil, err
	}
	if !newest && (s.uncommitted || s.newestCreateTS > uint64(view.Snapshot())) {
		planned, err = c.planForOldSnapshot(s, planned, uint64(view.Snapshot()))
		if err != nil {
			view.Close()
			return nil, err
		}
	}
	if c.engine.db.Subscription() != nil && slices.ContainsFunc(s.statistics, (*statistics.Version).Stale) {
		view.Close()
		return nil, errOutdatedPlan
	}
	r := s.idle
	if r != nil && r.planned == planned {
		s.idle = nil
	} else {
		r = &Run{
			statement: s, planned: planned, program: operator.Compile(planned, c.session, c.services, s.measure), visible: len(s.Columns),
		}
		r.deliver = r.count
	}
	r.view = view
	r.rows = 0
	copy(r.program.Params, params)
	return r, nil
}

// planForOldSnapshot avoids the indexes that were built from rows newer than the snapshot.
func (c *Conn) planForOldSnapshot(s *Statement, planned *plan.Statement, snapshot uint64) (*plan.Statement, error) {
	cat, oneSnapshot := c.Catalog(), c.txn.UsesSnapshot() || !c.txn.Options().AsOf.IsZero()
	var unreadable []catalog.OID
	for _, l := range s.bound.Locks {
		r := l.Relation
		tableCreated := cat.CreateTS(r.FileNode)
		if !r.Rewritten && tableCreated > snapshot && !c.txn.Options().AsOf.IsZero() {
			return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" did not exist at the time of AS OF SYSTEM TIME`, r.Name).
				WithDetail("It was created at %s.", txn.TimeOf(txn.Timestamp(tableCreated)).Format(txn.MomentFormat))
		}
		if r.Rewritten && tableCreated > snapshot && oneSnapshot {
			return nil, pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update").
				WithDetail(`Table "%s" was truncated or rewritten after this transaction's snapshot was taken.`, r.Name)
		}
		for _, ix := range r.Indexes {
			created := cat.CreateTS(ix.FileNode)
			tooNew := created > snapshot || created == 0 && oneSnapshot
			if !ix.Clustered() && created != tableCreated && tooNew {
				unreadable = append(unreadable, ix.OID)
			}
		}
	}
	if unreadable == nil {
		return planned, nil
	}
	planned, _, err := c.optimize(s.bound, nil, unreadable)
	return planned, err
}

// StartCursor is Start for a query whose present row WHERE CURRENT OF can find.
func (c *Conn) StartCursor(s *Statement, params []types.Value) (*Run, error) {
	if s.utility != nil {
		return c.Start(s, params)
	}
	cursor := &Statement{conn: c, nested: s.nested}
	cursor.bind = func(ctx bind.Context) (*plan.Statement, error) {
		bound, err := s.bind(ctx)
		if err != nil {
			return nil, err
		}
		if len(bound.Writes) > 0 {
			return nil, pgerr.New(pgerr.FeatureNotSupported, "DECLARE CURSOR must not contain data-modifying statements in WITH")
		}
		lock := &plan.LockRows{Input: bound.Root, WhileCurrent: true}
		for _, t := range bound.Bases {
			bound.Output = append(bound.Output, t.Ref)
			bound.Names = append(bound.Names, "")
			lock.Targets = append(lock.Targets, plan.LockTarget{Table: t, Mode: int(txn.ForShare)})
		}
		if c.txn.Options().Level == txn.CursorStability && len(lock.Targets) > 0 && !plan.LocksRows(bound.Root) {
			bound.Root = lock
		}
		return bound, nil
	}
	if err := cursor.rebind(); err != nil {
		return nil, err
	}
	r, err := c.Start(cursor, params)
	if err == nil {
		r.visible -= len(cursor.bound.Bases)
	}
	return r, err
}

// currentRow returns the row of a table behind the row that was last emitted.
func (r *Run) currentRow(cursor string, of *catalog.Relation) (txn.Ref, error) {
	var bases []*plan.Table
	if r.planned != nil {
		cat := r.statement.conn.Catalog()
		bases = slices.DeleteFunc(slices.Clone(r.planned.Bases), func(t *plan.Table) bool {
			return t.OID != of.OID && (t.Family == nil || !cat.Descends(of.OID, t.OID))
		})
	}
	if len(bases) != 1 {
		return txn.Ref{}, pgerr.New(pgerr.InvalidCursorState, `cursor "%s" is not a simply updatable scan of table "%s"`, cursor, of.Name)
	}
	if ref := r.program.Slots[bases[0].Ref]; !ref.IsNull() {
		return table.RefOf(ref), nil
	}
	return txn.Ref{}, pgerr.New(pgerr.InvalidCursorState, `cursor "%s" is not positioned on a row`, cursor)
}

// IsQuery reports whether the run writes nothing, and so may be suspended or left unfinished.
func (r *Run) IsQuery() bool {
	return r.planned != nil && r.planned.ReturnsRows && r.planned.Command == "SELECT" && len(r.planned.Writes) == 0
}

func (r *Run) count(row []types.Value) error {
	r.rows++
	err := r.emit(row[:r.visible])
	r.statement.conn.running = r // a cursor is suspended in emit, while other statements run
	return err
}

// Rows runs the statement to its end. emit's row is reused, and its error is returned as it is.
func (r *Run) Rows(emit func(row []types.Value) error) (Tag, error) {
	s := r.statement
	if s.utility != nil {
		if err := s.conn.RequireLeader(); err != nil {
			return Tag{}, err
		}
		s.conn.running = nil
		return s.utility(r.params, emit)
	}
	r.emit = emit
	s.conn.running = r
	written, err := r.program.Run(r.view, r.deliver)
	s.conn.running = nil
	r.emit = nil
	s.noteRun(r)
	if !r.IsQuery() {
		err = s.conn.constraints.EndStatement(err, s.building)
	}
	return Tag{r.planned.Command, max(r.rows, written), r.planned.Command != "CALL"}, err
}

// LargeStatement is the memory from which nothing of a statement is kept for reuse, as its buffers would be too.
const LargeStatement = 1 << 20

// Close ends the run, which must not be used again.
func (r *Run) Close() {
	if r.view == nil {
		return
	}
	r.view.Close()
	clear(r.program.Params)
	r.view = nil
	if r.planned == r.statement.planned && r.statement.conn.session.Memory().StatementBytes() < LargeStatement {
		r.statement.idle = r
	}
}

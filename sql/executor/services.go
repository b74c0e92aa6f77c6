package executor

import (
	"errors"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/deparse"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/executor/spill"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// services is the connection as the subpackages see it. It implements their Conn interfaces.
type services struct {
	*Conn
	// These are made once, as a method value costs an allocation.
	interrupted func() error
	diskFull    func() bool
}

func (s *services) Txn() *txn.Txn                 { return s.txn }
func (s *services) Style() *types.Style           { return s.session.Style() }
func (s *services) Notice(e *pgerr.Error)         { s.session.Notice(e) }
func (s *services) Shards() int                   { return s.engine.db.Shards() }
func (s *services) NewOID() (catalog.OID, error)  { return s.engine.newOID() }
func (s *services) NextRowID() (int64, error)     { return s.engine.db.NextRowID() }
func (s *services) Queue(e table.Event) error     { return s.constraints.Add(e) }
func (s *services) Sequences() *sequence.Counters { return s.engine.sequences }
func (s *services) InTransactionBlock() bool      { return s.session.InTransactionBlock() }
func (s *services) SessionUser() catalog.OID      { return s.session.Settings().SessionUser }

func (s *services) CheckRoutine(r *catalog.Routine) error { return s.session.CheckRoutine(r) }

func (s *services) RunDeferredOf(c catalog.OID) error { return s.constraints.RunDeferredOf(c) }

func (s *services) CheckSetting(n *pg.VariableSetStmt) (name, text string, err error) {
	return s.session.CheckSetting(n)
}

func (s *services) Budget() spill.Budget {
	return spill.Budget{
		Bytes: s.session.Settings().WorkMem, Dir: s.engine.db.TempDir(), Interrupted: s.interrupted,
		Memory: s.session.Memory(), Disk: s.session.TempFiles(), DiskFull: s.diskFull,
	}
}

func (s *services) Parallelism() operator.Parallelism { return s.session.Settings().Parallelism }

func (s *services) Wrote(r *catalog.Relation, rows int64) {
	s.engine.statistics.Wrote(r.FileNode, rows)
}

func (s *services) Temporary() *ddl.Temporary {
	s.usedTemporary = true
	return &s.temporary
}

func (s *services) KeyNames(r *catalog.Relation, ix *catalog.Index) []string {
	names := make([]string, len(ix.Keys))
	for i, key := range ix.Keys {
		if key.Expr == nil {
			names[i] = types.QuoteIdent(r.Columns[key.Column].Name)
		} else if text, err := deparse.Stored(s.Context(), r, key.Expr, -1); err == nil {
			names[i] = text
		}
	}
	return names
}

func (s *services) SequenceRow(r *catalog.Relation) ([]types.Value, error) {
	if err := s.RequireLeader(); err != nil {
		return nil, err
	}
	state, err := s.engine.sequences.Get(r.Sequence)
	return []types.Value{types.NewInt(state.Last), types.NewInt(0), types.NewBool(state.Called)}, err
}

func (s *services) CursorRow(name string, oid catalog.OID, view *txn.View) (_ txn.Ref, found bool, _ error) {
	cursor, err := s.session.Cursor(name)
	if err != nil {
		return txn.Ref{}, false, err
	}
	fetched, err := cursor.currentRow(name, s.Catalog().Relation(oid))
	if err != nil {
		return txn.Ref{}, false, err
	}
	return view.Follow(fetched, cursor.view)
}

func (s *services) LockChild(ancestor, oid catalog.OID, known *catalog.Relation, command string) (child *plan.Child, err error) {
	if known != nil {
		if err := s.lock(plan.RelationLock{Relation: known, Mode: int(txn.RowExclusive)}); !errors.Is(err, errRebind) {
			return nil, err
		}
	}
	err = s.Bind(func(ctx bind.Context) (err error) {
		if !ctx.Catalog.Descends(oid, ancestor) {
			return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to a concurrently detached partition")
		}
		ctx.Variables = nil
		child, err = bind.Child(ctx, ctx.Catalog.Relation(oid), command)
		return err
	})
	return child, err
}

// Apply shows the transaction its own change to the catalog.
func (s *services) Apply(record catalog.Record) error {
	next, err := s.Catalog().Apply(record)
	if err == nil {
		s.changes = append(s.changes, record)
		s.setPath(next)
	}
	return err
}

// ReleaseSequence frees a sequence's counter at the end of the transaction, unless the sequence then still uses it.
func (s *services) ReleaseSequence(r *catalog.Relation) {
	s.onEnd = append(s.onEnd, func() error {
		if now := s.engine.catalog.Load().Relation(r.OID); s.preparing || now != nil && now.Sequence.Counter == r.Sequence.Counter {
			return nil
		}
		return s.engine.sequences.Forget(r.Sequence)
	})
}

// How long, and how often, DROP DATABASE looks for connections that are closing.
const (
	disconnectTimeout = 5 * time.Second
	disconnectPoll    = 10 * time.Millisecond
)

// BlockConnections keeps connections out of a database until the transaction ends, or returns how many are in it.
// It fails if the database has a prepared transaction, which only a connection to it could end.
func (s *services) BlockConnections(database catalog.OID) (int, error) {
	for deadline := time.Now().Add(disconnectTimeout); ; {
		s.session.EndWorkers(database)
		others := s.engine.blockIfUnused(database)
		if others == 0 {
			s.onEnd = append(s.onEnd, func() error {
				s.engine.unblock(database)
				return nil
			})
			return 0, s.requireNoPrepared(database)
		}
		if time.Now().After(deadline) {
			return others, nil
		}
		if err := s.client.Sleep(disconnectPoll); err != nil {
			return others, err
		}
	}
}

// Execute runs a statement that DDL has bound, and returns its row count.
func (s *services) Execute(bound *plan.Statement, params []types.Value, newest bool) (int64, error) {
	statement := &Statement{conn: s.Conn, building: newest}
	if err := statement.plan(bound); err != nil {
		return 0, err
	}
	run, err := s.startInternal(statement, params, newest)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	tag, err := run.Rows(func([]types.Value) error { return nil })
	return tag.Rows, err
}

// maxInternal bounds the cached statements of constraint checks, and internalBytes estimates each.
const (
	maxInternal   = 256
	internalBytes = 16 << 10
)

// cacheInternal empties the cache first if it is full, or the connection is short of memory.
func (s *services) cacheInternal(sql string, statement *Statement) {
	count := int64(len(s.internal))
	if count >= maxInternal || s.internalMemory.Resize(s.session.Memory(), count*internalBytes) != nil {
		clear(s.internal)
		s.internalMemory.Release()
	}
	s.internal[sql] = statement
}

func (s *services) Query(q constraint.Query) (rows [][]types.Value, err error) {
	statement := s.internal[q.SQL]
	if statement == nil || !slices.Equal(statement.Params, q.Types) || statement.path != s.Catalog() {
		parsed, err := parser.Parse(q.SQL)
		if err != nil {
			return nil, err
		}
		statement = &Statement{conn: s.Conn, bind: func(ctx bind.Context) (*plan.Statement, error) {
			ctx.Catalog = ctx.Catalog.AsSuperuser() // a constraint holds whoever writes
			ctx.Snapshot = 0                        // and for a partition until it is wholly detached
			ctx.Variables = nil
			return bind.Statement(ctx, parsed[0].Stmt, q.Types)
		}}
		if err := statement.rebind(); err != nil {
			return nil, withoutPosition(err)
		}
		s.cacheInternal(q.SQL, statement)
	}
	run, err := s.startInternal(statement, q.Values, q.Newest)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	run.view.ExemptReads()
	if q.Role != 0 { // an action, which is a trigger in PostgreSQL
		defer s.enterTrigger(q.Role)()
	}
	_, err = run.Rows(func(row []types.Value) error {
		rows = append(rows, slices.Clone(row))
		return nil
	})
	return rows, err
}

// withoutPosition drops a position in text that the client never sent.
func withoutPosition(err error) error {
	e := pgerr.From(err)
	e.Offset = 0
	return e
}

func (s *services) LocaleValidation() string { return s.session.Settings().LocaleValidation }

func (s *services) Disconnect(database catalog.OID) error { return s.session.Disconnect(database) }

// Restricted reports whether an operation is acting as an owner, and so must leave nothing behind in the session.
func (c *Conn) Restricted() bool { return c.restricted > 0 }

func (s *services) ActAs(role catalog.OID, searchPath string) (func(), error) {
	restore, err := s.session.ActAs(role, searchPath)
	if err != nil {
		return nil, err
	}
	s.restricted++
	return func() {
		s.restricted--
		restore()
	}, nil
}

package executor

import (
	"io"
	"log/slog"
	"slices"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/executor/statistics"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Settings is what plans depend on among a connection's settings.
type Settings struct {
	// User is the current role, and SessionUser the one that SET ROLE starts from.
	User, SessionUser catalog.OID
	SearchPath        []string
	Replica           bool  // session_replication_role
	WorkMem           int64 // bytes
	// RefusePolicies says that row_security is off, and RefuseViews that restrict_nonsystem_relation_kind names views.
	RefusePolicies, RefuseViews bool
	// LocaleValidation is icu_validation_level.
	LocaleValidation string
	// These say that plpgsql.extra_errors, or plpgsql.extra_warnings, names some check.
	ExtraErrors, ExtraWarnings bool

	optimize.Methods
	Parallelism operator.Parallelism
	// ForceGeneric and ForceCustom are the two values of plan_cache_mode besides auto.
	ForceGeneric, ForceCustom bool
}

// Session is what the executor needs of the session above it. It is also the Env of every function call.
type Session interface {
	function.Env
	// Settings returns a new pointer whenever they, or how values are read and written, change.
	Settings() *Settings
	Executor() *Conn
	TempFiles() *quota.Account
	Notice(*pgerr.Error)
	// CopyIn's reader ends at CopyDone. Each write to CopyOut's writer is one message.
	CopyIn(binary bool, columns int) (io.Reader, error)
	CopyOut(binary bool, columns int) (io.WriteCloser, error)
	Cursor(name string) (*Run, error)
	InTransactionBlock() bool
	// BeforeChange must precede a function's change that no rollback undoes, unless it does no harm to make it twice.
	BeforeChange() error
	// PollReaders must precede a look at the counters. In a cluster, it takes in those of other nodes.
	PollReaders()
	// CheckSetting checks a SET or RESET that is to be stored, and returns its name and value.
	CheckSetting(*pg.VariableSetStmt) (name, text string, err error)
	// CheckRoutine checks the body of a routine that has just been stored.
	CheckRoutine(*catalog.Routine) error
	// ActAs takes on a role and a search path until restore, which also undoes any SET.
	ActAs(role catalog.OID, searchPath string) (restore func(), err error)
	// Disconnect tells the other connections to a database to end, if the user may end them all.
	Disconnect(database catalog.OID) error
	// EndWorkers terminates the background workers in a database.
	EndWorkers(database catalog.OID)
	// RestartSubscriber makes a subscription's worker disconnect and start again.
	RestartSubscriber(*catalog.Subscription)
	// EndTransaction commits or rolls back, and begins the next transaction: with the same modes if chain is set.
	EndTransaction(commit, chain bool) error
	// RunBlock runs the code of a DO statement.
	RunBlock(body string) error
	// CallTrigger returns, for a BEFORE ROW trigger, the row to write, or nil to skip the write.
	CallTrigger(table.Firing) ([]types.Value, error)
}

// Conn is one connection's state in the executor. One goroutine uses it at a time.
type Conn struct {
	engine   *Engine
	session  Session
	client   *txn.Client
	database catalog.OID
	txn      *txn.Txn
	services *services

	// path is the catalog as this connection sees it: base, then its own changes.
	// It was resolved under settings, and version counts its replacements.
	path     *catalog.Path
	base     *catalog.Snapshot
	settings *Settings
	changes  []catalog.Record
	version  uint64

	// running is the statement that is computing rows, and levels holds those that wait for stored code.
	running  *Run
	levels   []level
	occupied []occupation
	// variables is set while a statement of stored code is being bound.
	variables bind.Variables
	// actingRole, unless zero, is the role that the running statement calls stored code as.
	actingRole catalog.OID
	// restricted counts the operations under way that act as an owner, such as REFRESH.
	restricted   int
	triggerDepth int64

	progress       ddl.Progress
	checked        boundIndexes
	domains        domainCache
	constraints    *constraint.Queue
	internal       map[string]*Statement // by their text
	internalMemory quota.Claim
	// onEnd runs once the transaction's outcome is in the catalog.
	onEnd     []func() error
	preparing bool

	temporary     ddl.Temporary
	usedTemporary bool
	counts        *counters.Conn
	// analyzed holds the statistics that this transaction has gathered by ANALYZE.
	analyzed []*statistics.Version

	// currvals holds each sequence's, and lastSequence names the one for lastval.
	currvals     map[catalog.OID]int64
	lastSequence catalog.OID
}

// Connect attaches a connection to a database.
func (e *Engine) Connect(session Session, client *txn.Client, database string) (*Conn, error) {
	oid, err := e.addConnection(database)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		engine: e, session: session, client: client, database: oid, internal: map[string]*Statement{}, currvals: map[catalog.OID]int64{},
	}
	c.counts = e.counters.Connect(oid)
	c.services = &services{c, session.Interrupted, e.db.DiskFull}
	c.constraints = constraint.NewQueue(c.services)
	// The first connection to a database drops the temporary tables that a crash left in it.
	if first, _ := e.cleanedUp.LoadOrStore(oid, new(sync.Once)); !e.db.Standby() {
		first.(*sync.Once).Do(func() { c.dropInOwnTxn(func() error { return ddl.DropAbandoned(c.services) }) })
	}
	return c, nil
}

// ConnOf returns the connection that a function or a system table runs in.
func ConnOf(env function.Env) (*Conn, error) {
	session, err := function.Require[Session](env)
	if err != nil {
		return nil, err
	}
	return session.Executor(), nil
}

// Close drops the connection's temporary tables. No transaction may be open.
func (c *Conn) Close() {
	defer c.engine.removeConnection(c.database)
	if c.Catalog().Temporary != 0 {
		c.client.ClearInterrupt()
		c.dropInOwnTxn(func() error { return ddl.DropTemporary(c.services, true) })
	}
}

// dropInOwnTxn drops temporary objects in a transaction of its own.
func (c *Conn) dropInOwnTxn(drop func() error) {
	t := c.client.Begin(txn.Options{})
	c.Begin(t)
	err := drop()
	if err == nil {
		err = t.Commit()
	} else {
		t.Rollback()
	}
	c.End()
	if err != nil {
		slog.Warn("temporary tables were left behind", "error", err)
	}
}

// Catalog returns the newest committed catalog with the transaction's own changes.
func (c *Conn) Catalog() *catalog.Path {
	committed, settings := c.engine.catalog.Load(), c.session.Settings()
	if committed == c.base && settings == c.settings {
		return c.path
	}
	snapshot := committed
	if len(c.changes) > 0 {
		var err error
		snapshot, err = committed.Apply(latest(c.changes)...)
		if err != nil {
			panic(err) // they applied once already
		}
	}
	c.base = committed
	c.settings = settings
	c.setPath(snapshot)
	return c.path
}

func (c *Conn) setPath(s *catalog.Snapshot) {
	c.path = catalog.NewPath(s, c.database, c.settings.SearchPath, c.settings.User, c.temporary.Schema)
	c.version++
}

// latest returns the last change to each key.
func latest(changes []catalog.Record) []catalog.Record {
	seen := make(map[string]bool, len(changes))
	var records []catalog.Record
	for _, r := range slices.Backward(changes) {
		if !seen[string(r.Key)] {
			seen[string(r.Key)] = true
			records = append(records, r)
		}
	}
	return records
}

// SchemaVersion changes whenever names may have come to mean something else.
func (c *Conn) SchemaVersion() uint64 {
	c.Catalog()
	return c.version
}

// Context returns what names and literals are resolved against.
func (c *Conn) Context() bind.Context {
	return bind.Context{Catalog: c.Catalog(), Env: c.session, Variables: c.variables}
}

// RequireLeader must precede the use of anything but the catalog, the settings and the tables. It fails on a cluster's reader.
func (c *Conn) RequireLeader() error { return c.client.RequireLeader() }

// PollReaders is Session.PollReaders.
func (c *Conn) PollReaders() { c.session.PollReaders() }

// Database returns the database's name.
func (c *Conn) Database() string { return c.Catalog().Object(c.database).Head().Name }

// DatabaseOID returns the database's OID.
func (c *Conn) DatabaseOID() uint32 { return c.database }

// TypeByOID returns a type, or nil.
func (c *Conn) TypeByOID(oid uint32) *types.Type { return c.Catalog().Type(oid) }

// Begin says which transaction statements now run in.
func (c *Conn) Begin(t *txn.Txn) { c.txn = t }

// Savepoint is a point that a transaction can roll back to.
type Savepoint struct {
	txn     txn.Savepoint
	changes int
	checks  constraint.Mark
	counts  counters.Mark
}

// Savepoint marks the present point.
func (c *Conn) Savepoint() Savepoint {
	return Savepoint{c.txn.Savepoint(), len(c.changes), c.constraints.Mark(), c.counts.Mark()}
}

// RollbackTo undoes what was done since a savepoint.
func (c *Conn) RollbackTo(sp Savepoint) {
	c.txn.RollbackTo(sp.txn)
	c.constraints.RollbackTo(sp.checks)
	c.counts.RollbackTo(sp.counts)
	if sp.changes < len(c.changes) {
		c.changes = c.changes[:sp.changes]
		c.base = nil
	}
}

// BeforeCommit does the work that a commit or a prepare must wait for.
func (c *Conn) BeforeCommit(preparing bool) error {
	if err := c.RunDeferred(); err != nil {
		return err
	}
	c.preparing = preparing
	if preparing && c.usedTemporary {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot PREPARE a transaction that has operated on temporary objects")
	}
	if !c.usedTemporary {
		return nil
	}
	return ddl.OnCommit(c.services)
}

// End is called once the transaction has committed, rolled back or been prepared.
func (c *Conn) End() {
	if len(c.changes) > 0 {
		c.changes = nil
		c.base = nil
	}
	for _, f := range c.onEnd {
		if err := f(); err != nil {
			slog.Warn("could not tidy up after a transaction", "error", err)
		}
	}
	c.constraints.EndTransaction()
	c.txn = nil
	c.checked = nil
	c.onEnd = nil
	c.usedTemporary = false
	c.preparing = false
}

// DiscardTemp drops the connection's temporary tables.
func (c *Conn) DiscardTemp() error { return ddl.DropTemporary(c.services, false) }

// DiscardSequences forgets currval and lastval.
func (c *Conn) DiscardSequences() {
	clear(c.currvals)
	c.lastSequence = 0
}

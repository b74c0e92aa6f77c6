// Package ddl changes the catalog, and the stored rows where a change needs it.
//
// A statement locks the objects that it changes, works on the newest
// descriptors, and writes them as rows of its transaction. Storing a
// descriptor also share-locks what it depends on, so nothing can come to
// depend on an object that is being dropped.
//
// Inside the package an error unwinds the stack, by pgerr.Raise, to run.
package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/constraint"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Conn is what DDL needs of the connection.
type Conn interface {
	constraint.Conn
	table.Conn
	Context() bind.Context
	// Bind calls f with a context that locks the relations it resolves.
	Bind(f func(bind.Context) error) error
	// Apply shows the transaction its own change to the catalog.
	Apply(catalog.Record) error
	// Execute runs a bound statement, on the newest rows if asked, and returns its row count.
	Execute(s *plan.Statement, params []types.Value, newest bool) (int64, error)
	// RunDeferredOf runs the checks that are pending for a constraint.
	RunDeferredOf(constraint catalog.OID) error
	NewOID() (catalog.OID, error)
	Notice(*pgerr.Error)
	Shards() int
	SessionUser() catalog.OID
	// CheckSetting checks a SET or RESET that is to be stored, and returns its name and value.
	CheckSetting(*pg.VariableSetStmt) (name, text string, err error)
	// CheckRoutine checks the body of a routine that has just been stored.
	CheckRoutine(*catalog.Routine) error
	// InUse reports whether a statement that waits for stored code reads or writes a relation, or a trigger of it has yet to run.
	InUse(relation catalog.OID) (bool, error)
	// Occupy keeps stored code from changing a table's definition, and unless it is readable from using it at all, until release.
	Occupy(table catalog.OID, readable bool) (release func())
	// NextTransaction commits or rolls back, and begins a transaction at read committed. The statement must be outside any block.
	NextTransaction(commit bool) error
	Progress() *Progress
	// EstimatedRows returns the planner's last count of a table's rows, or -1. SampledRows makes one if it is missing or stale.
	EstimatedRows(*catalog.Relation) float64
	SampledRows(*catalog.Relation) float64
	// LocaleValidation returns the setting icu_validation_level.
	LocaleValidation() string
	InTransactionBlock() bool
	Temporary() *Temporary
	Sequences() *sequence.Counters
	// ReleaseSequence frees a sequence's counter at the end of the transaction, unless it is then in use.
	ReleaseSequence(*catalog.Relation)
	// BlockConnections keeps connections out of a database, or returns how many are in it.
	BlockConnections(database catalog.OID) (int, error)
	// Disconnect tells the other connections to a database to end, if the user may end them all.
	Disconnect(database catalog.OID) error
	// RestartSubscriber makes a subscription's worker disconnect and start again.
	RestartSubscriber(*catalog.Subscription)
	// BeforeChange must precede a change that no rollback undoes.
	BeforeChange() error
	// ActAs takes on a role and a search path until restore, which also undoes any SET. Meanwhile it is Restricted.
	ActAs(role catalog.OID, searchPath string) (restore func(), err error)
}

// runner runs one statement.
type runner struct {
	Conn
	// postponed, during ALTER TABLE, collects its table's changes until the last subcommand.
	postponed *rowChanges
	// only is the table, if any, that the statement names with ONLY.
	only catalog.OID
	// keepsSearchPath has indexes built under the session's search path.
	keepsSearchPath bool
	// reservable collects the tables for checkReservable.
	reservable *[]catalog.OID
}

func fail(code pgerr.Code, format string, args ...any) { pgerr.Raise(pgerr.New(code, format, args...)) }

func unsupported(format string, args ...any) { pgerr.Raise(pgerr.Unsupported(format, args...)) }

func run(conn Conn, f func(runner)) (err error) {
	defer pgerr.Catch(&err)
	d := runner{Conn: conn, reservable: new([]catalog.OID)}
	f(d)
	d.checkReservable()
	return nil
}

func (d runner) notice(code pgerr.Code, format string, args ...any) {
	d.Notice(pgerr.Notice(code, format, args...))
}

// raiseOrSkip raises err or, if IF EXISTS or IF NOT EXISTS was given, reports it as a notice.
func (d runner) raiseOrSkip(skip bool, err *pgerr.Error) {
	if !skip {
		pgerr.Check(err)
	}
	code := err.Code
	if strings.Contains(err.Message, "does not exist") {
		code = pgerr.SuccessfulCompletion
	}
	d.notice(code, "%s, skipping", err.Message)
}

// with binds a statement's tree to the method that runs it.
func with[N any](n N, f func(runner, N)) func(Conn) error {
	return func(conn Conn) error { return run(conn, func(d runner) { f(d, n) }) }
}

// definers holds the methods for the statements that the grammar gives as a name and a list of attributes.
var definers = map[pg.ObjectType]func(runner, *pg.DefineStmt){
	pg.ObjectType_OBJECT_AGGREGATE: runner.createAggregate,
	pg.ObjectType_OBJECT_COLLATION: runner.createCollation,
	pg.ObjectType_OBJECT_OPERATOR:  runner.createOperator,

	pg.ObjectType_OBJECT_TSCONFIGURATION: runner.createSearchConfig,
	pg.ObjectType_OBJECT_TSDICTIONARY:    runner.createSearchDictionary,
}

// Prepare returns a statement's tag and a function that runs it. If txdb does
// not have the statement, the function is nil and the tag names it.
func Prepare(node *pg.Node) (command string, _ func(Conn) error) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return "CREATE TABLE", with(n.CreateStmt, runner.createTable)
	case *pg.Node_IndexStmt:
		return "CREATE INDEX", with(n.IndexStmt, runner.createIndex)
	case *pg.Node_ViewStmt:
		return "CREATE VIEW", with(n.ViewStmt, runner.createView)
	case *pg.Node_RefreshMatViewStmt:
		return "REFRESH MATERIALIZED VIEW", with(n.RefreshMatViewStmt, runner.refresh)
	case *pg.Node_CreatePolicyStmt:
		return "CREATE POLICY", with(n.CreatePolicyStmt, runner.createPolicy)
	case *pg.Node_AlterPolicyStmt:
		return "ALTER POLICY", with(n.AlterPolicyStmt, runner.alterPolicy)
	case *pg.Node_CreatePublicationStmt:
		return "CREATE PUBLICATION", with(n.CreatePublicationStmt, runner.createPublication)
	case *pg.Node_AlterPublicationStmt:
		return "ALTER PUBLICATION", with(n.AlterPublicationStmt, runner.alterPublication)
	case *pg.Node_CreateStatsStmt:
		return "CREATE STATISTICS", with(n.CreateStatsStmt, runner.createStatistics)
	case *pg.Node_AlterStatsStmt:
		return "ALTER STATISTICS", with(n.AlterStatsStmt, runner.alterStatistics)
	case *pg.Node_CreateSeqStmt:
		return "CREATE SEQUENCE", with(n.CreateSeqStmt, runner.createSequence)
	case *pg.Node_CreateEnumStmt:
		return "CREATE TYPE", with(n.CreateEnumStmt, runner.createEnum)
	case *pg.Node_CompositeTypeStmt:
		return "CREATE TYPE", with(n.CompositeTypeStmt, runner.createComposite)
	case *pg.Node_CreateDomainStmt:
		return "CREATE DOMAIN", with(n.CreateDomainStmt, runner.createDomain)
	case *pg.Node_AlterDomainStmt:
		return "ALTER DOMAIN", with(n.AlterDomainStmt, runner.alterDomain)
	case *pg.Node_CreateRangeStmt:
		return "CREATE TYPE", with(n.CreateRangeStmt, runner.createRange)
	case *pg.Node_CreateFunctionStmt:
		return parser.FeatureName(node), with(n.CreateFunctionStmt, runner.createRoutine)
	case *pg.Node_DefineStmt:
		if create := definers[n.DefineStmt.Kind]; create != nil {
			return parser.FeatureName(node), with(n.DefineStmt, create)
		}
	case *pg.Node_AlterTsconfigurationStmt:
		return "ALTER TEXT SEARCH CONFIGURATION", with(n.AlterTsconfigurationStmt, runner.alterSearchConfig)
	case *pg.Node_AlterTsdictionaryStmt:
		return "ALTER TEXT SEARCH DICTIONARY", with(n.AlterTsdictionaryStmt, runner.alterSearchDictionary)
	case *pg.Node_CreateCastStmt:
		return "CREATE CAST", with(n.CreateCastStmt, runner.createCast)
	case *pg.Node_AlterOperatorStmt:
		return "ALTER OPERATOR", with(n.AlterOperatorStmt, runner.alterOperator)
	case *pg.Node_CreateTrigStmt:
		return "CREATE TRIGGER", with(n.CreateTrigStmt, runner.createTrigger)
	case *pg.Node_AlterFunctionStmt:
		return parser.FeatureName(node), with(n.AlterFunctionStmt, runner.alterRoutine)
	case *pg.Node_AlterCollationStmt:
		return "ALTER COLLATION", with(n.AlterCollationStmt, runner.refreshCollation)
	case *pg.Node_AlterDatabaseRefreshCollStmt:
		return "ALTER DATABASE", with(n.AlterDatabaseRefreshCollStmt, runner.refreshDatabaseCollation)
	case *pg.Node_CreateSchemaStmt:
		return "CREATE SCHEMA", with(n.CreateSchemaStmt, runner.createSchema)
	case *pg.Node_CreateExtensionStmt:
		return "CREATE EXTENSION", with(n.CreateExtensionStmt, runner.createExtension)
	case *pg.Node_AlterExtensionStmt:
		return "ALTER EXTENSION", with(n.AlterExtensionStmt, runner.updateExtension)
	case *pg.Node_CreatedbStmt:
		return "CREATE DATABASE", with(n.CreatedbStmt, runner.createDatabase)
	case *pg.Node_AlterTableStmt:
		return "ALTER " + parser.ObjectKind(n.AlterTableStmt.Objtype), with(n.AlterTableStmt, runner.alterTable)
	case *pg.Node_AlterSeqStmt:
		return "ALTER SEQUENCE", with(n.AlterSeqStmt, runner.alterSequence)
	case *pg.Node_AlterEnumStmt:
		return "ALTER TYPE", with(n.AlterEnumStmt, runner.alterEnum)
	case *pg.Node_AlterObjectSchemaStmt:
		return "ALTER " + parser.ObjectKind(n.AlterObjectSchemaStmt.ObjectType), with(n.AlterObjectSchemaStmt, runner.setSchema)
	case *pg.Node_AlterOwnerStmt:
		return "ALTER " + parser.ObjectKind(n.AlterOwnerStmt.ObjectType), with(n.AlterOwnerStmt, runner.setOwner)
	case *pg.Node_RenameStmt:
		return "ALTER " + parser.ObjectKind(renamedKind(n.RenameStmt)), with(n.RenameStmt, runner.rename)
	case *pg.Node_CommentStmt:
		return "COMMENT", with(n.CommentStmt, runner.comment)
	case *pg.Node_TruncateStmt:
		return "TRUNCATE TABLE", with(n.TruncateStmt, runner.truncate)
	case *pg.Node_ClusterStmt:
		return "CLUSTER", with(n.ClusterStmt, runner.cluster)
	case *pg.Node_ReindexStmt:
		return "REINDEX", with(n.ReindexStmt, runner.reindex)
	case *pg.Node_DropStmt:
		return "DROP " + parser.ObjectKind(n.DropStmt.RemoveType), with(n.DropStmt, runner.drop)
	case *pg.Node_DropTableSpaceStmt:
		drop := n.DropTableSpaceStmt
		return "DROP TABLESPACE", dropNeverExisting(pg.ObjectType_OBJECT_TABLESPACE, drop.Tablespacename, drop.MissingOk)
	case *pg.Node_DropSubscriptionStmt:
		return "DROP SUBSCRIPTION", with(n.DropSubscriptionStmt, runner.dropSubscription)
	case *pg.Node_CreateSubscriptionStmt:
		return "CREATE SUBSCRIPTION", with(n.CreateSubscriptionStmt, runner.createSubscription)
	case *pg.Node_AlterSubscriptionStmt:
		return "ALTER SUBSCRIPTION", with(n.AlterSubscriptionStmt, runner.alterSubscription)
	case *pg.Node_DropUserMappingStmt:
		drop := n.DropUserMappingStmt
		return "DROP USER MAPPING", dropNeverExisting(pg.ObjectType_OBJECT_FOREIGN_SERVER, drop.Servername, drop.MissingOk)
	case *pg.Node_DropdbStmt:
		return "DROP DATABASE", with(n.DropdbStmt, runner.dropDatabase)
	case *pg.Node_CreateRoleStmt:
		return "CREATE ROLE", with(n.CreateRoleStmt, runner.createRole)
	case *pg.Node_AlterRoleStmt:
		return "ALTER ROLE", with(n.AlterRoleStmt, runner.alterRole)
	case *pg.Node_AlterRoleSetStmt:
		return "ALTER ROLE", with(n.AlterRoleSetStmt, runner.alterRoleSettings)
	case *pg.Node_AlterDatabaseSetStmt:
		return "ALTER DATABASE", with(n.AlterDatabaseSetStmt, runner.alterDatabaseSettings)
	case *pg.Node_DropRoleStmt:
		return "DROP ROLE", with(n.DropRoleStmt, runner.dropRole)
	case *pg.Node_GrantRoleStmt:
		return strings.ToUpper(string(directionOf(n.GrantRoleStmt.IsGrant))) + " ROLE", with(n.GrantRoleStmt, runner.grantRole)
	case *pg.Node_GrantStmt:
		return strings.ToUpper(string(directionOf(n.GrantStmt.IsGrant))), with(n.GrantStmt, runner.grant)
	case *pg.Node_AlterDefaultPrivilegesStmt:
		return "ALTER DEFAULT PRIVILEGES", with(n.AlterDefaultPrivilegesStmt, runner.alterDefaultPrivileges)
	case *pg.Node_ReassignOwnedStmt:
		return "REASSIGN OWNED", with(n.ReassignOwnedStmt, runner.reassignOwned)
	case *pg.Node_DropOwnedStmt:
		return "DROP OWNED", with(n.DropOwnedStmt, runner.dropOwned)
	}
	return parser.FeatureName(node), nil
}

package admin

import (
	"crypto/tls"
	"iter"
	"net/netip"
	"time"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/querystats"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Session is what the functions and views of this package may ask of their caller.
type Session interface {
	executor.Session
	Server() Server
	PID() int32
	Client() *txn.Client
	// Txn returns the transaction that the statement runs in.
	Txn() *txn.Txn
	InSubtransaction() bool

	// These list the whole server's, with those on a cluster's readers.
	Locks() []txn.LockInfo
	Transactions() []txn.TxnInfo

	// Show, Set and Reset are the commands of those names.
	Show(name string) (string, error)
	Set(name, value string, local bool) error
	Reset(name string, local bool) error
	SettingStates() iter.Seq[SettingState]

	// These yield in order of name.
	PreparedStatements() iter.Seq[PreparedStatement]
	Cursors() iter.Seq[Cursor]

	// These are for advisory locks that outlast the transaction.
	LockAdvisory(key txn.AdvisoryKey, shared bool, wait txn.WaitPolicy) error
	UnlockAdvisory(key txn.AdvisoryKey, shared bool) (held bool)
	UnlockAllAdvisory()

	Notify(channel, payload string) error
	ListeningChannels() []string

	Slots() *logical.Slots
	// DecodingRequest returns one that has the session's formats, and sends it notices.
	DecodingRequest() logical.Request
}

// Server is what all sessions share.
type Server interface {
	Engine() *executor.Engine
	// Cluster returns nil unless the server is a cluster's SQL leader.
	Cluster() *cluster.Admin
	Started() time.Time
	Statements() *querystats.Table
	// Backends returns every session, in order of pid.
	Backends() []Backend
	// Backend returns nil if no session has the pid.
	Backend(pid int32) Backend
	// Launch starts a job, or wakes the one of that name. No launch is lost: a job that ends without
	// having waited for it runs again. Where no workers run, it does nothing.
	Launch(Job)
}

// Backend is a session as other sessions see it.
type Backend interface {
	Activity() Activity
	// IndexBuild reports on the index that it is building, if any.
	IndexBuild() (_ ddl.Stage, running bool)
	// Cancel ends its statement, and Terminate its connection.
	Cancel()
	Terminate()
}

// Activity is what a session is doing at one moment.
type Activity struct {
	PID                    int32
	Role                   catalog.OID // that logged in
	DatabaseOID            catalog.OID
	Database               string
	ApplicationName        string
	BackendType            string
	Address, ServerAddress netip.AddrPort
	TLS                    *tls.ConnectionState // nil without TLS

	State State
	Query string
	// Waiting says that the statement waits for a lock, or in pg_sleep.
	Waiting bool
	// Sender is set while it streams a slot.
	Sender *logical.Sender

	BackendStart, TransactionStart, QueryStart, StateChange time.Time
}

// The BackendType of a session that is not a Worker.
const (
	ClientBackend = "client backend"
	Walsender     = "walsender" // a replication connection
)

// HasClient reports whether a session of the given BackendType is not a Worker.
func HasClient(backendType string) bool {
	return backendType == ClientBackend || backendType == Walsender
}

// State is pg_stat_activity.state.
type State string

// The states.
const (
	Connecting               State = ""
	Active                   State = "active"
	Idle                     State = "idle"
	IdleInTransaction        State = "idle in transaction"
	IdleInAbortedTransaction State = "idle in transaction (aborted)"
)

// MaxShownQuery is how many bytes of a query pg_stat_activity shows.
const MaxShownQuery = 16 << 10

// SettingState is a setting in one session. Its values are in the setting's own unit.
type SettingState struct {
	*settings.Setting
	Value, ResetValue string
	// Chosen says that the session has set it.
	Chosen bool
}

// PreparedStatement is a row of pg_prepared_statements.
type PreparedStatement struct {
	Name, Text  string
	Prepared    time.Time
	Params      []*types.Type
	ReturnsRows bool
	Columns     []executor.Column
	FromSQL     bool
}

// Cursor is a row of pg_cursors.
type Cursor struct {
	Name, Text                   string
	Holdable, Binary, Scrollable bool
	Created                      time.Time
}

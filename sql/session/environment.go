package session

import (
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/querystats"
	"github.com/txdb/txdb/sql/session/mysqlstate"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// environment is a session as the executor and SQL functions see it. The interfaces document its methods.
type environment struct{ s *Session }

var (
	_ executor.Session    = environment{}
	_ builtins.JSONCaster = environment{}
	_ function.Clock      = environment{}
	_ function.Seeder     = environment{}
	_ admin.Session       = environment{}
	_ mysqlstate.Session  = environment{}
)

// function.Env

func (e environment) Style() *types.Style        { return e.s.config.current.Style }
func (e environment) TransactionTime() time.Time { return e.unlessFixed(e.s.tx.start) }
func (e environment) StatementTime() time.Time   { return e.unlessFixed(e.s.activity.QueryStart) }
func (e environment) Interrupted() error         { return e.s.client.Interrupted() }
func (e environment) Memory() *quota.Account     { return &e.s.memory }

// WallTime implements function.Clock.
func (e environment) WallTime() time.Time {
	_ = e.s.client.RequireLeader() // which fails the round, on a reader
	return time.Now()
}

func (e environment) unlessFixed(actual time.Time) time.Time {
	if fixed := e.s.config.current.FixedTime; !fixed.IsZero() {
		return fixed
	}
	if e.s.reader != nil { // whose own clock may be behind the times that rows were given
		return e.s.client.LeaderTime()
	}
	return actual
}

// executor.Session

func (e environment) Settings() *executor.Settings { return e.s.config.current.Planner }
func (e environment) Executor() *executor.Conn     { return e.s.conn }
func (e environment) TempFiles() *quota.Account    { return &e.s.tempFiles }
func (e environment) Notice(notice *pgerr.Error)   { e.s.notice(notice) }
func (e environment) InTransactionBlock() bool     { return e.s.inBlock() }
func (e environment) BeforeChange() error          { return e.s.remote.beforeChange() }

func (e environment) CopyIn(binary bool, columns int) (io.Reader, error) {
	return e.s.wire.CopyIn(binary, columns)
}

func (e environment) CopyOut(binary bool, columns int) (io.WriteCloser, error) {
	return e.s.wire.CopyOut(binary, columns)
}

func (e environment) Cursor(name string) (*executor.Run, error) { return e.s.portals.currentRun(name) }

func (e environment) CheckSetting(stmt *pg.VariableSetStmt) (name, text string, err error) {
	return e.s.config.checkStored(stmt)
}

func (e environment) Disconnect(database catalog.OID) error { return admin.Disconnect(e, database) }

// mysqlstate.Session

func (e environment) MySQLState() *mysqlstate.State    { return &e.s.mysql.state }
func (e environment) ServerDefaults() *settings.Values { return e.s.manager.defaults }

// admin.Session

func (e environment) Server() admin.Server   { return server{e.s.manager, e.s} }
func (e environment) PID() int32             { return e.s.pid }
func (e environment) Client() *txn.Client    { return e.s.client }
func (e environment) Txn() *txn.Txn          { return e.s.tx.txn }
func (e environment) InSubtransaction() bool { return len(e.s.tx.savepoints) > 0 }

func (e environment) Show(name string) (string, error) { return e.s.config.show(name) }

func (e environment) Set(name, value string, local bool) error {
	if err := e.s.client.RequireLeader(); err != nil {
		return err
	}
	return e.s.config.set(name, value, local)
}

func (e environment) Reset(name string, local bool) error {
	if err := e.s.client.RequireLeader(); err != nil {
		return err
	}
	return e.s.config.reset(name, local)
}

func (e environment) Notify(channel, payload string) error {
	return e.s.channels.notify(channel, payload)
}
func (e environment) ListeningChannels() []string { return e.s.channels.listening() }

func (e environment) SettingStates() iter.Seq[admin.SettingState] {
	return func(yield func(admin.SettingState) bool) {
		config := &e.s.config
		for _, setting := range settings.All {
			state := admin.SettingState{
				Setting: setting, Chosen: config.current.Chosen(setting),
				Value: config.current.Plain(setting), ResetValue: config.initial.Plain(setting),
			}
			if isMode(setting) {
				state.Value = e.s.tx.show(setting)
			}
			if !yield(state) {
				return
			}
		}
	}
}

func (e environment) PreparedStatements() iter.Seq[admin.PreparedStatement] {
	return func(yield func(admin.PreparedStatement) bool) {
		for _, name := range slices.Sorted(maps.Keys(e.s.statements.byName)) {
			stmt := e.s.statements.byName[name]
			if name == "" || stmt == nil {
				continue
			}
			layout := e.s.layout(stmt)
			described := admin.PreparedStatement{
				Name: name, Text: stmt.text, Prepared: stmt.prepared, FromSQL: stmt.fromSQL,
				Params: stmt.params, ReturnsRows: layout.ReturnsRows, Columns: layout.Columns,
			}
			if !yield(described) {
				return
			}
		}
	}
}

func (e environment) Cursors() iter.Seq[admin.Cursor] {
	return func(yield func(admin.Cursor) bool) {
		for _, name := range slices.Sorted(maps.Keys(e.s.portals.named)) {
			p := e.s.portals.named[name]
			if p == nil {
				continue
			}
			described := admin.Cursor{
				Name: name, Text: p.stmt.text, Created: p.created,
				Holdable: p.hold, Binary: p.layout.Formats.Binary(0), Scrollable: p.rows.scrollable,
			}
			if !yield(described) {
				return
			}
		}
	}
}

func (e environment) LockAdvisory(key txn.AdvisoryKey, shared bool, wait txn.WaitPolicy) error {
	err := e.s.client.LockAdvisory(key, shared, wait)
	if err == nil {
		e.s.advisoryLocks++
	}
	return err
}

func (e environment) UnlockAdvisory(key txn.AdvisoryKey, shared bool) bool {
	held := e.s.client.UnlockAdvisory(key, shared)
	if held {
		e.s.advisoryLocks--
	}
	return held
}

func (e environment) UnlockAllAdvisory() { e.s.unlockAllAdvisory() }

// server is a Manager as one session's admin.Server.
type server struct {
	m      *Manager
	viewer *Session
}

func (s server) Engine() *executor.Engine      { return s.m.engine }
func (s server) Cluster() *cluster.Admin       { return s.m.cluster }
func (s server) Started() time.Time            { return s.m.started }
func (s server) Statements() *querystats.Table { return s.m.statements }
func (s server) Launch(job admin.Job)          { s.m.Launch(job) }

func (s server) Backends() (backends []admin.Backend) {
	for _, session := range s.m.list() {
		backends = append(backends, backend{session, s.viewer})
	}
	return backends
}

func (s server) Backend(pid int32) admin.Backend {
	if session := s.m.find(pid); session != nil {
		return backend{session, s.viewer}
	}
	return nil
}

// backend is a Session as an admin.Backend. Other sessions use it, so it reads only
// the activity and what never changes.
type backend struct{ s, viewer *Session }

func (b backend) Cancel() {
	b.s.Cancel()
	b.s.manager.askReaders(b.viewer.client, readerRequest{Cancel: b.s.pid})
}

func (b backend) Terminate() {
	b.s.Terminate()
	b.s.manager.askReaders(b.viewer.client, readerRequest{Terminate: b.s.pid})
}

func (b backend) IndexBuild() (_ ddl.Stage, running bool) {
	if b.s.activity.snapshot().State == admin.Connecting { // it has no executor yet
		return ddl.Stage{}, false
	}
	return b.s.conn.Progress().Stage()
}

func (b backend) Activity() admin.Activity {
	s, own := b.s, b.s.activity.snapshot()
	now, isOnReader := b.viewer.polled.Sessions[s.pid]
	if !isOnReader || own.State != admin.Idle {
		now = own
	}
	return admin.Activity{
		PID: s.pid, Role: s.login.Role, Database: s.login.Database, TLS: s.login.TLS, BackendStart: s.started, BackendType: s.backendType,
		Address: s.login.Address, ServerAddress: s.login.ServerAddress, Sender: s.replication.sender.Load(),
		DatabaseOID: own.databaseOID, ApplicationName: own.applicationName, State: now.State, Query: now.Query,
		TransactionStart: now.TransactionStart, QueryStart: now.QueryStart, StateChange: now.StateChange,
		Waiting: s.activity.waiting.Load(),
	}
}

// CastToJSON implements builtins.JSONCaster.
func (e environment) CastToJSON(t *types.Type) *function.Func {
	cat := e.s.conn.Catalog()
	if cast := cat.Cast(t.OID, types.JSON.OID); cast == nil || cast.Func == nil {
		return nil
	}
	fn, _ := cat.Registry.FindCast(t, types.JSON, function.Explicit)
	return fn
}

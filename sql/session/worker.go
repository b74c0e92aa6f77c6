package session

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
)

// workerSettings undo the server's defaults that are meant for clients.
var workerSettings = [][2]string{
	{"txdb.dialect", "postgres"}, {"default_transaction_read_only", "off"}, {"default_transaction_isolation", "read committed"},
	{"statement_timeout", "0"}, {"transaction_timeout", "0"}, {"lock_timeout", "0"}, {"idle_session_timeout", "0"},
}

// worker is one run of a background job. The interface admin.Worker documents its methods.
type worker struct {
	environment
	ctx      context.Context
	log      *slog.Logger
	launched <-chan struct{}
	wire     *workerWire
	// roles holds those that RunAs has taken on.
	roles map[catalog.OID]*workerRole
}

// workerRole is what a worker keeps for running as a role, so that it finds the same settings and path each time.
type workerRole struct {
	role   *catalog.Role
	values *settings.Values
	path   executor.KeptPath
}

func (s *Session) isWorker() bool { return !admin.HasClient(s.backendType) }

// runWorker runs a job once. It does nothing if the job's database or role is gone.
func (m *Manager) runWorker(job admin.Job, launched <-chan struct{}) (err error) {
	cat := m.engine.Catalog()
	role, database := cat.Role(job.Role), cat.Object(job.Database)
	if role == nil || database == nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(m.jobs.ctx)
	defer cancel(nil)
	log := m.log.With("job", job.Name)
	wire := &workerWire{log: log, cancel: cancel}
	s := m.newSession(wire, Login{User: role.Name, Role: role.OID, Database: database.Head().Name}, role)
	s.backendType = job.BackendType
	if err := s.open(nil, func() error { return s.config.impose(slices.Concat(workerSettings, job.Settings)) }); err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(m.jobs.ctx, s.Terminate)()
	defer pgerr.OnPanic(func(p *pgerr.Panic) {
		log.Error("panic in a background job", "error", p, "stack", string(p.Stack))
		err = p
	})
	s.activity.idle(admin.Idle, s.config.current)
	return job.Run(&worker{environment{s}, ctx, log, launched, wire, map[catalog.OID]*workerRole{}})
}

// impose applies settings whatever the role may set, and makes them what RESET goes back to.
func (c *config) impose(settings [][2]string) error {
	for _, setting := range settings {
		if err := c.change(c.setTo(setting[0], setting[1]), false); err != nil {
			return err
		}
	}
	c.initial = c.current
	return nil
}

func (w *worker) Context() context.Context { return w.ctx }
func (w *worker) Log() *slog.Logger        { return w.log }

func (w *worker) Terminate() { w.s.Terminate() }

func (w *worker) Transact(what string, work func() error) error {
	s := w.s
	s.beginStatement(what)
	err := s.admit(nil)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = s.commit()
	}
	if err != nil {
		e := pgerr.From(err)
		s.manager.counters.aborted(e.Code)
		s.hideKeys(e)
		s.rollback()
		err = e
	}
	s.memory.EndStatement()
	s.activity.idle(admin.Idle, s.config.current)
	return err
}

func (w *worker) Query(sql string, paramTypes []*types.Type, params ...types.Value) (rows [][]types.Value, _ error) {
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(parsed) != 1 {
		return nil, errSeveralCommands()
	}
	stmt, err := w.s.prepare(sql, parsed[0].Stmt, paramTypes)
	if err != nil {
		return nil, err
	}
	collect := func(row []types.Value) error {
		rows = append(rows, slices.Clone(row))
		return nil
	}
	if stmt.runBySession {
		_, err = w.s.runCommand(stmt, params, collect)
		return rows, err
	}
	run, err := w.s.start(stmt, params)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	_, err = run.Rows(collect)
	return rows, err
}

func (w *worker) CopyFrom(sql string, data io.Reader) error {
	w.wire.copyData = data
	defer func() { w.wire.copyData = nil }()
	_, err := w.Query(sql, nil)
	return err
}

func (w *worker) RunAs(oid catalog.OID, work func() error) error {
	c := &w.s.config
	before := c.save()
	restore := func() {
		c.lasting = before.lasting
		c.activate(before.current)
	}
	if oid == c.current.Planner.User {
		defer restore()
		return work()
	}
	role := w.s.conn.Catalog().Role(oid)
	if role == nil {
		return pgerr.New(pgerr.UndefinedObject, "role %d was concurrently dropped", oid)
	}
	kept := w.roles[oid]
	if kept == nil || kept.role != role {
		kept = &workerRole{role: role, values: c.initial.WithRole(role)}
		w.roles[oid] = kept
	}
	c.definers++
	defer func() { c.definers-- }()
	return w.s.conn.RunRestricted(&kept.path, func() { c.activate(kept.values) }, restore, work)
}

func (w *worker) Wait(timeout time.Duration) error {
	select {
	case <-w.ctx.Done():
	case <-w.launched:
	case <-time.After(timeout):
	}
	return context.Cause(w.ctx)
}

// workerWire sends a worker's warnings to the log, and turns its termination into the end of its context.
type workerWire struct {
	noClient
	log      *slog.Logger
	cancel   context.CancelCauseFunc
	copyData io.Reader // during CopyFrom
}

func (w *workerWire) CopyIn(bool, int) (io.Reader, error) {
	if w.copyData == nil {
		return nil, pgerr.Unsupported("COPY FROM STDIN without a client")
	}
	return w.copyData, nil
}

func (w *workerWire) Report(e *pgerr.Error, _ int) {
	if e.Severity == "WARNING" {
		w.log.Warn(e.Message, "detail", e.Detail)
	}
}

func (w *workerWire) Wake(closing bool) {
	if closing {
		w.cancel(errTerminated)
	}
}

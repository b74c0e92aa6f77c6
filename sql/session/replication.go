package session

// A replication connection is a session that also takes the commands of the replication protocol.

import (
	"strconv"
	"sync/atomic"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// replication is a session's part in logical replication.
type replication struct {
	slots *logical.Slots // nil until it is needed
	// exporter holds the snapshot that the last command has exported, until the next.
	exporter *txn.Client
	sender   atomic.Pointer[logical.Sender] // set while it streams
}

func errNoReplication() error {
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to start WAL sender").
		WithDetail("Only roles with the REPLICATION attribute may start a WAL sender process.")
}

// Slots implements admin.Session.
func (e environment) Slots() *logical.Slots { return e.s.slots() }

// DecodingRequest implements admin.Session.
func (e environment) DecodingRequest() logical.Request { return e.s.decodingRequest() }

func (s *Session) slots() *logical.Slots {
	r := &s.replication
	if r.slots == nil {
		r.slots = &logical.Slots{Engine: s.manager.engine, Conn: s.conn, Client: s.client, PID: s.pid}
	}
	return r.slots
}

func (s *Session) decodingRequest() logical.Request {
	values := s.config.current
	return logical.Request{Style: values.Style, SearchPath: values.Planner.SearchPath, Notice: s.notice}
}

func (r *replication) withdrawSnapshot() {
	if r.exporter != nil {
		r.exporter.Close()
		r.exporter = nil
	}
}

func (r *replication) close() {
	r.withdrawSnapshot()
	if r.slots != nil {
		r.slots.Close()
	}
}

// holdsReplication reports whether the session has something of that kind which cannot move to another node.
func (s *Session) holdsReplication() bool {
	slots := s.replication.slots
	return s.login.Replication || slots != nil && slots.HasTemporary()
}

// runReplicationCommand reports false for a query that is SQL.
func (s *Session) runReplicationCommand(text string) (isCommand bool, err error) {
	s.replication.withdrawSnapshot()
	command, err := logical.ParseCommand(text)
	if command == nil {
		return err != nil, err
	}
	s.activity.endExecute() // statement_timeout is for SQL
	if s.tx.failed {
		return true, s.tx.errFailed()
	}
	if !logical.MayReplicate(s.manager.engine.Catalog().Role(s.login.Role)) {
		return true, errNoReplication()
	}
	switch command.Kind {
	case logical.IdentifySystem:
		err = s.identifySystem()
	case logical.CreateSlot:
		err = s.createSlot(command)
	case logical.AlterSlot:
		if command.SetsFailover {
			err = s.slots().SetFailover(command.Slot.Name, command.Slot.Failover)
		}
	case logical.DropSlot:
		err = s.slots().Drop(command.Slot.Name, command.Wait)
	case logical.StartReplication:
		err = s.startReplication(command)
	}
	if err == nil {
		err = s.endQuery()
	}
	if err == nil {
		s.wire.CommandComplete(executor.Tag{Command: command.Kind})
	}
	return true, err
}

// sendResult sends the one row of a command.
func (s *Session) sendResult(columns []executor.Column, row ...types.Value) error {
	for i := range columns {
		columns[i].Typmod = -1
	}
	s.sending = Layout{ReturnsRows: true, Columns: columns}
	s.wire.RowDescription(s.sending)
	return s.sendRow(row)
}

func textColumn(name string) executor.Column { return executor.Column{Name: name, Type: types.Text} }

func lsnText(position txn.Timestamp) types.Value {
	return types.NewString(types.FormatLSN(uint64(position)))
}

func (s *Session) identifySystem() error {
	feed, err := s.manager.engine.DB().Feed()
	if err != nil {
		return err
	}
	id, err := s.manager.engine.SystemID()
	if err != nil {
		return err
	}
	const timeline = 1 // positions go on rising through every failover
	return s.sendResult(
		[]executor.Column{textColumn("systemid"), {Name: "timeline", Type: types.Int8}, textColumn("xlogpos"), textColumn("dbname")},
		types.NewString(strconv.FormatUint(id, 10)), types.NewInt(timeline), lsnText(feed.Position()), types.NewString(s.login.Database))
}

func (s *Session) createSlot(command *logical.Command) error {
	s.ensureTransaction()
	copier, err := s.copierFor(command.Snapshot)
	if err != nil {
		return err
	}
	position, err := s.slots().Create(s.tx.txn, copier, command.Slot)
	if err != nil {
		s.replication.withdrawSnapshot()
		return err
	}
	snapshot := types.Null
	if command.Snapshot == logical.ExportSnapshot {
		name, err := copier.ExportSnapshot()
		if err != nil {
			return err
		}
		snapshot = types.NewString(name)
	}
	columns := []executor.Column{
		textColumn("slot_name"), textColumn("consistent_point"), textColumn("snapshot_name"), textColumn("output_plugin"),
	}
	return s.sendResult(columns, types.NewString(command.Slot.Name), lsnText(position), snapshot, types.NewString(command.Slot.Plugin))
}

// copierFor returns the transaction, if any, that is to take a new slot's snapshot.
func (s *Session) copierFor(action string) (*txn.Txn, error) {
	refuse := func(why string) (*txn.Txn, error) {
		return nil, pgerr.New(pgerr.ActiveSQLTransaction, "%s ... (SNAPSHOT '%s') %s", logical.CreateSlot, action, why)
	}
	switch t, inBlock := s.tx.txn, s.tx.block != noBlock; {
	case action == logical.NoSnapshot:
		return nil, nil
	case action == logical.ExportSnapshot && inBlock:
		return refuse("must not be called inside a transaction")
	case action == logical.ExportSnapshot:
		s.replication.exporter = s.manager.engine.DB().NewClient(s.pid)
		return s.replication.exporter.Begin(txn.Options{Level: txn.Snapshot, ReadOnly: true}), nil
	case !inBlock:
		return refuse("must be called inside a transaction")
	case !t.UsesSnapshot() || t.Options().Level == txn.Serializable || !t.Options().AsOf.IsZero():
		return refuse("must be called in REPEATABLE READ isolation mode transaction")
	case t.Started():
		return refuse("must be called before any query")
	case len(s.tx.savepoints) > 0:
		return refuse("must not be called in a subtransaction")
	}
	return s.tx.txn, nil
}

func (s *Session) startReplication(command *logical.Command) error {
	if err := s.tx.refuseInBlock(command.Kind); err != nil {
		return err
	}
	request := s.decodingRequest()
	request.Slot = command.Slot.Name
	request.Start = command.Start
	request.Options = command.Options
	wire := s.wire.(logical.Duplex) // only a client's connection can ask for replication
	sender, err := s.slots().Stream(request, wire, s.config.current.SenderTimeout)
	if err != nil {
		return err
	}
	s.replication.sender.Store(sender)
	defer s.replication.sender.Store(nil)
	if s.manager.Draining() {
		s.Terminate()
	}
	if err := sender.Run(s.TerminateUnread); err != nil {
		return err
	}
	s.wire.CommandComplete(executor.Tag{Command: "COPY", HasRows: true})
	return nil
}

// backendTypeOf returns what pg_stat_activity shows for a client's session.
func backendTypeOf(login Login) string {
	if login.Replication {
		return admin.Walsender
	}
	return admin.ClientBackend
}

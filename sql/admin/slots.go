package admin

// This file has the functions and views of replication slots.

import (
	"math"
	"slices"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

func registerSlots(reg registrar) {
	reg.slotFunction(`pg_create_logical_replication_slot(slot_name name, plugin name, temporary bool=false, twophase bool=false,
		failover bool=false) record`, "slot_name:name lsn:pg_lsn", createSlot)
	reg.slotFunction("pg_replication_slot_advance(slot_name name, upto_lsn pg_lsn) record", "slot_name:name end_lsn:pg_lsn", advanceSlot)
	reg.action("pg_drop_replication_slot(name) void", dropSlot)
	for name, read := range map[string]slotRead{
		"get": {consumes: true}, "peek": {}, "get_binary": {consumes: true, isBinary: true}, "peek_binary": {isBinary: true},
	} {
		read.register(reg, "pg_logical_slot_"+name+"_changes")
	}
	reg.scalar(`pg_logical_emit_message(transactional bool, prefix text, message text, flush bool=false) pg_lsn;
		pg_logical_emit_message(transactional bool, prefix text, message bytea, flush bool=false) pg_lsn`, emitMessage)
	reg.scalar("pg_current_wal_lsn|pg_current_wal_flush_lsn|pg_current_wal_insert_lsn() pg_lsn", currentLSN)

	reg.view("pg_replication_slots", `slot_name:name plugin:name slot_type:text datoid:oid database:name temporary:bool active:bool
		active_pid:int4 xmin:xid catalog_xmin:xid restart_lsn:pg_lsn confirmed_flush_lsn:pg_lsn wal_status:text safe_wal_size:int8
		two_phase:bool inactive_since:timestamptz conflicting:bool invalidation_reason:text failover:bool synced:bool`, slotRows)
	reg.view("pg_stat_replication", `pid:int4 usesysid:oid usename:name application_name:text client_addr:inet client_hostname:text
		client_port:int4 backend_start:timestamptz backend_xmin:xid state:text sent_lsn:pg_lsn write_lsn:pg_lsn flush_lsn:pg_lsn
		replay_lsn:pg_lsn write_lag:interval flush_lag:interval replay_lag:interval sync_priority:int4 sync_state:text
		reply_time:timestamptz`, senderRows)
}

// slotFunction adds a function that changes a slot, and returns the slot's name and position.
func (reg registrar) slotFunction(signature, columns string, change func(caller, []types.Value) (txn.Timestamp, error)) {
	body := func(c caller, args []types.Value, emit function.Emit) error {
		if err := c.beforeSlotChange(); err != nil {
			return err
		}
		position, err := change(c, args)
		if err != nil {
			return err
		}
		return emit([]types.Value{args[0], lsnValue(position)})
	}
	reg.set(signature, body, reg.columns(columns).Fields...)
}

// lsnValue is NULL for 0.
func lsnValue(position txn.Timestamp) types.Value {
	if position == 0 {
		return types.Null
	}
	return types.NewLSN(uint64(position))
}

func (c caller) requireReplication() error {
	if logical.MayReplicate(c.Executor().Catalog().Role(c.user().OID)) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to use replication slots").
		WithDetail("Only roles with the REPLICATION attribute may use replication slots.")
}

func (c caller) beforeSlotChange() error {
	if err := c.requireReplication(); err != nil {
		return err
	}
	return c.BeforeChange()
}

func createSlot(c caller, args []types.Value) (txn.Timestamp, error) {
	return c.Slots().Create(c.Txn(), nil, logical.NewSlot{
		Name: args[0].Clone().Str(), Plugin: args[1].Clone().Str(), Temporary: args[2].Bool(), TwoPhase: args[3].Bool(), Failover: args[4].Bool(),
	})
}

func advanceSlot(c caller, args []types.Value) (txn.Timestamp, error) {
	if args[1].LSN() == 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "invalid target WAL LSN")
	}
	return c.Slots().Advance(args[0].Str(), txn.Timestamp(args[1].LSN()))
}

func dropSlot(c caller, args []types.Value) (types.Value, error) {
	if err := c.requireReplication(); err != nil {
		return types.Null, err
	}
	const wait = false
	return void, c.Slots().Drop(args[0].Str(), wait)
}

// slotRead is one of the functions that return a slot's changes.
type slotRead struct{ consumes, isBinary bool }

func (r slotRead) register(reg registrar, name string) {
	columns := "lsn:pg_lsn xid:xid data:text"
	if r.isBinary {
		columns = "lsn:pg_lsn xid:xid data:bytea"
	}
	const params = "(slot_name name, upto_lsn pg_lsn, upto_nchanges int4"
	reg.set(name+params+") record nullable;"+name+params+", options text...) record nullable", r.run, reg.columns(columns).Fields...)
}

func (r slotRead) run(c caller, args []types.Value, emit function.Emit) error {
	check := c.requireReplication
	if r.consumes {
		check = c.beforeSlotChange
	}
	if err := check(); err != nil {
		return err
	}
	request, err := r.request(c, args)
	if err != nil {
		return err
	}
	var rows int64
	request.Emit = func(m logical.Message) error {
		rows++
		data := string(m.Data)
		if !r.isBinary {
			if err := parser.CheckText(data); err != nil { // a message may hold any bytes
				return err
			}
		}
		return emit([]types.Value{lsnValue(m.LSN), types.NewInt(int64(m.XID)), types.NewString(data)})
	}
	decoder, err := c.Slots().Decode(request)
	if err != nil {
		return err
	}
	defer decoder.Close()
	before, enough := r.limits(decoder.End(), args)
	for found := true; found && rows < enough; {
		found, err = decoder.Next(before)
	}
	if err != nil || !r.consumes {
		return err
	}
	return decoder.Consume()
}

func (r slotRead) request(c caller, args []types.Value) (logical.Request, error) {
	if args[0].IsNull() {
		return logical.Request{}, pgerr.New(pgerr.NullValueNotAllowed, "slot name must not be null")
	}
	request := c.DecodingRequest()
	request.Slot = args[0].Str()
	request.TextOnly = !r.isBinary
	options := args[3:]
	if slices.ContainsFunc(options, types.Value.IsNull) {
		return request, pgerr.New(pgerr.FeatureNotSupported, "array must not contain nulls")
	}
	if len(options)%2 != 0 {
		return request, pgerr.New(pgerr.FeatureNotSupported, "array must have even number of elements")
	}
	for pair := range slices.Chunk(options, 2) {
		request.Options = append(request.Options, logical.Option{Name: pair[0].Str(), Value: pair[1].Str(), HasValue: true})
	}
	return request, nil
}

// limits returns the position to stop at, and the number of rows after which no further transaction begins.
func (slotRead) limits(end txn.Timestamp, args []types.Value) (before txn.Timestamp, rows int64) {
	before, rows = end, math.MaxInt64
	if lsn := args[1]; !lsn.IsNull() && lsn.LSN() != 0 {
		before = min(end, txn.Timestamp(lsn.LSN()))
	}
	if count := args[2]; !count.IsNull() && count.Int() != 0 {
		rows = max(1, count.Int())
	}
	return before, rows
}

// emitMessage returns the feed's position at the call, since the message gets its own only when it commits.
func emitMessage(c caller, args []types.Value) (types.Value, error) {
	change := feed.Change{Kind: feed.Message, Object: c.Executor().DatabaseOID(), Old: []byte(args[1].Str()), New: []byte(args[2].Str())}
	t := c.Txn()
	isTransactional := args[0].Bool()
	if !isTransactional {
		if err := c.BeforeChange(); err != nil {
			return types.Null, err
		}
		client := c.db().NewClient(0)
		defer client.Close()
		t = client.Begin(txn.Options{})
		change.Kind = feed.LoneMessage
	}
	if t.Captures() {
		if err := t.Capture(change); err != nil {
			return types.Null, err
		}
	}
	if !isTransactional {
		if err := t.Commit(); err != nil {
			return types.Null, err
		}
	}
	return currentLSN(c, nil)
}

func currentLSN(c caller, _ []types.Value) (types.Value, error) {
	f, err := c.db().Feed()
	if err != nil {
		return types.Null, err
	}
	return lsnValue(f.Position()), nil
}

func slotRows(c caller, add func(row)) error {
	f, err := c.db().Feed()
	if err != nil {
		return err
	}
	for _, s := range f.Slots() {
		r := row{
			"slot_name": s.Name, "plugin": s.Plugin, "slot_type": "logical", "datoid": s.Database, "temporary": s.Temporary,
			"active": s.ActivePID != 0, "active_pid": nullIfZero(s.ActivePID), "inactive_since": when(s.ActivePID == 0, s.InactiveSince),
			"confirmed_flush_lsn": lsnValue(s.Confirmed), "two_phase": false, "conflicting": false, "failover": s.Failover, "synced": false,
		}
		if database := c.engine().Catalog().Object(s.Database); database != nil {
			r["database"] = database.Head().Name
		}
		if s.Lost {
			add(r.With(row{"wal_status": "lost", "invalidation_reason": "wal_removed"}))
			continue
		}
		isLimited := f.KeepBytes() > 0
		add(r.With(row{
			"wal_status": "reserved", "restart_lsn": lsnValue(s.Restart), "safe_wal_size": when(isLimited, f.KeepBytes()-s.RetainedBytes),
		}))
	}
	return nil
}

func senderRows(c caller, add func(row)) error {
	for _, backend := range c.Server().Backends() {
		a := backend.Activity()
		if a.BackendType != Walsender || a.State == Connecting {
			continue
		}
		r := row{"pid": a.PID, "usesysid": a.Role, "usename": c.roleName(a.Role), "application_name": a.ApplicationName}
		if !c.mayWatch(a) {
			add(r)
			continue
		}
		address, err := types.Inet.Parse(nil, a.Address.Addr().WithZone("").String())
		if err != nil {
			return err
		}
		add(r.With(row{
			"client_addr": address, "client_port": int(a.Address.Port()), "backend_start": a.BackendStart,
			"sync_priority": 0, "sync_state": "async",
		}).With(progressCells(a.Sender)))
	}
	return nil
}

// progressCells takes nil for a connection that is not streaming.
func progressCells(sender *logical.Sender) row {
	if sender == nil {
		return row{"state": "startup"}
	}
	p := sender.Progress()
	r := row{"state": "catchup", "sent_lsn": lsnValue(p.Sent), "reply_time": p.ReplyTime}
	if p.IsCaughtUp {
		r["state"] = "streaming"
	}
	for i, step := range []string{"write", "flush", "replay"} {
		r[step+"_lsn"] = lsnValue(p.Reported[i])
		r[step+"_lag"] = when(p.Lag[i] > 0, types.NewInterval(datetime.Interval{Micros: int64(p.Lag[i] / time.Microsecond)}))
	}
	return r
}

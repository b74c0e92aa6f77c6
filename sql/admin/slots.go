package admin

// This file has the functions that make, move and drop replication slots, and that add to the change feed.

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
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
	notInRecovery := func(caller, []types.Value) (types.Value, error) { return types.Null, nil }
	reg.scalar("pg_last_wal_receive_lsn|pg_last_wal_replay_lsn() pg_lsn", notInRecovery)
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
		Name: args[0].Clone().Str(), Plugin: args[1].Clone().Str(),
		Temporary: args[2].Bool(), TwoPhase: args[3].Bool(), Failover: args[4].Bool(),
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

package admin

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func registerTransactions(reg registrar) {
	xid8 := xidType{types.NewXID8, types.Value.XID8}
	bigint := xidType{
		encode: func(id uint64) types.Value { return types.NewInt(int64(id)) },
		decode: func(v types.Value) uint64 { return uint64(v.Int()) },
	}
	// These are all volatile, so that planning a statement never assigns an id.
	reg.scalar("pg_current_xact_id() xid8", xid8.current)
	reg.scalar("pg_current_xact_id_if_assigned() xid8", xid8.currentIfAssigned)
	reg.scalar("pg_xact_status(xid8) text", xid8.status)
	reg.scalar("txid_current() int8", bigint.current)
	reg.scalar("txid_current_if_assigned() int8", bigint.currentIfAssigned)
	reg.scalar("txid_status(int8) text", bigint.status)

	reg.scalar("pg_export_snapshot() text", exportSnapshot)
	reg.view("txdb_transactions", `id:int8 pid:int4 isolation:text read_only:bool snapshot:timestamptz prepared:bool
		gid:text`, transactionRows)
}

// xidType is one of the two types that PostgreSQL gives transaction ids.
type xidType struct {
	encode func(uint64) types.Value
	decode func(types.Value) uint64
}

func (t xidType) current(c caller, _ []types.Value) (types.Value, error) {
	id, err := c.Txn().XID()
	return t.encode(uint64(id)), err
}

func (t xidType) currentIfAssigned(c caller, args []types.Value) (types.Value, error) {
	if !c.Txn().NeedsXID() {
		return types.Null, nil
	}
	return t.current(c, args)
}

func (t xidType) status(c caller, args []types.Value) (types.Value, error) {
	status, err := c.db().XIDStatus(txn.XID(t.decode(args[0])))
	if status == txn.XIDForgotten {
		return types.Null, err
	}
	return types.NewString(string(status)), err
}

func exportSnapshot(c caller, _ []types.Value) (types.Value, error) {
	if c.InSubtransaction() {
		return types.Null, pgerr.New(pgerr.ActiveSQLTransaction, "cannot export a snapshot from a subtransaction")
	}
	id, err := c.Txn().ExportSnapshot()
	return types.NewString(id), err
}

func transactionRows(c caller, add func(row)) error {
	for _, t := range c.Transactions() {
		add(row{
			"id": t.ID, "pid": pidCell(t.PID), "isolation": t.Level.String(), "read_only": t.ReadOnly,
			"snapshot": when(t.Snapshot != 0, txn.TimeOf(t.Snapshot)), "prepared": t.Prepared, "gid": when(t.Prepared, t.GID),
		})
	}
	return nil
}

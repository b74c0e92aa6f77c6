package session

import (
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// xidType is one of the two types that PostgreSQL gives transaction ids.
type xidType struct {
	*types.Type
	encode func(uint64) types.Value
	decode func(types.Value) uint64
}

// xidFunctions returns the functions on transaction ids, under their present and their older names.
func xidFunctions() []*builtins.Func {
	xid8 := xidType{types.XID8, types.NewXID8, types.Value.XID8}
	bigint := xidType{
		types.Int8,
		func(id uint64) types.Value { return types.NewInt(int64(id)) },
		func(v types.Value) uint64 { return uint64(v.Int()) },
	}
	// They are all volatile, so that planning a statement never assigns an id.
	return []*builtins.Func{
		function("pg_current_xact_id", nil, xid8.Type, xid8.current),
		function("pg_current_xact_id_if_assigned", nil, xid8.Type, xid8.currentIfAssigned),
		function("pg_xact_status", params(xid8.Type), types.Text, xid8.status),
		function("txid_current", nil, bigint.Type, bigint.current),
		function("txid_current_if_assigned", nil, bigint.Type, bigint.currentIfAssigned),
		function("txid_status", params(bigint.Type), types.Text, bigint.status),
	}
}

func (t xidType) current(s *Session, _ []types.Value) (types.Value, error) {
	id, err := s.tx.txn.XID()
	return t.encode(uint64(id)), err
}

func (t xidType) currentIfAssigned(s *Session, args []types.Value) (types.Value, error) {
	if !s.tx.txn.NeedsXID() {
		return types.Null, nil
	}
	return t.current(s, args)
}

func (t xidType) status(s *Session, args []types.Value) (types.Value, error) {
	status, err := s.db().XIDStatus(txn.XID(t.decode(args[0])))
	if status == txn.XIDForgotten {
		return types.Null, err
	}
	return types.NewString(string(status)), err
}

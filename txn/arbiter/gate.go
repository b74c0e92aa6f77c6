package arbiter

import (
	"encoding/binary"

	"github.com/txdb/txdb/lockmgr"
)

// A gate is a lock on a transaction's id. It gives others something to queue
// for when what blocks them has no queue of its own: a spilled write or a fence.
const (
	GateClosed lockmgr.Mode = iota
	GatePass
)

// GatePolicy makes passing wait for the gate's owner only.
var GatePolicy = &lockmgr.Policy{Conflicts: []lockmgr.Modes{GateClosed: 0, GatePass: lockmgr.Set(GateClosed)}}

func gateKey(txn uint64) []byte { return binary.BigEndian.AppendUint64(nil, txn) }

// TxnOfKey returns the transaction that a lock under GatePolicy is on.
func TxnOfKey(key string) uint64 { return binary.BigEndian.Uint64([]byte(key)) }

// CloseGate makes AwaitTxn wait for this session's transaction.
func (s *Session) CloseGate(txn uint64) {
	if s.gate == nil {
		s.gate = s.arbiter.gates.Install(s.Owner, gateKey(txn), GateClosed)
	}
}

// OpenGate lets the waiters through, and reports whether the gate was closed.
func (s *Session) OpenGate() bool {
	if s.gate == nil {
		return false
	}
	s.gate.Release(s.Owner, lockmgr.Set(GateClosed))
	s.gate = nil
	return true
}

// AwaitTxn waits until another transaction opens its gate.
func (s *Session) AwaitTxn(txn uint64) error {
	return s.arbiter.gates.Await(s.Owner, gateKey(txn), GatePass, true)
}

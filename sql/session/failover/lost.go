package failover

import "github.com/txdb/txdb/sql/pgerr"

// Loss says whether a transaction block's work went with the server that ran it.
// Such a block has failed, and has no savepoints.
type Loss uint8

// The kinds of Loss.
const (
	NotLost Loss = iota
	LostUntold
	LostTold // the client has had an error for it
)

// ErrLost returns the error for a transaction that certainly did not commit before its server was lost.
func ErrLost() *pgerr.Error {
	return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to a change of arbiter").
		WithDetail("The node that ran this transaction was lost or replaced, and the transaction was rolled back.").
		WithHint("The transaction might succeed if retried.")
}

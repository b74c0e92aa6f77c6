package session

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

// errFailed refuses a statement in a failed transaction.
func (s *Session) errFailed() error {
	if s.tx.lost == LostUntold {
		return s.tellLoss()
	}
	return pgerr.New(pgerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
}

func (s *Session) tellLoss() error {
	s.tx.lost = LostTold
	return ErrLost()
}

// refuseLostCommit ends a lost block with an error, since a client may take the tag ROLLBACK for success.
func (s *Session) refuseLostCommit() error {
	if s.tx.lost == NotLost {
		return nil
	}
	s.rollback()
	return ErrLost()
}

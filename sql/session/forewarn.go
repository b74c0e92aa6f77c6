package session

// A gateway that loses its backend runs a round again unless it may have changed something. It
// judges that by the round's text. Where the text does not tell, as of a SELECT that writes, the
// session warns the gateway first, and waits until the gateway has heard. In this file r may be nil.

import "github.com/txdb/txdb/sql/parser"

// noteRequest follows what the gateway concludes from the text of a Query or an Execute, so that plain writes need no warning.
func (r *remoteSession) noteRequest(sql string) {
	if r != nil && !r.forewarned && !r.dialectChanged && r.s.tx.block != explicitBlock {
		r.forewarned = parser.StartsWrite(sql)
	}
}

// beforeCommit warns the gateway of a commit that it may not expect.
func (r *remoteSession) beforeCommit() error {
	switch {
	case r == nil:
		return nil
	case r.s.tx.block == explicitBlock && r.dialectChanged:
		return r.forewarn()
	case r.s.tx.txn.HasChanges():
		return r.beforeChange()
	}
	return nil
}

// beforeChange warns the gateway of a change that must not be made twice. Inside a block the gateway repeats nothing
// that it has had an answer to, and knows a COMMIT by its text.
func (r *remoteSession) beforeChange() error {
	if r == nil || r.s.tx.block == explicitBlock {
		return nil
	}
	return r.forewarn()
}

func (r *remoteSession) forewarn() error {
	if r.forewarned {
		return nil
	}
	err := r.Forewarn()
	r.forewarned = err == nil
	return err
}

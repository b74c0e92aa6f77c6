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

// beforeCommit warns the gateway of a commit that it may not expect. It knows the end of a block by its text.
func (r *remoteSession) beforeCommit() error {
	switch {
	case r == nil:
		return nil
	case r.s.tx.block == explicitBlock && r.dialectChanged:
		return r.forewarn()
	case r.s.tx.block != explicitBlock && r.s.tx.txn.HasChanges():
		return r.forewarn()
	}
	return nil
}

// beforeChange warns the gateway of a change that no rollback undoes. A block is no exception: the gateway
// would repeat a round that began it, and after a later round 40001 would invite the client to.
func (r *remoteSession) beforeChange() error {
	if r == nil {
		return nil
	}
	return r.forewarn()
}

func (r *remoteSession) forewarn() error {
	if err := r.s.client.RequireLeader(); err != nil || r.forewarned {
		return err
	}
	err := r.Forewarn()
	r.forewarned = err == nil
	return err
}

package pgwire

import (
	"context"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// mostLosses is how many hosts may be lost under one batch before the client is told.
const mostLosses = 3

// loseHost leaves the session nowhere. It fails if the session cannot go on elsewhere.
func (r *relay) loseHost(inDoubt bool) error {
	r.detach()
	if r.ctx.Err() != nil { // the relay has closed the link itself
		return context.Cause(r.ctx)
	}
	pins := r.state.Pins()
	if r.unsynced { // no ROLLBACK need follow, so it cannot be left as a failed block
		pins = "unfinished pipeline"
	}
	if pins != "" {
		e := fatal(pgerr.AdminShutdown, "terminating connection because the arbiter changed and the session's %s cannot move", pins).
			WithHint("Connect again, and set them up anew.")
		if inDoubt {
			return e.WithDetail("The statement in progress may or may not have committed.")
		}
		return e
	}
	switch {
	case r.lost != session.NotLost:
	case r.status == inBlock:
		r.lost = session.LostUntold
	case r.status == failedBlock:
		r.lost = session.LostTold
	}
	return nil
}

// errLost returns the error for a round whose host was lost. The forecast must hold all that the host was sent.
func (r *relay) errLost() *pgerr.Error {
	if !r.round.inDoubt() {
		return session.ErrLost()
	}
	return pgerr.New(pgerr.StatementCompletionUnknown, "the arbiter changed, and it is not known whether the statement committed").
		WithDetail("The node that ran it was lost or replaced before it answered.").
		WithHint("Ask pg_xact_status about the transaction's pg_current_xact_id. Looking for its changes is not enough, as they may yet appear.")
}

// refuseRound answers a round that found no host.
func (r *relay) refuseRound(err error) error {
	e := pgerr.From(err)
	if e.Severity == "FATAL" || e.Code == pgerr.InternalError {
		return e
	}
	r.addBatch()
	if r.status == idle {
		r.round.unforeseen = false // none of it runs
		return r.abandonRound(e)
	}
	r.foresee()
	if r.round.rollback != "" && r.batch.data[0] == 'Q' {
		r.conn.CommandComplete(executor.Tag{Command: r.round.rollback})
		return r.ready(idle)
	}
	if r.lost == session.LostUntold {
		e = session.ErrLost()
	}
	return r.abandonRound(e)
}

// abandonRound fails the round as a host would, and skips the rest of it. A block
// that the round leaves open has failed.
func (r *relay) abandonRound(e *pgerr.Error) error {
	r.foresee()
	if !r.round.failed {
		r.conn.Report(e, 0)
	}
	status := byte(idle)
	if r.round.inBlock {
		status = failedBlock
	}
	err := r.conn.flush()
	for err == nil && !r.round.simple && r.batch.last != 'S' {
		err = r.readBatch()
	}
	if err == nil {
		err = r.ready(status)
	}
	if err == nil {
		err = r.skipRest()
	}
	return err
}

// skipRest discards what is left of a long message.
func (r *relay) skipRest() (err error) {
	for err == nil && r.batch.unread > 0 {
		err = r.readBatch()
	}
	return err
}

// ready ends a round while the session is nowhere.
func (r *relay) ready(status byte) error {
	r.endRound(status)
	if status != idle {
		r.lost = session.LostTold
	}
	r.conn.out = append(r.conn.out, 'Z', 0, 0, 0, 5, status)
	return r.conn.flush()
}

package gateway

// This file answers for a backend that is lost or cannot be found. The client gets
// 40001 if nothing can have committed, 40003 if something may have, 57P03 if there is
// no backend to try, and 57P01 if its session cannot move.

import (
	"context"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
)

// maxLosses is how many backends may be lost under one batch before the client is told.
const maxLosses = 3

// noStatementRunning is the argument of loseBackend for a backend that left between rounds.
const noStatementRunning = false

// loseBackend detaches the session, so that its next round looks for a new backend. It
// fails if the session holds something that cannot move.
func (p *proxySession) loseBackend(statementRunning bool) error {
	p.detach()
	if p.ctx.Err() != nil { // the proxy closed the link itself
		return context.Cause(p.ctx)
	}
	pins := p.state.Pins()
	if p.inPipeline { // the client need not send ROLLBACK, so the transaction cannot be left as a failed block
		pins = "unfinished pipeline"
	}
	if pins != "" {
		const message = "terminating connection because the arbiter changed and the session's %s cannot move"
		e := protocol.Fatal(pgerr.AdminShutdown, message, pins).WithHint("Connect again, and set them up anew.")
		if statementRunning {
			return e.WithDetail("The statement in progress may or may not have committed.")
		}
		return e
	}
	if p.lost == failover.NotLost {
		switch p.status {
		case protocol.InBlock:
			p.lost = failover.LostUntold
		case protocol.FailedBlock:
			p.lost = failover.LostTold
		}
	}
	return nil
}

// errBackendLost returns the error for a round whose backend was lost. The forecast must
// cover all that the backend was sent.
func (p *proxySession) errBackendLost() *pgerr.Error {
	if !p.round.inDoubt() {
		return failover.ErrLost()
	}
	return pgerr.New(pgerr.StatementCompletionUnknown, "the arbiter changed, and it is not known whether the statement committed").
		WithDetail("The node that ran it was lost or replaced before it answered.").
		WithHint("Ask pg_xact_status about the transaction's pg_current_xact_id. " +
			"Looking for its changes is not enough, as they may yet appear.")
}

// refuseRound answers a round for which the search for a backend failed with err.
func (p *proxySession) refuseRound(err error) error {
	e := pgerr.From(err)
	if e.Severity == "FATAL" || e.Code == pgerr.InternalError {
		return e
	}
	p.addBatchToRound()
	if p.status == protocol.Idle {
		p.round.forecastIsStale = false // none of it runs, so a BEGIN in it opens no block
		return p.abandonRound(e)
	}
	p.updateForecast()
	if p.round.rollbackTag != "" && p.batch.startsWith(protocol.Query) {
		// The block went with its backend, so rolling it back needs none.
		p.client.Out.CommandComplete(executor.Tag{Command: p.round.rollbackTag})
		return p.sendReady(protocol.Idle)
	}
	if p.lost == failover.LostUntold {
		e = failover.ErrLost()
	}
	return p.abandonRound(e)
}

// abandonRound fails the round as a backend would: it reports one error, skips the
// requests up to Sync, and sends ReadyForQuery. A block that the round leaves open has failed.
func (p *proxySession) abandonRound(e *pgerr.Error) error {
	p.updateForecast()
	if !p.round.failed {
		p.client.Out.Report(e, 0)
	}
	status := byte(protocol.Idle)
	if p.round.inBlock {
		status = protocol.FailedBlock
	}
	if err := p.client.Out.Flush(); err != nil {
		return err
	}
	for !p.round.simple && p.batch.lastKind != protocol.Sync {
		if err := p.readBatch(); err != nil {
			return err
		}
	}
	if err := p.sendReady(status); err != nil {
		return err
	}
	return p.skipRestOfMessage()
}

// skipRestOfMessage discards what is left of a long message.
func (p *proxySession) skipRestOfMessage() error {
	for p.batch.unread > 0 {
		if err := p.readBatch(); err != nil {
			return err
		}
	}
	return nil
}

// sendReady ends a round that no backend has.
func (p *proxySession) sendReady(status byte) error {
	p.endRound(status)
	if status != protocol.Idle {
		p.lost = failover.LostTold
	}
	p.client.Out.ReadyForQuery(status)
	return p.client.Out.Flush()
}

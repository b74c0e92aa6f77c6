package gateway

// This file decides which rounds go to this node's reader, and sends on those that it cannot finish.

import (
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/failover"
	"github.com/txdb/txdb/txn/readers"
)

// LocalReads is a node's way to its reader. The zero value has none.
type LocalReads struct {
	server atomic.Pointer[ReaderServer]
	// onSQLLeader says that this node's own engine is the better place for a query that needs a snapshot.
	onSQLLeader atomic.Bool
	advice      [adviceSlots]atomic.Pointer[advice]

	byLookup, bySnapshot, passedOn atomic.Uint64
}

// Use makes later rounds go to a server, or with nil to none.
func (l *LocalReads) Use(server *ReaderServer, onSQLLeader bool) {
	l.onSQLLeader.Store(onSQLLeader)
	l.server.Store(server)
}

// Counts returns how many rounds the node's readers have answered in each way, and how many they have passed on to the SQL leader.
func (l *LocalReads) Counts() (byLookup, bySnapshot, passedOn uint64) {
	return l.byLookup.Load(), l.bySnapshot.Load(), l.passedOn.Load()
}

// readLocally runs the batch on this node's reader, if it is a round that may only read. It reports whether the client has its answer.
func (p *proxySession) readLocally() (answered bool, err error) {
	p.spent = 0
	local := p.provider.local
	server := local.server.Load()
	if server == nil || !p.mayReadLocally() {
		return false, nil
	}
	query, onlyReads := p.hashQueries()
	if !onlyReads {
		return false, nil
	}
	p.canceled.Store(false)
	for last := local.adviceFor(query); last == readers.Succeeded || last == readers.NeedsSnapshot && !local.onSQLLeader.Load(); {
		b := p.readerBackendOn(server)
		if b == nil {
			break
		}
		result := p.attempt(b, last == readers.NeedsSnapshot)
		answered, err = p.finishAttempt(b, result)
		if answered {
			local.count(result.LookedUp)
			if result.Waited > p.spent/2 { // while its shards are being written, so short a query is cheaper on the SQL leader
				local.advise(query, readers.NeedsLeader, 0)
			}
			return true, err
		}
		last = result.Outcome
		if last != readers.Conflicted {
			local.advise(query, last, p.spent)
		}
	}
	local.passedOn.Add(1)
	return false, nil
}

func (l *LocalReads) count(lookedUp bool) {
	if lookedUp {
		l.byLookup.Add(1)
	} else {
		l.bySnapshot.Add(1)
	}
}

// mayReadLocally requires a session on the SQL leader, through which the views show the client and
// signals reach it. A session that holds something there may depend on it at any time.
func (p *proxySession) mayReadLocally() bool {
	backend, facts := p.backend.Load(), &p.state.Facts
	isWholeRound := !p.round.open && !p.batch.isContinuation && p.batch.unread == 0
	endsRound := p.batch.lastKind == protocol.Query || p.batch.lastKind == protocol.Sync
	return isWholeRound && endsRound && p.status == protocol.Idle && backend != nil && !backend.standby && facts.Pins == 0 && !facts.MySQL
}

// readerBackendOn returns nil if the client cannot have a session there.
func (p *proxySession) readerBackendOn(server *ReaderServer) *readerBackend {
	b := p.reader.Load()
	if b == nil || b.server != server || b.closed.Load() {
		p.closeReaderBackend()
		b = server.open(p)
		p.reader.Store(b)
	}
	return b
}

func (p *proxySession) closeReaderBackend() {
	if b := p.reader.Swap(nil); b != nil {
		b.close()
	}
}

func (p *proxySession) attempt(b *readerBackend, withSnapshot bool) attempt {
	p.isOnReader = true
	if p.ctx.Err() != nil { // it may have ended before there was a session to terminate
		return notAttempted
	}
	started := time.Now()
	result := b.run(&p.batch, &p.state, withSnapshot, p.spent)
	p.spent += time.Since(started)
	if result.Outcome != readers.Succeeded && result.Interrupt == nil && p.canceled.Load() { // while no statement was running
		result.Interrupt = session.ErrCanceled
	}
	return result
}

// finishAttempt answers the client, unless the round is to run again.
func (p *proxySession) finishAttempt(b *readerBackend, result attempt) (answered bool, err error) {
	defer b.releaseOutput()
	switch {
	case result.Interrupt != nil && result.Interrupt.Severity == "FATAL":
		return true, result.Interrupt
	case result.Outcome == readers.Succeeded:
		if p.batch.replacesUnnamed() {
			p.setUnnamed(result.unnamed)
		}
		p.endRound(protocol.Idle)
		return true, p.client.Out.Forward(b.output)
	case result.Interrupt != nil:
		p.setUnnamed(p.unnamedAfterFailure())
		p.client.Out.Report(result.Interrupt, 0)
		return true, p.sendReady(protocol.Idle)
	}
	return false, nil
}

// unnamedAfterFailure returns the unnamed statement, as it is if the round fails at its first request.
func (p *proxySession) unnamedAfterFailure() *failover.Statement {
	if p.batch.startsWith(protocol.Query) || p.batch.startsWith(protocol.Parse) {
		return nil
	}
	return p.state.Statements[""]
}

func (p *proxySession) setUnnamed(stmt *failover.Statement) {
	p.unnamedChanged = p.unnamedChanged || stmt != p.state.Statements[""]
	p.state.SetUnnamed(stmt)
}

// takeReaderChanges returns what the backend has yet to learn of the rounds on the reader.
func (p *proxySession) takeReaderChanges() []byte {
	if !p.unnamedChanged {
		return nil
	}
	p.unnamedChanged = false
	update := failover.Update{Statements: map[string]*failover.Statement{"": p.state.Statements[""]}}
	return update.Append(nil)
}

// leaveReader precedes a round on the SQL leader.
func (p *proxySession) leaveReader() {
	if b := p.reader.Load(); p.isOnReader && b != nil {
		b.session.Leave()
	}
	p.isOnReader = false
}

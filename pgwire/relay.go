package pgwire

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// relay is a gateway's tenant. It sends its client's requests to a host one round
// at a time, so that it knows what a lost host may have done.
type relay struct {
	all    *relays
	conn   *conn
	pid    int32
	secret []byte

	// Other goroutines use these.
	ctx               context.Context // its cause ends the connection
	stop              context.CancelCauseFunc
	stopSearch        atomic.Pointer[context.CancelCauseFunc] // set while it looks for a host
	host              atomic.Pointer[attachment]              // nil while the session is nowhere
	reading, awaiting atomic.Bool                             // it waits for the client, or for the host
	hungUp            chan struct{}

	opening     opening
	unconfirmed bool // only this node's replicas have vouched for the login
	greeting    reply
	state       session.State
	status      byte // of the last ReadyForQuery
	unsynced    bool // that status is of a pipeline's transaction, which the next Sync commits
	readySince  time.Time
	lost        session.Loss // of the block, while the session is nowhere

	batch    batch
	inFlight bool // the batch is sent, and the host has not asked for another
	round    round
}

// round is the requests since the last ReadyForQuery.
type round struct {
	open     bool
	answered bool // the client has had some output for it
	failed   bool // that includes an error
	simple   bool // a Query or a FunctionCall awaits its end
	past     bool // a read-only host runs it
	// unforeseen says that the forecast lacks the batch.
	unforeseen bool
	forecast
}

// inDoubt reports whether the round may have committed something.
func (rd *round) inDoubt() bool { return rd.mayCommit && !rd.past }

// These end a relay with nothing more to tell the client.
var (
	errEnded    = errors.New("the session has ended")
	errViolated = errors.New("the host refused a message")
)

func errTerminated() error {
	return fatal(pgerr.AdminShutdown, "terminating connection due to administrator command")
}

func (r *relay) serve() (refused bool) {
	defer r.close()
	defer context.AfterFunc(r.ctx, func() { r.conn.Wake(true) })()
	err := r.take(r.greeting)
	for r.greeting = (reply{}); err == nil; {
		err = r.readBatch()
		if err == nil {
			err = r.forward()
		}
	}
	if !errors.Is(err, errEnded) && !errors.Is(err, errViolated) {
		e := pgerr.From(err)
		e.Severity = "FATAL"
		r.conn.Report(e, 0)
	}
	return errors.Is(err, errViolated) || pgerr.Is(err, pgerr.ProtocolViolation)
}

func (r *relay) close() {
	r.stop(errEnded)
	r.detach()
	r.all.remove(r)
}

func (r *relay) terminate() { r.stop(errTerminated()) }

func (r *relay) terminateUnread() {
	r.stop(fatal(pgerr.ConnectionFailure, "terminating connection because the client stopped reading"))
}

// cancel ends the running statement. Any goroutine may call it.
func (r *relay) cancel() {
	if stop := r.stopSearch.Load(); stop != nil {
		(*stop)(pgerr.New(pgerr.QueryCanceled, "canceling statement due to user request"))
	} else if a := r.host.Load(); a != nil {
		_ = a.send([]byte{sendsCancel}) // a break ends the statement too
	}
}

// wake makes a relay that waits for its client look around. Any goroutine may call it.
func (r *relay) wake() {
	if r.reading.Load() {
		r.conn.Wake(false)
	}
}

// readBatch waits for the client, and meanwhile passes on what the host says unasked.
func (r *relay) readBatch() error {
	r.reading.Store(true)
	defer r.reading.Store(false)
	for {
		if err := r.lookAround(); err != nil {
			return err
		}
		stopTimer := r.limitIdleness()
		err := r.batch.gather(r.conn)
		stopTimer()
		switch {
		case err == nil && r.batch.last == 'X':
			return errEnded
		case err == nil:
			return r.lookAround()
		case errors.Is(err, os.ErrDeadlineExceeded):
			r.conn.rearm()
		case pgerr.Is(err, pgerr.ProtocolViolation):
			return err
		default:
			return errClientLost
		}
	}
}

func (r *relay) lookAround() error {
	for a := r.host.Load(); a != nil && len(a.replies) > 0; a = r.host.Load() {
		if err := r.take(<-a.replies); err != nil {
			return err
		}
	}
	if r.all.draining.Load() && r.status == idle && !r.round.open {
		r.terminate()
	}
	return context.Cause(r.ctx)
}

// limitIdleness stands in for the timeouts of a host while there is none.
func (r *relay) limitIdleness() (stop func() bool) {
	limit, cause := r.state.IdleLimit(r.status != idle)
	if limit == 0 || r.round.open || r.host.Load() != nil {
		return func() bool { return false }
	}
	return time.AfterFunc(limit-time.Since(r.readySince), func() { r.stop(cause) }).Stop
}

// forward has the batch run, and returns when it is the client's turn again.
func (r *relay) forward() error {
	if !r.round.open && r.batch.isStray() && (!r.batch.continues || r.host.Load() == nil) {
		return r.skipRest()
	}
	for losses := 0; ; {
		begins := !r.round.open && !r.batch.continues
		if begins {
			if err := r.route(); err != nil {
				return r.refuseRound(err)
			}
		}
		a := r.host.Load()
		r.addBatch()
		if a == nil {
			return r.abandonRound(r.errLost())
		}
		r.round.past = a.past
		sent := a.send([]byte{sendsBatch}, r.batch.data) == nil
		a.batches++
		last, err := r.await(a)
		if err != nil || last == hungry {
			return err
		}
		if !r.round.open {
			return r.skipRest()
		}
		if last == broken {
			losses++
			if sent {
				r.foresee()
			}
			if !begins || r.round.answered || r.round.inDoubt() || losses == mostLosses {
				return r.abandonRound(r.errLost())
			}
		}
		r.round = round{} // nothing came of it, so it can be sent again
	}
}

// addBatch makes the batch a part of the round.
func (r *relay) addBatch() {
	if !r.round.open {
		r.round = round{open: !r.batch.isStray(), forecast: forecast{inBlock: r.status != idle}}
	}
	r.round.unforeseen = !r.round.failed
	if kind := r.batch.last; kind != 'S' && endsRound(kind) && !r.round.failed {
		r.round.simple = true
	}
}

// foresee adds the batch to the forecast. The state must not have changed since it was sent.
func (r *relay) foresee() {
	if r.round.unforeseen {
		r.round.unforeseen = false
		r.round.add(&r.batch, &r.state)
	}
}

// await passes on replies until the host wants another batch or is gone, and says which.
func (r *relay) await(a *attachment) (replyKind, error) {
	r.awaiting.Store(true)
	defer r.awaiting.Store(false)
	defer func() { r.inFlight = false }()
	for r.inFlight = true; ; {
		select {
		case <-r.ctx.Done():
			return broken, context.Cause(r.ctx)
		case <-r.hungUp:
			_ = a.send([]byte{sendsHangUp}) // a break shows in the replies
		case next := <-a.replies:
			if next.kind == hungry && next.batches == a.batches {
				r.inFlight = false
			}
			if err := r.take(next); err != nil || !r.inFlight || next.kind == broken || next.kind == handedBack {
				return next.kind, err
			}
		}
	}
}

// take acts on a reply.
func (r *relay) take(next reply) error {
	a := r.host.Load()
	switch next.kind {
	case broken, handedBack:
		return r.loseHost(next.kind == broken && r.round.open)
	case ended:
		r.conn.out = append(r.conn.out, next.output...)
		return errEnded
	case violated:
		r.conn.out = append(r.conn.out, next.output...)
		return errViolated
	case forewarning:
		r.round.mayCommit = true
		_ = a.send([]byte{sendsConsent}) // a break shows in the replies
	}
	if next.status != 0 {
		r.unsynced = next.status == inBlock && !next.inBlock
		r.endRound(next.status)
		if r.inFlight { // a timeout ended the round before the batch
			r.addBatch()
		}
	} else if r.round.open {
		r.foresee()
		r.round.answered = r.round.answered || len(next.output) > 0 || len(next.changes) > 0
		r.round.failed = next.skipping
		if next.skipping {
			r.round.simple = false
		}
		if !r.inFlight {
			r.round.inBlock = next.inBlock
		}
	}
	if err := r.state.Apply(next.changes); err != nil {
		return err
	}
	if a.past && next.status == idle && !r.inFlight {
		r.detach()
	}
	return r.conn.pass(next.output)
}

func (r *relay) endRound(status byte) {
	r.status, r.readySince, r.lost, r.round = status, time.Now(), session.NotLost, round{}
}

// pass sends the client whole messages.
func (c *conn) pass(output []byte) error {
	if c.flush() == nil && c.write(output) != nil {
		c.outErr = errClientLost
	}
	return c.outErr
}

package play

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// reply is the server's answer to an action.
type reply struct {
	action     *pendingAction
	results    []target.Result
	txStatuses []byte
	err        error
}

// send starts a move on its session's connection, in a new turn. The answer arrives on r.replies.
func (r *run) send(ctx context.Context, role Role, move queuedMove) (err error) {
	step := move.Step
	conn := r.sessions[step.Session].Conn
	if step.Unsplit != nil && conn.InTransaction() {
		step = step.Unsplit
	}
	action := &Action{Block: step, Sent: step, Role: role, Postponed: move.postponed}
	p := &pendingAction{Underway: Underway{Action: action, PID: conn.PID}, markers: move.Markers}
	p.Skipped, err = r.skips(ctx, step)
	if err != nil {
		return err
	}
	if sql, sources := r.variables.bind(r.Spec, step.SQL, step.Session); sources != nil {
		p.Sent = r.Spec.Derive(step, step.Name, sql)
		p.Sources = sources
	}
	turn := Turn{Choice: Choice{Thread: step.Session}, EnabledBy: NoTurn, Forced: role != Step}
	if previous := r.last[step.Session]; previous != nil {
		turn.EnabledBy = previous.LastTurn
	}
	p.FirstTurn = len(r.trace.Turns)
	r.trace.Turns = append(r.trace.Turns, turn)
	r.last[step.Session] = p.Action
	for _, m := range move.Markers {
		count := 0
		if m.Notices > 0 {
			count = r.sessions[m.Step.Session].noticeCount() + m.Notices
		}
		p.notices = append(p.notices, count)
	}
	r.pending = append(r.pending, p)
	r.trace.Actions = append(r.trace.Actions, p.Action)
	if p.Skipped {
		p.done = true
		p.LeftOpen = conn.InTransaction()
		return nil
	}
	r.senders.Go(func() {
		answer := reply{action: p}
		if r.Spec.Dialect == sqltext.MySQL {
			answer.results, answer.txStatuses, answer.err = runSeparately(ctx, conn, p.Sent)
		} else {
			answer.results, answer.err = conn.Run(ctx, p.Sent.SQL)
		}
		r.replies <- answer
	})
	return nil
}

// runSeparately sends a block's statements one by one, and notes the transaction
// status before each, because MySQL commits implicitly in many places.
func runSeparately(ctx context.Context, conn *target.Conn, block *spec.Block) (results []target.Result, txStatuses []byte, err error) {
	for _, statement := range block.Statements {
		txStatuses = append(txStatuses, conn.TxStatus())
		result, err := conn.Query(ctx, statement.SQL)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Position > 0 {
			e.Position += int32(utf8.RuneCountInString(block.SQL[:statement.Offset]))
		}
		if err != nil {
			return results, txStatuses, err
		}
		results = append(results, result)
	}
	return results, txStatuses, nil
}

// await receives one reply, and reports whether it came within the limit.
func (r *run) await(ctx context.Context, limit time.Duration) (ended bool, err error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case reply := <-r.replies:
		return true, r.receive(ctx, reply)
	case <-timer.C:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// receive stores a reply in its action.
func (r *run) receive(ctx context.Context, reply reply) error {
	p := reply.action
	c := r.sessions[p.Session]
	p.done = true
	p.Results = reply.results
	p.txStatuses = reply.txStatuses
	p.LeftOpen = c.InTransaction()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.Error = FailureOf(reply.err, p.Sent, len(p.Results))
	if p.Error == nil && reply.err != nil {
		// A spec may end a connection on purpose. If the whole server is gone, the control connection says so.
		p.Error = &Failure{Code: ConnectionFailure, Message: "the connection is lost: " + reply.err.Error(), Line: p.Line}
	}
	for _, m := range c.takeMessages() {
		if sender := r.Session(m.sender); m.sender != 0 && sender >= 0 {
			m.text += " from " + r.trace.Sessions[sender]
		}
		p.Notices = append(p.Notices, m.text)
	}
	return r.assign(p.Action)
}

// cancel ends a wait that nothing else can end.
func (r *run) cancel(ctx context.Context, p *pendingAction) error {
	p.Abandoned = true
	if err := r.sessions[p.Session].CancelRequest(ctx); err != nil {
		return fmt.Errorf("cancelling %s: %w", p.Name, err)
	}
	for !p.done {
		ended, err := r.await(ctx, resolveTimeout)
		if err != nil {
			return err
		}
		if !ended {
			return fmt.Errorf("%s waits for good, and the server does not cancel it", p.Name)
		}
	}
	return nil
}

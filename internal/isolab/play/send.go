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

// send starts a move on its session's connection. The answer arrives on r.replies.
func (r *run) send(ctx context.Context, role Role, move queuedMove) {
	p := &pendingAction{Action: &Action{Block: move.Step, Role: role, Postponed: move.postponed}, markers: move.Markers}
	for _, m := range move.Markers {
		count := 0
		if m.Notices > 0 {
			count = r.sessions[m.Step.Session].noticeCount() + m.Notices
		}
		p.notices = append(p.notices, count)
	}
	r.pending = append(r.pending, p)
	r.trace.Actions = append(r.trace.Actions, p.Action)
	conn := r.sessions[p.Session].Conn
	r.senders.Go(func() {
		answer := reply{action: p}
		if r.Spec.Dialect == sqltext.MySQL {
			answer.results, answer.txStatuses, answer.err = runSeparately(ctx, conn, move.Step)
		} else {
			answer.results, answer.err = conn.Run(ctx, move.Step.SQL)
		}
		r.replies <- answer
	})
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
	p.Error = failureOf(reply.err, p.Block, len(p.Results))
	if p.Error == nil && reply.err != nil {
		// A spec may end a connection on purpose. If the whole server is gone, the control connection says so.
		p.Error = &Failure{Code: connectionFailure, Message: "the connection is lost: " + reply.err.Error(), Line: p.Line}
	}
	for _, m := range c.takeMessages() {
		if sender := r.Session(m.sender); m.sender != 0 && sender >= 0 {
			m.text += " from " + r.trace.Sessions[sender]
		}
		p.Notices = append(p.Notices, m.text)
	}
	return nil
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

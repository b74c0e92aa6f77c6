package proxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Conn is a client's connection, with one of its own to the server. One goroutine serves it.
type Conn struct {
	ID       int
	Listener *Listener
	// Parameters are those of its startup message.
	Parameters map[string]string
	// Disconnect ends it at once.
	Disconnect context.CancelFunc

	ctx      context.Context
	client   net.Conn
	received chan message
	output   []byte // not yet sent to the client
	server   *Server

	// status is the transaction status as the client knows it.
	status byte
	// implicit says that the extended protocol has begun a transaction, which the next Sync commits.
	implicit bool
	// ownBlock says that the proxy has sent BEGIN, to stand for the implicit transaction of a simple query.
	ownBlock bool
	// skipping says that the server ignores all messages up to the next Sync, after an error.
	skipping bool

	statements map[string]*prepared
	portals    map[string]*portal
	settings   []string // the SET statements that have run
	// mayHoldLocks says that it may hold advisory locks, which outlast a transaction.
	mayHoldLocks bool
}

var errDisconnected = errors.New("the connection has ended")

func (c *Conn) inTransaction() bool { return c.status != target.TxIdle || c.implicit || c.ownBlock }

func (c *Conn) serverFor(plan Plan) *Server {
	if plan.Detour != nil {
		return plan.Detour.Server
	}
	return c.server
}

// serve runs the client's statements until it leaves. Then it gives up what the server would, so that this has its place in the order.
func (c *Conn) serve() {
	c.status = target.TxIdle
	c.statements = map[string]*prepared{}
	c.portals = map[string]*portal{}
	c.received = make(chan message)
	c.Listener.proxy.goroutines.Go(func() { readMessages(c.ctx, c.client, c.received) })
	for {
		batch, err := c.nextBatch()
		if err != nil {
			break
		}
		if err := c.runBatch(batch); err != nil {
			c.flush()
			return
		}
		c.flush()
	}
	if c.inTransaction() {
		_ = c.runOwn("ROLLBACK", AtDisconnect) // if the server is gone, so is the transaction
	}
	if c.mayHoldLocks {
		_ = c.runOwn("SELECT pg_advisory_unlock_all()", AtDisconnect)
	}
}

// nextBatch returns the client's messages up to one after which it may wait for an answer.
// Meanwhile it passes on what the server sends unasked.
func (c *Conn) nextBatch() (batch []message, err error) {
	for {
		select {
		case m, ok := <-c.server.messages:
			if !ok {
				return nil, errDisconnected
			}
			c.output = append(c.output, m...)
			c.flush()
		case m, ok := <-c.received:
			switch {
			case !ok || m.kind() == terminateType:
				return nil, errDisconnected
			case m.kind() == copyDataType || m.kind() == copyDoneType || m.kind() == copyFailType: // left from a COPY that failed
				continue
			}
			batch = append(batch, m)
			if slices.Contains([]byte{syncType, flushType, queryType, functionCallType}, m.kind()) {
				return batch, nil
			}
		}
	}
}

func (c *Conn) runBatch(batch []message) error {
	last := batch[len(batch)-1]
	if last.kind() != queryType && last.kind() != functionCallType {
		return c.runExtended(batch)
	}
	if err := c.runExtended(batch[:len(batch)-1]); err != nil || c.skipping {
		return err
	}
	defer c.sendReady()
	if last.kind() == queryType {
		return c.runQuery(c.Listener.proxy.rewrite(decode[pgproto3.Query](last).String))
	}
	s := newStatement(c, "SELECT lo_open() -- or another function, by the fast path", FromClient)
	return c.hold(s, func(plan Plan) error {
		defer s.complete("SELECT 1")
		return c.exchange(plan, s, request{message: last})
	})
}

func (c *Conn) flush() {
	if len(c.output) > 0 {
		_, _ = c.client.Write(c.output) // a client that has left is noticed by the next read
		c.output = c.output[:0]
	}
}

func (c *Conn) sendReady() {
	c.output = append(c.output, encode(&pgproto3.ReadyForQuery{TxStatus: c.status})...)
}

// follow updates the transaction status after a statement. The server reports it only at the end of a batch.
func (c *Conn) follow(s *Statement) {
	for i, statement := range s.Parsed {
		control, _ := statement.Control()
		ends := control == sqltext.Commit || control == sqltext.Rollback || control == sqltext.Prepare
		failed := i >= len(s.Results)
		switch {
		case failed && !ends:
		case ends && (failed || statement.Index("AND", "CHAIN") < 0):
			c.status = target.TxIdle
			c.implicit, c.ownBlock = false, false
		case statement.Begins() || statement.Starts("ROLLBACK") || ends:
			c.status = target.TxOpen
			c.implicit, c.ownBlock = false, false
		case statement.Starts("SET") && statement.Index("LOCAL") != 1 && statement.Index("TRANSACTION") != 1 &&
			statement.Index("CONSTRAINTS") != 1:
			c.settings = append(slices.DeleteFunc(c.settings, func(sql string) bool { return sql == statement.SQL }), statement.SQL)
		}
		c.mayHoldLocks = c.mayHoldLocks || strings.Contains(strings.ToLower(statement.SQL), "advisory_lock")
	}
	if s.Error != nil {
		c.implicit = false
		if c.status == target.TxOpen {
			c.status = target.TxFailed
		}
	}
}

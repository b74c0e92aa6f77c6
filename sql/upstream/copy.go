package upstream

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// copyReader reads the data of a COPY TO. It ends with io.EOF only once the publisher has said that the command succeeded.
type copyReader struct {
	conn   *Conn
	action string
	unread []byte
	err    error
}

func (r *copyReader) start(sql string) error {
	frontend := r.conn.pg.Frontend()
	frontend.SendQuery(&pgproto3.Query{String: sql})
	return r.conn.failed(frontend.Flush(), r.action)
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		message, err := r.conn.receive()
		r.err = r.conn.failed(err, r.action)
		switch m := message.(type) {
		case *pgproto3.CopyData:
			r.unread = m.Data
		case *pgproto3.ReadyForQuery:
			r.err = io.EOF
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// receive returns the next message, which is valid until the one after. Unlike the driver's own
// method it costs no watch on the context, and lets another goroutine write meanwhile.
func (c *Conn) receive() (pgproto3.BackendMessage, error) {
	message, err := c.pg.Frontend().Receive()
	if failure, ok := message.(*pgproto3.ErrorResponse); ok {
		return nil, pgconn.ErrorResponseToPgError(failure)
	}
	return message, err
}

// interruptOnCancel makes the end of the connection's context interrupt receive, until stop.
func (c *Conn) interruptOnCancel() (stop func() bool) { return context.AfterFunc(c.ctx, c.interrupt) }

func (c *Conn) interrupt() { _ = c.pg.Conn().Close() } // it may be closed already

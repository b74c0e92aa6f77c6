package pgwire

import (
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/pgerr"
)

func (c *conn) CopyIn(binary bool, columns int) (io.Reader, error) {
	code := formatCode(binary)
	c.send(&pgproto3.CopyInResponse{OverallFormat: byte(code), ColumnFormatCodes: slices.Repeat([]uint16{code}, columns)})
	c.copyIn = &copyReader{conn: c}
	return c.copyIn, c.flushBeforeRead()
}

// FinishCopy reads on to the client's CopyDone, which may yet be a CopyFail.
func (c *conn) FinishCopy() error {
	if c.copyIn == nil {
		return nil
	}
	reader := c.copyIn
	c.copyIn = nil
	_, err := io.Copy(io.Discard, reader)
	return err
}

// copyReader reads the stream that CopyData messages carry.
type copyReader struct {
	conn *conn
	data []byte // the rest of the last message
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 && r.err == nil {
		r.data, r.err = r.next()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, r.err
}

func (r *copyReader) next() ([]byte, error) {
	kind, body, err := r.conn.receive(r.conn.session.Interrupted)
	if err != nil {
		return nil, err
	}
	switch kind {
	case 'd':
		return body, nil
	case 'c':
		return nil, io.EOF
	case 'f':
		return nil, pgerr.New(pgerr.QueryCanceled, "COPY from stdin failed: %s", strings.TrimSuffix(string(body), "\x00"))
	case 'H', 'S': // sent by clients that did not know that the statement was a COPY
		return nil, nil
	}
	return nil, fatal(pgerr.ProtocolViolation, "unexpected message type 0x%02X during COPY from stdin", kind)
}

func (c *conn) CopyOut(binary bool, columns int) (io.WriteCloser, error) {
	code := formatCode(binary)
	c.send(&pgproto3.CopyOutResponse{OverallFormat: byte(code), ColumnFormatCodes: slices.Repeat([]uint16{code}, columns)})
	return copyWriter{c}, c.outErr
}

// copyWriter sends each Write as one CopyData message.
type copyWriter struct{ conn *conn }

func (w copyWriter) Write(p []byte) (int, error) {
	w.conn.begin('d')
	w.conn.out = append(w.conn.out, p...)
	w.conn.end()
	return len(p), w.conn.flushIfFull()
}

func (w copyWriter) Close() error {
	w.conn.signal(copyDone)
	return w.conn.outErr
}

package pgwire

import (
	"io"
	"strings"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
)

// CopyIn asks the client for the data of a COPY FROM, and returns it as a stream.
func (h *Handler) CopyIn(binary bool, columns int) (io.Reader, error) {
	h.CopyInResponse(binary, columns)
	h.copyIn = &copyReader{handler: h}
	return h.copyIn, h.FlushBeforeRead()
}

// FinishCopy discards what a COPY FROM left unread, up to the client's CopyDone. It
// fails if the client sends CopyFail instead.
func (h *Handler) FinishCopy() error {
	if h.copyIn == nil {
		return nil
	}
	reader := h.copyIn
	h.copyIn = nil
	_, err := io.Copy(io.Discard, reader)
	return err
}

// copyReader reads the stream that CopyData messages carry.
type copyReader struct {
	handler *Handler
	data    []byte // the rest of the last message
	err     error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 && r.err == nil {
		r.data, r.err = r.nextMessage()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, r.err
}

func (r *copyReader) nextMessage() ([]byte, error) {
	kind, body, err := r.handler.receive(r.handler.session.Interrupted)
	if err != nil {
		return nil, err
	}
	switch kind {
	case protocol.CopyData:
		return body, nil
	case protocol.CopyDone:
		return nil, io.EOF
	case protocol.CopyFail:
		return nil, pgerr.New(pgerr.QueryCanceled, "COPY from stdin failed: %s", strings.TrimSuffix(string(body), "\x00"))
	case protocol.Flush, protocol.Sync: // sent by clients that did not know that the statement was a COPY
		return nil, nil
	}
	return nil, protocol.Fatal(pgerr.ProtocolViolation, "unexpected message type 0x%02X during COPY from stdin", kind)
}

// CopyOut announces a COPY TO, and returns where to write its data.
func (h *Handler) CopyOut(binary bool, columns int) (io.WriteCloser, error) {
	h.CopyOutResponse(binary, columns)
	return copyWriter{h.Writer}, h.Err()
}

// copyWriter sends each Write as one CopyData message.
type copyWriter struct{ out *protocol.Writer }

func (w copyWriter) Write(p []byte) (int, error) { return len(p), w.out.CopyData(p) }

func (w copyWriter) Close() error {
	w.out.Signal(protocol.CopyDone)
	return w.out.Err()
}

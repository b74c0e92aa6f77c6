package pgwire

// This file makes a Handler the logical.Duplex of START_REPLICATION.

import (
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/pgerr"
)

var _ logical.Duplex = (*Handler)(nil)

// CopyBoth announces a stream that goes both ways.
func (h *Handler) CopyBoth() { h.Send(&pgproto3.CopyBothResponse{}) }

var errWoken = errors.New("the session was woken")

// ReceiveCopy returns the client's next CopyData, or nil after a Wake. It answers CopyDone in kind, and returns io.EOF.
func (h *Handler) ReceiveCopy() ([]byte, error) {
	if err := h.FlushBeforeRead(); err != nil {
		return nil, err
	}
	kind, body, err := h.receive(func() error { return errWoken })
	switch {
	case errors.Is(err, errWoken):
		return nil, h.session.Interrupted()
	case err != nil:
		return nil, err
	case kind == protocol.CopyData:
		return body, nil
	case kind == protocol.CopyDone:
		h.Signal(protocol.CopyDone)
		return nil, io.EOF
	case kind == protocol.Terminate:
		return nil, protocol.ErrClientLost
	}
	return nil, protocol.Fatal(pgerr.ProtocolViolation, `invalid standby message type "%c"`, kind)
}

package protocol

import (
	"encoding/binary"
	"io"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
)

// maxSmallMessageBytes bounds the start-up packet and the messages that hold only names.
const maxSmallMessageBytes = 10_000

// Reader splits a client's bytes into messages. A read that fails loses nothing, so it
// can be retried after a timeout. The bytes that it returns are valid until the next read.
type Reader struct {
	source     io.Reader
	buf        []byte
	start, end int // buf[start:end] has been read and not yet consumed

	maxMessageBytes int // for the messages that hold SQL or data
	memory          *quota.Account
	claim           quota.Claim

	oversized oversizedMessage
}

// oversizedMessage is a message that is being skipped because there is no memory for it.
type oversizedMessage struct {
	err    error // nil unless a message is being skipped
	kind   byte
	unread int
}

// NewReader returns a Reader that refuses any message longer than maxMessageBytes.
func NewReader(source io.Reader, maxMessageBytes int) *Reader {
	return &Reader{source: source, maxMessageBytes: maxMessageBytes}
}

// Reset drops what is buffered, and reads from another source from now on.
func (r *Reader) Reset(source io.Reader) {
	*r = Reader{source: source, maxMessageBytes: r.maxMessageBytes}
}

// ChargeTo sets the account that pays for the buffers of large messages.
func (r *Reader) ChargeTo(memory *quota.Account) { r.memory = memory }

// Buffered returns the bytes that have been read and not yet consumed.
func (r *Reader) Buffered() []byte { return r.buf[r.start:r.end] }

// Discard consumes n buffered bytes.
func (r *Reader) Discard(n int) { r.start += n }

// IsEmpty reports whether the Reader is between two messages and holds no part of the next.
func (r *Reader) IsEmpty() bool { return r.start == r.end && r.oversized.err == nil }

// HasMessage reports whether the next message has arrived whole.
func (r *Reader) HasMessage() bool {
	buffered := r.Buffered()
	return len(buffered) >= HeaderBytes && len(buffered) > int(binary.BigEndian.Uint32(buffered[1:]))
}

// Peek returns the next n bytes without consuming them.
func (r *Reader) Peek(n int) ([]byte, error) {
	if r.start == r.end {
		r.start, r.end = 0, 0
		if len(r.buf) > MaxIdleBufferBytes {
			r.buf = nil
			r.claim.Release()
		}
	}
	for r.end-r.start < n {
		if r.end == len(r.buf) {
			if err := r.makeRoom(n); err != nil {
				return nil, err
			}
		}
		read, err := r.source.Read(r.buf[r.end:])
		r.end += read
		// TLS 1.2 returns the last bytes together with the end of the stream. The next read meets the end again.
		if err != nil && r.end-r.start < n {
			return nil, err
		}
	}
	return r.buf[r.start : r.start+n], nil
}

// makeRoom frees space at the end of a full buffer. The buffer at most doubles each
// time, so its size follows the bytes that arrive and not what a length field claims.
func (r *Reader) makeRoom(wanted int) error {
	buffered := r.Buffered()
	if r.start == 0 {
		size := max(InitialBufferBytes, min(wanted, 2*len(r.buf)))
		if size > MaxIdleBufferBytes {
			// The charge is double because the session copies what it reads.
			if err := r.claim.Resize(r.memory, 2*int64(size)); err != nil {
				return err
			}
		}
		r.buf = make([]byte, size)
	}
	r.start = 0
	r.end = copy(r.buf, buffered)
	return nil
}

// Message consumes the next request of a client that has logged in. If there is no
// memory for it, Message skips it and returns its type with an OutOfMemory error.
func (r *Reader) Message() (kind byte, body []byte, err error) {
	if r.oversized.err != nil {
		return r.oversized.kind, nil, r.skipOversized()
	}
	kind, limit, err := r.peekType()
	if err != nil {
		return kind, nil, err
	}
	body, err = r.consume(1, limit)
	return kind, body, err
}

// PeekHeader returns the type of the next request and its size, header included.
func (r *Reader) PeekHeader() (kind byte, size int, err error) {
	kind, limit, err := r.peekType()
	if err != nil {
		return 0, 0, err
	}
	length, err := r.peekLength(1, limit)
	return kind, 1 + length, err
}

// StartupPacket consumes one of the packets that open a connection, which have no type byte.
func (r *Reader) StartupPacket() (body []byte, err error) {
	body, err = r.consume(0, maxSmallMessageBytes)
	if pgerr.Is(err, pgerr.ProtocolViolation) {
		return nil, pgerr.New(pgerr.ProtocolViolation, "invalid length of startup packet")
	}
	return body, err
}

// SASLResponse consumes the client's next step of an authentication exchange.
func (r *Reader) SASLResponse() (body []byte, err error) {
	kind, err := r.Peek(1)
	if err != nil {
		return nil, err
	}
	if kind[0] != SASLResponse {
		return nil, pgerr.New(pgerr.ProtocolViolation, "expected SASL response, got message type %d", kind[0])
	}
	return r.consume(1, maxSmallMessageBytes)
}

// peekType returns the type of the next request, and the limit on the length of such a request.
func (r *Reader) peekType() (kind byte, limit int, err error) {
	first, err := r.Peek(1)
	if err != nil {
		return 0, 0, err
	}
	kind = first[0]
	switch kind {
	case Query, Parse, Bind, CopyData, FunctionCall:
		return kind, r.maxMessageBytes, nil
	case Execute, Describe, Close, Sync, Flush, Terminate, CopyDone, CopyFail:
		return kind, maxSmallMessageBytes, nil
	}
	return kind, 0, Fatal(pgerr.ProtocolViolation, "invalid frontend message type %d", kind)
}

// peekLength returns the value of the length field that starts at the given offset.
func (r *Reader) peekLength(offset, limit int) (int, error) {
	header, err := r.Peek(offset + lengthBytes)
	if err != nil {
		return 0, err
	}
	length := int(int32(binary.BigEndian.Uint32(header[offset:])))
	if length < lengthBytes || length > limit {
		return 0, Fatal(pgerr.ProtocolViolation, "invalid message length").
			WithDetail("The message claims %d bytes, and the limit for its type is %d.", length, limit)
	}
	return length, nil
}

// consume returns the body of the message whose length field starts at the given offset.
func (r *Reader) consume(offset, limit int) ([]byte, error) {
	length, err := r.peekLength(offset, limit)
	if err != nil {
		return nil, err
	}
	whole, err := r.Peek(offset + length)
	if err == nil {
		r.Discard(len(whole))
		return whole[offset+lengthBytes:], nil
	}
	if pgerr.Is(err, pgerr.OutOfMemory) {
		r.oversized = oversizedMessage{err: err, kind: r.buf[r.start], unread: offset + length}
		return nil, r.skipOversized()
	}
	return nil, err
}

// skipOversized discards the rest of the oversized message, and then returns why it was refused.
func (r *Reader) skipOversized() error {
	for r.oversized.unread > 0 {
		if _, err := r.Peek(1); err != nil {
			return err
		}
		n := min(r.oversized.unread, r.end-r.start)
		r.Discard(n)
		r.oversized.unread -= n
	}
	err := r.oversized.err
	r.oversized.err = nil
	return err
}

package pgwire

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// maxSmallBytes bounds the start-up packet and messages that hold only names.
	maxSmallBytes = 10_000
	inputBytes    = 16 << 10
	// keptBytes is the largest buffer that a connection keeps between messages.
	keptBytes = 256 << 10
)

// input frames messages. A read that fails loses nothing, so it can be retried.
type input struct {
	source     io.Reader
	buf        []byte
	start, end int // the bytes not yet consumed

	limit  int // on a message that holds data
	memory *quota.Account
	claim  quota.Claim
	// refusal, if set, is why a message of the kind refused is being skipped, and unread is how much is left of it.
	refusal error
	refused byte
	unread  int
}

// peek returns the next n bytes. The buffer grows as they arrive, never on the
// word of a length field alone.
func (in *input) peek(n int) ([]byte, error) {
	if in.start == in.end {
		in.start, in.end = 0, 0
		if len(in.buf) > keptBytes {
			in.buf = nil
			in.claim.Release()
		}
	}
	for in.end-in.start < n {
		if in.end == len(in.buf) {
			pending := in.buf[in.start:in.end]
			if in.start == 0 {
				size := max(inputBytes, min(n, 2*len(in.buf)))
				if size > keptBytes {
					// The session copies what it reads.
					if err := in.claim.Resize(in.memory, 2*int64(size)); err != nil {
						return nil, err
					}
				}
				in.buf = make([]byte, size)
			}
			in.start, in.end = 0, copy(in.buf, pending)
		}
		read, err := in.source.Read(in.buf[in.end:])
		in.end += read
		// TLS 1.2 gives the last bytes together with the end of the stream. The next read meets that again.
		if err != nil && in.end-in.start < n {
			return nil, err
		}
	}
	return in.buf[in.start : in.start+n], nil
}

// length reads the length field at the given offset.
func (in *input) length(offset, limit int) (int, error) {
	header, err := in.peek(offset + 4)
	if err != nil {
		return 0, err
	}
	length := int(int32(binary.BigEndian.Uint32(header[offset:])))
	if length < 4 || length > limit {
		return 0, fatal(pgerr.ProtocolViolation, "invalid message length").
			WithDetail("The message claims %d bytes, and the limit for its type is %d.", length, limit)
	}
	return length, nil
}

// frame consumes a message whose length field starts at the given offset.
func (in *input) frame(offset, limit int) ([]byte, error) {
	length, err := in.length(offset, limit)
	if err != nil {
		return nil, err
	}
	whole, err := in.peek(offset + length)
	if err != nil && pgerr.Is(err, pgerr.OutOfMemory) {
		in.refusal, in.refused, in.unread = err, in.buf[in.start], offset+length
		return nil, in.skip()
	}
	if err != nil {
		return nil, err
	}
	in.start += len(whole)
	return whole[offset+4:], nil
}

// skip discards the rest of a refused message, and then returns the refusal.
func (in *input) skip() error {
	for in.unread > 0 {
		if _, err := in.peek(1); err != nil {
			return err
		}
		n := min(in.unread, in.end-in.start)
		in.start, in.unread = in.start+n, in.unread-n
	}
	refusal := in.refusal
	in.refusal = nil
	return refusal
}

func (in *input) message() (kind byte, body []byte, err error) {
	if in.refusal != nil {
		return in.refused, nil, in.skip()
	}
	kind, limit, err := in.kind()
	if err == nil {
		body, err = in.frame(1, limit)
	}
	return kind, body, err
}

// kind returns that of the next message, and the limit on its length.
func (in *input) kind() (kind byte, limit int, err error) {
	first, err := in.peek(1)
	if err != nil {
		return 0, 0, err
	}
	kind = first[0]
	switch kind {
	case 'Q', 'P', 'B', 'd', 'F':
		return kind, in.limit, nil
	case 'E', 'D', 'C', 'S', 'H', 'X', 'c', 'f':
		return kind, maxSmallBytes, nil
	}
	return kind, 0, fatal(pgerr.ProtocolViolation, "invalid frontend message type %d", kind)
}

// fields reads the fields of a message. Past its end it gives zeros, and
// finish reports that.
type fields struct {
	rest  []byte
	short bool
}

var zeros [4]byte

func (f *fields) bytes(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.short = nil, true
		return zeros[:]
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) uint16() uint16 { return binary.BigEndian.Uint16(f.bytes(2)) }
func (f *fields) int32() int32   { return int32(binary.BigEndian.Uint32(f.bytes(4))) }

func (f *fields) string() []byte {
	text := f.bytes(bytes.IndexByte(f.rest, 0))
	f.bytes(1)
	return text
}

func (f *fields) formats(codes []int16) []int16 {
	for range f.uint16() {
		codes = append(codes, int16(f.uint16()))
	}
	return codes
}

func (f *fields) finish() error {
	if f.short || len(f.rest) > 0 {
		return pgerr.New(pgerr.ProtocolViolation, "invalid message format")
	}
	return nil
}

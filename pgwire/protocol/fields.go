package protocol

import (
	"bytes"
	"encoding/binary"

	"github.com/txdb/txdb/sql/pgerr"
)

// Fields reads the fields of a message's body in order. Past the end of the body it
// returns zeros, so a caller reads all fields and then checks once, with Finish.
type Fields struct {
	rest      []byte
	truncated bool
}

// NewFields starts at the first field of a body.
func NewFields(body []byte) Fields { return Fields{rest: body} }

// zeros stands in for a field that is missing. It is as long as the widest integer.
var zeros [4]byte

// Bytes reads n bytes. They are part of the body, not a copy.
func (f *Fields) Bytes(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest = nil
		f.truncated = true
		return zeros[:]
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

// Uint16 reads a count or a format code.
func (f *Fields) Uint16() uint16 { return binary.BigEndian.Uint16(f.Bytes(2)) }

// Int32 reads a length, an OID or another 32-bit number.
func (f *Fields) Int32() int32 { return int32(binary.BigEndian.Uint32(f.Bytes(4))) }

// CString reads a string that a NUL ends, and returns it without the NUL.
func (f *Fields) CString() []byte {
	text := f.Bytes(bytes.IndexByte(f.rest, 0))
	f.Bytes(1)
	return text
}

// AppendFormats reads a counted list of format codes, and appends them to codes.
func (f *Fields) AppendFormats(codes []int16) []int16 {
	for range f.Uint16() {
		codes = append(codes, int16(f.Uint16()))
	}
	return codes
}

// Rest returns the part of the body that has not been read.
func (f *Fields) Rest() []byte { return f.rest }

// Truncated reports whether a read has gone past the end of the body.
func (f *Fields) Truncated() bool { return f.truncated }

// Finish returns an error unless the fields that were read make up exactly the body.
func (f *Fields) Finish() error {
	if f.truncated || len(f.rest) > 0 {
		return pgerr.New(pgerr.ProtocolViolation, "invalid message format")
	}
	return nil
}

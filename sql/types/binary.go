package types

import (
	"encoding/binary"
	"math"

	"github.com/txdb/txdb/sql/pgerr"
)

// Helpers for the binary form in which the wire protocol carries values.

func errShortBinary() error {
	return pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message")
}

func errBinary() error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format")
}

func checkBinarySize(t *Type, data []byte) error {
	if len(data) < int(t.Len) {
		return errShortBinary()
	}
	if len(data) > int(t.Len) {
		return errBinary()
	}
	return nil
}

// readSigned reads a big-endian two's complement integer of any width.
func readSigned(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

func appendUint32s(buf []byte, words ...uint32) []byte {
	for _, w := range words {
		buf = binary.BigEndian.AppendUint32(buf, w)
	}
	return buf
}

// appendLengthAndBinary appends a binary value after its length, which is -1 for NULL.
func appendLengthAndBinary(t *Type, s *Style, buf []byte, v Value) []byte {
	buf = appendUint32s(buf, math.MaxUint32)
	if start := len(buf); !v.IsNull() {
		buf = t.AppendBinary(s, buf, v)
		binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
	}
	return buf
}

// receiveWithLength reads what appendLengthAndBinary writes, and returns the rest of data too.
func receiveWithLength(t *Type, s *Style, data []byte) (v Value, rest []byte, err error) {
	if len(data) < 4 {
		return Null, nil, errShortBinary()
	}
	size := int(readSigned(data[:4]))
	data = data[4:]
	switch {
	case size < -1 || size > len(data):
		return Null, nil, pgerr.New(pgerr.InvalidBinaryRepresentation, "insufficient data left in message")
	case size == -1:
		return Null, data, t.Check(s, Null)
	}
	v, err = t.ParseBinary(s, data[:size])
	return v, data[size:], err
}

// firstUnfixedOID is PostgreSQL's first OID that is not the same on every server.
const firstUnfixedOID = 10000

// mismatches reports whether the OID that a binary array or record gives for a value is certainly not t's.
// The data may come from a server on which a user's type has another OID.
func mismatches(oid uint32, t *Type) bool {
	return oid != t.OID && oid < firstUnfixedOID && t.OID < firstUnfixedOID
}

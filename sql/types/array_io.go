package types

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

var arrayCodec = codec{parse: parseArray, print: printArray, receive: receiveArray, send: sendArray}

// AppendDims appends bounds as in [1:2][0:3].
func AppendDims(buf []byte, dims []Dim) []byte {
	for _, d := range dims {
		buf = fmt.Appendf(buf, "[%d:%d]", d.Lower, d.Upper())
	}
	return buf
}

func printArray(t *Type, s *Style, buf []byte, v Value) []byte {
	a := v.Array()
	if slices.ContainsFunc(a.Dims, func(d Dim) bool { return d.Lower != 1 }) {
		buf = append(AppendDims(buf, a.Dims), '=')
	}
	delimiter := t.Delimiter()
	special := `{}"\` + spaces + delimiter
	return a.AppendNested(buf, "{", delimiter, "}", func(buf []byte, elem Value) []byte {
		if elem.IsNull() {
			return append(buf, "NULL"...)
		}
		start := len(buf)
		buf = t.Elem.AppendText(s, buf, elem)
		if text := buf[start:]; len(text) > 0 && !bytes.ContainsAny(text, special) && !bytes.EqualFold(text, []byte("null")) {
			return buf
		}
		return appendQuoted(buf[:start], string(buf[start:]), false)
	})
}

// appendQuoted appends s in double quotes. A backslash is always doubled. A quote is doubled if double is set, as in a
// record, and otherwise gets a backslash, as in an array.
func appendQuoted(buf []byte, s string, double bool) []byte {
	buf = append(buf, '"')
	for _, c := range []byte(s) {
		if c == '"' && double {
			buf = append(buf, c)
		} else if c == '"' || c == '\\' {
			buf = append(buf, '\\')
		}
		buf = append(buf, c)
	}
	return append(buf, '"')
}

// AppendNested appends the elements, with brackets around each dimension. Inner dimensions take only the first byte of comma.
func (a *Array) AppendNested(buf []byte, open, comma, end string, appendElem func([]byte, Value) []byte) []byte {
	buf = append(buf, open...)
	for i := 0; len(a.Dims) > 0 && i < int(a.Dims[0].Len); i++ {
		if i > 0 {
			buf = append(buf, comma...)
		}
		if len(a.Dims) == 1 {
			buf = appendElem(buf, a.Elems[i])
		} else {
			sub := a.Subarray(i)
			buf = sub.AppendNested(buf, open, comma[:1], end, appendElem)
		}
	}
	return append(buf, end...)
}

func sendArray(t *Type, s *Style, buf []byte, v Value) []byte {
	a := v.Array()
	hasNull := NewBool(slices.ContainsFunc(a.Elems, Value.IsNull))
	buf = appendUint32s(buf, uint32(len(a.Dims)), uint32(hasNull.n), t.Elem.OID)
	for _, d := range a.Dims {
		buf = appendUint32s(buf, uint32(d.Len), uint32(d.Lower))
	}
	for _, elem := range a.Elems {
		buf = appendLengthAndBinary(t.Elem, s, buf, elem)
	}
	return buf
}

func receiveArray(t *Type, s *Style, data []byte) (Value, error) {
	if len(data) < 12 {
		return Null, errShortBinary()
	}
	ndims := readSigned(data[:4])
	flags := readSigned(data[4:8])
	elemOID := binary.BigEndian.Uint32(data[8:])
	data = data[12:]
	switch {
	case ndims < 0:
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid number of dimensions: %d", ndims)
	case ndims > MaxDims:
		return Null, errTooManyDims()
	case flags&^1 != 0:
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid array flags")
	case mismatches(elemOID, t.Elem):
		return Null, pgerr.New(pgerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)",
			elemOID, t.Elem.OID, t.Elem)
	case len(data) < 8*int(ndims):
		return Null, errShortBinary()
	}
	dims := make([]Dim, ndims)
	for i := range dims {
		dims[i] = Dim{int32(readSigned(data[:4])), int32(readSigned(data[4:8]))}
		data = data[8:]
	}
	n, err := CheckDims(dims)
	if err != nil {
		return Null, err
	}
	elems := make([]Value, 0, min(n, len(data)/4))
	for range n {
		var elem Value
		elem, data, err = receiveWithLength(t.Elem, s, data)
		if err != nil {
			return Null, err
		}
		elems = append(elems, elem)
	}
	if len(data) > 0 {
		return Null, errBinary()
	}
	return Shaped(elems, dims...), nil
}

// Vector returns an int2vector or oidvector, whose subscripts start at 0.
func Vector(elems []Value) Value { return Shaped(elems, Dim{Len: int32(len(elems))}) }

var vectorCodec = codec{parse: parseVector, print: printVector, receive: receiveArray, send: sendArray}

func parseVector(t *Type, s *Style, text string) (Value, error) {
	var elems []Value
	for word := range strings.FieldsSeq(text) {
		elem, err := t.Elem.Parse(s, word)
		if err != nil {
			return Null, err
		}
		elems = append(elems, elem)
	}
	return Vector(elems), nil
}

func printVector(t *Type, s *Style, buf []byte, v Value) []byte {
	return v.Array().AppendNested(buf, "", " ", "", func(buf []byte, elem Value) []byte { return printInt(t, s, buf, elem) })
}

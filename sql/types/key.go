package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

// KeyOrder is the order of one key column.
type KeyOrder struct {
	Desc, NullsFirst bool
	// Collator is nil for the order of code points.
	Collator *locale.Collator
}

// The key form is a disk format: a marker and, after keyPresent, a payload
// whose bytes are inverted in a descending column.
const (
	keyEnd       = 0x00 // closes a list of keys
	keyNullFirst = 0x01
	keyPresent   = 0x02
	keyNullLast  = 0x03
)

// AppendKey appends the key form of v, which may be NULL. Keys sort bytewise
// as Compare does, equal values have equal keys, no key is a prefix of another,
// and none starts with 0xFF.
func (t *Type) AppendKey(buf []byte, v Value, o KeyOrder) []byte {
	if v.IsNull() {
		if o.NullsFirst {
			return append(buf, keyNullFirst)
		}
		return append(buf, keyNullLast)
	}
	start := len(buf) + 1
	if o.Collator == nil {
		buf = t.appendPayload(append(buf, keyPresent), v)
	} else {
		buf = t.appendCollatedPayload(append(buf, keyPresent), v, o.Collator)
	}
	if o.Desc {
		invert(buf[start:])
	}
	return buf
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// appendPayload appends the key form of a value that is not NULL, without its marker and in ascending order.
func (t *Type) appendPayload(buf []byte, v Value) []byte {
	switch t.ordering {
	case byInt:
		return appendIntKey(buf, v.n)
	case byFloat:
		return appendFloatKey(buf, v.Float())
	case byTrimmedBytes:
		return appendBytesKey(buf, strings.TrimRight(v.Str(), " "))
	case byLoweredBytes:
		return appendBytesKey(buf, lowered(v.Str()))
	case byCollator:
		return t.appendCollatedPayload(buf, v, t.collator)
	case byBits:
		return appendBitsKey(buf, v.Bits())
	case byNumeric:
		return appendNumericKey(buf, v.Numeric())
	case byInterval:
		days, micros := v.Interval().Span()
		return appendIntKey(appendIntKey(buf, days), micros)
	case byJSONB:
		return appendJSONBKey(buf, v.JSONB())
	case byQueryKey:
		return appendBytesKey(buf, v.TSQuery().Key())
	case byElements:
		for _, elem := range v.Array().Elems {
			buf = t.Elem.AppendKey(buf, elem, KeyOrder{})
		}
		return appendShapeKey(append(buf, keyEnd), v.Array())
	case byRanges:
		return t.Family.appendKey(buf, v.Ranges())
	case byFields:
		r := v.Record()
		for i, f := range r.Fields {
			buf = f.Type.AppendKey(buf, r.Values[i], KeyOrder{Collator: f.Collator})
		}
		return append(buf, keyEnd)
	case byBase:
		return t.Base.appendPayload(buf, v)
	}
	return appendBytesKey(buf, v.Str())
}

// appendIntKey writes 0x80 plus the count of significant bytes, or 0x7F minus
// it for a negative number, and then those bytes.
func appendIntKey(buf []byte, n int64) []byte {
	size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
	buf = append(buf, byte(0x80+size)^byte(n>>63))
	for i := size - 1; i >= 0; i-- {
		buf = append(buf, byte(n>>(8*i)))
	}
	return buf
}

func decodeIntKey(buf []byte) (n int64, rest []byte) {
	if buf[0] < 0x80 {
		n = -1
	}
	end := 1 + int(buf[0]^byte(n)-0x80)
	for _, b := range buf[1:end] {
		n = n<<8 | int64(b)
	}
	return n, buf[end:]
}

func appendFloatKey(buf []byte, f float64) []byte {
	var key uint64
	switch {
	case math.IsNaN(f):
		key = math.MaxUint64
	case f < 0:
		key = ^math.Float64bits(f)
	default:
		key = math.Float64bits(f) | 1<<63
	}
	return binary.BigEndian.AppendUint64(buf, key)
}

// appendBytesKey writes a zero byte as 00 FF and ends with 00 01.
func appendBytesKey(buf []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(buf, s...), 0, 1)
		}
		buf = append(append(buf, s[:i]...), 0, 0xFF)
		s = s[i+1:]
	}
}

// The classes of a numeric key, in order.
const (
	keyNegInf = iota + 1
	keyNegative
	keyZero
	keyPositive
	keyPosInf
	keyNaN
)

// appendNumericKey writes the class and then, inverted for a negative number,
// the exponent, each pair of significant digits plus one, and a zero byte.
func appendNumericKey(buf []byte, x numeric.Number) []byte {
	if x.Form != numeric.Finite {
		return append(buf, [...]byte{keyNegInf, 0, keyPosInf, keyNaN}[x.Form-numeric.NegInf])
	}
	buf = append(buf, byte(keyZero+x.Sign()))
	if x.IsZero() {
		return buf
	}
	var scratch [24]byte
	digits := x.AppendDigits(scratch[:0])
	start := len(buf)
	buf = appendIntKey(buf, int64(len(digits)-int(x.Scale)))
	digits = append(bytes.TrimRight(digits, "0"), '0')
	for i := 1; i < len(digits); i += 2 {
		buf = append(buf, (digits[i-1]-'0')*10+digits[i]-'0'+1)
	}
	buf = append(buf, 0)
	if x.Sign() < 0 {
		invert(buf[start:])
	}
	return buf
}

func decodeNumericKey(buf []byte) (x numeric.Number, rest []byte) {
	class := buf[0]
	rest = buf[1:]
	if class != keyNegative && class != keyPositive {
		return numeric.Number{Form: [...]numeric.Form{
			keyNegInf: numeric.NegInf, keyPosInf: numeric.PosInf, keyNaN: numeric.NaN,
		}[class]}, rest
	}
	plain := rest
	if class == keyNegative {
		plain = slices.Clone(rest)
		invert(plain)
	}
	exponent, plain := decodeIntKey(plain)
	var digits []byte
	for ; plain[0] != 0; plain = plain[1:] {
		digits = append(digits, '0'+(plain[0]-1)/10, '0'+(plain[0]-1)%10)
	}
	digits = bytes.TrimRight(digits, "0")
	x, _ = numeric.FromDigits(string(digits), len(digits)-int(exponent)) // was in range when encoded
	if class == keyNegative {
		x = x.Neg()
	}
	return x, rest[len(rest)-len(plain)+1:]
}

// appendShapeKey appends an array's dimensions, which order the arrays that have equal elements.
func appendShapeKey(buf []byte, a *Array) []byte {
	buf = append(buf, byte(len(a.Dims)))
	for _, d := range a.Dims {
		buf = appendIntKey(buf, int64(d.Len))
	}
	for _, d := range a.Dims {
		buf = appendIntKey(buf, int64(d.Lower))
	}
	return buf
}

// DecodeKey returns a value equal to the one whose key starts buf. It reports
// false for bit strings, jsonb, arrays, records, ranges, and text under a nondeterministic collation.
func (t *Type) DecodeKey(buf []byte, o KeyOrder) (v Value, rest []byte, ok bool) {
	t = t.Underlying()
	if len(buf) == 0 {
		return Null, nil, false
	}
	if buf[0] != keyPresent {
		return Null, buf[1:], true
	}
	rest = buf[1:]
	if o.Desc {
		rest = slices.Clone(rest)
		invert(rest)
	}
	switch t.ordering {
	case byInt:
		v.kind = kindInt
		v.n, rest = decodeIntKey(rest)
	case byFloat:
		key := binary.BigEndian.Uint64(rest)
		if key < 1<<63 {
			key ^= 1<<63 - 1
		}
		v = NewFloat(math.Float64frombits(key ^ 1<<63))
		rest = rest[8:]
	case byBytes, byTrimmedBytes, byLoweredBytes:
		if o.Collator.Equality() != nil {
			return Null, nil, false
		}
		if o.Collator != nil {
			_, rest, _ = bytes.Cut(rest, []byte{0, 1})
		}
		var escaped []byte
		escaped, rest, _ = bytes.Cut(rest, []byte{0, 1})
		v = NewString(strings.ReplaceAll(string(escaped), "\x00\xFF", "\x00"))
	case byNumeric:
		var x numeric.Number
		x, rest = decodeNumericKey(rest)
		v = NewNumeric(x)
	case byInterval:
		var days, micros int64
		days, rest = decodeIntKey(rest)
		micros, rest = decodeIntKey(rest)
		if int64(int32(days)) != days {
			return Null, nil, false
		}
		v = NewInterval(datetime.Interval{Days: int32(days), Micros: micros})
	default:
		return Null, nil, false
	}
	return v, buf[len(buf)-len(rest):], true
}

package types

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
	"github.com/txdb/txdb/sql/types/pghash"
)

// Hash returns PostgreSQL's extended hash of v, which is not NULL. Equal values have equal hashes.
// For text under a collation, call it on the variant that Collated returns.
//
// The value is txdb's own for hstore, ltree, text under a nondeterministic collation, and types that PostgreSQL cannot hash.
func (t *Type) Hash(v Value, seed uint64) uint64 {
	switch t.ordering {
	case byBase:
		return t.Base.Hash(v, seed)
	case byInt:
		return t.hashInt(v.n, seed)
	case byFloat:
		return t.hashFloat(v.Float(), seed)
	case byBytes, byTrimmedBytes, byLoweredBytes, byCollator:
		return pghash.Bytes(t.hashedBytes(v), seed)
	case byNumeric:
		return hashNumeric(v.Numeric(), seed)
	case byInterval:
		days, micros := v.Interval().Span()
		return pghash.Int(days*24*3600*datetime.Second+micros, seed)
	case byJSONB:
		return hashJSONB(v.JSONB(), seed)
	case byElements:
		return t.hashElements(v.Array().Elems, seed)
	case byFields:
		var sum uint64
		for i, f := range v.Record().Fields {
			sum = 31*sum + f.Type.Collated(f.Collator).hashOrZero(v.Record().Values[i], seed)
		}
		return sum
	case byRanges:
		return t.hashRanges(v.Ranges(), seed)
	}
	return pghash.Bytes(unsafeString(t.appendPayload(nil, v)), seed)
}

func (t *Type) hashOrZero(v Value, seed uint64) uint64 {
	if v.IsNull() {
		return 0
	}
	return t.Hash(v, seed)
}

func (t *Type) hashInt(n int64, seed uint64) uint64 {
	switch t.OID {
	case Char.OID:
		n = int64(int8(n))
	case XID8.OID, LSN.OID:
		n = int64(NewInt(n).XID8())
	case Date.OID:
		n = min(max(n, math.MinInt32), math.MaxInt32)
	case Timetz.OID:
		clock, east := datetime.ZonedClock(n).Parts()
		return pghash.Int(clock, seed) ^ pghash.Int(-east, seed)
	}
	return pghash.Int(n, seed)
}

func (t *Type) hashFloat(f float64, seed uint64) uint64 {
	image := math.Float64bits(f)
	switch {
	case t.Category == CategoryEnum:
		i := slices.IndexFunc(t.Labels, func(l EnumLabel) bool { return l.Order == f })
		return pghash.Int(int64(t.Labels[i].OID), seed)
	case f == 0:
		return seed
	case math.IsNaN(f):
		image = 0x7FF8 << 48
	}
	return pghash.Bytes(string(binary.LittleEndian.AppendUint64(nil, image)), seed)
}

func (t *Type) hashedBytes(v Value) string {
	switch {
	case t.Category == CategoryNetwork:
		p := v.Network()
		return string(append([]byte{familyOf(p.Addr()), byte(p.Bits())}, p.Addr().AsSlice()...))
	case t.collator.Equality() != nil:
		return unsafeString(t.collator.AppendKey(nil, t.significant(v)))
	}
	return t.significant(v)
}

// hashNumeric hashes the digits in base 10000, which the binary form has after four words of header.
func hashNumeric(x numeric.Number, seed uint64) uint64 {
	switch {
	case x.Form != numeric.Finite:
		return seed
	case x.IsZero():
		return seed - 1
	}
	form := x.AppendBinary(nil)
	weight := int16(binary.BigEndian.Uint16(form[2:]))
	digits := form[8:]
	for i := 0; i < len(digits); i += 2 {
		digits[i], digits[i+1] = digits[i+1], digits[i]
	}
	return pghash.Bytes(unsafeString(digits), seed) ^ uint64(weight)
}

func (t *Type) hashElements(elems []Value, seed uint64) uint64 {
	if t.OID == OIDVector.OID {
		var image strings.Builder
		for _, elem := range elems {
			image.Write(binary.LittleEndian.AppendUint32(nil, uint32(elem.n)))
		}
		return pghash.Bytes(image.String(), seed)
	}
	sum := uint64(1)
	for _, elem := range elems {
		sum = 31*sum + t.Elem.hashOrZero(elem, seed)
	}
	return sum
}

// rotateHalves turns each half of a hash left by one bit.
func rotateHalves(h uint64) uint64 {
	return uint64(bits.RotateLeft32(uint32(h>>32), 1))<<32 | uint64(bits.RotateLeft32(uint32(h), 1))
}

func (t *Type) hashRanges(rs Ranges, seed uint64) uint64 {
	switch {
	case t.IsMultirange():
		sum := uint64(1)
		for i := range rs.Len() {
			sum = 31*sum + t.Family.hashRange(rs.At(i), seed)
		}
		return sum
	case rs.Len() == 0:
		return rotateHalves(pghash.Int(rangeEmpty, seed))
	}
	return t.Family.hashRange(rs.At(0), seed)
}

func (f *RangeFamily) hashRange(r Range, seed uint64) uint64 {
	flags := r.inclusiveFlags()
	if r.Lower.Value.IsNull() {
		flags |= lowerInfinite
	}
	if r.Upper.Value.IsNull() {
		flags |= upperInfinite
	}
	sum := pghash.Int(int64(flags), seed) ^ f.compared.hashOrZero(r.Lower.Value, seed)
	return rotateHalves(sum) ^ f.compared.hashOrZero(r.Upper.Value, seed)
}

// What the start of an array or an object adds to the hash of a jsonb.
const (
	arrayHash  = 0x40000000_40000000
	objectHash = 0x20000000_20000000
)

func hashJSONB(b json.Binary, seed uint64) uint64 {
	switch {
	case b.Kind().IsScalar(): // PostgreSQL holds it in an array
		return addJSONB(arrayHash, b, seed)
	case b.Len() == 0:
		return seed
	}
	return addJSONB(0, b, seed)
}

func addJSONB(sum uint64, b json.Binary, seed uint64) uint64 {
	switch b.Kind() {
	case json.Array:
		sum ^= arrayHash
		for i := range b.Len() {
			sum = addJSONB(sum, b.At(i), seed)
		}
		return sum
	case json.Object:
		sum ^= objectHash
		for i := range b.Len() {
			sum = rotateHalves(sum) ^ pghash.Bytes(b.Key(i), seed)
			sum = addJSONB(sum, b.At(i), seed)
		}
		return sum
	}
	return rotateHalves(sum) ^ hashJSONScalar(b, seed)
}

func hashJSONScalar(b json.Binary, seed uint64) uint64 {
	switch {
	case b == json.NullValue:
		return seed + 1
	case b.Kind() == json.String:
		return pghash.Bytes(b.Text(), seed)
	case b.Kind() == json.Number:
		return hashNumeric(b.Number(), seed)
	case seed != 0:
		return pghash.Int(NewBool(b == json.True).n, seed)
	case b == json.True:
		return 2
	}
	return 4
}

package types

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/txdb/txdb/sql/types/bitstring"
	"github.com/txdb/txdb/sql/types/json"
)

// ordering is the way that a type sorts, and so its key form.
type ordering uint8

const (
	unordered ordering = iota
	byInt
	byFloat
	byBytes
	byTrimmedBytes // trailing spaces do not count
	byLoweredBytes // case does not count
	byCollator
	byBits
	byNumeric
	byInterval
	byJSONB
	byQueryKey
	byElements
	byFields
	byRanges
	byBase
)

// Ordered reports whether the type has equality and an order.
func (t *Type) Ordered() bool {
	t = t.Underlying()
	return t.ordering != unordered && !t.hasUnorderedField && (t.ordering != byElements || t.Elem.Ordered())
}

// CompareFloats orders floats, with NaN equal to itself and above all others.
func CompareFloats(a, b float64) int {
	if math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// Compare orders two values that are not NULL.
func (t *Type) Compare(a, b Value) int {
	switch t.ordering {
	case byInt:
		return cmp.Compare(a.n, b.n)
	case byFloat:
		return CompareFloats(a.Float(), b.Float())
	case byTrimmedBytes:
		return strings.Compare(strings.TrimRight(a.Str(), " "), strings.TrimRight(b.Str(), " "))
	case byLoweredBytes:
		return compareLowered(a.Str(), b.Str())
	case byCollator:
		return t.collator.Compare(t.significant(a), t.significant(b))
	case byBits:
		return bitstring.Compare(a.Bits(), b.Bits())
	case byNumeric:
		return a.Numeric().Cmp(b.Numeric())
	case byInterval:
		aDays, aMicros := a.Interval().Span()
		bDays, bMicros := b.Interval().Span()
		return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aMicros, bMicros))
	case byJSONB:
		return json.Compare(a.JSONB(), b.JSONB())
	case byQueryKey:
		return strings.Compare(a.TSQuery().Key(), b.TSQuery().Key())
	case byElements:
		return compareArrays(t.Elem, a.Array(), b.Array())
	case byRanges:
		return t.Family.compareRanges(a.Ranges(), b.Ranges())
	case byFields:
		return compareRecords(a.Record(), b.Record())
	case byBase:
		return t.Base.Compare(a, b)
	}
	return strings.Compare(a.Str(), b.Str())
}

// CompareNullsLast is Compare for values that may be NULL.
func (t *Type) CompareNullsLast(a, b Value) int {
	if a.IsNull() || b.IsNull() {
		return cmp.Compare(b.kind, a.kind)
	}
	return t.Compare(a, b)
}

func compareArrays(elem *Type, a, b *Array) int {
	for i := range min(len(a.Elems), len(b.Elems)) {
		if c := elem.CompareNullsLast(a.Elems[i], b.Elems[i]); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(len(a.Elems), len(b.Elems)), bytes.Compare(appendShapeKey(nil, a), appendShapeKey(nil, b)))
}

// compareRecords stays total for fields of unlike types, which the comparison
// operators refuse but a sort cannot.
func compareRecords(a, b *Record) int {
	for i := range min(len(a.Values), len(b.Values)) {
		ta, tb := a.Fields[i].Type, b.Fields[i].Type
		var c int
		if ta.OID == tb.OID {
			c = ta.Collated(cmp.Or(a.Fields[i].Collator, b.Fields[i].Collator)).CompareNullsLast(a.Values[i], b.Values[i])
		} else {
			c = bytes.Compare(ta.AppendKey(nil, a.Values[i], KeyOrder{}), tb.AppendKey(nil, b.Values[i], KeyOrder{}))
		}
		if c != 0 {
			return c
		}
	}
	return cmp.Compare(len(a.Values), len(b.Values))
}

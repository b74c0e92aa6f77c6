package types

import (
	"math"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

// RangeFamily is what a range type and its multirange type share.
type RangeFamily struct {
	Subtype, Range, Multirange *Type

	// collator orders the bounds, and compared is the variant of Subtype that it gives.
	collator *locale.Collator
	compared *Type
	// next is set for a discrete type, whose ranges include their lower bound and not their upper.
	next func(int64) (int64, error)
}

// TypeID is the identity of a type that has an array type.
type TypeID struct {
	OID, ArrayOID uint32
	Name          string
}

// NewRangeFamily returns a user's range type and its multirange type. c may be nil.
func NewRangeFamily(single, multi TypeID, subtype *Type, c *locale.Collator) *RangeFamily {
	f := &RangeFamily{Subtype: subtype, collator: c, compared: subtype.Collated(c)}
	member := func(id TypeID, c *codec) *Type {
		t := &Type{
			OID: id.OID, Name: id.Name, Category: CategoryRange, Len: -1, Family: f,
			sqlName: QuoteIdent(id.Name), ordering: byRanges, codec: c, holdsComposites: subtype.holdsComposites,
		}
		t.addArray(id.ArrayOID, &arrayCodec)
		return t
	}
	f.Range = member(single, &rangeCodec)
	f.Multirange = member(multi, &multirangeCodec)
	return f
}

func defineRanges(prefix string, oids [4]uint32, subtype *Type, next func(int64) (int64, error)) *RangeFamily {
	f := &RangeFamily{Subtype: subtype, compared: subtype, next: next}
	f.Range = define(oids[0], oids[1], prefix+"range", "", CategoryRange, -1, byRanges, &rangeCodec)
	f.Multirange = define(oids[2], oids[3], prefix+"multirange", "", CategoryRange, -1, byRanges, &multirangeCodec)
	f.Range.Family = f
	f.Multirange.Family = f
	return f
}

// BuiltinRanges lists the built-in range types.
var BuiltinRanges = []*RangeFamily{
	defineRanges("int4", [4]uint32{3904, 3905, 4451, 6150}, Int4, nextInteger(math.MaxInt32, "integer")),
	defineRanges("num", [4]uint32{3906, 3907, 4532, 6151}, Numeric, nil),
	defineRanges("ts", [4]uint32{3908, 3909, 4533, 6152}, Timestamp, nil),
	defineRanges("tstz", [4]uint32{3910, 3911, 4534, 6153}, Timestamptz, nil),
	defineRanges("date", [4]uint32{3912, 3913, 4535, 6155}, Date, nextDate),
	defineRanges("int8", [4]uint32{3926, 3927, 4536, 6157}, Int8, nextInteger(math.MaxInt64, "bigint")),
}

// The polymorphic types that stand for ranges.
var (
	AnyRange                = pseudo(3831, "anyrange", -1)
	AnyMultirange           = pseudo(4537, "anymultirange", -1)
	AnyCompatibleRange      = pseudo(5080, "anycompatiblerange", -1)
	AnyCompatibleMultirange = pseudo(4538, "anycompatiblemultirange", -1)
)

func nextInteger(largest int64, name string) func(int64) (int64, error) {
	return func(n int64) (int64, error) {
		if n == largest {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", name)
		}
		return n + 1, nil
	}
}

// nextDate leaves an infinite date as it is.
func nextDate(date int64) (int64, error) {
	switch {
	case datetime.IsInfinite(date):
		return date, nil
	case !datetime.ValidDate(date + 1):
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range")
	}
	return date + 1, nil
}

// IsRange reports whether t is a range type. A multirange or a domain is not.
func (t *Type) IsRange() bool { return t.Family != nil && t.Family.Range == t }

// IsMultirange reports whether t is a multirange type.
func (t *Type) IsMultirange() bool { return t.Family != nil && t.Family.Multirange == t }

// IsDiscrete reports whether the ranges are brought to a canonical form.
func (f *RangeFamily) IsDiscrete() bool { return f.next != nil }

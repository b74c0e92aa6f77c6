package types

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// EnumLabel is one value of an enum. Rows store its Order, which never changes.
type EnumLabel struct {
	OID   uint32
	Label string
	Order float64
}

// NewEnum returns an enum type, with its array type and its labels in order.
func NewEnum(oid, arrayOID uint32, name string, labels []EnumLabel) *Type {
	t := &Type{OID: oid, Name: name, Category: CategoryEnum, Len: 4, sqlName: QuoteIdent(name), ordering: byFloat, codec: &enumCodec}
	t.Labels = slices.SortedFunc(slices.Values(labels), func(a, b EnumLabel) int { return cmp.Compare(a.Order, b.Order) })
	t.addArray(arrayOID, &arrayCodec)
	return t
}

var enumCodec = textOnlyCodec(parseEnum, printEnum)

func parseEnum(t *Type, _ *Style, text string) (Value, error) {
	for _, l := range t.Labels {
		if l.Label == text {
			return NewFloat(l.Order), nil
		}
	}
	return Null, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t, text)
}

func printEnum(t *Type, _ *Style, buf []byte, v Value) []byte {
	i, found := slices.BinarySearchFunc(t.Labels, v.Float(), func(l EnumLabel, order float64) int { return cmp.Compare(l.Order, order) })
	if !found {
		panic("value is no label of enum " + t.Name)
	}
	return append(buf, t.Labels[i].Label...)
}

package terms

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// A range's bounds are mapped, keeping their order, to positions of 64 bits. Its term is its level, which is the number of
// hexadecimal digits in its length, and then its two positions. A range of level L that reaches a position starts less than
// 16^L before it. So a search reads one short span of each level, however long other ranges are.

const (
	bitsPerLevel = 4
	levels       = 64/bitsPerLevel + 1
	signBit      = 1 << 63
)

// position maps a value of a range's subtype. Different values may have the same position.
func position(f *types.RangeFamily, v types.Value) uint64 {
	switch f.Subtype.Underlying() {
	case types.Int2, types.Int4, types.Int8, types.Date, types.Time, types.Timestamp, types.Timestamptz:
		return uint64(v.Int()) ^ signBit
	case types.Float4, types.Float8:
		return floatPosition(v.Float())
	case types.Numeric:
		return floatPosition(v.Numeric().Float64())
	}
	bound := types.Bound{Value: v, Inclusive: true}
	key := f.Range.AppendKey(nil, types.NewRanges(types.Ranges(nil).With(types.Range{Lower: bound, Upper: bound})), types.KeyOrder{})
	const markers = 2 // that the range is not NULL, nor its lower bound
	var first [8]byte
	copy(first[:], key[markers:])
	return binary.BigEndian.Uint64(first[:])
}

func floatPosition(x float64) uint64 {
	switch {
	case math.IsNaN(x):
		return math.MaxUint64
	case x < 0:
		return ^math.Float64bits(x)
	}
	return math.Float64bits(x) | signBit
}

func positions(f *types.RangeFamily, r types.Range) (low, high uint64) {
	low, high = 0, math.MaxUint64
	if !r.Lower.Value.IsNull() {
		low = position(f, r.Lower.Value)
	}
	if !r.Upper.Value.IsNull() {
		high = position(f, r.Upper.Value)
	}
	return low, high
}

func levelStart(level int, low uint64) string {
	return string([]byte{byte(1 + level)}) + bigEndian(low)
}

func intervalTerms(k Key, v types.Value, _ function.Env, add func(string)) {
	rs := v.Ranges()
	if rs.Len() == 0 {
		add(emptyTerm)
	}
	for i := range rs.Len() {
		add(intervalTerm(positions(k.Type.Family, rs.At(i))))
	}
}

const intervalTermSize = 1 + 8 + 8

func intervalTerm(low, high uint64) string {
	level := (bits.Len64(high-low) + bitsPerLevel - 1) / bitsPerLevel
	return levelStart(level, low) + bigEndian(high)
}

// touching finds the ranges that have a position from low to high.
func touching(low, high uint64) Query {
	reaches := func(term []byte) bool { return binary.BigEndian.Uint64(term[1+8:]) >= low }
	parts := make([]Query, levels)
	for level := range parts {
		longest := uint64(1)<<(level*bitsPerLevel) - 1
		parts[level] = between(levelStart(level, low-min(low, longest)), PrefixEnd(levelStart(level, high)))
		parts[level].Keep = reaches
	}
	return AnyOf(parts...)
}

func intervalQuery(k Key, c Condition, _ function.Env) Query {
	f := k.Type.Family
	if other := c.Type.Family; other == nil || other.Range.OID != f.Range.OID { // an element
		return touching(position(f, c.Value), position(f, c.Value))
	}
	rs := c.Value.Ranges()
	if rs.Len() == 0 {
		switch c.Operator {
		case "@>":
			return Everything
		case "<@", "=":
			return term(emptyTerm)
		}
		return Nothing
	}
	low, high := positions(f, rs.Span())
	switch c.Operator {
	case "<@":
		return AnyOf(touching(low, high), term(emptyTerm))
	case "@>", "=":
		return touching(low, low)
	case "<<":
		return touching(0, low)
	case "&<":
		return touching(0, high)
	case ">>":
		return touching(high, math.MaxUint64)
	case "&>":
		return touching(low, math.MaxUint64)
	}
	return touching(low, high)
}

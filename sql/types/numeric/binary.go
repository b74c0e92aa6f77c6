package numeric

import (
	"encoding/binary"

	"github.com/txdb/txdb/sql/pgerr"
)

// The sign word of the binary form.
const (
	wireNegative = 0x4000
	wireNaN      = 0xC000
	wirePosInf   = 0xD000
	wireNegInf   = 0xF000
)

// AppendBinary appends the wire form: a header and digits in base 10000.
func (x Number) AppendBinary(buf []byte) []byte {
	var groups []uint16
	weight, sign := 0, 0
	switch {
	case x.Form == NaN:
		sign = wireNaN
	case x.Form == PosInf:
		sign = wirePosInf
	case x.Form == NegInf:
		sign = wireNegInf
	case !x.IsZero():
		if x.Sign() < 0 {
			sign = wireNegative
		}
		digits := x.AppendDigits(nil)
		first := len(digits) - int(x.Scale) - 1
		weight = first >> 2
		groups = make([]uint16, len(digits)/4+2)
		for i, d := range digits {
			groups[weight-(first-i)>>2] += uint16(d-'0') * uint16(smallPow10[(first-i)&3])
		}
		for groups[len(groups)-1] == 0 {
			groups = groups[:len(groups)-1]
		}
	}
	header := []uint16{uint16(len(groups)), uint16(weight), uint16(sign), uint16(x.Scale)}
	for _, word := range append(header, groups...) {
		buf = binary.BigEndian.AppendUint16(buf, word)
	}
	return buf
}

// ParseBinary reads the wire form.
func ParseBinary(data []byte) (Number, error) {
	invalid := func(what string) error {
		return pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, what)
	}
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	if len(data) < 8 || len(data) != 8+2*word(0) {
		return nan, invalid("length")
	}
	count := word(0)
	weight := int(int16(word(1)))
	sign := word(2)
	scale := word(3)
	switch sign {
	case wireNaN:
		return nan, nil
	case wirePosInf:
		return infinity(1), nil
	case wireNegInf:
		return infinity(-1), nil
	case 0, wireNegative:
	default:
		return nan, invalid("sign")
	}
	if scale > MaxScale {
		return nan, invalid("scale")
	}
	var digits []byte
	for i := range count {
		if word(4+i) > 9999 {
			return nan, invalid("digit")
		}
		for place := 3; place >= 0; place-- {
			digits = append(digits, '0'+byte(int64(word(4+i))/smallPow10[place]%10))
		}
	}
	sentScale := 4 * (count - weight - 1)
	if sentScale > scale {
		digits = digits[:max(len(digits)-(sentScale-scale), 0)]
		sentScale = scale
	}
	x, err := FromDigits(string(digits), sentScale)
	if sign == wireNegative {
		x = x.Neg()
	}
	return x.Trunc(scale), err
}

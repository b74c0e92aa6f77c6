package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

const (
	// typmodBias is added to the modifiers of strings and numerics. Clients
	// subtract it, so it is part of the protocol.
	typmodBias      = 4
	maxStringLength = 10 << 20
	maxPrecision    = 1000
	maxSecondDigits = 6
	// anyPrecision is an interval's precision when only its fields are given.
	anyPrecision = 0xFFFF
)

// IsTrueArray reports whether t is an array type other than int2vector and oidvector.
func (t *Type) IsTrueArray() bool { return t.Elem != nil && t.Elem.Array.OID == t.OID }

// Typmod packs the arguments of a type name, as in numeric(5,2), into a type
// modifier. It returns -1 when there are none.
func (t *Type) Typmod(args []int32) (int32, error) {
	invalid := func(format string, args ...any) (int32, error) {
		return -1, pgerr.New(pgerr.InvalidParameterValue, format, args...)
	}
	if len(args) == 0 {
		return -1, nil
	}
	if t.IsTrueArray() {
		return t.Elem.Typmod(args)
	}
	n := args[0]
	switch t {
	case Varchar, Bpchar:
		name := strings.TrimPrefix(t.Name, "bp")
		switch {
		case len(args) > 1:
			return invalid("invalid type modifier")
		case n < 1:
			return invalid("length for type %s must be at least 1", name)
		case n > maxStringLength:
			return invalid("length for type %s cannot exceed %d", name, maxStringLength)
		}
		return n + typmodBias, nil
	case Bit, Varbit:
		return t.bitsTypmod(args)
	case Numeric:
		var scale int32
		if len(args) > 1 {
			scale = args[1]
		}
		switch {
		case len(args) > 2:
			return invalid("invalid NUMERIC type modifier")
		case n < 1 || n > maxPrecision:
			return invalid("NUMERIC precision %d must be between 1 and %d", n, maxPrecision)
		case scale < -maxPrecision || scale > maxPrecision:
			return invalid("NUMERIC scale %d must be between %d and %d", scale, -maxPrecision, maxPrecision)
		}
		return n<<16 | scale&0x7FF + typmodBias, nil
	case Time, Timetz, Timestamp, Timestamptz:
		if len(args) > 1 {
			return invalid("invalid type modifier")
		}
		if n < 0 {
			return invalid("%s(%d) precision must not be negative", strings.ToUpper(t.Name), n)
		}
		return min(n, maxSecondDigits), nil
	case Interval:
		_, known := datetime.FieldRanges[n]
		switch {
		case !known || len(args) > 2:
			return invalid("invalid INTERVAL type modifier")
		case len(args) == 1 && n == datetime.AllFields:
			return -1, nil
		case len(args) == 1:
			return n<<16 | anyPrecision, nil
		case args[1] < 0:
			return invalid("INTERVAL(%d) precision must not be negative", args[1])
		}
		return n<<16 | min(args[1], maxSecondDigits), nil
	}
	return -1, pgerr.New(pgerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.Name)
}

// NumericTypmod unpacks the modifier of numeric(precision, scale).
func NumericTypmod(typmod int32) (precision, scale int) {
	typmod -= typmodBias
	return int(typmod >> 16), int(typmod << 21 >> 21)
}

// Format spells the type with its modifier, as format_type does.
func (t *Type) Format(typmod int32) string {
	if t.IsTrueArray() {
		return t.Elem.Format(typmod) + "[]"
	}
	if typmod < 0 {
		if t == Bpchar {
			return t.Name // "character" would read back as character(1)
		}
		if t == Bit {
			return `"bit"` // likewise
		}
		return t.sqlName
	}
	switch t {
	case Bit, Varbit:
		return fmt.Sprintf("%s(%d)", t, typmod)
	case Varchar, Bpchar:
		return fmt.Sprintf("%s(%d)", t, typmod-typmodBias)
	case Numeric:
		precision, scale := NumericTypmod(typmod)
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case Time, Timetz, Timestamp, Timestamptz:
		return strings.Replace(t.sqlName, " ", fmt.Sprintf("(%d) ", typmod), 1)
	case Interval:
		name := strings.TrimSpace("interval " + datetime.FieldRanges[typmod>>16])
		if digits := typmod & anyPrecision; digits != anyPrecision {
			return fmt.Sprintf("%s(%d)", name, digits)
		}
		return name
	}
	return t.sqlName
}

// ApplyTypmod fits v to a type modifier. Only an explicit cast may cut
// characters other than spaces from a string.
func (t *Type) ApplyTypmod(v Value, typmod int32, explicit bool) (Value, error) {
	if typmod < 0 || v.IsNull() {
		return v, nil
	}
	switch t {
	case Varchar, Bpchar:
		return t.fitString(v.Str(), typmod, explicit)
	case Bit, Varbit:
		return t.fitBits(v, int(typmod), explicit)
	case Numeric:
		x, err := v.Numeric().Constrain(NumericTypmod(typmod))
		return NewNumeric(x), err
	case Time, Timestamp, Timestamptz:
		if datetime.IsInfinite(v.n) {
			return v, nil
		}
		return NewInt(datetime.RoundMicros(v.n, int(typmod))), nil
	case Timetz:
		clock, offset := datetime.ZonedClock(v.n).Parts()
		return NewZonedTime(datetime.RoundMicros(clock, int(typmod)), offset)
	case Interval:
		iv, err := v.Interval().Constrain(typmod>>16, int(min(typmod&anyPrecision, maxSecondDigits)))
		return NewInterval(iv), err
	}
	if t.Elem == nil {
		return v, nil
	}
	return v.Array().Map(func(elem Value) (Value, error) { return t.Elem.ApplyTypmod(elem, typmod, explicit) })
}

// ParseTypmod is Parse followed by ApplyTypmod. It differs from the two for an
// interval, whose fields give a bare number its unit: INTERVAL '1' YEAR.
func (t *Type) ParseTypmod(s *Style, text string, typmod int32, explicit bool) (v Value, err error) {
	if t == Interval && typmod >= 0 {
		v, err = intervalValue(s.ParseInterval(text, typmod>>16))
	} else {
		v, err = t.Parse(s, text)
	}
	if err != nil {
		return Null, err
	}
	return t.ApplyTypmod(v, typmod, explicit)
}

// fitString pads or cuts a string to the length of a char(n) or varchar(n).
func (t *Type) fitString(s string, typmod int32, explicit bool) (Value, error) {
	limit := int(typmod - typmodBias)
	if t == Varchar && len(s) <= limit {
		return NewString(s), nil
	}
	length := utf8.RuneCountInString(s)
	if t == Bpchar && length < limit {
		return NewString(s + strings.Repeat(" ", limit-length)), nil
	}
	for ; length > limit; length-- {
		r, size := utf8.DecodeLastRuneInString(s)
		if r != ' ' && !explicit {
			return Null, pgerr.New(pgerr.StringDataRightTruncation, "value too long for type %s", t.Format(typmod))
		}
		s = s[:len(s)-size]
	}
	return NewString(s), nil
}

// ParseInterval reads an interval literal whose type has the given modifier.
func ParseInterval(s *Style, text string, typmod int32) (Value, error) {
	return Interval.ParseTypmod(s, text, typmod, true)
}

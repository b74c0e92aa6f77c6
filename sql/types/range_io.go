package types

import (
	"encoding/binary"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

var (
	rangeCodec      = codec{parse: parseRange, print: printRange, receive: receiveRange, send: sendRange}
	multirangeCodec = codec{parse: parseMultirange, print: printMultirange, receive: receiveMultirange, send: sendMultirange}
)

const emptyRange = "empty"

func cutEmptyRange(text string) (rest string, found bool) {
	if len(text) < len(emptyRange) || !strings.EqualFold(text[:len(emptyRange)], emptyRange) {
		return text, false
	}
	return text[len(emptyRange):], true
}

func errMalformed(kind, text, detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed %s literal: "%s"`, kind, text).WithDetail("%s", detail)
}

func parseRange(t *Type, s *Style, text string) (_ Value, err error) {
	malformed := func(detail string) (Value, error) { return Null, errMalformed("range", text, detail) }
	rest, isEmpty := cutEmptyRange(strings.Trim(text, spaces))
	switch {
	case isEmpty && rest == "":
		return NewRanges(nil), nil
	case isEmpty:
		return malformed(`Junk after "empty" key word.`)
	case rest == "" || rest[0] != '[' && rest[0] != '(':
		return malformed("Missing left parenthesis or bracket.")
	}
	bounds := [2]Bound{{Inclusive: rest[0] == '['}}
	var texts [2]string
	var lengths [2]int
	for i := range bounds {
		texts[i], lengths[i] = unquoteField(rest[1:], ",)]")
		rest = rest[1+lengths[i]:]
		switch {
		case rest == "":
			return malformed("Unexpected end of input.")
		case i == 0 && rest[0] != ',':
			return malformed("Missing comma after lower bound.")
		case i == 1 && rest[0] == ',':
			return malformed("Too many commas.")
		}
	}
	if len(rest) > 1 {
		return malformed("Junk after right parenthesis or bracket.")
	}
	bounds[1].Inclusive = rest[0] == ']'
	for i := range bounds {
		if lengths[i] == 0 {
			continue
		}
		bounds[i].Value, err = t.Family.Subtype.Parse(s, texts[i])
		if err != nil {
			return Null, err
		}
	}
	rs, err := t.Family.Make(bounds[0], bounds[1])
	return NewRanges(rs), err
}

func printRange(t *Type, s *Style, buf []byte, v Value) []byte {
	if v.Ranges().Len() == 0 {
		return append(buf, emptyRange...)
	}
	return t.Family.appendText(s, buf, v.Ranges().At(0))
}

func (f *RangeFamily) appendText(s *Style, buf []byte, r Range) []byte {
	open, end := byte('('), byte(')')
	if r.Lower.Inclusive {
		open = '['
	}
	if r.Upper.Inclusive {
		end = ']'
	}
	const special = `()[],"\` + spaces
	buf = appendField(f.Subtype, s, append(buf, open), r.Lower.Value, special)
	buf = appendField(f.Subtype, s, append(buf, ','), r.Upper.Value, special)
	return append(buf, end)
}

func parseMultirange(t *Type, s *Style, text string) (Value, error) {
	malformed := func(detail string) (Value, error) { return Null, errMalformed("multirange", text, detail) }
	rest, opened := strings.CutPrefix(strings.TrimLeft(text, spaces), "{")
	if !opened {
		return malformed("Missing left brace.")
	}
	var list []Range
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, spaces), "}")
	for !closed {
		var isEmpty bool
		rest, isEmpty = cutEmptyRange(strings.TrimLeft(rest, spaces))
		if !isEmpty && rest != "" {
			if rest[0] != '[' && rest[0] != '(' {
				return malformed("Expected range start.")
			}
			_, length := unquoteField(rest, ")]")
			if length == len(rest) {
				return malformed("Unexpected end of input.")
			}
			member, err := parseRange(t, s, rest[:length+1])
			if err != nil {
				return Null, err
			}
			list = append(list, member.Ranges().List()...)
			rest = rest[length+1:]
		}
		rest = strings.TrimLeft(rest, spaces)
		switch {
		case rest == "":
			return malformed("Unexpected end of input.")
		case rest[0] != ',' && rest[0] != '}':
			return malformed("Expected comma or end of multirange.")
		}
		closed = rest[0] == '}'
		rest = rest[1:]
	}
	if strings.TrimLeft(rest, spaces) != "" {
		return malformed("Junk after closing right brace.")
	}
	return NewRanges(t.Family.Union(list)), nil
}

func printMultirange(t *Type, s *Style, buf []byte, v Value) []byte {
	buf = append(buf, '{')
	for i := range v.Ranges().Len() {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = t.Family.appendText(s, buf, v.Ranges().At(i))
	}
	return append(buf, '}')
}

func sendRange(t *Type, s *Style, buf []byte, v Value) []byte {
	if v.Ranges().Len() == 0 {
		return append(buf, rangeEmpty)
	}
	r := v.Ranges().At(0)
	flags := len(buf)
	buf = append(buf, r.inclusiveFlags())
	for i, b := range []Bound{r.Lower, r.Upper} {
		if b.Value.IsNull() {
			buf[flags] |= lowerInfinite << i
		} else {
			buf = appendLengthAndBinary(t.Family.Subtype, s, buf, b.Value)
		}
	}
	return buf
}

// receiveNotNull is receiveWithLength where NULL has no meaning.
func receiveNotNull(t *Type, s *Style, data []byte) (Value, []byte, error) {
	v, rest, err := receiveWithLength(t, s, data)
	if err == nil && v.IsNull() {
		err = errShortBinary()
	}
	return v, rest, err
}

func receiveRange(t *Type, s *Style, data []byte) (_ Value, err error) {
	if len(data) == 0 {
		return Null, errShortBinary()
	}
	flags := data[0]
	data = data[1:]
	var bounds [2]Bound
	for i := range bounds {
		if flags&(rangeEmpty|lowerInfinite<<i) != 0 {
			continue
		}
		bounds[i].Inclusive = flags&(lowerInclusive<<i) != 0
		bounds[i].Value, data, err = receiveNotNull(t.Family.Subtype, s, data)
		if err != nil {
			return Null, err
		}
	}
	switch {
	case len(data) > 0:
		return Null, errBinary()
	case flags&rangeEmpty != 0:
		return NewRanges(nil), nil
	}
	rs, err := t.Family.Make(bounds[0], bounds[1])
	return NewRanges(rs), err
}

func sendMultirange(t *Type, s *Style, buf []byte, v Value) []byte {
	buf = appendUint32s(buf, uint32(v.Ranges().Len()))
	for _, r := range v.Ranges().List() {
		buf = appendLengthAndBinary(t.Family.Range, s, buf, NewRanges(Ranges(nil).With(r)))
	}
	return buf
}

func receiveMultirange(t *Type, s *Style, data []byte) (_ Value, err error) {
	if len(data) < 4 {
		return Null, errShortBinary()
	}
	count := binary.BigEndian.Uint32(data)
	data = data[4:]
	var list []Range
	for range count {
		var member Value
		member, data, err = receiveNotNull(t.Family.Range, s, data)
		if err != nil {
			return Null, err
		}
		list = append(list, member.Ranges().List()...)
	}
	if len(data) > 0 {
		return Null, errBinary()
	}
	return NewRanges(t.Family.Union(list)), nil
}

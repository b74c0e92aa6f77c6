package types

import (
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

func receiveInt(t *Type, _ *Style, data []byte) (Value, error) {
	if err := checkBinarySize(t, data); err != nil {
		return Null, err
	}
	return NewInt(readSigned(data)), nil
}

func receiveUnsigned(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	v.n &= 1<<(8*t.Len) - 1
	return v, err
}

func sendInt(t *Type, _ *Style, buf []byte, v Value) []byte {
	for i := t.Len - 1; i >= 0; i-- {
		buf = append(buf, byte(v.n>>(8*i)))
	}
	return buf
}

func printInt(_ *Type, _ *Style, buf []byte, v Value) []byte { return strconv.AppendInt(buf, v.n, 10) }

var intCodec = codec{parse: parseInt, print: printInt, receive: receiveInt, send: sendInt}

func (t *Type) errRange(text string) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t)
}

func parseInt(t *Type, _ *Style, text string) (Value, error) {
	if n, err := strconv.Atoi(text); err == nil && n>>(8*t.Len-1) == n>>63 { // the usual case: plain digits that fit the type
		return NewInt(int64(n)), nil
	}
	unsigned, negative := numeric.CutSign(strings.Trim(text, spaces))
	digits, base, ok := numeric.SplitBase(unsigned)
	if !ok {
		return Null, t.errSyntax(text)
	}
	if negative {
		digits = "-" + digits
	}
	n, err := strconv.ParseInt(digits, base, 8*int(t.Len))
	if err != nil {
		return Null, t.errRange(text)
	}
	return NewInt(n), nil
}

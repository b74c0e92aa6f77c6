package types

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var oidCodec = codec{parse: parseOID, print: printInt, receive: receiveUnsigned, send: sendInt}

func parseOID(t *Type, _ *Style, text string) (Value, error) {
	n, err := strconv.ParseInt(strings.Trim(text, spaces), 0, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(text, "_") {
		return Null, t.errSyntax(text)
	}
	if n < math.MinInt32 || n > math.MaxUint32 {
		return Null, t.errRange(text)
	}
	return NewInt(int64(uint32(n))), nil
}

var regCodec = codec{parse: parseReg, print: printReg, receive: receiveUnsigned, send: sendInt}

// parseReg reads a value of a reg* type: an object's name, an OID, or - for none.
func parseReg(t *Type, s *Style, text string) (Value, error) {
	if text == "-" {
		return NewInt(0), nil
	}
	if s.Names == nil || text != "" && strings.Trim(text, "0123456789") == "" {
		return parseOID(t, s, text)
	}
	oid, err := s.Names.ObjectOID(t, text)
	return NewInt(int64(oid)), err
}

func printReg(t *Type, s *Style, buf []byte, v Value) []byte {
	if v.n == 0 {
		return append(buf, '-')
	}
	if s.Names != nil {
		if name, ok := s.Names.ObjectName(t, uint32(v.n)); ok {
			return append(buf, name...)
		}
	}
	return printInt(t, s, buf, v)
}

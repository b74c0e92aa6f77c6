package types

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// DecodeHex reads pairs of hexadecimal digits, with spaces between pairs.
func DecodeHex(s string) (string, error) {
	out := make([]byte, 0, len(s)/2)
	inPair := false
	for _, r := range s {
		digit := strings.IndexRune("0123456789abcdefABCDEF", r)
		if digit >= 16 {
			digit -= 6
		}
		switch {
		case !inPair && strings.ContainsRune(" \t\n\r", r):
			continue
		case digit < 0:
			return "", pgerr.New(pgerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
		case inPair:
			out[len(out)-1] |= byte(digit)
		default:
			out = append(out, byte(digit<<4))
		}
		inPair = !inPair
	}
	if inPair {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return unsafeString(out), nil
}

// DecodeEscapes reads the escape format of bytea.
func DecodeEscapes(s string) (string, error) {
	out := make([]byte, 0, len(s))
	for s != "" {
		if b, ok := octalEscape(s); ok {
			out = append(out, b)
			s = s[4:]
		} else if strings.HasPrefix(s, `\\`) {
			out = append(out, '\\')
			s = s[2:]
		} else if s[0] != '\\' {
			out = append(out, s[0])
			s = s[1:]
		} else {
			return "", pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return unsafeString(out), nil
}

// AppendEscapes appends s in the escape format, with the bytes outside
// low..high in octal.
func AppendEscapes(buf []byte, s string, low, high byte) []byte {
	for _, b := range []byte(s) {
		switch {
		case b == '\\':
			buf = append(buf, b, b)
		case b < low || b > high:
			buf = append(buf, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		default:
			buf = append(buf, b)
		}
	}
	return buf
}

var byteaCodec = codec{parse: parseBytea, print: printBytea, receive: receiveBytea, send: printString}

func parseBytea(_ *Type, _ *Style, text string) (Value, error) {
	decode := DecodeEscapes
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		text = digits
		decode = DecodeHex
	}
	s, err := decode(text)
	return NewString(s), err
}

func printBytea(_ *Type, s *Style, buf []byte, v Value) []byte {
	if s.ByteaEscape {
		return AppendEscapes(buf, v.Str(), ' ', '~')
	}
	return hex.AppendEncode(append(buf, `\x`...), []byte(v.Str()))
}

func receiveBytea(_ *Type, _ *Style, data []byte) (Value, error) {
	return NewString(string(data)), nil
}

// octalEscape reads a backslash and three octal digits at the start of s.
func octalEscape(s string) (byte, bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), err == nil
}

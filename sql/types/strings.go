package types

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/txdb/txdb/sql/pgerr"
)

// MaxNameLength is the most bytes in a name.
const MaxNameLength = 63

// CheckText refuses bytes that are not UTF-8, or that hold a zero.
func CheckText(s string) error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		s = s[size:]
	}
	claimed := [16]int{12: 1, 13: 1, 14: 2, 15: 3}[s[0]>>4] + 1
	if s[0] >= 0xF8 {
		claimed = 1
	}
	return pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`, s[:min(claimed, len(s))])
}

// textual returns the codec of a type whose binary form is its text.
func textual(parse func(*Type, *Style, string) (Value, error), appendText func(*Type, *Style, []byte, Value) []byte) codec {
	receive := func(t *Type, s *Style, data []byte) (Value, error) {
		text := string(data)
		if err := CheckText(text); err != nil {
			return Null, err
		}
		return parse(t, s, text)
	}
	return codec{parse, appendText, receive, appendText}
}

func printString(_ *Type, _ *Style, buf []byte, v Value) []byte { return append(buf, v.Str()...) }

var textCodec = textual(func(_ *Type, _ *Style, text string) (Value, error) { return NewString(text), nil }, printString)

var nameCodec = textual(func(_ *Type, _ *Style, text string) (Value, error) {
	end := min(len(text), MaxNameLength)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return NewString(text[:end]), nil
}, printString)

// octalEscape reads a backslash and three octal digits at the start of s.
func octalEscape(s string) (byte, bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), err == nil
}

var charCodec = codec{
	parse: func(_ *Type, _ *Style, text string) (Value, error) {
		if b, ok := octalEscape(text); ok && len(text) == 4 {
			return NewInt(int64(b)), nil
		}
		return NewInt(int64((text + "\x00")[0])), nil
	},
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte {
		switch {
		case v.n == 0:
			return buf
		case v.n >= 0x80:
			return fmt.Appendf(buf, `\%03o`, v.n)
		}
		return append(buf, byte(v.n))
	},
	receive: receiveUnsigned,
	send:    sendInt,
}

// DecodeHex reads pairs of hexadecimal digits, with spaces between pairs.
func DecodeHex(s string) (string, error) {
	out := make([]byte, 0, len(s)/2)
	half := false
	for _, r := range s {
		digit := strings.IndexRune("0123456789abcdefABCDEF", r)
		if digit >= 16 {
			digit -= 6
		}
		switch {
		case !half && strings.ContainsRune(" \t\n\r", r):
			continue
		case digit < 0:
			return "", pgerr.New(pgerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
		case half:
			out[len(out)-1] |= byte(digit)
		default:
			out = append(out, byte(digit<<4))
		}
		half = !half
	}
	if half {
		return "", pgerr.New(pgerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return alias(out), nil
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
	return alias(out), nil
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

var byteaCodec = codec{
	parse: func(_ *Type, _ *Style, text string) (Value, error) {
		decode := DecodeEscapes
		if digits, ok := strings.CutPrefix(text, `\x`); ok {
			text, decode = digits, DecodeHex
		}
		s, err := decode(text)
		return NewString(s), err
	},
	print: func(_ *Type, s *Style, buf []byte, v Value) []byte {
		if s.ByteaEscape {
			return AppendEscapes(buf, v.Str(), ' ', '~')
		}
		return hex.AppendEncode(append(buf, `\x`...), []byte(v.Str()))
	},
	receive: func(_ *Type, _ *Style, data []byte) (Value, error) { return NewString(string(data)), nil },
	send:    printString,
}

var uuidCodec = codec{
	parse: parseUUID,
	print: func(_ *Type, _ *Style, buf []byte, v Value) []byte {
		return append(buf, uuid.UUID([]byte(v.Str())).String()...)
	},
	receive: func(t *Type, _ *Style, data []byte) (Value, error) {
		return NewString(string(data)), checkBinarySize(t, data)
	},
	send: printString,
}

// parseUUID takes braces, and a hyphen after any group of four digits.
func parseUUID(t *Type, _ *Style, text string) (Value, error) {
	s := text
	if len(s) > 2 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	id := make([]byte, 0, 16)
	for len(s) >= 4 && len(id) < 16 {
		var err error
		id, err = hex.AppendDecode(id, []byte(s[:4]))
		if err != nil {
			break
		}
		s = s[4:]
		if len(id) < 16 {
			s = strings.TrimPrefix(s, "-")
		}
	}
	if len(id) != 16 || s != "" {
		return Null, t.errSyntax(text)
	}
	return NewString(alias(id)), nil
}

package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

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
	// The message shows as many bytes as the first one says that the character has.
	claimed := [16]int{0xC: 1, 0xD: 1, 0xE: 2, 0xF: 3}[s[0]>>4] + 1
	if s[0] >= 0xF8 {
		claimed = 1
	}
	return pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": % #x`, s[:min(claimed, len(s))])
}

// textOnlyCodec returns the codec of a type whose binary form is its text.
func textOnlyCodec(parse func(*Type, *Style, string) (Value, error), appendText func(*Type, *Style, []byte, Value) []byte) codec {
	receive := func(t *Type, s *Style, data []byte) (Value, error) {
		text := string(data)
		if err := CheckText(text); err != nil {
			return Null, err
		}
		return parse(t, s, text)
	}
	return codec{parse: parse, print: appendText, receive: receive, send: appendText}
}

func printString(_ *Type, _ *Style, buf []byte, v Value) []byte { return append(buf, v.Str()...) }

var textCodec = textOnlyCodec(parseText, printString)

func parseText(_ *Type, _ *Style, text string) (Value, error) {
	return NewString(text), nil
}

var nameCodec = textOnlyCodec(parseName, printString)

// parseName cuts a name to MaxNameLength bytes, at the boundary of a character.
func parseName(_ *Type, _ *Style, text string) (Value, error) {
	end := min(len(text), MaxNameLength)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return NewString(text[:end]), nil
}

var charCodec = codec{parse: parseChar, print: printChar, receive: receiveUnsigned, send: sendInt}

func parseChar(_ *Type, _ *Style, text string) (Value, error) {
	if b, ok := octalEscape(text); ok && len(text) == 4 {
		return NewInt(int64(b)), nil
	}
	if text == "" {
		return NewInt(0), nil
	}
	return NewInt(int64(text[0])), nil
}

func printChar(_ *Type, _ *Style, buf []byte, v Value) []byte {
	switch {
	case v.n == 0:
		return buf
	case v.n >= 0x80:
		return fmt.Appendf(buf, `\%03o`, v.n)
	}
	return append(buf, byte(v.n))
}

const spaces = " \t\n\r\v\f"

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

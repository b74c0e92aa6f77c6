package json

import (
	"fmt"
	"strings"
)

// Quote returns s as a JSON string.
func Quote(s string) string { return string(AppendQuoted(make([]byte, 0, len(s)+2), s)) }

// AppendQuoted appends s as a JSON string.
func AppendQuoted(buf []byte, s string) []byte {
	buf = append(buf, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			buf = append(buf, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			buf = append(buf, '\\', `"\bfnrt`[i])
		} else {
			buf = fmt.Appendf(buf, `\u%04x`, c)
		}
	}
	return append(buf, '"')
}

// Brackets returns the characters that open and close an array or an object.
func (k Kind) Brackets() (open, end byte) {
	if k == Object {
		return '{', '}'
	}
	return '[', ']'
}

// AppendText appends the canonical text.
func (b Binary) AppendText(buf []byte) []byte {
	switch b.Kind() {
	case String:
		return AppendQuoted(buf, b.Text())
	case Null, Boolean, Number:
		return append(buf, b.Text()...)
	}
	open, end := b.Kind().Brackets()
	buf = append(buf, open)
	for i := range b.Len() {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		if b.Kind() == Object {
			buf = append(AppendQuoted(buf, b.Key(i)), ": "...)
		}
		buf = b.At(i).AppendText(buf)
	}
	return append(buf, end)
}

package copyfmt

import (
	"strings"
)

// field is one value of a line, with its quotes and escapes undone.
type field struct {
	text      string
	quoted    bool // it had CSV quotes
	escaped   bool // it had backslashes
	null      bool // as written, it is the NULL text
	isDefault bool // as written, it is the DEFAULT text
}

// quotingByte returns the byte without which a line can be split at every delimiter.
// CSV's escape character does not matter, since it counts only inside quotes.
func (o *Options) quotingByte() byte {
	if o.csv {
		return o.quote
	}
	return '\\'
}

// split appends the fields of a line to fields.
func (o *Options) split(fields []field, line string) ([]field, error) {
	marker := o.quotingByte()
	plain := strings.IndexByte(line, marker) < 0
	for {
		end := strings.IndexByte(line, o.delimiter)
		if end < 0 {
			end = len(line)
		}
		f := field{text: line[:end]}
		if !plain && strings.IndexByte(f.text, marker) >= 0 {
			if o.csv {
				f, end = o.unquote(line)
			} else {
				f, end = o.unescape(line)
			}
			if end < 0 {
				return nil, badFormat("unterminated CSV quoted field")
			}
		}
		f.null = line[:end] == o.null
		f.isDefault = o.hasDefaultMark && line[:end] == o.defaultMark
		fields = append(fields, f)
		if end == len(line) {
			return fields, nil
		}
		line = line[end+1:]
	}
}

// unquote reads the CSV field that starts line. Its end is -1 if a quote is left open.
func (o *Options) unquote(line string) (f field, end int) {
	var text strings.Builder
	quoted := false
	for ; end < len(line) && (quoted || line[end] != o.delimiter); end++ {
		switch c := line[end]; {
		case quoted && c == o.escape && end+1 < len(line) && (line[end+1] == o.quote || line[end+1] == o.escape):
			end++
			text.WriteByte(line[end])
		case c == o.quote:
			quoted = !quoted
		default:
			text.WriteByte(c)
		}
	}
	if quoted {
		return f, -1
	}
	return field{text: text.String(), quoted: true}, end
}

// In the text format, a backslash and one of controlLetters stand for the byte at the same index of controlBytes.
const (
	controlBytes   = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// unescape reads the text-format field that starts line.
func (o *Options) unescape(line string) (f field, end int) {
	var text strings.Builder
	for end < len(line) && line[end] != o.delimiter {
		c := line[end]
		end++
		if c == '\\' {
			if end == len(line) {
				break
			}
			var length int
			c, length = decodeEscape(line[end:])
			end += length
		}
		text.WriteByte(c)
	}
	return field{text: text.String(), escaped: true}, end
}

// decodeEscape reads what follows a backslash, and returns the byte that it stands for and its length.
func decodeEscape(s string) (c byte, length int) {
	if code, digits := leadingDigits(s, 8, 3); digits > 0 {
		return code, digits
	}
	if code, digits := leadingDigits(s[1:], 16, 2); s[0] == 'x' && digits > 0 {
		return code, 1 + digits
	}
	if i := strings.IndexByte(controlLetters, s[0]); i >= 0 {
		return controlBytes[i], 1
	}
	return s[0], 1
}

// leadingDigits reads up to maxDigits digits in a base, and returns their value modulo 256 and their number.
func leadingDigits(s string, base, maxDigits int) (value byte, n int) {
	for ; n < min(maxDigits, len(s)); n++ {
		digit := max(strings.IndexByte("0123456789abcdef", s[n]), strings.IndexByte("0123456789ABCDEF", s[n]))
		if digit < 0 || digit >= base {
			break
		}
		value = value*byte(base) + byte(digit)
	}
	return value, n
}

package copyfmt

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// maxRowBytes bounds one line, or one binary row.
const maxRowBytes = 256 << 20

// lineReader finds the line breaks that end a row: those that are neither
// escaped (text) nor quoted (CSV).
type lineReader struct {
	in      *bufio.Reader
	options *Options
	special [256]bool
	number  int64 // of the last line of the current row
	buf     []byte
	// The first row decides whether a lone carriage return ends a line.
	endsWithCR, endsWithLF bool
}

func newLineReader(in *bufio.Reader, o *Options) lineReader {
	l := lineReader{in: in, options: o}
	l.special['\n'] = true
	l.special['\r'] = true
	if o.csv {
		l.special[o.quote] = true
		l.special[o.escape] = true
	} else {
		l.special['\\'] = true
	}
	return l
}

// next returns a row's text without its line ending, or io.EOF.
func (l *lineReader) next() (string, error) {
	l.buf = l.buf[:0]
	l.number++
	if !l.endsWithCR { // or each line would search the whole buffer for a newline
		if line, ok := l.plainLine(); ok {
			return line, l.endLine('\n')
		}
	}
	o, quoted := l.options, false
	for {
		c, err := l.copyPlain()
		if err == io.EOF && len(l.buf) > 0 {
			return string(l.buf), nil
		}
		if err != nil {
			return "", err
		}
		escapes := !o.csv && c == '\\' || quoted && c == o.escape && c != o.quote
		switch {
		case escapes:
			l.buf = append(l.buf, c)
			c, err = l.in.ReadByte()
			if err == io.EOF {
				continue
			}
			if err != nil {
				return "", err
			}
		case o.csv && c == o.quote:
			quoted = !quoted
		case quoted && c == '\n':
			l.number++
		case !quoted && (c == '\n' || c == '\r'):
			return string(l.buf), l.endLine(c)
		}
		l.buf = append(l.buf, c)
	}
}

// plainLine takes the next line if it is buffered and has no special byte but its newline.
func (l *lineReader) plainLine() (string, bool) {
	buffered, _ := l.in.Peek(l.in.Buffered())
	marker := byte('\\')
	if l.options.csv {
		marker = l.options.quote // an escape counts only inside quotes
	}
	end := bytes.IndexByte(buffered, '\n')
	if end < 0 || bytes.IndexByte(buffered[:end], marker) >= 0 || bytes.IndexByte(buffered[:end], '\r') >= 0 {
		return "", false
	}
	line := string(buffered[:end])
	_, _ = l.in.Discard(end + 1)
	return line, true
}

// copyPlain moves ordinary bytes to buf and returns the special one after them.
func (l *lineReader) copyPlain() (byte, error) {
	for len(l.buf) <= maxRowBytes {
		chunk, err := l.in.Peek(max(1, l.in.Buffered()))
		if err != nil {
			return 0, err
		}
		n := 0
		for n < len(chunk) && !l.special[chunk[n]] {
			n++
		}
		l.buf = append(l.buf, chunk[:n]...)
		_, _ = l.in.Discard(n) // cannot fail: the bytes are buffered
		if n < len(chunk) {
			return l.in.ReadByte()
		}
	}
	return 0, rowTooLong()
}

func (l *lineReader) endLine(c byte) error {
	if c == '\r' {
		next, err := l.in.Peek(1)
		if err != nil && err != io.EOF {
			return err
		}
		if string(next) == "\n" {
			c, _ = l.in.ReadByte()
		}
	}
	l.endsWithCR = l.endsWithCR || c == '\r'
	l.endsWithLF = l.endsWithLF || c == '\n'
	if !l.endsWithCR || !l.endsWithLF {
		return nil
	}
	name, escaped := "newline", `\n`
	if c == '\r' {
		name, escaped = "carriage return", `\r`
	}
	if l.options.csv {
		return badFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
	}
	return badFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escaped, name)
}

func rowTooLong() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "COPY row is longer than %d bytes", maxRowBytes)
}

func badFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.BadCopyFileFormat, format, args...)
}

// field is one value of a line, with its quotes and escapes undone.
type field struct {
	text            string
	quoted, escaped bool
	null, isDefault bool
}

func (o *Options) split(fields []field, line string) ([]field, error) {
	marker := byte('\\')
	if o.csv {
		marker = o.quote
	}
	plain := strings.IndexByte(line, marker) < 0
	for {
		end := strings.IndexByte(line, o.delimiter)
		if end < 0 {
			end = len(line)
		}
		f := field{text: line[:end]}
		if !plain && strings.IndexByte(f.text, marker) >= 0 {
			if !o.csv {
				f, end = o.unescape(line)
			} else if f, end = o.unquote(line); end < 0 {
				return nil, badFormat("unterminated CSV quoted field")
			}
		}
		f.null = line[:end] == o.null
		f.isDefault = o.defaults && line[:end] == o.defaultMark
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
			c = line[end]
			if code, n := leadingDigits(line[end:], 8, 3); n > 0 {
				c, end = code, end+n-1
			} else if code, n := leadingDigits(line[end+1:], 16, 2); c == 'x' && n > 0 {
				c, end = code, end+n
			} else if i := strings.IndexByte(controlLetters, c); i >= 0 {
				c = controlBytes[i]
			}
			end++
		}
		text.WriteByte(c)
	}
	return field{text: text.String(), escaped: true}, end
}

func leadingDigits(s string, base, most int) (value byte, n int) {
	for ; n < min(most, len(s)); n++ {
		digit := max(strings.IndexByte("0123456789abcdef", s[n]), strings.IndexByte("0123456789ABCDEF", s[n]))
		if digit < 0 || digit >= base {
			break
		}
		value = value*byte(base) + byte(digit)
	}
	return value, n
}

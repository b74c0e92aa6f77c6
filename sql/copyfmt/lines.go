package copyfmt

import (
	"bufio"
	"bytes"
	"io"

	"github.com/txdb/txdb/sql/pgerr"
)

// maxRowBytes bounds one line, or one binary row.
const maxRowBytes = 256 << 20

// lineReader finds the line breaks that end a row: those that are neither
// escaped (text) nor quoted (CSV).
type lineReader struct {
	in      *bufio.Reader
	options *Options
	special [256]bool // the bytes that can end a line, or change what the following ones mean
	number  int64     // of the last line of the current row
	buf     []byte
	// These record the line endings seen so far. A file may not mix lone carriage
	// returns with newlines. CRLF counts as a newline.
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
	if _, err := l.in.Peek(1); err != nil { // many clients send a line at a time, so the buffer is empty
		return "", err
	}
	if !l.endsWithCR { // in a file without newlines, plainLine would search the whole buffer for each line
		if line, ok := l.plainLine(); ok {
			return line, l.endLine('\n')
		}
	}
	o := l.options
	quoted := false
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

// plainLine is the fast path. It takes the next line if that is buffered and has no special byte but its newline.
func (l *lineReader) plainLine() (string, bool) {
	buffered, _ := l.in.Peek(l.in.Buffered())
	marker := l.options.quotingByte()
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

// endLine consumes the rest of the line ending that starts with c, and checks that it matches the earlier ones.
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

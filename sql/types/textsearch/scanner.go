package textsearch

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

const (
	spaces    = " \t\n\v\f\r"
	operators = "!&|()<"
	digits    = "0123456789"
)

// scanner reads the text form of either type.
type scanner struct {
	typeName, text, rest string
}

func (s *scanner) errSyntax() error {
	return pgerr.New(pgerr.SyntaxError, `syntax error in %s: "%s"`, s.typeName, s.text)
}

// more skips spaces, and reports whether any text is left.
func (s *scanner) more() bool {
	s.rest = strings.TrimLeft(s.rest, spaces)
	return s.rest != ""
}

// sees reports whether the next byte is in a set.
func (s *scanner) sees(set string) bool {
	return s.rest != "" && strings.IndexByte(set, s.rest[0]) >= 0
}

func (s *scanner) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) next() byte {
	c := s.rest[0]
	s.rest = s.rest[1:]
	return c
}

// number reads digits. A large number is read as another that is past every limit.
func (s *scanner) number() (n int) {
	for s.sees(digits) {
		n = min(10*n+int(s.next()-'0'), 1<<20)
	}
	return n
}

// lexeme reads a quoted word, or a bare one up to any of the delimiters. Its first byte does not count as one.
func (s *scanner) lexeme(delimiters string) (string, error) {
	quoted := s.take("'")
	var word []byte
	for {
		switch {
		case quoted && s.rest == "":
			return "", s.errSyntax()
		case quoted && s.take("''"):
			word = append(word, '\'')
		case quoted && s.take("'"), !quoted && (s.rest == "" || word != nil && s.sees(delimiters)):
			if word == nil {
				return "", s.errSyntax()
			}
			return string(word), nil
		case s.rest == `\`:
			return "", pgerr.New(pgerr.SyntaxError, `there is no escaped character: "%s"`, s.text)
		default:
			s.take(`\`)
			word = append(word, s.next())
		}
	}
}

func appendQuoted(buf []byte, lexeme string) []byte {
	buf = append(buf, '\'')
	for _, c := range []byte(lexeme) {
		if c == '\'' || c == '\\' {
			buf = append(buf, c)
		}
		buf = append(buf, c)
	}
	return append(buf, '\'')
}

package mysql

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// The TiDB parser walks its tree recursively, and a Go stack overflow cannot be
// recovered from, so these bounds hold before it runs.
const (
	maxTokens   = 1_000_000
	maxBrackets = 1000
	maxChain    = 50_000 // tokens along one path into the brackets, with no comma between
)

type tokenKind uint8

const (
	word tokenKind = iota // also a number or a variable
	quotedName
	quotedString
	symbol
)

type token struct {
	kind     tokenKind
	start    int
	text     string
	brackets int // open around it
}

func (t token) end() int { return t.start + len(t.text) }

// scanned is the first statement of a text.
type scanned struct {
	tokens []token
	// text has blanks in place of comments, so that the parser and this lexer
	// cannot disagree about where one ends. Offsets are those of the source.
	text []byte
}

func (s *scanned) blank(from, to int) {
	for i := from; i < to; i++ {
		s.text[i] = ' '
	}
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c == '@' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// quotedLength returns the length of the quoted token that starts sql, or -1.
func quotedLength(sql string) int {
	for i := 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && sql[0] != '`', sql[i] == sql[0] && i+1 < len(sql) && sql[i+1] == sql[0]:
			i++
		case sql[i] == sql[0]:
			return i + 1
		}
	}
	return -1
}

// blankLength returns the length of the space or comment that starts sql, or -1
// if a comment does not end. Of /*! ... */, whose content is SQL, only the ends count.
func blankLength(sql string, executable *bool) int {
	switch c := sql[0]; {
	case c == ' ', '\t' <= c && c <= '\r':
		return 1
	case strings.HasPrefix(sql, "\uFEFF"):
		return len("\uFEFF")
	case c == '#', strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
		line, _, _ := strings.Cut(sql, "\n")
		return len(line)
	case strings.HasPrefix(sql, "/*!"):
		*executable = true
		if version := len(sql) - 3 - len(strings.TrimLeft(sql[3:], "0123456789")); version == 5 || version == 6 {
			return 3 + version
		}
		return 3
	case *executable && strings.HasPrefix(sql, "*/"):
		*executable = false
		return 2
	case strings.HasPrefix(sql, "/*"):
		if end := strings.Index(sql[2:], "*/"); end >= 0 {
			return end + 4
		}
		return -1
	}
	return 0
}

// scan reads up to the first semicolon, and returns what follows it.
func scan(sql string) (s scanned, rest string, err error) {
	executable, chains, chain := false, []int{0}, 0
	for at := 0; at < len(sql); at = len(s.text) {
		if n := blankLength(sql[at:], &executable); n < 0 {
			return s, "", pgerr.New(pgerr.SyntaxError, "unterminated /* comment").At(int32(at))
		} else if n > 0 {
			s.text = append(s.text, sql[at:at+n]...)
			s.blank(at, at+n)
			continue
		}
		t, n := token{kind: symbol, start: at, brackets: len(chains) - 1}, 1
		switch c := sql[at]; {
		case c == ';':
			return s, sql[at+1:], nil
		case c == '`':
			t.kind, n = quotedName, quotedLength(sql[at:])
		case c == '\'', c == '"':
			t.kind, n = quotedString, quotedLength(sql[at:])
		case isWordByte(c):
			for t.kind = word; at+n < len(sql) && isWordByte(sql[at+n]); {
				n++
			}
		case c == '(':
			chains = append(chains, chain)
		case c == ')' && len(chains) > 1:
			chain = chains[len(chains)-1]
			chains = chains[:len(chains)-1]
			t.brackets--
		case c == ',':
			chain = chains[len(chains)-1]
		}
		chain++
		switch {
		case n < 0:
			return s, "", pgerr.New(pgerr.SyntaxError, "unterminated quoted string").At(int32(at))
		case chain > maxChain || len(chains) > maxBrackets:
			return s, "", tooDeep()
		case len(s.tokens) == maxTokens:
			return s, "", tooLarge()
		}
		t.text = sql[at : at+n]
		s.tokens = append(s.tokens, t)
		s.text = append(s.text, t.text...)
	}
	if executable {
		return s, "", pgerr.New(pgerr.SyntaxError, "unterminated /* comment")
	}
	return s, "", nil
}

func tooDeep() *pgerr.Error {
	return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("A statement in MySQL's dialect may nest %d levels deep, and an expression may have %d tokens.", maxBrackets, maxChain)
}

func tooLarge() *pgerr.Error {
	return pgerr.New(pgerr.StatementTooComplex, "query is too large").WithHint("Split the statement.")
}

// cursor reads the statements that the TiDB parser lacks.
type cursor []token

// take consumes the given keywords and symbols if all of them come next.
func (c *cursor) take(phrase string) bool {
	rest := *c
	for keyword := range strings.FieldsSeq(phrase) {
		if len(rest) == 0 || !strings.EqualFold(rest[0].text, keyword) {
			return false
		}
		rest = rest[1:]
	}
	*c = rest
	return true
}

func (c *cursor) fail() {
	if len(*c) == 0 {
		fail(pgerr.SyntaxError, "syntax error at end of input")
	}
	pgerr.Raise(pgerr.New(pgerr.SyntaxError, `syntax error at or near "%s"`, (*c)[0].text).At(int32((*c)[0].start)))
}

func (c *cursor) finish() {
	if len(*c) > 0 {
		c.fail()
	}
}

package mysql

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// The TiDB parser walks its tree recursively, and a Go stack overflow cannot be
// recovered from, so these bounds hold before it runs.
const (
	maxTokens   = 1_000_000
	maxBrackets = 1000   // also bounds the depth of the lowerer's recursion
	maxChain    = 50_000 // see depthCounter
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
	start    int // a byte offset
	text     string
	brackets int // how many brackets are open around the token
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

// quotedLength returns the length of the quoted token that starts sql, or -1 if it is not closed.
func quotedLength(sql string) int {
	quote := sql[0]
	for i := 1; i < len(sql); i++ {
		backslashEscape := sql[i] == '\\' && quote != '`'
		doubledQuote := sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote
		switch {
		case backslashEscape, doubledQuote:
			i++
		case sql[i] == quote:
			return i + 1
		}
	}
	return -1
}

// blankLength returns the length of the space or comment that starts sql: zero if there is
// none, and -1 if a comment does not end.
//
// The content of an executable comment, /*! ... */, is SQL, so only its two ends count as
// blanks. *executable records whether the lexer is inside one.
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
		const opener = len("/*!")
		digits := len(sql[opener:]) - len(strings.TrimLeft(sql[opener:], "0123456789"))
		if digits == 5 || digits == 6 { // a version of MySQL, as in /*!50100
			return opener + digits
		}
		return opener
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
	inExecutableComment := false
	var depth depthCounter
	for len(s.text) < len(sql) {
		at := len(s.text)
		blanks := blankLength(sql[at:], &inExecutableComment)
		switch {
		case blanks < 0:
			return s, "", pgerr.New(pgerr.SyntaxError, "unterminated /* comment").At(int32(at))
		case blanks > 0:
			s.text = append(s.text, sql[at:at+blanks]...)
			s.blank(at, at+blanks)
			continue
		case sql[at] == ';':
			return s, sql[at+1:], nil
		}
		kind, length := firstToken(sql[at:])
		if length < 0 {
			return s, "", pgerr.New(pgerr.SyntaxError, "unterminated quoted string").At(int32(at))
		}
		t := token{kind: kind, start: at, text: sql[at : at+length]}
		t.brackets = depth.add(t.text)
		if depth.exceeded() {
			return s, "", tooDeep()
		}
		if len(s.tokens) == maxTokens {
			return s, "", tooLarge()
		}
		s.tokens = append(s.tokens, t)
		s.text = append(s.text, t.text...)
	}
	if inExecutableComment {
		return s, "", pgerr.New(pgerr.SyntaxError, "unterminated /* comment")
	}
	return s, "", nil
}

// firstToken classifies the token that starts sql. The length is -1 if a quote is not closed.
func firstToken(sql string) (kind tokenKind, length int) {
	switch c := sql[0]; {
	case c == '`':
		return quotedName, quotedLength(sql)
	case c == '\'', c == '"':
		return quotedString, quotedLength(sql)
	case isWordByte(c):
		for length < len(sql) && isWordByte(sql[length]) {
			length++
		}
		return word, length
	}
	return symbol, 1
}

// depthCounter bounds the height of the parse tree from the tokens alone. It counts the
// chain of tokens that leads to the current one, leaving out earlier items of the same
// comma-separated list and the content of closed brackets, which are siblings in the tree.
type depthCounter struct {
	chain     int
	atBracket []int // the value of chain at each bracket that is still open
}

// add counts a token, and returns how many brackets are open around it.
func (d *depthCounter) add(text string) (brackets int) {
	brackets = len(d.atBracket)
	listStart := 0
	if brackets > 0 {
		listStart = d.atBracket[brackets-1]
	}
	switch {
	case text == "(":
		d.atBracket = append(d.atBracket, d.chain)
	case text == ")" && brackets > 0:
		brackets--
		d.atBracket = d.atBracket[:brackets]
		d.chain = listStart
	case text == ",":
		d.chain = listStart
	}
	d.chain++
	return brackets
}

func (d *depthCounter) exceeded() bool { return d.chain > maxChain || len(d.atBracket) >= maxBrackets }

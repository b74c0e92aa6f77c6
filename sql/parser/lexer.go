package parser

import "strings"

type tokenKind uint8

const (
	tokenEnd      tokenKind = iota
	tokenWord               // a keyword or an unquoted identifier
	tokenNumber             // any numeric literal, with whatever letters trail it
	tokenString             // a standard string in one piece
	tokenQuoted             // any other quoted text: identifiers, E'', B'', dollar quotes
	tokenParam              // $1
	tokenOperator           // a run of operator characters, :: or ..
	tokenPunct              // any other single byte
)

// lexer splits SQL into tokens where PostgreSQL's scanner does, except that it keeps a run of
// operator characters in one token. It reports no errors: malformed text still yields tokens,
// and the grammar refuses it later. A copy of a lexer can be used to look ahead.
type lexer struct {
	sql        string
	start, end int // the current token
}

// The classes of bytes. A letter is any byte that can start an identifier.
const (
	classSpace = 1 << iota
	classLetter
	classDigit
	classOperator
)

var classes = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= 0x80 || c == '_' || 'a' <= lower(byte(c)) && lower(byte(c)) <= 'z':
			table[c] = classLetter
		case c >= '0' && c <= '9':
			table[c] = classDigit
		case strings.ContainsRune(" \t\n\r\f\v", rune(c)):
			table[c] = classSpace
		case strings.ContainsRune("+-*/<>=~!@#%^&|`?", rune(c)):
			table[c] = classOperator
		}
	}
	return table
}()

// lower returns an ASCII letter in lower case. It turns no other byte into a letter.
func lower(c byte) byte { return c | 0x20 }

func (l *lexer) text() string { return l.sql[l.start:l.end] }

// is reports whether the current token is the given keyword.
func (l *lexer) is(keyword string) bool {
	return l.end-l.start == len(keyword) && strings.EqualFold(l.text(), keyword)
}

// at returns the byte at i, or zero past the end.
func (l *lexer) at(i int) byte {
	if i < len(l.sql) {
		return l.sql[i]
	}
	return 0
}

// skip returns the offset of the first byte from i on that is in none of the classes.
func (l *lexer) skip(i int, class uint8) int {
	for i < len(l.sql) && classes[l.sql[i]]&class != 0 {
		i++
	}
	return i
}

// next advances to the next token, and returns its kind.
func (l *lexer) next() tokenKind {
	l.start = l.skipBlanks(l.end)
	var kind tokenKind
	kind, l.end = l.scan(l.start)
	return kind
}

// scan returns the kind and the end of the token that starts at i.
func (l *lexer) scan(i int) (tokenKind, int) {
	if i == len(l.sql) {
		return tokenEnd, i
	}
	c := l.sql[i]
	switch class := classes[c]; {
	case class == classLetter:
		if l.at(i+1) == '\'' && strings.IndexByte("ebxn", lower(c)) >= 0 { // E'...', B'...', X'...' or N'...'
			end, _ := l.stringEnd(i+1, lower(c) == 'e')
			return tokenQuoted, end
		}
		if lower(c) == 'u' && l.at(i+1) == '&' && l.at(i+2) == '\'' { // U&'...'
			end, _ := l.stringEnd(i+2, false)
			return tokenQuoted, end
		}
		i = l.skip(i, classLetter|classDigit)
		for l.at(i) == '$' {
			i = l.skip(i+1, classLetter|classDigit)
		}
		return tokenWord, i
	case class == classDigit || c == '.' && classes[l.at(i+1)] == classDigit:
		return tokenNumber, l.numberEnd(i)
	case class == classOperator:
		i++
		for classes[l.at(i)] == classOperator && !l.commentAt(i) {
			i++
		}
		return tokenOperator, i
	case c == '\'':
		end, whole := l.stringEnd(i, false)
		if whole {
			return tokenString, end
		}
		return tokenQuoted, end
	case c == '"':
		return tokenQuoted, l.after(i+1, `"`)
	case c == '$':
		if classes[l.at(i+1)] == classDigit {
			return tokenParam, l.skip(i+1, classDigit)
		}
		if end := l.skip(i+1, classLetter|classDigit); l.at(end) == '$' { // $tag$...$tag$
			return tokenQuoted, l.after(end+1, l.sql[i:end+1])
		}
	case (c == ':' || c == '.') && l.at(i+1) == c:
		return tokenOperator, i + 2
	}
	return tokenPunct, i + 1
}

// after returns the offset just past the next closer, or the end of the text.
func (l *lexer) after(i int, closer string) int {
	if n := strings.Index(l.sql[i:], closer); n >= 0 {
		return i + n + len(closer)
	}
	return len(l.sql)
}

// numberEnd returns the end of the number that starts at i.
func (l *lexer) numberEnd(i int) int {
	if l.sql[i] == '0' && strings.IndexByte("xob", lower(l.at(i+1))) >= 0 { // 0x, 0o or 0b
		return l.skip(i, classLetter|classDigit)
	}
	i = l.skip(i, classDigit|classLetter)
	if l.at(i) == '.' && l.at(i+1) != '.' {
		i = l.skip(i+1, classDigit|classLetter)
	}
	signedExponent := lower(l.sql[i-1]) == 'e' && (l.at(i) == '+' || l.at(i) == '-')
	if signedExponent && classes[l.at(i+1)] == classDigit {
		i = l.skip(i+1, classDigit|classLetter)
	}
	return i
}

// stringEnd returns the end of the string whose opening quote is at i. The string is whole if it
// is closed and not continued on a later line. backslashes says whether those escape, as in E'...'.
func (l *lexer) stringEnd(i int, backslashes bool) (end int, whole bool) {
	whole = true
	for i++; i < len(l.sql); i++ {
		switch c := l.sql[i]; {
		case c == '\\' && backslashes, c == '\'' && l.at(i+1) == '\'':
			i++
		case c == '\'':
			next := l.continuation(i + 1)
			if next < 0 {
				return i + 1, whole
			}
			i = next
			whole = false
		}
	}
	return len(l.sql), false
}

// continuation returns the offset of the quote that continues a string which was closed just before i,
// or -1. In SQL, two strings are one if only white space with a line break, and line comments, separate them.
func (l *lexer) continuation(i int) int {
	newline := false
	for {
		switch c := l.at(i); {
		case classes[c] == classSpace:
			newline = newline || c == '\n' || c == '\r'
			i++
		case c == '-' && l.at(i+1) == '-':
			i = l.lineEnd(i)
		case c == '\'' && newline:
			return i
		default:
			return -1
		}
	}
}

func (l *lexer) lineEnd(i int) int {
	if n := strings.IndexAny(l.sql[i:], "\r\n"); n >= 0 {
		return i + n
	}
	return len(l.sql)
}

func (l *lexer) commentAt(i int) bool {
	c := l.at(i)
	return c == '-' && l.at(i+1) == '-' || c == '/' && l.at(i+1) == '*'
}

// skipBlanks returns the offset after the white space and comments that start at i.
func (l *lexer) skipBlanks(i int) int {
	for i = l.skip(i, classSpace); l.commentAt(i); i = l.skip(i, classSpace) {
		if l.sql[i] == '-' {
			i = l.lineEnd(i)
		} else {
			i = l.blockCommentEnd(i)
		}
	}
	return i
}

// blockCommentEnd returns the end of the /* comment that starts at i. Such comments nest.
func (l *lexer) blockCommentEnd(i int) int {
	i += len("/*")
	for open := 1; open > 0 && i < len(l.sql); i++ {
		if l.sql[i] == '/' && l.at(i+1) == '*' {
			open++
			i++
		} else if l.sql[i] == '*' && l.at(i+1) == '/' {
			open--
			i++
		}
	}
	return i
}

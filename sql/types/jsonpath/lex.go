package jsonpath

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/json"
)

// maxTokens bounds a path's size, and so its depth.
const maxTokens = 5000

type tokenKind int

const (
	endToken tokenKind = iota
	symbolToken
	wordToken
	stringToken
	variableToken
	integerToken
	decimalToken
)

type token struct {
	kind    tokenKind
	text    string // without quotes and escapes
	written string
}

// lexer cuts a path into tokens. It raises its errors.
type lexer struct {
	rest   string
	tokens int // read so far
}

const (
	blanks = " \t\n\r\f"
	// wordEnds holds every character that a word cannot contain without an escape.
	wordEnds = `?%$.[]{}()|&!=<>@#,*:-+/\"` + blanks
)

var (
	longSymbols   = []string{"**", "==", "!=", "<>", "<=", ">=", "&&", "||"}
	numberPattern = regexp.MustCompile(`^(?:0[xX][[:xdigit:]](?:_?[[:xdigit:]])*|0[oO][0-7](?:_?[0-7])*|0[bB][01](?:_?[01])*|` +
		`(?:(?:0|[1-9](?:_?\d)*)(\.(?:\d(?:_?\d)*)?)?|(\.\d(?:_?\d)*))([eE][-+]?\d(?:_?\d)*)?)`)
	unicodeEscape = regexp.MustCompile(`^\\u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]{1,6})\})`)
	hexEscape     = regexp.MustCompile(`^\\x([[:xdigit:]]{2})`)
)

// failNear raises a syntax error at some text, which is empty at the end of the path.
func failNear(problem, text string) {
	if text == "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "%s at end of jsonpath input", problem))
	}
	pgerr.Raise(pgerr.New(pgerr.SyntaxError, `%s at or near "%s" of jsonpath input`, problem, strings.ToValidUTF8(text, "")))
}

func (l *lexer) next() token {
	l.tokens++
	if l.tokens > maxTokens {
		pgerr.Raise(pgerr.New(pgerr.StatementTooComplex, "a jsonpath may have at most %d tokens", maxTokens))
	}
	l.skipBlanksAndComments()
	start := l.rest
	kind, text := l.scan()
	return token{kind, text, start[:len(start)-len(l.rest)]}
}

func (l *lexer) skipBlanksAndComments() {
	for {
		l.rest = strings.TrimLeft(l.rest, blanks)
		if !strings.HasPrefix(l.rest, "/*") {
			return
		}
		_, after, closed := strings.Cut(l.rest[2:], "*/")
		if !closed {
			failNear("unexpected end of comment", "")
		}
		l.rest = after
	}
}

// cut consumes some bytes and returns them.
func (l *lexer) cut(length int) string {
	text := l.rest[:length]
	l.rest = l.rest[length:]
	return text
}

// wordLength returns the number of bytes at the start of s that a word may contain.
func wordLength(s string) int {
	if end := strings.IndexAny(s, wordEnds); end >= 0 {
		return end
	}
	return len(s)
}

func (l *lexer) scan() (tokenKind, string) {
	s := l.rest
	number := numberPattern.FindStringSubmatch(s)
	switch {
	case s == "":
		return endToken, ""
	case s[0] == '"':
		return stringToken, l.quoted()
	case strings.HasPrefix(s, `$"`):
		l.cut(1)
		return variableToken, l.quoted()
	case s[0] == '$' && wordLength(s[1:]) > 0:
		return variableToken, l.cut(1 + wordLength(s[1:]))[1:]
	case number != nil && wordLength(s) <= len(number[0])+1: // as in PostgreSQL, 1ab is a word, and 1a an error
		return l.number(number)
	case s[0] == '\\' || wordLength(s) > 0:
		return wordToken, l.textUntil(wordEnds)
	case len(s) > 1 && slices.Contains(longSymbols, s[:2]):
		return symbolToken, strings.Replace(l.cut(2), "<>", "!=", 1)
	}
	return symbolToken, l.cut(1)
}

// number consumes a match of numberPattern, whose groups are the fraction and the exponent.
func (l *lexer) number(match []string) (tokenKind, string) {
	text := l.cut(len(match[0]))
	if wordLength(l.rest) > 0 {
		failNear("trailing junk after numeric literal", text+l.rest[:1])
	}
	if strings.Join(match[1:], "") == "" {
		return integerToken, text
	}
	return decimalToken, text
}

func (l *lexer) quoted() string {
	l.cut(1)
	text := l.textUntil(`"\`)
	if l.rest == "" {
		failNear("unterminated quoted string", "")
	}
	l.cut(1)
	return text
}

// textUntil reads text with escapes, up to one of the given characters. They must include the backslash.
func (l *lexer) textUntil(ends string) string {
	var text strings.Builder
	for {
		end := strings.IndexAny(l.rest, ends)
		if end < 0 {
			end = len(l.rest)
		}
		text.WriteString(l.cut(end))
		if !strings.HasPrefix(l.rest, `\`) {
			return text.String()
		}
		text.WriteString(l.escape())
	}
}

func (l *lexer) escape() string {
	if len(l.rest) == 1 {
		failNear("unexpected end after backslash", l.rest)
	}
	switch c := l.rest[1]; c {
	case 'u':
		return character(l.codePoint())
	case 'x':
		return character(l.hexadecimal(hexEscape, "invalid hexadecimal character sequence"))
	default:
		if i := strings.IndexByte("bfnrtv", c); i >= 0 {
			l.cut(2)
			return "\b\f\n\r\t\v"[i : i+1]
		}
		return l.cut(2)[1:]
	}
}

// hexadecimal consumes an escape whose digits the pattern captures.
func (l *lexer) hexadecimal(pattern *regexp.Regexp, problem string) rune {
	match := pattern.FindStringSubmatch(l.rest)
	if match == nil {
		failNear(problem, l.rest[:2])
	}
	l.cut(len(match[0]))
	code, _ := strconv.ParseInt(strings.Join(match[1:], ""), 16, 32) // it has at most six digits
	return rune(code)
}

// codePoint consumes one \u escape, or the two of a surrogate pair.
func (l *lexer) codePoint() rune {
	const problem = "invalid Unicode escape sequence"
	code := l.hexadecimal(unicodeEscape, problem)
	if !utf16.IsSurrogate(code) {
		return code
	}
	var low rune
	if strings.HasPrefix(l.rest, `\u`) {
		low = l.hexadecimal(unicodeEscape, problem)
	}
	code = utf16.DecodeRune(code, low)
	if code == unicode.ReplacementChar {
		pgerr.Raise(pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type jsonpath").
			WithDetail("Unicode surrogates must come in pairs."))
	}
	return code
}

func character(code rune) string {
	if code == 0 {
		pgerr.Raise(json.ErrZeroEscape())
	}
	if code > unicode.MaxRune {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid Unicode code point"))
	}
	return string(code)
}

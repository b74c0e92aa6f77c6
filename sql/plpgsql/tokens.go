package plpgsql

import (
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// token is one of PostgreSQL's scanner. PL/pgSQL's own keywords are mostly identifiers to it.
type token struct {
	kind  pg.Token
	start int
	line  int
	// text is as written. word is the same in lower case, and is what keywords and punctuation are compared with.
	text, word string
	// name is set for whatever could name a variable.
	name string
}

// maxNameBytes is PostgreSQL's limit on an identifier.
const maxNameBytes = 63

// tokenize leaves out comments, and ends the list with an empty token.
func tokenize(body string) []token {
	scanned, err := pg.Scan(body)
	if err != nil {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "%s", err))
	}
	var tokens []token
	line, counted := 1, 0
	for i, t := range scanned.Tokens {
		start, end := int(t.Start), len(body)
		if i+1 < len(scanned.Tokens) {
			end = int(scanned.Tokens[i+1].Start)
		}
		line += strings.Count(body[counted:start], "\n")
		counted = start
		if t.Token == pg.Token_SQL_COMMENT || t.Token == pg.Token_C_COMMENT {
			continue
		}
		next := token{kind: t.Token, start: start, line: line, text: strings.TrimRight(body[start:end], " \t\n\r\f\v")}
		next.word = strings.Map(lowerASCII, next.text)
		switch {
		case t.Token == pg.Token_IDENT && next.text[0] == '"':
			next.name = strings.ReplaceAll(next.text[1:len(next.text)-1], `""`, `"`)
		case t.Token == pg.Token_IDENT || t.Token == pg.Token_PARAM || t.KeywordKind != pg.KeywordKind_NO_KEYWORD:
			next.name = next.word
		}
		next.name = strings.ToValidUTF8(next.name[:min(len(next.name), maxNameBytes)], "")
		tokens = append(tokens, next)
	}
	return append(tokens, token{start: len(body), line: line})
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// reserved holds the keywords that cannot name a variable without quotes.
var reserved = strings.Fields(`all begin by case declare else end execute for foreach from if in into loop not null or
	strict then to using when while`)

// reader is a position in a body's tokens. Its errors unwind the stack, to Parse.
type reader struct {
	body     string
	tokens   []token
	position int
}

func (r *reader) ahead(n int) token { return r.tokens[min(r.position+n, len(r.tokens)-1)] }
func (r *reader) peek() token       { return r.ahead(0) }
func (r *reader) atEnd() bool       { return r.position >= len(r.tokens)-1 }

func (r *reader) next() token {
	t := r.peek()
	if !r.atEnd() {
		r.position++
	}
	return t
}

// at reports whether the next token is one of the words.
func (r *reader) at(words ...string) bool { return slices.Contains(words, r.peek().word) }

// accept reads the next token if it is one of the words.
func (r *reader) accept(words ...string) bool {
	found := r.at(words...)
	if found {
		r.next()
	}
	return found
}

func (r *reader) expect(words ...string) {
	if found := r.accept(words...); !found {
		r.unexpected("syntax error")
	}
}

func (r *reader) atName() bool { return r.peek().name != "" && !r.at(reserved...) }

func (r *reader) name() string {
	if !r.atName() {
		r.unexpected("syntax error")
	}
	return r.next().name
}

// dottedName reads a name of one or more parts.
func (r *reader) dottedName() []string {
	parts := []string{r.name()}
	for r.at(".") && r.ahead(1).name != "" {
		r.next()
		parts = append(parts, r.next().name)
	}
	return parts
}

func (r *reader) stringLiteral() string {
	if r.peek().kind != pg.Token_SCONST {
		r.unexpected("syntax error")
	}
	return pgerr.Must(parser.ParseExpr(r.next().text)).GetAConst().GetSval().GetSval()
}

// skipTo moves to the next of the words that is outside brackets. It returns the tokens that it has passed.
func (r *reader) skipTo(ends ...string) []token {
	first, depth := r.position, 0
	for depth > 0 || !r.at(ends...) {
		switch {
		case r.at("(", "["):
			depth++
		case r.at(")", "]") && depth == 0, r.at(";") && depth > 0:
			r.unexpected("mismatched parentheses")
		case r.at(")", "]"):
			depth--
		case r.at(";"):
			r.fail(r.peek(), pgerr.SyntaxError, `missing "%s" at end of SQL expression`, strings.ToUpper(ends[0]))
		case r.atEnd():
			r.unexpected("unexpected end of function definition")
		}
		r.next()
	}
	return r.tokens[first:r.position]
}

// textOf returns the part of the body from the first token to the last.
func (r *reader) textOf(tokens []token) string {
	last := tokens[len(tokens)-1]
	return r.body[tokens[0].start : last.start+len(last.text)]
}

// unexpected fails at the next token.
func (r *reader) unexpected(problem string) {
	if r.atEnd() {
		r.fail(r.peek(), pgerr.SyntaxError, "%s at end of input", problem)
	}
	r.fail(r.peek(), pgerr.SyntaxError, `%s at or near "%s"`, problem, r.peek().text)
}

func (r *reader) fail(at token, code pgerr.Code, format string, args ...any) {
	r.raiseAt(at.start, pgerr.New(code, format, args...))
}

// raiseAt raises an error that points at a byte of the body.
func (r *reader) raiseAt(offset int, e *pgerr.Error) {
	e.Offset = 0
	e.InternalQuery = r.body
	e.InternalPosition = utf8.RuneCountInString(r.body[:min(offset, len(r.body))]) + 1
	pgerr.Raise(e)
}

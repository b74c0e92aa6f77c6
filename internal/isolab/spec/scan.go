package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	syntaxToken           // a keyword or punctuation
	nameToken
	numberToken
	blockToken
)

type token struct {
	kind tokenKind
	text string
	line int
}

func (t token) String() string {
	switch t.kind {
	case endToken:
		return "the end"
	case blockToken:
		return "a { block }"
	}
	return fmt.Sprintf("%q", t.text)
}

var (
	keywords   = []string{"notices", "permutation", "session", "setup", "step", "teardown"}
	bareName   = regexp.MustCompile(`^[\pL\pM\p{So}_][\pL\pM\pN\p{So}_$]*`)
	quotedName = regexp.MustCompile(`^"(?:[^"\n]|"")+"`)
	number     = regexp.MustCompile(`^[0-9]+`)
)

// scan splits text into tokens, of which the last is an endToken. It adds the comments to s.Comments.
func (s *Spec) scan(text string) (tokens []token, err error) {
	sc := scanner{spec: s, rest: text, line: 1}
	lastLine := 0
	for sc.skipSpace(); sc.rest != ""; sc.skipSpace() {
		if sc.rest[0] == '#' {
			comment, _, _ := strings.Cut(sc.rest, "\n")
			sc.skip(len(comment))
			s.Comments = append(s.Comments, strings.TrimSpace(comment[1:]))
			continue
		}
		t, err := sc.next()
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
		lastLine = t.line
	}
	return append(tokens, token{kind: endToken, line: cmp.Or(lastLine, sc.line)}), nil
}

// scanner is a position in the text of a spec.
type scanner struct {
	spec *Spec
	rest string
	line int
}

func (sc *scanner) skip(length int) {
	sc.line += strings.Count(sc.rest[:length], "\n")
	sc.rest = sc.rest[length:]
}

func (sc *scanner) skipSpace() {
	sc.skip(len(sc.rest) - len(strings.TrimLeftFunc(sc.rest, unicode.IsSpace)))
}

// take consumes length bytes, and returns a token that starts where they do.
func (sc *scanner) take(kind tokenKind, text string, length int) token {
	t := token{kind: kind, text: text, line: sc.line}
	sc.skip(length)
	return t
}

func (sc *scanner) next() (token, error) {
	if word := bareName.FindString(sc.rest); word != "" {
		if slices.Contains(keywords, word) {
			return sc.take(syntaxToken, word, len(word)), nil
		}
		return sc.take(nameToken, word, len(word)), nil
	}
	if quoted := quotedName.FindString(sc.rest); quoted != "" {
		name := strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`)
		return sc.take(nameToken, name, len(quoted)), nil
	}
	if digits := number.FindString(sc.rest); digits != "" {
		return sc.take(numberToken, digits, len(digits)), nil
	}
	switch sc.rest[0] {
	case '(', ')', ',', '*':
		return sc.take(syntaxToken, sc.rest[:1], 1), nil
	case '{':
		return sc.block()
	}
	return token{}, &Error{sc.spec.Path, sc.line, strayCharacter(sc.rest)}
}

// block reads SQL in braces. The token has the line on which the SQL starts.
func (sc *scanner) block() (token, error) {
	braceLine := sc.line
	sc.skip(len("{"))
	sc.skipSpace()
	length, problem := blockLength(sc.spec.Dialect, sc.rest)
	if problem != "" {
		return token{}, &Error{sc.spec.Path, braceLine, problem}
	}
	return sc.take(blockToken, strings.TrimSpace(sc.rest[:length]), length+len("}")), nil
}

// blockLength finds the closing brace. Unlike isolationtester it passes over
// braces in quotes, so that arrays and JSON can be written.
func blockLength(dialect sqltext.Dialect, text string) (length int, problem string) {
	problem = `this block has no closing "}"`
	for t := range dialect.Tokens(text) {
		switch {
		case t.Text == "}":
			return t.Offset, ""
		case t.Kind == sqltext.LineComment && strings.Count(t.Text, "}") > strings.Count(t.Text, "{"):
			return t.Offset + strings.LastIndex(t.Text, "}"), ""
		case t.Kind == sqltext.MetaCommand && strings.HasSuffix(t.Text, "}"):
			return t.Offset + len(t.Text) - 1, ""
		case t.Text == "{":
			return 0, problem
		case t.Kind == sqltext.Quoted && strings.Contains(t.Text, "}") && strings.Contains(t.Text, "\n"), t.Text == "'":
			problem = `this block has no closing "}", or a quote in it is not closed`
		}
	}
	return 0, problem
}

// strayCharacter returns the error message for text that does not start with a token.
func strayCharacter(text string) string {
	switch {
	case text[0] == '"':
		return "a quoted name is empty or not closed on its line"
	case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "//"), strings.HasPrefix(text, "/*"):
		return `outside { } a comment starts with "#"`
	}
	stray, _ := utf8.DecodeRuneInString(text)
	return fmt.Sprintf("unexpected %q: put SQL in { }, and a name that is not a plain word in double quotes", stray)
}

package spec

import (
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

// scan splits text into tokens, of which the last is an endToken, and keeps the comments.
func (s *Spec) scan(text string) (tokens []token, err error) {
	line := 1
	take := func(n int) string {
		taken := text[:n]
		text, line = text[n:], line+strings.Count(taken, "\n")
		return taken
	}
	skipSpace := func() { take(len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))) }
	for skipSpace(); text != ""; skipSpace() {
		t := token{kind: syntaxToken, line: line}
		if word := bareName.FindString(text); word != "" {
			t.text = take(len(word))
			if !slices.Contains(keywords, word) {
				t.kind = nameToken
			}
		} else if quoted := quotedName.FindString(text); quoted != "" {
			t.kind, t.text = nameToken, strings.ReplaceAll(take(len(quoted))[1:len(quoted)-1], `""`, `"`)
		} else if digits := number.FindString(text); digits != "" {
			t.kind, t.text = numberToken, take(len(digits))
		} else {
			switch text[0] {
			case '(', ')', ',', '*':
				t.text = take(1)
			case '#':
				comment, _, _ := strings.Cut(text, "\n")
				s.Comments = append(s.Comments, strings.TrimSpace(take(len(comment))[1:]))
				continue
			case '{':
				take(1)
				skipSpace()
				length, problem := blockLength(s.Dialect, text)
				if problem != "" {
					return nil, &Error{s.Path, t.line, problem}
				}
				t.kind, t.line = blockToken, line
				t.text = strings.TrimSpace(take(length + 1)[:length])
			default:
				return nil, &Error{s.Path, line, strayCharacter(text)}
			}
		}
		tokens = append(tokens, t)
	}
	if len(tokens) > 0 {
		line = tokens[len(tokens)-1].line
	}
	return append(tokens, token{line: line}), nil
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
		case t.Text == "{":
			return 0, problem
		case t.Kind == sqltext.Quoted && strings.Contains(t.Text, "}") && strings.Contains(t.Text, "\n"), t.Text == "'":
			problem = `this block has no closing "}", or a quote in it is not closed`
		}
	}
	return 0, problem
}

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

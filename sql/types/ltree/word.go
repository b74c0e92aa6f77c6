package ltree

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// word is a label in a pattern, with its modifiers.
type word struct {
	text string
	// These are written %, @ and *.
	byParts, ignoresCase, isPrefix bool
}

func (s *scanner) word() word {
	text := s.label()
	modifiers := s.span(func(r rune) bool { return strings.ContainsRune("%@*", r) })
	return word{text, strings.Contains(modifiers, "%"), strings.Contains(modifiers, "@"), strings.Contains(modifiers, "*")}
}

func (w word) writeTo(b *strings.Builder) {
	b.WriteString(w.text)
	for i, set := range []bool{w.byParts, w.ignoresCase, w.isPrefix} {
		if set {
			b.WriteByte("%@*"[i])
		}
	}
}

// matches compares the word with a label. By parts, each of its pieces between underscores must match one of the label's.
func (w word) matches(label string) bool {
	text := w.text
	if w.ignoresCase {
		text = locale.Unicode.Fold(text)
		label = locale.Unicode.Fold(label)
	}
	fits := func(piece, of string) bool { return piece == of || w.isPrefix && strings.HasPrefix(of, piece) }
	if !w.byParts {
		return fits(text, label)
	}
	isUnderscore := func(r rune) bool { return r == '_' }
	parts := strings.FieldsFunc(label, isUnderscore)
	for piece := range strings.FieldsFuncSeq(text, isUnderscore) {
		if !slices.ContainsFunc(parts, func(part string) bool { return fits(piece, part) }) {
			return false
		}
	}
	return true
}

// Pattern is an lquery or an ltxtquery. Its stored form is its String.
type Pattern interface {
	String() string
	// Matches calls interrupted now and then, and returns its error.
	Matches(p Path, interrupted func() error) (bool, error)
}

// scanPattern starts to read a Pattern. Spaces and parentheses do not count towards its size, as its String may add some.
func scanPattern(typeName, text string) *scanner {
	const maxBytes = 1 << 20
	if len(text)-strings.Count(text, " ")-strings.Count(text, "(")-strings.Count(text, ")") > maxBytes {
		pgerr.Raise(pgerr.New(pgerr.ProgramLimitExceeded, "%s is too large", typeName))
	}
	return &scanner{typeName: typeName, text: text, rest: text}
}

// matcher compares words with labels. It raises the error of an interruption.
type matcher struct {
	interrupted func() error
	steps       int
}

func (m *matcher) step() {
	const stepsPerCheck = 1 << 10
	m.steps++
	if m.steps%stepsPerCheck == 0 {
		pgerr.Check(m.interrupted())
	}
}

func (m *matcher) matches(w word, label string) bool {
	m.step()
	return w.matches(label)
}

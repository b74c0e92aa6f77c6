// Package ltree holds the values of the type ltree, which are paths of labels, and the two kinds of
// pattern that match them: lquery and ltxtquery.
package ltree

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

const (
	// MaxLevels is the most labels in a path, and the most items in an lquery.
	MaxLevels = 65535
	// maxLabel is the most characters in a label.
	maxLabel = 1000
)

// Path is the stored form of an ltree, a disk format: its labels with a separator between them.
type Path string

// separator sorts before every character of a label, as the dot does not. So paths sort bytewise.
const separator = "\x01"

// ParsePath reads labels that have dots between them.
func ParsePath(text string) (_ Path, err error) {
	defer pgerr.Catch(&err)
	if levels := strings.Count(text, ".") + 1; levels > MaxLevels {
		return "", errTooMany("ltree labels", levels)
	}
	s := &scanner{typeName: "ltree", text: text, rest: text}
	for more := text != ""; more; more = s.accept(".") {
		s.label()
	}
	s.end()
	return Path(strings.ReplaceAll(text, ".", separator)), nil
}

func errTooMany(what string, count int) error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "number of %s (%d) exceeds the maximum allowed (%d)", what, count, MaxLevels)
}

// Join returns the path of some labels.
func Join(labels []string) Path { return Path(strings.Join(labels, separator)) }

// String returns the text form.
func (p Path) String() string { return strings.ReplaceAll(string(p), separator, ".") }

// Labels returns the labels, from the top down.
func (p Path) Labels() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), separator)
}

// Levels returns the number of labels.
func (p Path) Levels() int { return strings.Count(string(p), separator) + min(len(p), 1) }

// IsAncestorOf reports whether other starts with all the labels of p.
func (p Path) IsAncestorOf(other Path) bool {
	below, ok := strings.CutPrefix(string(other), string(p))
	return ok && (p == "" || below == "" || strings.HasPrefix(below, separator))
}

// Concat returns the labels of p followed by those of another path.
func (p Path) Concat(other Path) (Path, error) {
	if levels := p.Levels() + other.Levels(); levels > MaxLevels {
		return "", errTooMany("ltree levels", levels)
	}
	if p == "" || other == "" {
		return p + other, nil
	}
	return p + separator + other, nil
}

// Index returns the first position, from start on, at which p has the labels of another path, or -1.
func (p Path) Index(other Path, start int) int {
	labels := p.Labels()
	if other == "" || start >= len(labels) {
		return -1
	}
	before, _, found := strings.Cut(separator+string(Join(labels[start:]))+separator, separator+string(other)+separator)
	if !found {
		return -1
	}
	return start + strings.Count(before, separator)
}

// scanner reads the text of any of the three types, and raises its errors.
type scanner struct{ typeName, text, rest string }

// position is that of the next character, counting from 1.
func (s *scanner) position() int { return utf8.RuneCountInString(s.text[:len(s.text)-len(s.rest)]) + 1 }

func (s *scanner) fail() {
	if s.rest == "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "%s syntax error", s.typeName).WithDetail("Unexpected end of input."))
	}
	pgerr.Raise(pgerr.New(pgerr.SyntaxError, "%s syntax error at character %d", s.typeName, s.position()))
}

func (s *scanner) accept(symbol string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, symbol)
	return found
}

func (s *scanner) end() {
	if s.rest != "" {
		s.fail()
	}
}

// span reads the characters that pass a test.
func (s *scanner) span(test func(rune) bool) string {
	from := s.rest
	s.rest = strings.TrimLeftFunc(from, test)
	return from[:len(from)-len(s.rest)]
}

func isLabelChar(r rune) bool { return r == '_' || r == '-' || locale.Unicode.Is(r, locale.Alnum) }

func (s *scanner) label() string {
	label := s.span(isLabelChar)
	if label == "" {
		s.fail()
	}
	if length := utf8.RuneCountInString(label); length > maxLabel {
		pgerr.Raise(pgerr.New(pgerr.NameTooLong, "label string is too long").
			WithDetail("Label length is %d, must be at most %d, at character %d.", length, maxLabel, s.position()))
	}
	return label
}

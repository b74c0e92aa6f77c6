package script

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const separator = "----"

var lineWithEnding = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)

// source is a file that is read line by line.
type source struct {
	path  string
	lines []string // as read, with their endings
	next  int
}

func newSource(path, text string) *source {
	if !strings.Contains(text, "\r") { // far faster, and some files are large
		return &source{path: path, lines: slices.Collect(strings.Lines(text))}
	}
	return &source{path: path, lines: lineWithEnding.FindAllString(text, -1)}
}

func (s *source) atEnd() bool { return s.next >= len(s.lines) }

// line returns a line without its trailing space, or "" past the end.
func (s *source) line(i int) string {
	if i >= len(s.lines) {
		return ""
	}
	line := s.lines[i]
	if i == 0 {
		line = strings.TrimPrefix(line, "\uFEFF")
	}
	return strings.TrimRightFunc(line, unicode.IsSpace)
}

func (s *source) peek() string { return s.line(s.next) }

func (s *source) take() string {
	s.next++
	return s.line(s.next - 1)
}

// position is that of the line last taken.
func (s *source) position() Position { return Position{s.path, s.next} }

// takeUntil consumes lines up to the end, or up to the one at which stop holds.
func (s *source) takeUntil(stop func() bool) (lines []string) {
	for !s.atEnd() && !stop() {
		lines = append(lines, s.take())
	}
	return lines
}

func (s *source) atBlank() bool     { return s.peek() == "" }
func (s *source) atTwoBlanks() bool { return s.peek() == "" && s.line(s.next+1) == "" }
func (s *source) atEndOfText() bool { return s.peek() == "" || s.peek() == separator }

func isComment(line string) bool { return strings.HasPrefix(line, "#") }

// Rewritten returns the script's text with new results for some queries.
func (s *Script) Rewritten(results map[*Record][]string) string {
	var text strings.Builder
	lines, copied := s.source.lines, 0
	for _, step := range s.Steps {
		r, _ := step.(*Record)
		result, ok := results[r]
		if !ok {
			continue
		}
		header := lines[r.Line-1]
		newline := header[len(strings.TrimRight(header, "\r\n")):]
		before := strings.Join(lines[copied:r.resultStart], "")
		text.WriteString(strings.TrimSuffix(before, newline) + newline)
		for _, line := range append([]string{separator}, result...) {
			text.WriteString(line + newline)
		}
		copied = r.resultEnd
	}
	return text.String() + strings.Join(lines[copied:], "")
}

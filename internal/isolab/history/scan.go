package history

import (
	"fmt"
	"strings"
)

// maxDepth bounds the nesting of a value.
const maxDepth = 200

// value is a scalar as the file writes it, or a collection. A map's items are its keys and values in turn.
type value struct {
	text  string // for a collection, its opening bracket
	items []value
}

func (v value) isMap() bool  { return v.text == "{" }
func (v value) isList() bool { return v.text == "[" || v.text == "(" }
func (v value) isNil() bool  { return v.text == "" || v.text == "nil" || v.text == "null" }

// name returns the text without the colon of an EDN keyword or the quotes of a JSON string.
func (v value) name() string { return strings.TrimPrefix(strings.Trim(v.text, `"`), ":") }

func (v value) field(name string) value {
	for i := 0; v.isMap() && i < len(v.items); i += 2 {
		if v.items[i].name() == name {
			return v.items[i+1]
		}
	}
	return value{}
}

// scanner reads EDN. That makes it read JSON too, given that commas are white
// space and that it skips the colon after a string key. It keeps its first error.
type scanner struct {
	path, text string
	at, line   int
	stack      []value // the items so far of the collections being read
	err        error
}

func (s *scanner) fail(line int, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s:%d: %s", s.path, line, fmt.Sprintf(format, args...))
	}
	s.at = len(s.text)
}

// peek returns the next byte after any white space, comments and values discarded by #_, or 0 at the end.
func (s *scanner) peek(depth int) byte {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c == '\n':
			s.line++
			s.at++
		case c <= ' ' || c == ',':
			s.at++
		case c == ';':
			comment, _, _ := strings.Cut(s.text[s.at:], "\n")
			s.at += len(comment)
		case c == '#' && strings.HasPrefix(s.text[s.at:], "#_"):
			s.at += 2
			s.value(depth + 1)
		default:
			return c
		}
	}
	return 0
}

var closers = map[byte]byte{'[': ']', '(': ')', '{': '}'}

func (s *scanner) value(depth int) value {
	if depth > maxDepth {
		s.fail(s.line, "values are nested more than %d deep", maxDepth)
	}
	c := s.peek(depth)
	start := s.at
	switch c {
	case 0:
		s.fail(s.line, "the file ends in the middle of a value")
		return value{}
	case ']', ')', '}':
		s.fail(s.line, "unexpected %q", c)
		return value{}
	case '[', '(', '{':
		return s.collection(depth, true)
	case '"':
		return s.quoted()
	case '\\': // a character, such as \a
		s.at++
	}
	s.at++
	for s.at < len(s.text) && !endsScalar(s.text[s.at]) {
		s.at++
	}
	s.at = min(s.at, len(s.text))
	switch text := s.text[start:s.at]; {
	case text == "#" && s.peek(depth) == '{': // a set
		return value{"#{", s.collection(depth, false).items}
	case c == '#' && !strings.HasPrefix(text, "##"): // a tag, such as a record's type
		return s.value(depth + 1)
	default:
		return value{text: text}
	}
}

func endsScalar(c byte) bool {
	switch c {
	case ',', ';', '"', '[', ']', '(', ')', '{', '}':
		return true
	}
	return c <= ' '
}

func (s *scanner) quoted() value {
	start := s.at
	for s.at++; s.at < len(s.text); s.at++ {
		switch s.text[s.at] {
		case '\\':
			s.at++
		case '"':
			s.at++
			s.line += strings.Count(s.text[start:s.at], "\n")
			return value{text: s.text[start:s.at]}
		}
	}
	s.fail(s.line, "a string is not closed")
	return value{}
}

func (s *scanner) collection(depth int, mayBeMap bool) value {
	v := value{text: s.text[s.at : s.at+1]}
	line := s.line
	base := len(s.stack)
	isMap := mayBeMap && v.isMap()
	s.each(depth, func() {
		item := s.value(depth + 1)
		isKey := isMap && (len(s.stack)-base)%2 == 0
		if isKey && strings.HasPrefix(item.text, `"`) && s.peek(depth) == ':' {
			s.at++
		}
		s.stack = append(s.stack, item)
	})
	v.items = append(v.items, s.stack[base:]...)
	s.stack = s.stack[:base]
	if isMap && len(v.items)%2 == 1 {
		s.fail(line, "a key in this map has no value")
		return value{}
	}
	return v
}

// each calls item at the start of each item of the collection that opens here.
func (s *scanner) each(depth int, item func()) {
	opener, line := s.text[s.at], s.line
	closer := closers[opener]
	s.at++
	for s.err == nil {
		switch s.peek(depth) {
		case closer:
			s.at++
			return
		case 0:
			s.fail(line, "this %q is never closed", opener)
			return
		}
		item()
	}
}

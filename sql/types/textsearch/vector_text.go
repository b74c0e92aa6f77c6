package textsearch

import (
	"strconv"

	"github.com/txdb/txdb/sql/pgerr"
)

// ParseVector reads the text form of a tsvector.
func ParseVector(text string) (Vector, error) {
	s := &scanner{typeName: "tsvector", text: text, rest: text}
	var entries []Entry
	size := 0
	for s.more() {
		lexeme, err := s.lexeme(spaces + ":")
		if err != nil {
			return "", err
		}
		size += len(lexeme)
		if size > MaxSize {
			return "", ErrTooLong(size)
		}
		e := Entry{Lexeme: lexeme}
		if s.take(":") {
			e.Positions, err = s.positions()
		}
		if err != nil {
			return "", err
		}
		entries = append(entries, e)
	}
	return NewVector(entries)
}

// positions reads a list such as 1,4A.
func (s *scanner) positions() (list []Position, err error) {
	for {
		if !s.sees(digits) {
			return nil, s.errSyntax()
		}
		place := s.number()
		if place == 0 {
			return nil, pgerr.New(pgerr.SyntaxError, `wrong position info in tsvector: "%s"`, s.text)
		}
		var weight Weight
		for s.rest != "" && !s.sees(spaces+",") {
			letter := s.next()
			if letter == '*' {
				letter = 'A'
			}
			w, ok := ParseWeight(letter)
			if !ok || weight != 0 {
				return nil, s.errSyntax()
			}
			weight = w
			s.number() // PostgreSQL ignores digits here
		}
		list = append(list, At(place, weight))
		if !s.take(",") {
			return list, nil
		}
	}
}

// AppendText appends the text form.
func (v Vector) AppendText(buf []byte) []byte {
	for i := range v.Len() {
		if i > 0 {
			buf = append(buf, ' ')
		}
		buf = appendQuoted(buf, v.Lexeme(i))
		separator := byte(':')
		for _, p := range v.Positions(i) {
			buf = strconv.AppendInt(append(buf, separator), int64(p.Place()), 10)
			if p.Weight() != 0 {
				buf = append(buf, p.Weight().Letter())
			}
			separator = ','
		}
	}
	return buf
}

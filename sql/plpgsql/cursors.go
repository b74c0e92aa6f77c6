package plpgsql

import (
	"math"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

func (p *programParser) cursorVariable() *Variable {
	start := p.peek()
	parts := p.dottedName()
	v, used := p.scope.Lookup(parts, mayBeRecord)
	if used != len(parts) {
		p.fail(start, pgerr.SyntaxError, `"%s" is not a known variable`, strings.Join(parts, "."))
	}
	return v
}

func (p *programParser) open(at Position) Statement {
	p.next()
	s := &Open{Position: at, Cursor: p.cursorVariable()}
	if s.Cursor.Cursor != nil {
		p.cursorArguments(s)
		return s
	}
	s.Scroll = p.scroll()
	p.expect("for")
	s.Source = p.source(";")
	return s
}

// cursorArguments completes the opening of a bound cursor.
func (p *programParser) cursorArguments(s *Open) {
	bound, name := s.Cursor.Cursor, s.Cursor.Name
	s.Source.Static = bound.Query
	s.Scroll = bound.Scroll
	switch {
	case len(bound.Params) == 0 && p.at("("):
		p.fail(p.peek(), pgerr.SyntaxError, `cursor "%s" has no arguments`, name)
	case len(bound.Params) == 0:
		return
	case !p.at("("):
		p.fail(p.peek(), pgerr.SyntaxError, `cursor "%s" has arguments`, name)
	}
	s.Args = make([]*Query, len(bound.Params))
	for position := range s.Args {
		if p.at(")") {
			p.fail(p.peek(), pgerr.SyntaxError, `not enough arguments for cursor "%s"`, name)
		}
		p.next()
		start := p.peek()
		if after := p.ahead(1).word; after == ":=" || after == "=>" {
			position = slices.IndexFunc(bound.Params, func(v *Variable) bool { return v.Name == start.name })
			if position < 0 {
				p.fail(start, pgerr.SyntaxError, `cursor "%s" has no argument named "%s"`, name, start.name)
			}
			p.position += 2
		}
		if s.Args[position] != nil {
			p.fail(start, pgerr.SyntaxError, `value for parameter "%s" of cursor "%s" specified more than once`,
				bound.Params[position].Name, name)
		}
		s.Args[position] = p.expression(",", ")")
	}
	if p.at(",") {
		p.fail(p.peek(), pgerr.SyntaxError, `too many arguments for cursor "%s"`, name)
	}
	p.next()
}

// fetch reads FETCH or MOVE.
func (p *programParser) fetch(at Position) Statement {
	start := p.next()
	s := &Fetch{Position: at, Direction: pg.FetchDirection_FETCH_FORWARD, HowMany: 1}
	if after := p.ahead(1).word; after != "into" && after != ";" && after != "." {
		p.direction(s)
		p.expect("from", "in")
	}
	s.Cursor = p.cursorVariable()
	if start.word == "move" {
		return s
	}
	jumps := s.Direction == pg.FetchDirection_FETCH_ABSOLUTE || s.Direction == pg.FetchDirection_FETCH_RELATIVE
	if !jumps && (s.Count != nil || s.HowMany != 1) {
		p.fail(start, pgerr.FeatureNotSupported, "FETCH statement cannot return multiple rows")
	}
	p.expect("into")
	s.Into = p.targets()
	return s
}

var directions = map[string]struct {
	direction pg.FetchDirection
	howMany   int64
	// takesCount says that ALL or an expression may follow.
	takesCount bool
}{
	"next":     {pg.FetchDirection_FETCH_FORWARD, 1, false},
	"prior":    {pg.FetchDirection_FETCH_BACKWARD, 1, false},
	"first":    {pg.FetchDirection_FETCH_ABSOLUTE, 1, false},
	"last":     {pg.FetchDirection_FETCH_ABSOLUTE, -1, false},
	"absolute": {pg.FetchDirection_FETCH_ABSOLUTE, 1, true},
	"relative": {pg.FetchDirection_FETCH_RELATIVE, 1, true},
	"forward":  {pg.FetchDirection_FETCH_FORWARD, 1, true},
	"backward": {pg.FetchDirection_FETCH_BACKWARD, 1, true},
}

func (p *programParser) direction(s *Fetch) {
	if named, ok := directions[p.peek().word]; ok {
		p.next()
		s.Direction = named.direction
		s.HowMany = named.howMany
		if !named.takesCount {
			return
		}
	}
	if p.at("all") {
		p.next()
		s.HowMany = math.MaxInt64
	} else if !p.at("from", "in") {
		s.Count = p.expression("from", "in")
	}
}

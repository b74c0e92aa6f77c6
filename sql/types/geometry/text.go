package geometry

import (
	"errors"
	"math"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// ParseNumber and AppendNumber read and print a float8.
type (
	ParseNumber  func(text string) (float64, error)
	AppendNumber func(buf []byte, n float64) []byte
)

// ErrSyntax says that a text is not a value of the type. A ParseNumber returns it for what is not a number.
var ErrSyntax = errors.New("invalid input syntax")

const spaces = " \t\n\r\v\f"

// Reader consumes the text form of a shape.
type Reader struct {
	rest  string
	parse ParseNumber
}

// Parse reads a whole text with one of Reader's methods.
func Parse[S Shape](text string, number ParseNumber, read func(*Reader) S) (_ S, err error) {
	defer pgerr.Catch(&err)
	r := &Reader{rest: text, parse: number}
	shape := read(r)
	require(r.rest == "")
	return shape, nil
}

func require(wellFormed bool) {
	if !wellFormed {
		pgerr.Raise(ErrSyntax)
	}
}

func (r *Reader) skipSpaces() { r.rest = strings.TrimLeft(r.rest, spaces) }

// take consumes a bracket and the spaces around it, if it comes next.
func (r *Reader) take(bracket string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(r.rest, spaces), bracket)
	if found {
		r.rest = strings.TrimLeft(rest, spaces)
	}
	return found
}

// comma consumes one if it comes next, and leaves the spaces after it.
func (r *Reader) comma() (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, ",")
	return found
}

func (r *Reader) number() float64 {
	r.skipSpaces()
	end := strings.IndexAny(r.rest, ",()[]<>{}"+spaces)
	if end < 0 {
		end = len(r.rest)
	}
	n := pgerr.Must(r.parse(r.rest[:end]))
	r.rest = r.rest[end:]
	r.skipSpaces()
	return n
}

// Point reads x,y with or without parentheses.
func (r *Reader) Point() (p Point) {
	enclosed := r.take("(")
	p.X = r.number()
	require(r.comma())
	p.Y = r.number()
	require(!enclosed || r.take(")"))
	return p
}

// takeOuter consumes a parenthesis that encloses a list of points rather than the first of them.
func (r *Reader) takeOuter() bool {
	ahead := *r
	isOuter := ahead.take("(") && (strings.HasPrefix(ahead.rest, "(") || !strings.Contains(ahead.rest, "("))
	return isOuter && r.take("(")
}

// points reads a list, and reports whether it is in square brackets.
func (r *Reader) points(count int) (points []Point, open bool) {
	open = r.take("[")
	enclosed := open || r.takeOuter()
	for range count {
		points = append(points, r.Point())
		r.comma()
	}
	if enclosed {
		require(strings.TrimLeft(r.rest, spaces) == r.rest)
		require(r.take(")") || open && r.take("]"))
	}
	return points, open
}

// Box reads two opposite corners.
func (r *Reader) Box() Box {
	corners, open := r.points(2)
	require(!open)
	return NewBox(corners[1], corners[0])
}

// Segment reads two ends.
func (r *Reader) Segment() Segment {
	ends, _ := r.points(2)
	return Segment{ends[0], ends[1]}
}

// Line reads {A,B,C}, or two points.
func (r *Reader) Line() (l Line) {
	if !r.take("{") {
		s := r.Segment()
		require(r.rest == "")
		return lineThrough(s.From, s.To, pgerr.InvalidTextRepresentation)
	}
	l.A = r.number()
	require(r.comma())
	l.B = r.number()
	require(r.comma())
	l.C = r.number()
	require(r.take("}") && r.rest == "")
	return l.validated(pgerr.InvalidTextRepresentation)
}

// Path reads a list of points, which is closed unless it is in square brackets.
func (r *Reader) Path() Path {
	numbers := strings.Count(r.rest, ",") + 1
	require(numbers%2 == 0)
	points, open := r.points(numbers / 2)
	return Path{points, !open}
}

// Polygon reads a list of corners.
func (r *Reader) Polygon() Polygon {
	p := r.Path()
	require(p.Closed)
	return p.Points
}

// Circle reads a center and a radius.
func (r *Reader) Circle() (c Circle) {
	ahead := *r
	opensOnce := ahead.take("(")
	opensTwice := opensOnce && ahead.take("(")
	enclosed := r.take("<") || opensTwice && r.take("(")
	c.Center = r.Point()
	r.comma()
	c.Radius = r.number()
	require(c.Radius >= 0 || math.IsNaN(c.Radius))
	require(!enclosed || r.take(">") || r.take(")"))
	return c
}

// AppendText implements Shape.
func (p Point) AppendText(buf []byte, number AppendNumber) []byte {
	buf = number(append(buf, '('), p.X)
	buf = number(append(buf, ','), p.Y)
	return append(buf, ')')
}

func appendPoints(buf []byte, number AppendNumber, opening, closing string, points ...Point) []byte {
	buf = append(buf, opening...)
	for i, p := range points {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = p.AppendText(buf, number)
	}
	return append(buf, closing...)
}

// AppendText implements Shape.
func (b Box) AppendText(buf []byte, number AppendNumber) []byte {
	return appendPoints(buf, number, "", "", b.High, b.Low)
}

// AppendText implements Shape.
func (s Segment) AppendText(buf []byte, number AppendNumber) []byte {
	return appendPoints(buf, number, "[", "]", s.From, s.To)
}

// AppendText implements Shape.
func (l Line) AppendText(buf []byte, number AppendNumber) []byte {
	buf = number(append(buf, '{'), l.A)
	buf = number(append(buf, ','), l.B)
	buf = number(append(buf, ','), l.C)
	return append(buf, '}')
}

// AppendText implements Shape.
func (p Path) AppendText(buf []byte, number AppendNumber) []byte {
	if p.Closed {
		return p.Polygon().AppendText(buf, number)
	}
	return appendPoints(buf, number, "[", "]", p.Points...)
}

// AppendText implements Shape.
func (p Polygon) AppendText(buf []byte, number AppendNumber) []byte {
	return appendPoints(buf, number, "(", ")", p...)
}

// AppendText implements Shape.
func (c Circle) AppendText(buf []byte, number AppendNumber) []byte {
	buf = appendPoints(buf, number, "<", ",", c.Center)
	return append(number(buf, c.Radius), '>')
}

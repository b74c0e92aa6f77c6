package geometry

import "math"

// Segment is an lseg: the part of a line between two points.
type Segment struct{ From, To Point }

// Length returns the distance between the ends.
func (s Segment) Length() float64 { return s.From.Distance(s.To) }

func (s Segment) slope() float64 { return s.From.Slope(s.To) }

// normalSlope returns the slope of a line that is perpendicular to s.
func (s Segment) normalSlope() float64 {
	switch {
	case Equal(s.From.X, s.To.X):
		return 0
	case Equal(s.From.Y, s.To.Y):
		return math.Inf(1)
	}
	return div(sub(s.From.X, s.To.X), sub(s.To.Y, s.From.Y))
}

func (s Segment) line() Line { return lineWithSlope(s.From, s.slope()) }

// ContainsPoint reports whether p lies on s.
func (s Segment) ContainsPoint(p Point) bool {
	return Equal(p.Distance(s.From)+p.Distance(s.To), s.Length())
}

// Crossing returns the point where a line crosses s. One that is within the Tolerance of an end is that end.
func (s Segment) Crossing(l Line) (Point, bool) {
	p, ok := s.line().Intersection(l)
	switch {
	case !ok || !s.ContainsPoint(p):
		return Point{}, false
	case s.From.Same(p):
		return s.From, true
	case s.To.Same(p):
		return s.To, true
	}
	return p, true
}

// NearestToLine returns the point of s that is nearest to l.
func (s Segment) NearestToLine(l Line) Nearest {
	if p, ok := s.Crossing(l); ok {
		return Nearest{Point: p}
	}
	from, to := l.NearestToPoint(s.From).Distance, l.NearestToPoint(s.To).Distance
	if from < to {
		return Nearest{s.From, from}
	}
	return Nearest{s.To, to}
}

// NearestToPoint returns the point of s that is nearest to p.
func (s Segment) NearestToPoint(p Point) Nearest {
	nearest := s.NearestToLine(lineWithSlope(p, s.normalSlope())).Point
	return Nearest{nearest, nearest.Distance(p)}
}

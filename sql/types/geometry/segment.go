package geometry

import "math"

// Segment is an lseg: the part of a line between two points.
type Segment struct{ From, To Point }

// Length returns the distance between the ends.
func (s Segment) Length() float64 { return s.From.Distance(s.To) }

// Slope is infinite for a vertical segment.
func (s Segment) Slope() float64 { return s.From.Slope(s.To) }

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

func (s Segment) line() Line { return lineWithSlope(s.From, s.Slope()) }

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

// Center returns the middle.
func (s Segment) Center() Point { return midpoint(s.From, s.To) }

// Same reports whether two segments have the same ends, in the same order.
func (s Segment) Same(t Segment) bool { return s.From.Same(t.From) && s.To.Same(t.To) }

// Parallel reports whether two segments have the same slope.
func (s Segment) Parallel(t Segment) bool { return Equal(s.Slope(), t.Slope()) }

// Perpendicular reports whether two segments are at a right angle.
func (s Segment) Perpendicular(t Segment) bool { return Equal(s.Slope(), t.normalSlope()) }

// Intersection returns the point where two segments cross. Parallel ones have none, even if they overlap.
func (s Segment) Intersection(t Segment) (Point, bool) {
	p, ok := s.Crossing(t.line())
	return p, ok && t.ContainsPoint(p)
}

// Intersects reports whether two segments have an Intersection.
func (s Segment) Intersects(t Segment) bool {
	_, ok := s.Intersection(t)
	return ok
}

// IntersectsLine reports whether l has a Crossing with s.
func (s Segment) IntersectsLine(l Line) bool {
	_, ok := s.Crossing(l)
	return ok
}

// NearestToSegment returns the point of s that is nearest to t.
func (s Segment) NearestToSegment(t Segment) Nearest {
	if p, ok := s.Intersection(t); ok {
		return Nearest{Point: p}
	}
	best := s.NearestToPoint(t.From).or(s.NearestToPoint(t.To))
	for _, end := range []Point{s.From, s.To} {
		best = best.or(Nearest{end, t.NearestToPoint(end).Distance})
	}
	return best
}

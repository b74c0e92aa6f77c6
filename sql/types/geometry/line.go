package geometry

import "math"

// Line is the points for which Ax + By + C is zero.
type Line struct{ A, B, C float64 }

func lineWithSlope(p Point, slope float64) Line {
	switch {
	case isInf(slope):
		return Line{-1, 0, p.X}
	case slope == 0:
		return Line{0, -1, p.Y}
	}
	return Line{slope, -1, withoutNegativeZero(sub(p.Y, mul(slope, p.X)))}
}

// normalSlope returns the slope of a line that is perpendicular to l.
func (l Line) normalSlope() float64 {
	switch {
	case isZero(l.A):
		return math.Inf(1)
	case isZero(l.B):
		return 0
	}
	return div(l.B, l.A)
}

// Intersection returns the point where two lines cross, unless they are parallel.
func (l Line) Intersection(m Line) (Point, bool) {
	if isZero(l.B) {
		l, m = m, l
	}
	if isZero(l.B) || Equal(m.A, mul(l.A, div(m.B, l.B))) {
		return Point{}, false
	}
	x := div(sub(mul(l.B, m.C), mul(m.B, l.C)), sub(mul(l.A, m.B), mul(m.A, l.B)))
	y := div(-add(mul(l.A, x), l.C), l.B)
	return Point{withoutNegativeZero(x), withoutNegativeZero(y)}, true
}

// NearestToPoint returns the foot of the perpendicular from p. Its distance is NaN if there is none.
func (l Line) NearestToPoint(p Point) Nearest {
	foot, ok := lineWithSlope(p, l.normalSlope()).Intersection(l)
	if !ok {
		return Nearest{p, math.NaN()}
	}
	return Nearest{foot, foot.Distance(p)}
}

package geometry

import (
	"math"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Line is the points for which Ax + By + C is zero.
type Line struct{ A, B, C float64 }

// NewLine returns the line through two points.
func NewLine(p, q Point) Line { return lineThrough(p, q, pgerr.InvalidParameterValue) }

// lineThrough raises code if the points are the same.
func lineThrough(p, q Point, code pgerr.Code) Line {
	if p.Same(q) {
		pgerr.Raise(pgerr.New(code, "invalid line specification: must be two distinct points"))
	}
	return lineWithSlope(p, p.Slope(q))
}

// validated raises code if the coefficients give no line.
func (l Line) validated(code pgerr.Code) Line {
	if l.Horizontal() && l.Vertical() {
		pgerr.Raise(pgerr.New(code, "invalid line specification: A and B cannot both be zero"))
	}
	return l
}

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

// Horizontal reports whether l is parallel to the x axis.
func (l Line) Horizontal() bool { return isZero(l.A) }

// Vertical reports whether l is parallel to the y axis.
func (l Line) Vertical() bool { return isZero(l.B) }

// Slope is infinite for a vertical line.
func (l Line) Slope() float64 {
	switch {
	case l.Horizontal():
		return 0
	case l.Vertical():
		return math.Inf(1)
	}
	return div(l.A, -l.B)
}

// Parallel reports whether two lines have no Intersection.
func (l Line) Parallel(m Line) bool {
	_, cross := l.Intersection(m)
	return !cross
}

// Perpendicular reports whether two lines are at a right angle.
func (l Line) Perpendicular(m Line) bool {
	if l.Horizontal() || l.Vertical() || m.Horizontal() || m.Vertical() {
		return l.Horizontal() && m.Vertical() || l.Vertical() && m.Horizontal()
	}
	return Equal(div(mul(l.A, m.A), mul(l.B, m.B)), -1)
}

func (l Line) coefficients() []float64 { return []float64{l.A, l.B, l.C} }

// Same reports whether the coefficients of two lines are in proportion or, if any is NaN, identical.
func (l Line) Same(m Line) bool {
	ls, ms := l.coefficients(), m.coefficients()
	if slices.ContainsFunc(ls, math.IsNaN) || slices.ContainsFunc(ms, math.IsNaN) {
		return slices.EqualFunc(ls, ms, identical)
	}
	ratio := 1.0
	if i := slices.IndexFunc(ms, func(n float64) bool { return !isZero(n) }); i >= 0 {
		ratio = div(ls[i], ms[i])
	}
	return slices.EqualFunc(ls, ms, func(a, b float64) bool { return Equal(a, mul(ratio, b)) })
}

// ContainsPoint reports whether p lies on l.
func (l Line) ContainsPoint(p Point) bool { return isZero(add(add(mul(l.A, p.X), mul(l.B, p.Y)), l.C)) }

// Distance is zero unless the lines are parallel.
func (l Line) Distance(m Line) float64 {
	if !l.Parallel(m) {
		return 0
	}
	ratio := 1.0
	switch {
	case Unequal(l.A, 0) && Unequal(m.A, 0):
		ratio = div(l.A, m.A)
	case Unequal(l.B, 0) && Unequal(m.B, 0):
		ratio = div(l.B, m.B)
	}
	return div(math.Abs(sub(l.C, mul(ratio, m.C))), hypot(l.A, l.B))
}

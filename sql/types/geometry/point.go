package geometry

import "math"

// Point is a point.
type Point struct{ X, Y float64 }

func (p Point) hasNaN() bool { return math.IsNaN(p.X) || math.IsNaN(p.Y) }

// Same compares within the Tolerance, or exactly if either point has a NaN.
func (p Point) Same(q Point) bool {
	if p.hasNaN() || q.hasNaN() {
		return identical(p.X, q.X) && identical(p.Y, q.Y)
	}
	return Equal(p.X, q.X) && Equal(p.Y, q.Y)
}

// Bounds returns the box that holds only p.
func (p Point) Bounds() Box { return Box{p, p} }

// Add translates p.
func (p Point) Add(q Point) Point { return Point{add(p.X, q.X), add(p.Y, q.Y)} }

// Sub translates p the other way.
func (p Point) Sub(q Point) Point { return Point{sub(p.X, q.X), sub(p.Y, q.Y)} }

// Mul multiplies points as complex numbers, which scales and rotates.
func (p Point) Mul(q Point) Point {
	return Point{sub(mul(p.X, q.X), mul(p.Y, q.Y)), add(mul(p.X, q.Y), mul(p.Y, q.X))}
}

// Div undoes Mul.
func (p Point) Div(q Point) Point {
	norm := add(mul(q.X, q.X), mul(q.Y, q.Y))
	return Point{div(add(mul(p.X, q.X), mul(p.Y, q.Y)), norm), div(sub(mul(p.Y, q.X), mul(p.X, q.Y)), norm)}
}

// Distance returns the distance between two points.
func (p Point) Distance(q Point) float64 { return hypot(sub(p.X, q.X), sub(p.Y, q.Y)) }

// Slope returns that of the line through two points. It is infinite for a vertical one.
func (p Point) Slope(q Point) float64 {
	switch {
	case Equal(p.X, q.X):
		return math.Inf(1)
	case Equal(p.Y, q.Y):
		return 0
	}
	return div(sub(p.Y, q.Y), sub(p.X, q.X))
}

func midpoint(p, q Point) Point { return Point{div(add(p.X, q.X), 2), div(add(p.Y, q.Y), 2)} }

// Nearest is the point of a shape that lies nearest to another shape.
type Nearest struct {
	Point    Point
	Distance float64
}

// or returns the nearer of two, and n if they tie.
func (n Nearest) or(other Nearest) Nearest {
	if before(other.Distance, n.Distance) {
		return other
	}
	return n
}

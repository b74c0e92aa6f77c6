package geometry

import (
	"math"

	"github.com/txdb/txdb/sql/pgerr"
)

// Circle is a circle and its inside.
type Circle struct {
	Center Point
	Radius float64
}

// Circle returns the circle through the corners of b.
func (b Box) Circle() Circle { return Circle{b.Center(), b.Center().Distance(b.High)} }

func (c Circle) square(reach float64) Box {
	offset := Point{reach, reach}
	return Box{c.Center.Add(offset), c.Center.Sub(offset)}
}

// Bounds returns the square around c.
func (c Circle) Bounds() Box { return c.square(c.Radius) }

// InscribedBox returns the square whose corners lie on c.
func (c Circle) InscribedBox() Box { return c.square(div(c.Radius, math.Sqrt2)) }

// Area returns the area, by which = and < compare circles.
func (c Circle) Area() float64 { return mul(mul(c.Radius, c.Radius), math.Pi) }

// Diameter returns twice the radius.
func (c Circle) Diameter() float64 { return mul(c.Radius, 2) }

// Same reports whether two circles have the same center and radius.
func (c Circle) Same(d Circle) bool {
	return (identical(c.Radius, d.Radius) || Equal(c.Radius, d.Radius)) && c.Center.Same(d.Center)
}

// Overlaps reports whether two circles have a point in common.
func (c Circle) Overlaps(d Circle) bool {
	return AtMost(c.Center.Distance(d.Center), add(c.Radius, d.Radius))
}

// Contains reports whether d lies in c.
func (c Circle) Contains(d Circle) bool {
	return AtMost(c.Center.Distance(d.Center), sub(c.Radius, d.Radius))
}

// ContainsPoint reports whether p lies in or on c. It has no tolerance.
func (c Circle) ContainsPoint(p Point) bool { return c.Center.Distance(p) <= c.Radius }

// Distance returns the gap between two circles.
func (c Circle) Distance(d Circle) float64 {
	return max(sub(c.Center.Distance(d.Center), add(c.Radius, d.Radius)), 0)
}

// DistanceToPoint is zero for a point inside.
func (c Circle) DistanceToPoint(p Point) float64 { return c.Distance(Circle{Center: p}) }

// DistanceToPolygon is zero if they overlap.
func (c Circle) DistanceToPolygon(p Polygon) float64 {
	return max(sub(p.DistanceToPoint(c.Center), c.Radius), 0)
}

// Add translates c.
func (c Circle) Add(p Point) Circle { return Circle{c.Center.Add(p), c.Radius} }

// Sub translates c the other way.
func (c Circle) Sub(p Point) Circle { return Circle{c.Center.Sub(p), c.Radius} }

// Mul scales and rotates c.
func (c Circle) Mul(p Point) Circle { return Circle{c.Center.Mul(p), mul(c.Radius, hypot(p.X, p.Y))} }

// Div undoes Mul.
func (c Circle) Div(p Point) Circle { return Circle{c.Center.Div(p), div(c.Radius, hypot(p.X, p.Y))} }

// Polygon returns a regular polygon on c, clockwise from its leftmost point. The caller gives SQL's sine and cosine.
func (c Circle) Polygon(corners int, sin, cos func(float64) float64, poll Poll) Polygon {
	if isZero(c.Radius) {
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, "cannot convert circle with radius zero to polygon"))
	}
	if corners < 2 {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, "must request at least 2 points"))
	}
	step := 2 * math.Pi / float64(corners)
	p := make(Polygon, corners)
	for i := range p {
		poll()
		angle := mul(step, float64(i))
		p[i] = Point{sub(c.Center.X, mul(c.Radius, cos(angle))), add(c.Center.Y, mul(c.Radius, sin(angle)))}
	}
	return p
}

package geometry

import "slices"

// Box is a rectangle whose sides are parallel to the axes. High is its upper right corner, unless an assignment to
// a subscript has put it elsewhere.
type Box struct{ High, Low Point }

// NewBox returns the box with two opposite corners.
func NewBox(p, q Point) Box {
	b := Box{High: q, Low: p}
	if before(q.X, p.X) {
		b.High.X, b.Low.X = p.X, q.X
	}
	if before(q.Y, p.Y) {
		b.High.Y, b.Low.Y = p.Y, q.Y
	}
	return b
}

// Bounds returns b.
func (b Box) Bounds() Box { return b }

// Width returns the extent along x.
func (b Box) Width() float64 { return sub(b.High.X, b.Low.X) }

// Height returns the extent along y.
func (b Box) Height() float64 { return sub(b.High.Y, b.Low.Y) }

// Area returns the area, by which = and < compare boxes.
func (b Box) Area() float64 { return mul(b.Width(), b.Height()) }

// Center returns the center.
func (b Box) Center() Point { return midpoint(b.High, b.Low) }

// Same reports whether two boxes have the same corners.
func (b Box) Same(c Box) bool { return b.High.Same(c.High) && b.Low.Same(c.Low) }

// Overlaps reports whether two boxes have a point in common.
func (b Box) Overlaps(c Box) bool {
	return AtMost(b.Low.X, c.High.X) && AtMost(c.Low.X, b.High.X) && AtMost(b.Low.Y, c.High.Y) && AtMost(c.Low.Y, b.High.Y)
}

// Contains reports whether c lies in b.
func (b Box) Contains(c Box) bool {
	return AtLeast(b.High.X, c.High.X) && AtMost(b.Low.X, c.Low.X) && AtLeast(b.High.Y, c.High.Y) && AtMost(b.Low.Y, c.Low.Y)
}

// ContainsPoint reports whether p lies in b or on its edge. It has no tolerance.
func (b Box) ContainsPoint(p Point) bool {
	return b.Low.X <= p.X && p.X <= b.High.X && b.Low.Y <= p.Y && p.Y <= b.High.Y
}

// Intersection returns what two boxes have in common, if they overlap.
func (b Box) Intersection(c Box) (Box, bool) {
	high := Point{least(b.High.X, c.High.X), least(b.High.Y, c.High.Y)}
	low := Point{greatest(b.Low.X, c.Low.X), greatest(b.Low.Y, c.Low.Y)}
	return Box{high, low}, b.Overlaps(c)
}

// Union returns the smallest box that holds two.
func (b Box) Union(c Box) Box {
	high := Point{greatest(b.High.X, c.High.X), greatest(b.High.Y, c.High.Y)}
	low := Point{least(b.Low.X, c.Low.X), least(b.Low.Y, c.Low.Y)}
	return Box{high, low}
}

// Add translates b.
func (b Box) Add(p Point) Box { return Box{b.High.Add(p), b.Low.Add(p)} }

// Sub translates b the other way.
func (b Box) Sub(p Point) Box { return Box{b.High.Sub(p), b.Low.Sub(p)} }

// Mul scales and rotates two corners, and returns the box between them.
func (b Box) Mul(p Point) Box { return NewBox(b.High.Mul(p), b.Low.Mul(p)) }

// Div is Mul by the inverse of p.
func (b Box) Div(p Point) Box { return NewBox(b.High.Div(p), b.Low.Div(p)) }

func (b Box) sides() [4]Segment {
	upperLeft, lowerRight := Point{b.Low.X, b.High.Y}, Point{b.High.X, b.Low.Y}
	return [4]Segment{{b.Low, upperLeft}, {b.High, upperLeft}, {b.Low, lowerRight}, {b.High, lowerRight}}
}

// nearestOnSides returns the best of what find gives for each side.
func (b Box) nearestOnSides(find func(side Segment) Nearest) Nearest {
	sides := b.sides()
	best := find(sides[0])
	for _, side := range sides[1:] {
		best = best.or(find(side))
	}
	return best
}

// NearestToPoint returns the point in or on b that is nearest to p.
func (b Box) NearestToPoint(p Point) Nearest {
	if b.ContainsPoint(p) {
		return Nearest{Point: p}
	}
	return b.nearestOnSides(func(side Segment) Nearest { return side.NearestToPoint(p) })
}

// Diagonal returns the segment from High to Low.
func (b Box) Diagonal() Segment { return Segment{b.High, b.Low} }

// IntersectsLine reports whether l crosses a side of b.
func (b Box) IntersectsLine(l Line) bool {
	sides := b.sides()
	return slices.ContainsFunc(sides[:], func(side Segment) bool { return side.IntersectsLine(l) })
}

// IntersectsSegment reports whether some of s lies in or on b.
func (b Box) IntersectsSegment(s Segment) bool {
	if !NewBox(s.From, s.To).Overlaps(b) {
		return false
	}
	sides := b.sides()
	crosses := func(side Segment) bool { return side.Intersects(s) }
	return b.ContainsPoint(s.From) || b.ContainsPoint(s.To) || slices.ContainsFunc(sides[:], crosses)
}

// NearestToSegment returns the point on b that is nearest to s or, if they intersect, that of s which is nearest to the center.
func (b Box) NearestToSegment(s Segment) Nearest {
	if b.IntersectsSegment(s) {
		return Nearest{Point: s.NearestToPoint(b.Center()).Point}
	}
	return b.nearestOnSides(func(side Segment) Nearest { return side.NearestToSegment(s) })
}

package geometry

import (
	"cmp"
	"slices"
)

// Polygon is the area that one or more corners enclose.
type Polygon []Point

// Polygon returns the corners of b, clockwise from the lower left.
func (b Box) Polygon() Polygon {
	return Polygon{b.Low, {b.Low.X, b.High.Y}, b.High, {b.High.X, b.Low.Y}}
}

// Path returns the outline.
func (p Polygon) Path() Path { return Path{p, true} }

// Bounds returns the smallest box that holds p.
func (p Polygon) Bounds() Box {
	b := p[0].Bounds()
	for _, corner := range p[1:] {
		b = corner.Bounds().Union(b)
	}
	return b
}

// Center returns the mean of the corners.
func (p Polygon) Center() Point {
	var sum Point
	for _, corner := range p {
		sum = sum.Add(corner)
	}
	return Point{div(sum.X, float64(len(p))), div(sum.Y, float64(len(p)))}
}

// Circle returns the circle around the Center whose radius is the mean distance of the corners.
func (p Polygon) Circle() Circle {
	center := p.Center()
	var sum float64
	for _, corner := range p {
		sum = add(sum, corner.Distance(center))
	}
	return Circle{center, div(sum, float64(len(p)))}
}

// Same reports whether two polygons have the same corners in turn, from any start and in either direction.
func (p Polygon) Same(q Polygon, poll Poll) bool {
	n := len(p)
	if n != len(q) {
		return false
	}
	matches := func(start, step int) bool {
		for i, corner := range p {
			if !corner.Same(q[(n+start+i*step)%n]) {
				return false
			}
		}
		return true
	}
	for start := range q {
		poll()
		if matches(start, 1) || matches(start, -1) {
			return true
		}
	}
	return false
}

// ContainsPoint reports whether a point lies on the outline, or the outline winds around it.
func (p Polygon) ContainsPoint(point Point) bool {
	winding := 0
	for edge := range p.Path().segments() {
		from, to := edge.From.Sub(point), edge.To.Sub(point)
		turn := float64(from.X*to.Y) - float64(from.Y*to.X) // positive if the point is left of the edge
		inLine := isZero(turn) || isZero(from.Y) && isZero(to.Y)
		switch {
		case inLine && NewBox(from, to).Contains(Box{}):
			return true
		case from.Y <= 0 && to.Y > 0 && turn > 0:
			winding++
		case from.Y > 0 && to.Y <= 0 && turn < 0:
			winding--
		}
	}
	return winding != 0
}

// Overlaps reports whether two polygons have a point in common.
func (p Polygon) Overlaps(q Polygon, poll Poll) bool {
	return p.Bounds().Overlaps(q.Bounds()) && (p.Path().Intersects(q.Path(), poll) || q.ContainsPoint(p[0]) || p.ContainsPoint(q[0]))
}

// Contains reports whether the outline of q lies in p.
func (p Polygon) Contains(q Polygon, poll Poll) bool {
	if !p.Bounds().Contains(q.Bounds()) {
		return false
	}
	for edge := range q.Path().segments() {
		if !p.containsSegment(edge, poll) {
			return false
		}
	}
	return true
}

// containsSegment cuts s wherever it meets the outline. Each piece is then all inside or all outside, as its middle is.
func (p Polygon) containsSegment(s Segment, poll Poll) bool {
	cuts := []Point{s.From, s.To}
	for edge := range p.Path().segments() {
		if crossing, ok := s.Intersection(edge); ok {
			cuts = append(cuts, crossing)
		} else if s.ContainsPoint(edge.To) {
			cuts = append(cuts, edge.To)
		}
	}
	slices.SortFunc(cuts, func(a, b Point) int { return cmp.Compare(s.From.Distance(a), s.From.Distance(b)) })
	for piece := range (Path{Points: cuts}).segments() {
		poll()
		if !piece.From.Same(piece.To) && !p.ContainsPoint(piece.Center()) {
			return false
		}
	}
	return p.ContainsPoint(s.To)
}

// Distance returns the gap between two polygons.
func (p Polygon) Distance(q Polygon, poll Poll) float64 {
	if p.Overlaps(q, poll) {
		return 0
	}
	distance, _ := p.Path().Distance(q.Path(), poll)
	return distance
}

// DistanceToPoint is zero for a point inside.
func (p Polygon) DistanceToPoint(point Point) float64 {
	if p.ContainsPoint(point) {
		return 0
	}
	var m minimum
	m.offer(Segment{p[0], p[len(p)-1]}.NearestToPoint(point).Distance)
	for edge := range (Path{Points: p}).segments() {
		m.offer(edge.NearestToPoint(point).Distance)
	}
	return m.distance
}

package geometry

import (
	"iter"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
)

// Path is one or more points that are joined by segments. In a closed one the last is joined to the first.
type Path struct {
	Points []Point
	Closed bool
}

// Poll is called now and then by a computation that may be long. It raises an error to stop it.
type Poll func()

func (p Path) segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		previous := p.Points[len(p.Points)-1]
		for i, point := range p.Points {
			if (i > 0 || p.Closed) && !yield(Segment{previous, point}) {
				return
			}
			previous = point
		}
	}
}

// Length returns the sum of the segments' lengths.
func (p Path) Length() (length float64) {
	for s := range p.segments() {
		length = add(length, s.Length())
	}
	return length
}

// Area returns what the path encloses, if it is closed.
func (p Path) Area() (float64, bool) {
	if !p.Closed {
		return 0, false
	}
	var twice float64
	for i, from := range p.Points {
		to := p.Points[(i+1)%len(p.Points)]
		twice = sub(add(twice, mul(from.X, to.Y)), mul(from.Y, to.X))
	}
	return div(max(twice, -twice), 2), true
}

// Concat joins two paths, if both are open.
func (p Path) Concat(q Path) (Path, bool) {
	return Path{Points: slices.Concat(p.Points, q.Points)}, !p.Closed && !q.Closed
}

// Map returns the path of move(point, by) for each point.
func (p Path) Map(move func(Point, Point) Point, by Point) Path {
	moved := make([]Point, len(p.Points))
	for i, point := range p.Points {
		moved[i] = move(point, by)
	}
	return Path{moved, p.Closed}
}

// Polygon returns the polygon of a closed path.
func (p Path) Polygon() Polygon {
	if !p.Closed {
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, "open path cannot be converted to polygon"))
	}
	return p.Points
}

// ContainsPoint reports whether a point lies on the path or, if that is closed, inside it.
func (p Path) ContainsPoint(point Point) bool {
	if p.Closed {
		return p.Polygon().ContainsPoint(point)
	}
	for s := range p.segments() {
		if s.ContainsPoint(point) {
			return true
		}
	}
	return false
}

// Intersects reports whether a segment of p crosses one of q.
func (p Path) Intersects(q Path, poll Poll) bool {
	if !Polygon(p.Points).Bounds().Overlaps(Polygon(q.Points).Bounds()) {
		return false
	}
	for s := range p.segments() {
		poll()
		for t := range q.segments() {
			if s.Intersects(t) {
				return true
			}
		}
	}
	return false
}

// minimum collects the least of some distances.
type minimum struct {
	distance float64
	found    bool
}

func (m *minimum) offer(distance float64) {
	if !m.found || before(distance, m.distance) {
		*m = minimum{distance, true}
	}
}

// Distance returns the least distance between the segments of two paths, if both have any.
func (p Path) Distance(q Path, poll Poll) (float64, bool) {
	var m minimum
	for s := range p.segments() {
		poll()
		for t := range q.segments() {
			m.offer(s.NearestToSegment(t).Distance)
		}
	}
	return m.distance, m.found
}

// DistanceToPoint returns the distance to the nearest segment, or zero if there is none.
func (p Path) DistanceToPoint(point Point) float64 {
	var m minimum
	for s := range p.segments() {
		m.offer(s.NearestToPoint(point).Distance)
	}
	return m.distance
}

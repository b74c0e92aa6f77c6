package terms

import (
	"encoding/binary"
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/geometry"
)

// The term of a shape is that of the interval which it covers along x, followed by its two positions along y. So a search
// reads the entries of a vertical strip, and fetches the rows of those that also reach the wanted part of y.

// searchMargin widens a search by more than the operators' tolerance and its rounding.
const searchMargin = 4 * geometry.Tolerance

// boundsOf returns a box that holds a shape, or false if the type has none.
func boundsOf(t *types.Type, v types.Value) (geometry.Box, bool) {
	switch t {
	case types.Point:
		return geometry.DecodePoint(v.Str()).Bounds(), true
	case types.Box:
		return geometry.DecodeBox(v.Str()), true
	case types.Polygon:
		return geometry.DecodePolygon(v.Str()).Bounds(), true
	case types.Circle:
		return circleBounds(geometry.DecodeCircle(v.Str())), true
	}
	return geometry.Box{}, false
}

// circleBounds cannot fail, unlike Circle.Bounds, and leaves room for the rounding of a distance from the center.
func circleBounds(c geometry.Circle) geometry.Box {
	const relativeError = 1e-14
	x, y, reach := c.Center.X, c.Center.Y, math.Abs(c.Radius)
	reach += float64(relativeError * (reach + math.Abs(x) + math.Abs(y)))
	return geometry.Box{High: geometry.Point{X: x + reach, Y: y + reach}, Low: geometry.Point{X: x - reach, Y: y - reach}}
}

// extent returns the positions between two coordinates, which may be in either order. NaN may be anywhere.
func extent(a, b, margin float64) (low, high uint64) {
	if math.IsNaN(a) || math.IsNaN(b) {
		return 0, math.MaxUint64
	}
	return floatPosition(min(a, b) - margin), floatPosition(max(a, b) + margin)
}

func shapeTerms(k Key, v types.Value, _ function.Env, add func(string)) {
	b, _ := boundsOf(k.Type, v)
	bottom, top := extent(b.Low.Y, b.High.Y, 0)
	add(intervalTerm(extent(b.Low.X, b.High.X, 0)) + bigEndian(bottom) + bigEndian(top))
}

func shapeQuery(_ Key, c Condition, _ function.Env) Query {
	b, ok := boundsOf(c.Type, c.Value)
	if !ok {
		return Everything
	}
	left, right := extent(b.Low.X, b.High.X, searchMargin)
	switch c.Operator {
	case "<<", "&<":
		return touching(0, right)
	case ">>", "&>":
		return touching(left, math.MaxUint64)
	}
	bottom, top := extent(b.Low.Y, b.High.Y, searchMargin)
	q := touching(left, right)
	reachesX := q.Args[0].Keep
	reaches := func(term []byte) bool {
		y := term[intervalTermSize:]
		return reachesX(term) && binary.BigEndian.Uint64(y) <= top && binary.BigEndian.Uint64(y[8:]) >= bottom
	}
	for i := range q.Args {
		q.Args[i].Keep = reaches
	}
	return q
}

// shapesClash is Clash for && and ~=. Shapes too large to compare without an overflow are taken to clash.
func shapesClash(t *types.Type, operator, a, b string) bool {
	clash, err := compareShapes(t, operator == "~=", a, b)
	return clash || err != nil
}

// compareShapes tests for sameness, or else for overlap.
func compareShapes(t *types.Type, same bool, a, b string) (_ bool, err error) {
	defer pgerr.Catch(&err)
	switch {
	case t == types.Point:
		return geometry.DecodePoint(a).Same(geometry.DecodePoint(b)), nil
	case t == types.Box && same:
		return geometry.DecodeBox(a).Same(geometry.DecodeBox(b)), nil
	case t == types.Box:
		return geometry.DecodeBox(a).Overlaps(geometry.DecodeBox(b)), nil
	case t == types.Circle && same:
		return geometry.DecodeCircle(a).Same(geometry.DecodeCircle(b)), nil
	case t == types.Circle:
		return geometry.DecodeCircle(a).Overlaps(geometry.DecodeCircle(b)), nil
	case same:
		return geometry.DecodePolygon(a).Same(geometry.DecodePolygon(b), func() {}), nil
	}
	return geometry.DecodePolygon(a).Overlaps(geometry.DecodePolygon(b), func() {}), nil
}

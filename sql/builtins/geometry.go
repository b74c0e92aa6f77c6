package builtins

import (
	"math"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/geometry"
)

type (
	point   = geometry.Point
	box     = geometry.Box
	segment = geometry.Segment
	line    = geometry.Line
	path    = geometry.Path
	polygon = geometry.Polygon
	circle  = geometry.Circle
)

func registerGeometry(r *function.Registry) {
	g := shapeRegistry{r}
	registerPoints(g)
	registerBoxes(g)
	registerSegments(g)
	registerLines(g)
	registerPaths(g)
	registerPolygons(g)
	registerCircles(g)
	registerShapeSubscripts(r)
}

// shapeRegistry declares functions whose bodies fail by pgerr.Raise, as those of package geometry do.
type shapeRegistry struct{ r *function.Registry }

func catching(f evalFunc) evalFunc {
	return func(c *function.Call, args []value) (_ value, err error) {
		defer pgerr.Catch(&err)
		return f(c, args)
	}
}

// declare adds operators and functions that do the same. Spaces separate their names, and the signature has none.
func (g shapeRegistry) declare(names, signature string, f evalFunc) {
	for name := range strings.FieldsSeq(names) {
		g.r.Scalar(name+signature, catching(f))
	}
}

// bothWays declares an operator on two types, and another that takes the operands in the other order.
func (g shapeRegistry) bothWays(names, commutedNames, left, right, result string, f evalFunc) {
	g.declare(names, "("+left+", "+right+") "+result, f)
	g.declare(commutedNames, "("+right+", "+left+") "+result, commuted(f))
}

// cast adds a cast, and the function that is named for its result.
func (g shapeRegistry) cast(from, to string, context function.CastContext, f evalFunc) {
	g.r.Cast(from, to, context, function.Immutable, catching(f))
	g.declare(to, "("+from+") "+to, f)
}

// orNull2 is pure2 for a function that may have no result.
func orNull2[A, B, R native](f func(A, B) (R, bool)) evalFunc {
	_, wrap := conversions[R]()
	return pure2(func(a A, b B) value {
		if r, ok := f(a, b); ok {
			return wrap(r)
		}
		return null
	})
}

// distanceOf turns a search for the nearest point into the operator <->.
func distanceOf[A, B native](find func(A, B) geometry.Nearest) evalFunc {
	return pure2(func(a A, b B) float64 { return find(a, b).Distance })
}

// nearestOf turns it into the operator ##, whose right operand has the point.
func nearestOf[A, B native](find func(A, B) geometry.Nearest) evalFunc {
	return orNull2(func(b B, a A) (point, bool) {
		n := find(a, b)
		return n.Point, !math.IsNaN(n.Distance)
	})
}

// declarePositions adds the operators that tell where one shape lies from another. prefix starts the names of their functions.
func declarePositions[S native](g shapeRegistry, typeName, prefix string, tolerance float64, bounds func(S) box) {
	declare := func(symbol, suffix string, holds func(a, b box) bool) {
		g.declare(symbol+" "+prefix+suffix, each("($, $) bool", typeName), pure2(func(a, b S) bool { return holds(bounds(a), bounds(b)) }))
	}
	declare("<<", "_left", func(a, b box) bool { return a.High.X+tolerance < b.Low.X })
	declare(">>", "_right", func(a, b box) bool { return a.Low.X > b.High.X+tolerance })
	declare("<<|", "_below", func(a, b box) bool { return a.High.Y+tolerance < b.Low.Y })
	declare("|>>", "_above", func(a, b box) bool { return a.Low.Y > b.High.Y+tolerance })
	if typeName == "point" {
		return
	}
	declare("&<", "_overleft", func(a, b box) bool { return a.High.X <= b.High.X+tolerance })
	declare("&>", "_overright", func(a, b box) bool { return a.Low.X+tolerance >= b.Low.X })
	declare("&<|", "_overbelow", func(a, b box) bool { return a.High.Y <= b.High.Y+tolerance })
	declare("|&>", "_overabove", func(a, b box) bool { return a.Low.Y+tolerance >= b.Low.Y })
}

// declareSizeComparisons adds the operators that compare a measure of two shapes. Their tolerance
// makes them no order, so they are not marked as a function.Comparison and no index or hash serves them.
func declareSizeComparisons[S native](g shapeRegistry, typeName, prefix, symbols string, size func(S) float64) {
	comparisons := map[string]struct {
		suffix string
		holds  func(a, b float64) bool
	}{
		"=": {"_eq", geometry.Equal}, "<>": {"_ne", geometry.Unequal}, "<": {"_lt", geometry.Less},
		"<=": {"_le", geometry.AtMost}, ">": {"_gt", geometry.Greater}, ">=": {"_ge", geometry.AtLeast},
	}
	for symbol := range strings.FieldsSeq(symbols) {
		c := comparisons[symbol]
		g.declare(symbol+" "+prefix+c.suffix, each("($, $) bool", typeName), pure2(func(a, b S) bool { return c.holds(size(a), size(b)) }))
	}
}

func registerPoints(g shapeRegistry) {
	const test = "(point, point) bool"
	g.declare("point", "(float8, float8) point", pure2(func(x, y float64) point { return point{X: x, Y: y} }))
	g.declare("+ point_add", "(point, point) point", pure2(point.Add))
	g.declare("- point_sub", "(point, point) point", pure2(point.Sub))
	g.declare("* point_mul", "(point, point) point", pure2(point.Mul))
	g.declare("/ point_div", "(point, point) point", pure2(point.Div))
	g.declare("<-> point_distance", "(point, point) float8", pure2(point.Distance))
	g.declare("slope", "(point, point) float8", pure2(point.Slope))
	g.declare("~= point_eq", test, pure2(point.Same))
	g.declare("<> point_ne", test, pure2(func(p, q point) bool { return !p.Same(q) }))
	g.declare("?- point_horiz ishorizontal", test, pure2(func(p, q point) bool { return geometry.Equal(p.Y, q.Y) }))
	g.declare("?| point_vert isvertical", test, pure2(func(p, q point) bool { return geometry.Equal(p.X, q.X) }))
	g.declare("<^", test, pure2(func(p, q point) bool { return geometry.Less(p.Y, q.Y) }))
	g.declare(">^", test, pure2(func(p, q point) bool { return geometry.Greater(p.Y, q.Y) }))
	declarePositions(g, "point", "point", geometry.Tolerance, point.Bounds)
}

func registerBoxes(g shapeRegistry) {
	const test = "(box, box) bool"
	g.cast("point", "box", function.Assignment, pure1(point.Bounds))
	g.cast("box", "point", function.Explicit, pure1(box.Center))
	g.declare("box", "(point, point) box", pure2(geometry.NewBox))
	g.declare("area", "(box) float8", pure1(box.Area))
	g.declare("width", "(box) float8", pure1(box.Width))
	g.declare("height", "(box) float8", pure1(box.Height))
	g.declare("@@ box_center center", "(box) point", pure1(box.Center))
	g.declare("bound_box", "(box, box) box", pure2(box.Union))
	g.declare("# box_intersect", "(box, box) box", orNull2(box.Intersection))
	g.declare("+ box_add", "(box, point) box", pure2(box.Add))
	g.declare("- box_sub", "(box, point) box", pure2(box.Sub))
	g.declare("* box_mul", "(box, point) box", pure2(box.Mul))
	g.declare("/ box_div", "(box, point) box", pure2(box.Div))
	g.declare("<-> box_distance", "(box, box) float8", pure2(func(a, b box) float64 { return a.Center().Distance(b.Center()) }))
	g.bothWays("<-> dist_bp", "<-> dist_pb", "box", "point", "float8", distanceOf(box.NearestToPoint))
	g.declare("## close_pb", "(point, box) point", nearestOf(box.NearestToPoint))
	g.declare("~= box_same", test, pure2(box.Same))
	g.declare("&& ?# box_overlap", test, pure2(box.Overlaps))
	g.bothWays("@> box_contain", "<@ box_contained", "box", "box", "bool", pure2(box.Contains))
	g.bothWays("@> box_contain_pt", "<@ on_pb", "box", "point", "bool", pure2(box.ContainsPoint))
	g.declare("<^ box_below_eq", test, pure2(func(a, b box) bool { return geometry.AtMost(a.High.Y, b.Low.Y) }))
	g.declare(">^ box_above_eq", test, pure2(func(a, b box) bool { return geometry.AtLeast(a.Low.Y, b.High.Y) }))
	declarePositions(g, "box", "box", geometry.Tolerance, box.Bounds)
	declareSizeComparisons(g, "box", "box", "= < <= > >=", box.Area)
}

package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types/geometry"
)

func registerSegments(g shapeRegistry) {
	const test = "(lseg, lseg) bool"
	g.declare("lseg", "(point, point) lseg", pure2(func(p, q point) segment { return segment{From: p, To: q} }))
	g.cast("box", "lseg", function.Explicit, pure1(box.Diagonal))
	g.cast("lseg", "point", function.Explicit, pure1(segment.Center))
	g.declare("diagonal", "(box) lseg", pure1(box.Diagonal))
	g.declare("@@ lseg_center", "(lseg) point", pure1(segment.Center))
	g.declare("@-@ lseg_length length", "(lseg) float8", pure1(segment.Length))
	g.declare("?- lseg_horizontal ishorizontal", "(lseg) bool", pure1(func(s segment) bool { return geometry.Equal(s.From.Y, s.To.Y) }))
	g.declare("?| lseg_vertical isvertical", "(lseg) bool", pure1(func(s segment) bool { return geometry.Equal(s.From.X, s.To.X) }))
	g.declare("?|| lseg_parallel isparallel", test, pure2(segment.Parallel))
	g.declare("?-| lseg_perp isperp", test, pure2(segment.Perpendicular))
	g.declare("= lseg_eq", test, pure2(segment.Same))
	g.declare("<> lseg_ne", test, pure2(func(s, t segment) bool { return !s.Same(t) }))
	declareSizeComparisons(g, "lseg", "lseg", "< <= > >=", segment.Length)
	g.declare("?# lseg_intersect", test, pure2(segment.Intersects))
	g.declare("# lseg_interpt", "(lseg, lseg) point", orNull2(segment.Intersection))
	g.declare("?# inter_sb", "(lseg, box) bool", commuted(pure2(box.IntersectsSegment)))
	g.declare("<@ on_ps", "(point, lseg) bool", commuted(pure2(segment.ContainsPoint)))
	g.declare("<@ on_sb", "(lseg, box) bool", pure2(func(s segment, b box) bool {
		return b.ContainsPoint(s.From) && b.ContainsPoint(s.To)
	}))
	g.declare("<-> lseg_distance", "(lseg, lseg) float8", distanceOf(segment.NearestToSegment))
	g.bothWays("<-> dist_sp", "<-> dist_ps", "lseg", "point", "float8", distanceOf(segment.NearestToPoint))
	g.bothWays("<-> dist_bs", "<-> dist_sb", "box", "lseg", "float8", distanceOf(box.NearestToSegment))
	g.declare("## close_ps", "(point, lseg) point", nearestOf(segment.NearestToPoint))
	g.declare("## close_sb", "(lseg, box) point", nearestOf(box.NearestToSegment))
	g.declare("## close_lseg", "(lseg, lseg) point", nearestOf(unlessParallel(segment.NearestToSegment)))
}

// unlessParallel makes a search find nothing between shapes of exactly the same slope, as ## does.
func unlessParallel[S interface{ Slope() float64 }](find func(segment, S) geometry.Nearest) func(segment, S) geometry.Nearest {
	return func(s segment, other S) geometry.Nearest {
		if s.Slope() == other.Slope() {
			return geometry.Nearest{Distance: math.NaN()}
		}
		return find(s, other)
	}
}

func registerLines(g shapeRegistry) {
	const test = "(line, line) bool"
	g.declare("line", "(point, point) line", pure2(geometry.NewLine))
	g.declare("?- line_horizontal ishorizontal", "(line) bool", pure1(line.Horizontal))
	g.declare("?| line_vertical isvertical", "(line) bool", pure1(line.Vertical))
	g.declare("?|| line_parallel isparallel", test, pure2(line.Parallel))
	g.declare("?-| line_perp isperp", test, pure2(line.Perpendicular))
	g.declare("= line_eq", test, pure2(line.Same))
	g.declare("?# line_intersect", test, pure2(func(l, m line) bool { return !l.Parallel(m) }))
	g.declare("# line_interpt", "(line, line) point", orNull2(line.Intersection))
	g.declare("?# inter_sl", "(lseg, line) bool", pure2(segment.IntersectsLine))
	g.declare("?# inter_lb", "(line, box) bool", commuted(pure2(box.IntersectsLine)))
	g.declare("<@ on_pl", "(point, line) bool", commuted(pure2(line.ContainsPoint)))
	g.declare("<@ on_sl", "(lseg, line) bool", pure2(func(s segment, l line) bool {
		return l.ContainsPoint(s.From) && l.ContainsPoint(s.To)
	}))
	g.declare("<-> line_distance", "(line, line) float8", pure2(line.Distance))
	g.bothWays("<-> dist_lp", "<-> dist_pl", "line", "point", "float8", distanceOf(line.NearestToPoint))
	g.bothWays("<-> dist_sl", "<-> dist_ls", "lseg", "line", "float8", distanceOf(segment.NearestToLine))
	g.declare("## close_pl", "(point, line) point", nearestOf(line.NearestToPoint))
	g.declare("## close_ls", "(line, lseg) point", nearestOf(unlessParallel(segment.NearestToLine)))
}

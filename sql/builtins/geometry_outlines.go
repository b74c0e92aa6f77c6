package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/geometry"
)

func registerCircles(g shapeRegistry) {
	const test = "(circle, circle) bool"
	center := pure1(func(c circle) point { return c.Center })
	g.declare("circle", "(point, float8) circle", pure2(func(p point, r float64) circle { return circle{Center: p, Radius: r} }))
	g.cast("box", "circle", function.Explicit, pure1(box.Circle))
	g.cast("circle", "box", function.Explicit, pure1(circle.InscribedBox))
	g.cast("circle", "point", function.Explicit, center)
	g.declare("@@ circle_center center", "(circle) point", center)
	g.declare("area", "(circle) float8", pure1(circle.Area))
	g.declare("diameter", "(circle) float8", pure1(circle.Diameter))
	g.declare("radius", "(circle) float8", pure1(func(c circle) float64 { return c.Radius }))
	g.declare("+ circle_add_pt", "(circle, point) circle", pure2(circle.Add))
	g.declare("- circle_sub_pt", "(circle, point) circle", pure2(circle.Sub))
	g.declare("* circle_mul_pt", "(circle, point) circle", pure2(circle.Mul))
	g.declare("/ circle_div_pt", "(circle, point) circle", pure2(circle.Div))
	g.declare("~= circle_same", test, pure2(circle.Same))
	g.declare("&& circle_overlap", test, pure2(circle.Overlaps))
	g.bothWays("@> circle_contain", "<@ circle_contained", "circle", "circle", "bool", pure2(circle.Contains))
	g.bothWays("@> circle_contain_pt", "<@ pt_contained_circle", "circle", "point", "bool", pure2(circle.ContainsPoint))
	g.declare("<-> circle_distance", "(circle, circle) float8", pure2(circle.Distance))
	g.bothWays("<-> dist_cpoint", "<-> dist_pc", "circle", "point", "float8", pure2(circle.DistanceToPoint))
	g.bothWays("<-> dist_cpoly", "<-> dist_polyc", "circle", "polygon", "float8", pure2(circle.DistanceToPolygon))
	declarePositions(g, "circle", "circle", geometry.Tolerance, circle.Bounds)
	declareSizeComparisons(g, "circle", "circle", "= <> < <= > >=", circle.Area)
}

func pollOf(c *function.Call) geometry.Poll { return func() { pgerr.Check(c.Env.Interrupted()) } }

// polling is pure2 for a function that compares each part of one shape with each part of another.
func polling[S, R native](f func(a, b S, poll geometry.Poll) R) evalFunc {
	return with2(func(c *function.Call, a, b S) (R, error) { return f(a, b, pollOf(c)), nil })
}

func floatOrNull(f float64, ok bool) value {
	if !ok {
		return null
	}
	return types.NewFloat(f)
}

func registerPaths(g shapeRegistry) {
	g.declare("isclosed", "(path) bool", pure1(func(p path) bool { return p.Closed }))
	g.declare("isopen", "(path) bool", pure1(func(p path) bool { return !p.Closed }))
	g.declare("pclose", "(path) path", pure1(func(p path) path { return path{Points: p.Points, Closed: true} }))
	g.declare("popen", "(path) path", pure1(func(p path) path { return path{Points: p.Points} }))
	g.declare("# path_npoints npoints", "(path) int4", pure1(func(p path) int64 { return int64(len(p.Points)) }))
	g.declare("@-@ path_length length", "(path) float8", pure1(path.Length))
	g.declare("area", "(path) float8", pure1(func(p path) value { return floatOrNull(p.Area()) }))
	g.declare("+ path_add", "(path, path) path", concatPaths)
	for names, move := range map[string]func(point, point) point{
		"+ path_add_pt": point.Add, "- path_sub_pt": point.Sub, "* path_mul_pt": point.Mul, "/ path_div_pt": point.Div,
	} {
		g.declare(names, "(path, point) path", pure2(func(p path, by point) path { return p.Map(move, by) }))
	}
	g.declare("?# path_inter", "(path, path) bool", polling(path.Intersects))
	g.bothWays("@> path_contain_pt", "<@ on_ppath", "path", "point", "bool", pure2(path.ContainsPoint))
	g.declare("<-> path_distance", "(path, path) float8",
		polling(func(p, q path, poll geometry.Poll) value { return floatOrNull(p.Distance(q, poll)) }))
	g.bothWays("<-> dist_pathp", "<-> dist_ppath", "path", "point", "float8", pure2(path.DistanceToPoint))
	declareSizeComparisons(g, "path", "path_n", "= < <= > >=", func(p path) float64 { return float64(len(p.Points)) })
}

// reservePoints claims the memory to build a shape: its points, their encoding and the value.
func reservePoints(c *function.Call, count int64) error {
	const copies = 3
	size := count * int64(types.Point.Len)
	if err := types.CheckSize(size); err != nil {
		return pgerr.New(pgerr.ProgramLimitExceeded, "too many points requested")
	}
	return c.Reserve(copies * size)
}

func concatPaths(c *function.Call, args []value) (value, error) {
	a, b := args[0].Str(), args[1].Str()
	if err := reservePoints(c, int64(len(a)+len(b))/int64(types.Point.Len)); err != nil {
		return null, err
	}
	joined, ok := geometry.DecodePath(a).Concat(geometry.DecodePath(b))
	if !ok {
		return null, nil
	}
	return types.NewShape(joined), nil
}

func registerPolygons(g shapeRegistry) {
	const test = "(polygon, polygon) bool"
	const defaultCorners = 12
	g.cast("box", "polygon", function.Assignment, pure1(box.Polygon))
	g.cast("path", "polygon", function.Assignment, pure1(path.Polygon))
	g.cast("circle", "polygon", function.Explicit,
		with1(func(c *function.Call, of circle) (polygon, error) { return regularPolygon(c, defaultCorners, of) }))
	g.cast("polygon", "path", function.Assignment, pure1(polygon.Path))
	g.cast("polygon", "point", function.Explicit, pure1(polygon.Center))
	g.cast("polygon", "box", function.Explicit, pure1(polygon.Bounds))
	g.cast("polygon", "circle", function.Explicit, pure1(polygon.Circle))
	g.declare("polygon", "(int4, circle) polygon", with2(regularPolygon))
	g.declare("@@ poly_center", "(polygon) point", pure1(polygon.Center))
	g.declare("# poly_npoints npoints", "(polygon) int4", pure1(func(p polygon) int64 { return int64(len(p)) }))
	g.declare("~= poly_same", test, polling(polygon.Same))
	g.declare("&& poly_overlap", test, polling(polygon.Overlaps))
	g.bothWays("@> poly_contain", "<@ poly_contained", "polygon", "polygon", "bool", polling(polygon.Contains))
	g.bothWays("@> poly_contain_pt", "<@ pt_contained_poly", "polygon", "point", "bool", pure2(polygon.ContainsPoint))
	g.declare("<-> poly_distance", "(polygon, polygon) float8", polling(polygon.Distance))
	g.bothWays("<-> dist_polyp", "<-> dist_ppoly", "polygon", "point", "float8", pure2(polygon.DistanceToPoint))
	declarePositions(g, "polygon", "poly", 0, polygon.Bounds)
}

func regularPolygon(c *function.Call, corners int64, of circle) (polygon, error) {
	if err := reservePoints(c, max(corners, 0)); err != nil {
		return nil, err
	}
	return of.Polygon(int(corners), sin, cos, pollOf(c)), nil
}

package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/level"
)

// The plot area within a chart's view box.
const plotLeft, plotRight, plotTop, plotBottom = 56.0, 384.0, 12.0, 204.0

// charts are drawn in HTML only. The tables after them have the same figures.
type charts struct {
	Legend []series
	Charts []chart
}

func (charts) text(*textWriter) {}

type chart struct {
	Title          string
	XTicks, YTicks []mark
	Series         []series
}

// series is one level's line in a chart. Its dashes and its marker set it apart, as well as its colour.
type series struct {
	Level  level.Level
	Style  int
	Marker string // a path around the origin
	Line   string
	Points []mark
}

// mark is a labelled position: a tick of an axis, or a data point.
type mark struct {
	X, Y  int
	Label string
}

// markerPaths holds an SVG path for each level, in the order of level.All.
var markerPaths = []string{
	"M-4-4L4 4M-4 4L4-4", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "M-5 0H5M0-5V5", "M-4-4H4V4H-4Z", "M0-5L5 0L0 5L-5 0Z",
	"M-4-5L5 0L-4 5Z", "M0-5L5 4H-5Z", "M0 5L5-4H-5Z",
}

func costCharts(c *cost.Report) (all charts) {
	for _, l := range c.Levels {
		style := slices.Index(level.All, l)
		all.Legend = append(all.Legend, series{Level: l, Style: style, Marker: markerPaths[style]})
	}
	draw := func(title string, measure func(cost.Point) float64) {
		all.Charts = append(all.Charts, drawChart(c, all.Legend, title, measure))
	}
	draw("Commits a second", func(p cost.Point) float64 { return p.Throughput })
	draw("Latency, 99th percentile, in ms", func(p cost.Point) float64 { return p.P99 })
	if points := c.Points[c.Levels[0]]; points != nil && points[0].Waiting != nil {
		draw("Time spent waiting, in %", func(p cost.Point) float64 { return 100 * *p.Waiting })
	}
	draw("Attempts aborted, in %", func(p cost.Point) float64 { return 100 * p.AbortRate })
	return all
}

func drawChart(c *cost.Report, legend []series, title string, measure func(cost.Point) float64) chart {
	highest := 1.0
	for _, points := range c.Points {
		for _, p := range points {
			highest = max(highest, measure(p))
		}
	}
	const maxSteps = 5 // between the ticks of the vertical axis
	step := roundStep(highest / maxSteps)
	steps := math.Ceil(highest / step)
	x := func(i int) int { return int(plotLeft + (plotRight-plotLeft)*(float64(i)+0.5)/float64(len(c.Rows))) }
	y := func(value float64) int { return int(plotBottom - (plotBottom-plotTop)*value/(steps*step)) }
	ch := chart{Title: title}
	for i, rows := range c.Rows {
		ch.XTicks = append(ch.XTicks, mark{X: x(i), Label: number(rows)})
	}
	for i := 0.0; i <= steps; i++ {
		ch.YTicks = append(ch.YTicks, mark{Y: y(i * step), Label: figure(i * step)})
	}
	for _, s := range legend {
		for i, p := range c.Points[s.Level] {
			point := mark{x(i), y(measure(p)), fmt.Sprintf("%s, %s: %s", s.Level, counted(p.Rows, "row"), figure(measure(p)))}
			s.Points = append(s.Points, point)
			s.Line += fmt.Sprintf("%d,%d ", point.X, point.Y)
		}
		ch.Series = append(ch.Series, s)
	}
	return ch
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

// figure formats a value with at most one decimal, and with none from 100 on.
func figure(value float64) string {
	if value >= 100 {
		return number(value)
	}
	return strconv.FormatFloat(math.Round(10*value)/10, 'f', -1, 64)
}

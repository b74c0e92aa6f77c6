package report

import (
	"fmt"
	"math"
	"math/cmplx"
)

// graph is a drawing of nodes on a ring, with bent arrows between them. A point (x, y) is the
// complex number x+yi, so that multiplying by 1i turns a direction by a right angle. Lengths are in SVG units.
type graph struct {
	ViewBox string
	Nodes   []node
	Arrows  []arrow

	centres []complex128
	pairs   map[[2]int]int // the number of arrows so far from one node to another
}

type node struct {
	X, Y         int
	Name, Label  string
	Captions     []timed[string]
	CaptionShift int
}

type arrow struct {
	Curve, Head  string
	X, Y         int
	Label, Class string
}

const (
	nodeRadius    = 24
	minRingRadius = 92
	// The margins around the ring leave room for the nodes and their captions.
	marginX = 58
	marginY = 48
	// flatHalfHeight is half the height of a graph of up to two nodes, which lie side by side.
	flatHalfHeight = 66

	maxLabelRunes = 7
	// The distances from a node's centre to the baseline of its caption.
	captionBelow = nodeRadius + 15
	captionAbove = -nodeRadius - 6

	firstBend   = 26
	furtherBend = 36
	// arrowBarb is a rear corner of an arrowhead, relative to its tip. The curve ends arrowInset before the tip.
	arrowBarb  = 11 + 5i
	arrowInset = 8
)

func newGraph(names []string) *graph {
	g := &graph{pairs: map[[2]int]int{}}
	radius := max(minRingRadius, nodeRadius*float64(len(names)))
	height := radius + marginY
	if len(names) <= 2 {
		height = flatHalfHeight
	}
	g.ViewBox = fmt.Sprintf("%.0f %.0f %.0f %.0f", -radius-marginX, -height, 2*(radius+marginX), 2*height)
	for i, name := range names {
		centre := cmplx.Rect(radius, math.Pi+2*math.Pi*float64(i)/float64(len(names)))
		n := node{X: int(real(centre)), Y: int(imag(centre)), Name: name, Label: name, CaptionShift: captionBelow}
		if letters := []rune(name); len(letters) > maxLabelRunes {
			n.Label = string(letters[:3]) + "…" + string(letters[len(letters)-3:])
		}
		if n.Y < -1 {
			n.CaptionShift = captionAbove
		}
		g.centres = append(g.centres, centre)
		g.Nodes = append(g.Nodes, n)
	}
	return g
}

// connect draws an arrow as a quadratic Bézier curve. Each further arrow between the same nodes bends a little more.
func (g *graph) connect(from, to int, label, class string) {
	a, b := g.centres[from], g.centres[to]
	unit := func(z complex128) complex128 { return z / complex(cmplx.Abs(z), 0) }
	bend := complex(firstBend+furtherBend*float64(g.pairs[[2]int{from, to}]), 0)
	g.pairs[[2]int{from, to}]++
	control := (a+b)/2 - 1i*unit(b-a)*bend
	start := a + unit(control-a)*nodeRadius
	back := unit(control - b) // the direction from the tip back along the arrow
	tip := b + back*(nodeRadius+1)
	middle := (start + 2*control + tip) / 4
	at := func(z complex128) string { return fmt.Sprintf("%.0f %.0f", real(z), imag(z)) }
	g.Arrows = append(g.Arrows, arrow{
		Curve: "M" + at(start) + "Q" + at(control) + " " + at(tip+arrowInset*back),
		Head:  "M" + at(tip) + "L" + at(tip+back*arrowBarb) + "L" + at(tip+back*cmplx.Conj(arrowBarb)) + "Z",
		X:     int(real(middle)), Y: int(imag(middle)), Label: label, Class: class,
	})
}

// Graph draws the cycle.
func (c cycle) Graph() *graph {
	names := make([]string, len(c.Txns))
	for i, t := range c.Txns {
		names[i] = t.Name()
	}
	g := newGraph(names)
	for i, link := range c.Links {
		g.connect(i, (i+1)%len(names), link, link)
	}
	return g
}

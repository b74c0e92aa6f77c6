package report

import (
	"fmt"
	"math"
	"math/cmplx"
)

// graph is a drawing of nodes on a ring, with bent arrows between them. Points are complex numbers.
type graph struct {
	ViewBox string
	Nodes   []node
	Arrows  []arrow

	centres []complex128
	pairs   map[[2]int]int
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

const nodeRadius = 24

func newGraph(names []string) *graph {
	g := &graph{pairs: map[[2]int]int{}}
	radius := max(92, 24*float64(len(names)))
	height := radius + 48
	if len(names) <= 2 {
		height = 66
	}
	g.ViewBox = fmt.Sprintf("%.0f %.0f %.0f %.0f", -radius-58, -height, 2*radius+116, 2*height)
	for i, name := range names {
		centre := cmplx.Rect(radius, math.Pi+2*math.Pi*float64(i)/float64(len(names)))
		n := node{X: int(real(centre)), Y: int(imag(centre)), Name: name, Label: name, CaptionShift: nodeRadius + 15}
		if letters := []rune(name); len(letters) > 7 {
			n.Label = string(letters[:3]) + "…" + string(letters[len(letters)-3:])
		}
		if n.Y < -1 {
			n.CaptionShift = -nodeRadius - 6
		}
		g.centres, g.Nodes = append(g.centres, centre), append(g.Nodes, n)
	}
	return g
}

// connect bends each further arrow between the same nodes a little more.
func (g *graph) connect(from, to int, label, class string) {
	a, b := g.centres[from], g.centres[to]
	unit := func(z complex128) complex128 { return z / complex(cmplx.Abs(z), 0) }
	bend := complex(26+36*float64(g.pairs[[2]int{from, to}]), 0)
	g.pairs[[2]int{from, to}]++
	control := (a+b)/2 - 1i*unit(b-a)*bend
	start, back := a+unit(control-a)*nodeRadius, unit(control-b)
	tip := b + back*(nodeRadius+1)
	middle := (start + 2*control + tip) / 4
	at := func(z complex128) string { return fmt.Sprintf("%.0f %.0f", real(z), imag(z)) }
	g.Arrows = append(g.Arrows, arrow{
		Curve: "M" + at(start) + "Q" + at(control) + " " + at(tip+8*back),
		Head:  "M" + at(tip) + "L" + at(tip+back*(11+5i)) + "L" + at(tip+back*(11-5i)) + "Z",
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

package operator

import (
	"time"

	"github.com/txdb/txdb/planner/plan"
)

// Measure is what a node did, summed over its runs. Time excludes what its parents did meanwhile.
type Measure struct {
	Runs, Rows int64
	Time       time.Duration
}

// measured calls build, and wraps both its emit and its result to count rows and time if the program measures.
func (p *Program) measured(node plan.Node, emit step, build func(step) step) step {
	if p.Measures == nil {
		return build(emit)
	}
	if p.Measures[node] == nil {
		p.Measures[node] = &Measure{}
	}
	m := p.Measures[node]
	var resumed time.Time
	run := build(func() error {
		m.Rows++
		m.Time += time.Since(resumed)
		defer func() { resumed = time.Now() }()
		return emit()
	})
	return func() error {
		m.Runs++
		resumed = time.Now()
		defer func() { m.Time += time.Since(resumed) }()
		return run()
	}
}

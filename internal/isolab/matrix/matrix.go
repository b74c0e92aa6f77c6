// Package matrix plays a scenario for each anomaly at each isolation level, and
// says what became of it. It is internal to txdb.
package matrix

import (
	"context"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// The results of a cell. A single variant is never Some.
const (
	Prevented = "prevented"
	Occurs    = "occurs"
	Some      = "some"
)

// What can prevent an anomaly, from the cheapest.
const (
	BySnapshot = "snapshot"
	ByWait     = "wait"
	ByAbort    = "abort"
)

// Matrix has a row of cells for each level.
type Matrix struct {
	Levels    []level.Level
	Anomalies []Anomaly
	Cells     [][]Cell
}

// Cell is what one level does about one anomaly.
type Cell struct {
	Anomaly
	Level  level.Level
	Result string
	By     string // the dearest means by which a variant was prevented
	Plays  []Play // by variant
}

// Play is a run of one variant.
type Play struct {
	Variant
	Scenario    *Scenario
	Trace       *play.Trace
	Record      *inspect.Record // nil unless asked for
	Result, By  string
	Explanation string
}

// Options says what to play.
type Options struct {
	Levels    []level.Level
	Anomalies []Anomaly
	// Inspect also records versions, locks and dependencies.
	Inspect bool
	// Progress is called after each cell, from several goroutines.
	Progress func(Cell)
}

// Run fills the matrix.
func Run(ctx context.Context, server *target.Target, options Options) (*Matrix, error) {
	m := &Matrix{options.Levels, options.Anomalies, make([][]Cell, len(options.Levels))}
	return m, server.AtEach(ctx, m.Levels, func(ctx context.Context, row int, box *target.Sandbox) error {
		for _, anomaly := range m.Anomalies {
			cell := Cell{Anomaly: anomaly, Level: box.Level}
			for _, variant := range anomaly.Variants {
				p, err := playVariant(ctx, box, variant, options.Inspect)
				if err != nil {
					return fmt.Errorf("%s at %s: %w", anomaly.Key, box.Level, err)
				}
				cell.add(p)
			}
			m.Cells[row] = append(m.Cells[row], cell)
			options.Progress(cell)
		}
		return nil
	})
}

func (c *Cell) add(p Play) {
	c.Plays = append(c.Plays, p)
	if c.Result == "" {
		c.Result = p.Result
	} else if c.Result != p.Result {
		c.Result = Some
	}
	if means := []string{"", BySnapshot, ByWait, ByAbort}; slices.Index(means, p.By) > slices.Index(means, c.By) {
		c.By = p.By
	}
}

// Telling returns the first variant that occurs, or else the first.
func (c Cell) Telling() Play {
	return c.Plays[max(0, slices.IndexFunc(c.Plays, func(p Play) bool { return p.Result == Occurs }))]
}

func playVariant(ctx context.Context, box *target.Sandbox, variant Variant, inspecting bool) (p Play, err error) {
	p.Variant = variant
	p.Scenario, err = variant.Load(box.Dialect)
	if err != nil {
		return p, err
	}
	player := play.New(box, p.Scenario.Spec, box.QuickDeadlocks)
	defer player.Close()
	script := play.Script{Moves: p.Scenario.Permutations[0], Tables: true}
	if inspecting {
		p.Trace, p.Record, err = inspect.Play(ctx, player, script)
	} else {
		p.Trace, err = player.Play(ctx, script)
	}
	if err != nil {
		return p, err
	}
	// A statement that the server cannot run must not pass for prevention.
	for _, a := range p.Trace.Actions {
		if a.Error != nil && !target.Contended(a.Error.Code) && a.Error.Code != play.InFailedTransaction {
			return p, player.Mistake(a.Block, a.Error)
		}
	}
	p.judge()
	return p, nil
}

// judge looks for the first condition of the witness that fails, and puts that
// down to what had happened by then.
func (p *Play) judge() {
	trace := p.Trace
	for _, event := range trace.Events {
		if a := event.Action; event.Kind != play.Waits {
			answer := "an error"
			if a.Error == nil {
				answer = play.Summary(a.Results[len(a.Results)-1])
			}
			if p.refutes(a.Name, "returned", answer, event.Moment) {
				return
			}
		}
	}
	for _, table := range trace.Tables {
		if p.refutes(table.Name, "ended up with", play.Summary(table.Result), trace.Moments()) {
			return
		}
	}
	p.Result, p.Explanation = Occurs, p.Scenario.Meaning
}

func (p *Play) refutes(subject, verb, actual string, moment int) bool {
	i := slices.IndexFunc(p.Scenario.Witness, func(condition [2]string) bool { return condition[0] == subject })
	if i < 0 || p.Scenario.Witness[i][1] == actual {
		return false
	}
	p.Result = Prevented
	instead := fmt.Sprintf("%s %s %s and not %s", subject, verb, actual, p.Scenario.Witness[i][1])
	var wait *play.Action
	for _, e := range p.Trace.Events {
		switch a := e.Action; {
		case e.Moment > moment:
		case e.Kind == play.Waits:
			wait = a
		case a.Error != nil:
			p.By, p.Explanation = ByAbort, fmt.Sprintf("An abort stopped it: %s, and can be retried.", p.Trace.DescribeFailure(a))
			return true
		}
	}
	if wait != nil {
		p.By, p.Explanation = ByWait, fmt.Sprintf("A lock stopped it: %s, so %s.", p.Trace.DescribeWait(wait), instead)
	} else {
		p.By, p.Explanation = BySnapshot, fmt.Sprintf("A snapshot stopped it, without a wait: %s.", instead)
	}
	return true
}

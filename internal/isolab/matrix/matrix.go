// Package matrix plays a scenario for each anomaly at each isolation level, and
// reports whether the anomaly occurred or what prevented it. The scenarios are spec
// files under scenarios/, and Run plays them. It is internal to txdb.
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
	By     string // the most expensive means by which a variant was prevented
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
	return m, server.ForEachLevel(ctx, m.Levels, func(ctx context.Context, row int, box *target.Sandbox) error {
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

// Representative returns the first variant that occurs, or else the first.
func (c Cell) Representative() Play {
	return c.Plays[max(0, slices.IndexFunc(c.Plays, func(p Play) bool { return p.Result == Occurs }))]
}

func playVariant(ctx context.Context, box *target.Sandbox, variant Variant, inspecting bool) (p Play, err error) {
	p.Variant = variant
	p.Scenario, err = variant.Load(box.Dialect)
	if err != nil {
		return p, err
	}
	player := play.New(box, p.Scenario.Spec, box.QuickDeadlocks)
	defer player.Close(ctx)
	script := play.Script{Moves: p.Scenario.Permutations[0], Tables: true}
	if inspecting {
		p.Trace, p.Record, err = inspect.Play(ctx, player, script, inspect.Options{})
	} else {
		p.Trace, err = player.Play(ctx, script)
	}
	if err != nil {
		return p, err
	}
	// A statement that the server cannot run must not pass for prevention.
	for _, a := range p.Trace.Actions {
		if a.Error != nil && !target.IsConflict(a.Error.Code) && a.Error.Code != play.InFailedTransaction {
			return p, play.SpecError(a.Block, a.Error)
		}
	}
	p.judge()
	return p, nil
}

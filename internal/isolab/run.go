package isolab

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// maxUnlisted is the most interleavings that Run plays for a spec that lists no permutation.
	maxUnlisted = 10_000
	// An HTML report shows versions, locks and a graph for the first maxInspected permutations,
	// if they have at most maxInspectedSteps steps.
	maxInspected      = 50
	maxInspectedSteps = 200
)

// Run plays the given permutations of a spec, or else its own, or else all that are feasible.
func (l *Lab) Run(ctx context.Context, path string, permutations []string) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		file, err := l.readSpec(path)
		if err != nil {
			return nil, err
		}
		if err := choosePermutations(file, permutations); err != nil {
			// A counter-example may name the steps that explore adds.
			file = file.WithCommitSteps()
			if permutations == nil || choosePermutations(file, permutations) != nil {
				return nil, err
			}
		}
		at, err := c.oneLevel("")
		if err != nil {
			return nil, err
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		var runs []*explore.Example
		err = c.server.WithSandbox(ctx, at, func(box *target.Sandbox) (err error) {
			runs, err = c.playAll(ctx, play.New(box, file))
			return err
		})
		if runs == nil {
			return nil, err
		}
		return report.Run(c.source, file, at, runs), err
	})
}

// choosePermutations replaces the spec's permutations with those of --permutation, if there are any.
func choosePermutations(file *spec.Spec, texts []string) error {
	if texts != nil {
		file.Permutations = nil
	}
	for _, text := range texts {
		permutation, err := file.ParsePermutation("--permutation", text)
		if err != nil {
			return err
		}
		file.Permutations = append(file.Permutations, permutation)
	}
	if count := file.Interleavings(); file.Permutations == nil && count.Cmp(big.NewInt(maxUnlisted)) > 0 {
		return fmt.Errorf("%s lists no permutation, and its %v interleavings are more than the %d that run shows: "+
			`add a permutation, or use "txdb lab explore"`, file.Path, count, maxUnlisted)
	}
	return nil
}

// playAll plays the spec's permutations, or every feasible interleaving if it has none.
// After an error it returns the runs that were complete.
func (c *command) playAll(ctx context.Context, player *play.Player) (runs []*explore.Example, err error) {
	judge, err := explore.NewJudge(ctx, player)
	if err != nil {
		return nil, err
	}
	listed := player.Spec.Permutations
	var tree play.Tree
	for listed == nil && !tree.Exhausted() || len(runs) < len(listed) {
		script := play.Script{Tables: true}
		if listed != nil {
			script.Moves = listed[len(runs)]
			c.status.Update("Playing permutation %d of %d", len(runs)+1, len(listed))
		} else {
			script = tree.Next(player.Spec, script)
			c.status.Update("Playing interleaving %d", len(runs)+1)
		}
		var trace *play.Trace
		var record *inspect.Record
		if c.wants(report.HTML) && len(runs) < maxInspected && len(script.Moves) <= maxInspectedSteps {
			trace, record, err = playInspected(ctx, player, script)
		} else {
			trace, err = player.Play(ctx, script)
		}
		if err != nil {
			return runs, err
		}
		run, err := judge.Judge(ctx, trace, record)
		if err != nil {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// playInspected runs a script under inspection. If its steps use variables, it takes a second run to follow the queries that they send.
func playInspected(ctx context.Context, player *play.Player, script play.Script) (*play.Trace, *inspect.Record, error) {
	trace, record, err := inspect.Play(ctx, player, script, inspect.Options{})
	if err != nil || !slices.ContainsFunc(trace.Actions, func(a *play.Action) bool { return a.Sources != nil }) {
		return trace, record, err
	}
	again := play.Script{Moves: trace.Permutation, Tables: true}
	return inspect.Play(ctx, player, again, inspect.Options{Statements: trace.Statements()})
}

package isolab

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync/atomic"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/inspect"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/matrix"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/report"
	"github.com/txdb/txdb/internal/isolab/serial"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

const (
	// maxUnlisted is the most interleavings that Run plays for a spec that lists none.
	maxUnlisted = 10_000
	// maxInspected is how many permutations get versions, locks and a graph in HTML, and maxInspectedSteps how long they may be.
	maxInspected, maxInspectedSteps = 50, 200
)

// Matrix plays every anomaly at every level.
func (l *Lab) Matrix(ctx context.Context) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		var done atomic.Int32
		m, err := matrix.Run(ctx, s.server, matrix.Options{
			Levels: s.levels, Anomalies: matrix.Anomalies, Inspect: l.wants(report.HTML),
			Progress: func(matrix.Cell) {
				s.status.Update("Playing cell %d of %d", done.Add(1), len(s.levels)*len(matrix.Anomalies))
			},
		})
		if err != nil {
			return nil, err
		}
		return report.Matrix(s.source, m), nil
	})
}

// Show plays one anomaly at one level.
func (l *Lab) Show(ctx context.Context, name string) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		anomaly, err := matrix.Find(name)
		if err != nil {
			return nil, err
		}
		at, err := s.oneLevel(level.ReadCommitted)
		if err != nil {
			return nil, err
		}
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		m, err := matrix.Run(ctx, s.server, matrix.Options{
			Levels: []level.Level{at}, Anomalies: []matrix.Anomaly{anomaly}, Inspect: true, Progress: func(matrix.Cell) {},
		})
		if err != nil {
			return nil, err
		}
		return report.Show(s.source, m.Cells[0][0]), nil
	})
}

// Run plays the given permutations of a spec, or else its own, or else all that are feasible.
func (l *Lab) Run(ctx context.Context, path string, permutations []string) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		file, err := l.readSpec(path)
		if err != nil {
			return nil, err
		}
		if err := choosePermutations(file, permutations); err != nil {
			return nil, err
		}
		at, err := s.oneLevel("")
		if err != nil {
			return nil, err
		}
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		var runs []*explore.Example
		err = s.server.With(ctx, at, func(box *target.Sandbox) (err error) {
			runs, err = s.playAll(ctx, play.New(box, file))
			return err
		})
		if runs == nil {
			return nil, err
		}
		return report.Run(s.source, file, at, runs), err
	})
}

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
		return fmt.Errorf("%s lists no permutation, and its %v interleavings are more than the %d that run shows: add a permutation, or use \"txdb lab explore\"",
			file.Path, count, maxUnlisted)
	}
	return nil
}

// playAll returns, after an error, the runs that were complete.
func (s *session) playAll(ctx context.Context, player *play.Player) (runs []*explore.Example, err error) {
	judge, listed := serial.NewJudge(player), player.Spec.Permutations
	var tree play.Tree
	for listed == nil && !tree.Exhausted() || len(runs) < len(listed) {
		run, script := &explore.Example{}, play.Script{Tables: true}
		if listed != nil {
			script.Moves = listed[len(runs)]
			s.status.Update("Playing permutation %d of %d", len(runs)+1, len(listed))
		} else {
			script = tree.Next(player.Spec, script)
			s.status.Update("Playing interleaving %d", len(runs)+1)
		}
		if s.wants(report.HTML) && len(runs) < maxInspected && len(script.Moves) <= maxInspectedSteps {
			run.Trace, run.Record, err = inspect.Play(ctx, player, script)
		} else {
			run.Trace, err = player.Play(ctx, script)
		}
		if err != nil {
			return runs, err
		}
		run.Account, err = judge.Account(ctx, run.Trace)
		if err != nil {
			return runs, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// Explore finds the levels at which a spec is safe. A level that the user chose must be.
func (l *Lab) Explore(ctx context.Context, path string, options explore.Options) error {
	return l.with(ctx, func(s *session) (*report.Report, error) {
		if options.Limit < 1 {
			return nil, errors.New("--limit must be at least 1")
		}
		file, err := l.readSpec(path)
		if err != nil {
			return nil, err
		}
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		most := big.NewInt(int64(options.Limit))
		if all := file.Interleavings(); all.Cmp(most) < 0 {
			most = all
		}
		var done atomic.Int64
		options.Levels, options.Progress = s.levels, func() {
			s.status.Update("Exploring: %d of at most %d runs", done.Add(1), most.Int64()*int64(len(s.levels)))
		}
		result, err := explore.Run(ctx, s.server, file, options)
		if err != nil {
			return nil, err
		}
		var unsafe []level.Level
		for _, finding := range result.Findings {
			if s.chosen != nil && !finding.Safe() {
				unsafe = append(unsafe, finding.Level)
			}
		}
		if unsafe != nil {
			err = &Violation{fmt.Sprintf("%s is unsafe at %s", path, level.Join(unsafe))}
		}
		return report.Explore(s.source, result), err
	})
}

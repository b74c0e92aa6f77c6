package isolab

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
)

// Explore finds the levels at which a spec is safe. It fails unless each level that the user chose is safe.
func (l *Lab) Explore(ctx context.Context, path string, options explore.Options) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		if options.Limit < 1 {
			return nil, errLimit
		}
		file, err := l.readSpec(path)
		if err != nil {
			return nil, err
		}
		file = file.WithCommitSteps()
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		var done atomic.Int64
		options.Levels = c.levels
		options.Progress = func() {
			c.status.Update("Exploring: %d runs", done.Add(1))
		}
		result, err := explore.Run(ctx, c.server, file, options)
		if err != nil {
			return nil, err
		}
		if c.chosen != nil {
			err = objection(path, result)
		}
		return report.Explore(c.source, result), err
	})
}

// objection returns a Violation if a level is unsafe, or else errInconclusive if one is not known to be safe.
func objection(path string, result *explore.Report) error {
	levels := map[explore.Verdict][]level.Level{}
	for _, finding := range result.Findings {
		levels[finding.Verdict()] = append(levels[finding.Verdict()], finding.Level)
	}
	if unsafe := levels[explore.Unsafe]; unsafe != nil {
		return &Violation{fmt.Sprintf("%s is unsafe at %s", path, level.Join(unsafe))}
	}
	if open := levels[explore.Inconclusive]; open != nil {
		return fmt.Errorf("%w at %s: not every interleaving was run", errInconclusive, level.Join(open))
	}
	return nil
}

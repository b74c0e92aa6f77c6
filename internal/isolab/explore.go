package isolab

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync/atomic"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
)

// Explore finds the levels at which a spec is safe. It returns a Violation if a level that the user chose is unsafe.
func (l *Lab) Explore(ctx context.Context, path string, options explore.Options) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		if options.Limit < 1 {
			return nil, errors.New("--limit must be at least 1")
		}
		file, err := l.readSpec(path)
		if err != nil {
			return nil, err
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		most := big.NewInt(int64(options.Limit))
		if all := file.Interleavings(); all.Cmp(most) < 0 {
			most = all
		}
		var done atomic.Int64
		options.Levels = c.levels
		options.Progress = func() {
			c.status.Update("Exploring: %d of at most %d runs", done.Add(1), most.Int64()*int64(len(c.levels)))
		}
		result, err := explore.Run(ctx, c.server, file, options)
		if err != nil {
			return nil, err
		}
		var unsafe []level.Level
		for _, finding := range result.Findings {
			if c.chosen != nil && !finding.Safe() {
				unsafe = append(unsafe, finding.Level)
			}
		}
		if unsafe != nil {
			err = &Violation{fmt.Sprintf("%s is unsafe at %s", path, level.Join(unsafe))}
		}
		return report.Explore(c.source, result), err
	})
}

package isolab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/report"
)

// Cost measures the levels. After an interrupt it reports the points that are complete.
func (l *Lab) Cost(ctx context.Context, options cost.Options) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		switch {
		case options.Clients < 1 || options.Clients > maxClients:
			return nil, fmt.Errorf("--clients must be from 1 to %d", maxClients)
		case len(options.Rows) == 0 || slices.Min(options.Rows) < 1 || slices.Max(options.Rows) > maxRows:
			return nil, fmt.Errorf("each of --rows must be from 1 to %d", maxRows)
		case options.Duration <= 0:
			return nil, errors.New("--duration must be above zero")
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		started := 0
		options.Levels = c.levels
		options.Progress = func(at level.Level, rows int) {
			started++
			c.status.Update("Measuring %d of %d: %s on %d rows", started, len(c.levels)*len(options.Rows), at, rows)
		}
		result, err := cost.Run(ctx, c.server, options)
		if len(result.Points) == 0 {
			return nil, err
		}
		return report.Cost(c.source, result), err
	})
}

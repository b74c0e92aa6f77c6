package isolab

import (
	"context"
	"sync/atomic"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/matrix"
	"github.com/txdb/txdb/internal/isolab/report"
)

// Matrix plays every anomaly at every level.
func (l *Lab) Matrix(ctx context.Context) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		var done atomic.Int32
		m, err := matrix.Run(ctx, c.server, matrix.Options{
			Levels: c.levels, Anomalies: matrix.Anomalies, Inspect: l.wants(report.HTML),
			Progress: func(matrix.Cell) {
				c.status.Update("Playing cell %d of %d", done.Add(1), len(c.levels)*len(matrix.Anomalies))
			},
		})
		if err != nil {
			return nil, err
		}
		return report.Matrix(c.source, m), nil
	})
}

// Show plays one anomaly at one level.
func (l *Lab) Show(ctx context.Context, name string) error {
	return l.execute(ctx, func(c *command) (*report.Report, error) {
		anomaly, err := matrix.Find(name)
		if err != nil {
			return nil, err
		}
		at, err := c.oneLevel(level.ReadCommitted)
		if err != nil {
			return nil, err
		}
		if err := c.connect(ctx); err != nil {
			return nil, err
		}
		m, err := matrix.Run(ctx, c.server, matrix.Options{
			Levels: []level.Level{at}, Anomalies: []matrix.Anomaly{anomaly}, Inspect: true, Progress: func(matrix.Cell) {},
		})
		if err != nil {
			return nil, err
		}
		return report.Show(c.source, m.Cells[0][0]), nil
	})
}

package harness

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// pulses is enough rows for every shard to hold some of each node's.
const pulses = 64

// CreatePulse makes the table that TimeToCommit writes.
func (c *Cluster) CreatePulse(ctx context.Context) error {
	return Exec(ctx, c.URL("postgres"), "CREATE TABLE pulse (id int, node text, beats int, PRIMARY KEY (id, node))")
}

// TimeToCommit returns how long it takes until each of the nodes has committed a write to all shards for a new connection.
func TimeToCommit(ctx context.Context, nodes []*Node) (time.Duration, error) {
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		write := fmt.Sprintf(`INSERT INTO pulse SELECT id, '%s', 1 FROM generate_series(1, %d) id
			ON CONFLICT (id, node) DO UPDATE SET beats = pulse.beats + 1`, node.Name, pulses)
		group.Go(func() error {
			if err := Await(ctx, func(ctx context.Context) error { return Exec(ctx, node.URL("postgres"), write) }); err != nil {
				return fmt.Errorf("%s does not commit: %w", node.Name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return time.Since(start), err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// outage is a way to lose a node, and to get it back.
type outage struct {
	name  string
	begin func(*harness.Node) error
	end   func(*harness.Node, context.Context) error
}

var outages = []outage{
	{"kill", (*harness.Node).Kill, (*harness.Node).Start},
	{"pause", (*harness.Node).Pause, func(n *harness.Node, _ context.Context) error { return n.Resume() }},
}

// failover times an otherwise idle cluster from the loss of a node until both others have committed on all of three shards.
func (b *bench) failover(ctx context.Context) (string, error) {
	table := "seconds to fail over\tof\tmedian\tworst\ttarget\n"
	err := b.withCluster(ctx, 3, func(c *harness.Cluster, _ *harness.Node) error {
		if err := c.CreatePulse(ctx); err != nil {
			return err
		}
		for _, o := range outages {
			for _, victim := range []string{"the arbiter", "another node"} {
				seconds := make([]float64, b.rounds)
				for round := range seconds {
					node, err := c.Leader(ctx)
					if err != nil {
						return err
					}
					if victim != "the arbiter" {
						node = c.Others(node)[round%2]
					}
					seconds[round], err = o.seconds(ctx, c, node)
					if err != nil {
						return err
					}
				}
				table += fmt.Sprintf("%s\t%s\t%.2f\t%.2f\t5\n", o.name, victim, median(seconds), slices.Max(seconds))
			}
		}
		return nil
	})
	return table, err
}

// seconds times one failover, and leaves the cluster whole again.
func (o outage) seconds(ctx context.Context, c *harness.Cluster, victim *harness.Node) (float64, error) {
	if err := o.begin(victim); err != nil {
		return 0, err
	}
	took, err := harness.TimeToCommit(ctx, c.Others(victim))
	if err := errors.Join(err, o.end(victim, ctx)); err != nil {
		return 0, err
	}
	return took.Seconds(), c.AwaitReady(ctx)
}

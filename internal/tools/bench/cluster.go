package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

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

// leaderLimit finds how many transactions the SQL leader, which runs them all, can take. Clients come
// through a gateway, as most do in a large cluster. The nodes share this machine's processors, so
// besides the rate it gives the rate that the SQL leader's CPU time would allow on a core of its own.
func (b *bench) leaderLimit(ctx context.Context) (string, error) {
	table := "through a gateway\tper second\tarbiter's CPU µs each\tother nodes' µs\tlimit per second and arbiter's core\n"
	err := b.withCluster(ctx, 3, func(c *harness.Cluster, leader *harness.Node) error {
		others := c.Others(leader)
		update := filepath.Join(c.Dir, "update.sql")
		script := "\\set aid random(1, 100000 * :scale)\nUPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;\n"
		if err := os.WriteFile(update, []byte(script), 0o600); err != nil {
			return err
		}
		if _, err := b.load(ctx, workload{scale: 10}, &leader.Server); err != nil {
			return err
		}
		for _, load := range [][]string{{"point select", "-S"}, {"one-row update", "-s", "10", "-f", update}, {"TPC-B"}} {
			args := append(load[1:], "-n", "-M", "prepared", "-c", strconv.Itoa(b.clients), "-j", "2", "-T", strconv.Itoa(b.seconds))
			var rates, leaderCPU, othersCPU []float64 // the CPU times are in microseconds a transaction
			for range b.rounds {
				leaderBefore := cpuSeconds(leader.PID())
				othersBefore := cpuSeconds(others[0].PID(), others[1].PID())
				result, err := b.postgres.Pgbench(ctx, &others[0].Server, "", args...)
				if err != nil || result.Transactions == 0 {
					return errors.Join(fmt.Errorf("%s did not run", load[0]), err)
				}
				micros := 1e6 / float64(result.Transactions)
				rates = append(rates, result.PerSecond)
				leaderCPU = append(leaderCPU, (cpuSeconds(leader.PID())-leaderBefore)*micros)
				othersCPU = append(othersCPU, (cpuSeconds(others[0].PID(), others[1].PID())-othersBefore)*micros)
			}
			table += fmt.Sprintf("%s\t%.0f\t%.1f\t%.1f\t%.0f\n", load[0],
				median(rates), median(leaderCPU), median(othersCPU), 1e6/median(leaderCPU))
		}
		now, err := c.Leader(ctx)
		if err == nil && now != leader {
			return errors.New("the arbiter moved while it was measured")
		}
		return err
	})
	return table, err
}

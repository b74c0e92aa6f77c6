package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	capacityShards = 18 // each size of cluster holds them evenly
	// clientsPerNode and the rates of capacityLoads leave the machine unsaturated.
	clientsPerNode = 4

	// The accounts of a branch share a shard.
	capacityTable = `CREATE TABLE accounts (branch int, id int, balance int NOT NULL, PRIMARY KEY (branch, id));
		INSERT INTO accounts SELECT b, i, 0 FROM generate_series(1, 1000) b, generate_series(1, 100) i`
	capacityRead = `\set branch random(1, 1000)
\set id random(1, 100)
SELECT balance FROM accounts WHERE branch = :branch AND id = :id;`
	// capacityTransfer pays to another branch in :across percent of its runs. It locks a low id first, so it never deadlocks.
	capacityTransfer = `\set source random(1, 1000)
\set target CASE WHEN random(1, 100) <= :across THEN random(1, 1000) ELSE :source END
\set payer random(1, 50)
\set payee random(51, 100)
BEGIN;
UPDATE accounts SET balance = balance - 1 WHERE branch = :source AND id = :payer;
UPDATE accounts SET balance = balance + 1 WHERE branch = :target AND id = :payee;
COMMIT;`
)

type capacityLoad struct {
	name, script string
	perSecond    int // on each node, since what a transaction costs depends on how often the node must wake
	across       int // percent
}

var capacityLoads = []capacityLoad{
	{name: "point read", script: capacityRead, perSecond: 500},
	{name: "transfer, 0% across", script: capacityTransfer, perSecond: 30},
	{name: "transfer, 10% across", script: capacityTransfer, perSecond: 30, across: 10},
	{name: "transfer, 100% across", script: capacityTransfer, perSecond: 30, across: 100},
}

// capacity measures transactions for each CPU second of the busiest node, less its idle cost. Unlike
// throughput, that shows on one machine what a cluster of many would carry.
func (b *bench) capacity(ctx context.Context) (string, error) {
	table := "capacity\tnodes\tper CPU second of the busiest\tCPU µs each, busiest\tSQL leader\tall nodes\t" +
		"messages each\tsyncs each\tmean ms\n"
	for _, nodes := range []int{3, 6, 9} {
		err := b.withDir(func(dir string) (err error) {
			c := &harness.Cluster{Binary: b.txdb, Dir: dir, Env: []string{"GOMAXPROCS=1"}, ServesMetrics: true}
			relays := &harness.Relays{Delay: b.delay}
			if b.delay > 0 {
				c.Network = relays
			}
			defer func() { err = errors.Join(err, c.Stop(), relays.Close()) }()
			if err := c.Start(ctx, nodes, capacityShards); err != nil {
				return err
			}
			rows, err := b.capacityRows(ctx, c)
			table += rows
			return err
		})
		if err != nil {
			return "", fmt.Errorf("%d nodes: %w", nodes, err)
		}
	}
	return table, nil
}

func (b *bench) capacityRows(ctx context.Context, c *harness.Cluster) (rows string, err error) {
	if err := harness.Exec(ctx, c.URL("postgres"), capacityTable); err != nil {
		return "", err
	}
	if _, _, err := b.runOnEveryNode(ctx, c, capacityLoads[0]); err != nil { // warms the caches
		return "", err
	}
	idle, err := usageDuring(ctx, c, func() error {
		time.Sleep(time.Duration(b.seconds) * time.Second)
		return nil
	})
	if err != nil {
		return "", err
	}
	for _, load := range capacityLoads {
		var transactions, meanMillis float64
		loaded, err := usageDuring(ctx, c, func() (err error) {
			transactions, meanMillis, err = b.runOnEveryNode(ctx, c, load)
			return err
		})
		if err != nil {
			return "", err
		}
		leader, err := c.Leader(ctx)
		if err != nil {
			return "", err
		}
		var busiest, ofLeader float64
		var total nodeUsage
		for i := range loaded {
			net := loaded[i].plus(idle[i], -loaded[i].seconds/idle[i].seconds)
			busiest = max(busiest, net.cpu)
			total = total.plus(net, 1)
			if c.Nodes[i] == leader {
				ofLeader = net.cpu
			}
		}
		microsEach := 1e6 / transactions
		rows += fmt.Sprintf("%s\t%d\t%.0f\t%.0f\t%.0f\t%.0f\t%.1f\t%.1f\t%.2f\n", load.name, len(c.Nodes), transactions/busiest,
			busiest*microsEach, ofLeader*microsEach, total.cpu*microsEach,
			total.messages/transactions, total.syncs/transactions, meanMillis)
	}
	return rows, nil
}

// runOnEveryNode gives each node an equal share of a load, and returns how many transactions ran and their mean latency.
func (b *bench) runOnEveryNode(ctx context.Context, c *harness.Cluster, load capacityLoad) (transactions, meanMillis float64, err error) {
	script := filepath.Join(c.Dir, "script.sql")
	if err := os.WriteFile(script, []byte(load.script), 0o600); err != nil {
		return 0, 0, err
	}
	args := []string{
		"-n", "-M", "prepared", "-f", script, "-D", "across=" + strconv.Itoa(load.across),
		"-c", strconv.Itoa(clientsPerNode), "-R", strconv.Itoa(load.perSecond), "-T", strconv.Itoa(b.seconds),
	}
	results := make([]harness.LoadResult, len(c.Nodes))
	var clients errgroup.Group
	for i, node := range c.Nodes {
		clients.Go(func() (err error) {
			results[i], err = b.postgres.Pgbench(ctx, &node.Server, "", args...)
			return err
		})
	}
	err = clients.Wait()
	var millis float64
	for _, result := range results {
		transactions += float64(result.Transactions)
		millis += float64(result.Transactions) * result.MeanMillis
	}
	return transactions, millis / transactions, err
}

// nodeUsage is what a node has spent in some time.
type nodeUsage struct{ seconds, cpu, messages, syncs float64 }

func (u nodeUsage) plus(other nodeUsage, times float64) nodeUsage {
	return nodeUsage{
		u.seconds + times*other.seconds, u.cpu + times*other.cpu, u.messages + times*other.messages, u.syncs + times*other.syncs,
	}
}

// usageDuring returns what each node spends while work runs.
func usageDuring(ctx context.Context, c *harness.Cluster, work func() error) ([]nodeUsage, error) {
	usage := make([]nodeUsage, len(c.Nodes))
	start := time.Now()
	addTotals := func(sign float64) error {
		for i, node := range c.Nodes {
			metrics, err := node.Metrics(ctx)
			if err != nil {
				return err
			}
			usage[i] = usage[i].plus(nodeUsage{
				seconds:  time.Since(start).Seconds(),
				cpu:      cpuSeconds(node.PID()),
				messages: metrics[`txdb_peer_messages_total{direction="sent"}`],
				syncs:    metrics["txdb_raft_log_syncs_total"],
			}, sign)
		}
		return nil
	}
	if err := addTotals(-1); err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	return usage, addTotals(1)
}

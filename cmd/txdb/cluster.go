package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/cluster"
)

const (
	progressEvery = 100 * time.Millisecond
	// lostAfter is how long a command goes on asking a cluster that gives only errors.
	lostAfter = 30 * time.Second
)

func clusterCommand() *cobra.Command {
	var dsn string
	var repair bool
	cmd := &cobra.Command{Use: "cluster", Short: "See and change a cluster"}
	cmd.PersistentFlags().StringVar(&dsn, "dsn", defaultDSN, "connection string of any node")
	add := func(use, short string, args int, run func(context.Context, []string) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args)}
		sub.RunE = func(sub *cobra.Command, args []string) error { return run(sub.Context(), args) }
		cmd.AddCommand(sub)
		return sub
	}
	add("status", "Print the nodes and the shards", 0, func(ctx context.Context, _ []string) error { return printStatus(ctx, dsn) })
	add("remove NODE", "Move a node's replicas to others and remove it; NODE is its number or peer address", 1,
		func(ctx context.Context, args []string) error { return removeNode(ctx, dsn, args[0]) })
	add("add-shard", "Add a shard, and move its share of the slots to it", 0, func(ctx context.Context, _ []string) error { return addShard(ctx, dsn) })
	add("verify", "Compare the replicas of every shard", 0, func(ctx context.Context, _ []string) error { return verify(ctx, dsn, repair) }).
		Flags().BoolVar(&repair, "repair", false, "rebuild each replica that differs from a majority")
	return cmd
}

func printStatus(ctx context.Context, dsn string) error {
	nodes, err := query(ctx, dsn, `SELECT node, peer_address, sql_address, state, CASE WHEN arbiter THEN 'arbiter' END, replicas, leaders FROM txdb_nodes ORDER BY node`)
	if err != nil {
		return err
	} else if len(nodes) == 0 {
		return errors.New("this server is one process, not a cluster")
	}
	shards, err := query(ctx, dsn, `SELECT shard, slots, state, leader, array_to_string(replicas, ','), applied FROM txdb_shards ORDER BY shard`)
	if err == nil {
		err = printTable("NODE PEER SQL STATE ROLE REPLICAS LEADERS", nodes)
	}
	if err != nil {
		return err
	}
	fmt.Println()
	return printTable("SHARD SLOTS STATE LEADER REPLICAS APPLIED", shards)
}

func removeNode(ctx context.Context, dsn, name string) error {
	started, err := query(ctx, dsn, "SELECT txdb_remove_node($1)", name)
	if err != nil {
		return err
	}
	node := started[0][0]
	fmt.Printf("Node %s is leaving. That goes on if this command is stopped.\n", node)
	if err := awaitNone(ctx, dsn, "SELECT FROM txdb_nodes WHERE node = $1", node); err != nil {
		return fmt.Errorf("cannot follow the removal; ask another node for the status: %w", err)
	}
	fmt.Printf("Node %s is removed.\n", node)
	return nil
}

func addShard(ctx context.Context, dsn string) error {
	started, err := query(ctx, dsn, "SELECT txdb_add_shard()")
	if err != nil {
		return err
	}
	shard := started[0][0]
	fmt.Printf("Shard %s is being filled. That goes on if this command is stopped.\n", shard)
	if err := awaitNone(ctx, dsn, "SELECT FROM txdb_shards WHERE state IN ($1, $2)", cluster.Filling, cluster.Purging); err != nil {
		return fmt.Errorf("cannot follow the new shard; ask another node for the status: %w", err)
	}
	fmt.Printf("Shard %s is added.\n", shard)
	return nil
}

// awaitNone repeats a query until it has no rows, also across a change of arbiter.
func awaitNone(ctx context.Context, dsn, sql string, args ...string) error {
	for answered := time.Now(); ; {
		rows, err := query(ctx, dsn, sql, args...)
		if err == nil && len(rows) > 0 {
			answered = time.Now()
		} else if err == nil || time.Since(answered) > lostAfter {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(progressEvery):
		}
	}
}

func verify(ctx context.Context, dsn string, repair bool) error {
	rows, err := query(ctx, dsn, "SELECT outcome, shard, node, entries, range, detail FROM txdb_verify($1)", fmt.Sprint(repair))
	if err == nil {
		err = printTable("OUTCOME SHARD NODE ENTRIES RANGE DETAIL", rows)
	}
	found := func(outcome string) bool {
		return slices.ContainsFunc(rows, func(row []string) bool { return row[0] == outcome })
	}
	switch {
	case err != nil:
		return err
	case found(cluster.Differs) && repair:
		return errors.New("replicas differ, and no majority says which is right")
	case found(cluster.Differs):
		return errors.New("replicas differ; --repair rebuilds those that a majority outvotes")
	case found(cluster.Unreachable):
		return errors.New("some replicas could not be compared")
	}
	return nil
}

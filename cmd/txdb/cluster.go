package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/cluster/verify"
)

const (
	progressInterval = 100 * time.Millisecond
	// giveUpAfter is how long a command goes on asking a cluster that gives only errors.
	giveUpAfter = 30 * time.Second
)

func clusterCommand() *cobra.Command {
	var dsn string
	var repair bool
	cmd := &cobra.Command{Use: "cluster", Short: "See and change a cluster"}
	cmd.PersistentFlags().StringVar(&dsn, "dsn", defaultDSN, "connection string of any node")
	statusCmd := &cobra.Command{
		Use:   "status",
		Short: "Print the nodes and the shards",
		Args:  cobra.ExactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return printStatus(cmd.Context(), dsn) },
	}
	removeCmd := &cobra.Command{
		Use:   "remove NODE",
		Short: "Move a node's replicas to others and remove it; NODE is its number or peer address",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return removeNode(cmd.Context(), dsn, args[0]) },
	}
	addShardCmd := &cobra.Command{
		Use:   "add-shard",
		Short: "Add a shard, and move its share of the slots to it",
		Args:  cobra.ExactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return addShard(cmd.Context(), dsn) },
	}
	removeShardCmd := &cobra.Command{
		Use:   "remove-shard [SHARD]",
		Short: "Move the last shard's slots to the others, and remove it",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return removeShard(cmd.Context(), dsn, args) },
	}
	verifyCmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare the replicas of every shard",
		Args:  cobra.ExactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return verifyReplicas(cmd.Context(), dsn, repair) },
	}
	verifyCmd.Flags().BoolVar(&repair, "repair", false, "rebuild each replica that differs from a majority")
	cmd.AddCommand(statusCmd, removeCmd, addShardCmd, removeShardCmd, verifyCmd)
	return cmd
}

func printStatus(ctx context.Context, dsn string) error {
	nodes, err := query(ctx, dsn, `
		SELECT node, peer_address, sql_address, state, CASE WHEN arbiter THEN 'arbiter' END, replicas, leaders
		FROM txdb_nodes ORDER BY node`)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("this server is one process, not a cluster")
	}
	shards, err := query(ctx, dsn, `
		SELECT shard, slots, state, leader, array_to_string(replicas, ','), applied
		FROM txdb_shards ORDER BY shard`)
	if err != nil {
		return err
	}
	if err := printTable("NODE PEER SQL STATE ROLE REPLICAS LEADERS", nodes); err != nil {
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
	if err := awaitNoRows(ctx, dsn, "SELECT FROM txdb_nodes WHERE node = $1", node); err != nil {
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
	unfinished := []string{cluster.Filling, cluster.Purging, cluster.Unavailable} // the last can hide the second
	if err := awaitNoRows(ctx, dsn, "SELECT FROM txdb_shards WHERE state IN ($1, $2, $3)", unfinished...); err != nil {
		return fmt.Errorf("cannot follow the new shard; ask another node for the status: %w", err)
	}
	fmt.Printf("Shard %s is added.\n", shard)
	return nil
}

func removeShard(ctx context.Context, dsn string, args []string) error {
	call := "SELECT txdb_remove_shard()"
	if len(args) > 0 {
		call = "SELECT txdb_remove_shard($1)"
	}
	started, err := query(ctx, dsn, call, args...)
	if err != nil {
		return err
	}
	shard := started[0][0]
	fmt.Printf("Shard %s is being emptied. That goes on if this command is stopped.\n", shard)
	if err := awaitNoRows(ctx, dsn, "SELECT FROM txdb_shards WHERE shard = $1 AND slots > 0", shard); err != nil {
		return fmt.Errorf("cannot follow the removal; ask another node for the status: %w", err)
	}
	fmt.Printf("Shard %s is removed.\n", shard)
	return nil
}

// awaitNoRows repeats a query until it returns no rows. It outlasts the errors of a change of SQL leader.
func awaitNoRows(ctx context.Context, dsn, sql string, args ...string) error {
	lastAnswer := time.Now()
	for {
		rows, err := query(ctx, dsn, sql, args...)
		switch {
		case err == nil && len(rows) == 0:
			return nil
		case err == nil:
			lastAnswer = time.Now()
		case time.Since(lastAnswer) > giveUpAfter:
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(progressInterval):
		}
	}
}

func verifyReplicas(ctx context.Context, dsn string, repair bool) error {
	rows, err := query(ctx, dsn, "SELECT outcome, shard, node, entries, range, detail FROM txdb_verify($1)", strconv.FormatBool(repair))
	if err != nil {
		return err
	}
	if err := printTable("OUTCOME SHARD NODE ENTRIES RANGE DETAIL", rows); err != nil {
		return err
	}
	found := func(outcome string) bool {
		return slices.ContainsFunc(rows, func(row []string) bool { return row[0] == outcome })
	}
	switch {
	case found(verify.Differs) && repair:
		return errors.New("replicas differ, and no majority says which is right")
	case found(verify.Differs):
		return errors.New("replicas differ; --repair rebuilds those that a majority outvotes")
	case found(verify.Unreachable):
		return errors.New("some replicas could not be compared")
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/check"
	"github.com/txdb/txdb/internal/progress"
	"github.com/txdb/txdb/storage"
)

func checkCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "check --data DIR",
		Short: "Verify the data directory of a stopped server or node",
		Long: "Verify checksums, every index against its rows, and that every key is on its shard.\n" +
			"The directory is recovered first, as by a start, but that of a cluster's node is left unchanged.\n" +
			"The exit status is 1 if anything is wrong.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return checkDirectory(cmd.Context(), dir) },
	}
	cmd.Flags().StringVar(&dir, "data", "./txdb-data", "data `directory`")
	return cmd
}

func checkDirectory(ctx context.Context, dir string) error {
	status := progress.New(os.Stderr)
	showProgress := func(doing string, rows int64) { status.Update("%s (%d rows so far)", doing, rows) }
	report, err := check.Directory(ctx, dir, showProgress)
	status.Clear()
	if report == nil {
		return err
	}
	if report.Node != nil {
		err = errors.Join(err, describeNode(report))
	}
	for _, index := range report.Outdated {
		fmt.Printf("%s follows other time zone or Unicode rules, and was not checked. The next start rebuilds it.\n", index)
	}
	for _, index := range report.Invalid {
		fmt.Printf("%s is invalid, and was not checked. No query reads it. Drop it or run REINDEX.\n", index)
	}
	for _, index := range report.Uncomputed {
		fmt.Printf("%s calls stored code, so its keys were not checked: only that its entries lead to rows.\n", index)
	}
	for _, problem := range report.Problems {
		fmt.Println(problem)
	}
	if report.Problems != nil {
		advice := "REINDEX mends an index; for anything else, restore a backup"
		if storage.IsNodeDirectory(dir) {
			advice = "REINDEX mends an index; for anything else, start the node with an empty directory if the others are sound"
		}
		err = errors.Join(err, fmt.Errorf("%s has %d problem(s). %s", dir, len(report.Problems), advice))
	}
	if err != nil {
		return interrupted(ctx, err)
	}
	fmt.Printf("%s is sound: %d shard(s), %d file(s), %d table(s), %d index(es), %d row(s).\n",
		dir, report.Shards, report.Files, report.Tables, report.Indexes, report.Rows)
	return nil
}

// describeNode says what a node holds, and what that left unchecked.
func describeNode(report *check.Report) error {
	node := report.Node
	if node.Number == 0 {
		fmt.Print("This is a node of a cluster, without its logs.\n\n")
	} else {
		fmt.Printf("This is node %d of a cluster.\n\n", node.Number)
	}
	if err := printShards(node.Shards); err != nil {
		return err
	}
	switch {
	case node.Shards[0].From == "":
		fmt.Println("It lacks shard 0, which has the catalog, so rows and indexes were not checked: only files and the place of each key.")
	case len(node.Missing()) > 0:
		fmt.Println("It lacks some shards, so its rows were checked, but not the indexes on them.")
	}
	if node.LeftOut > 0 {
		fmt.Printf("Rows were checked as of %s, which leaves out %d later version(s).\n", formatMoment(node.Complete), node.LeftOut)
	}
	for _, doubt := range report.Doubts {
		fmt.Printf("%s. The cause may be only that the replicas stopped at different points.\n", doubt)
	}
	return nil
}

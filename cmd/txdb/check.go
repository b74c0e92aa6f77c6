package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb/internal/check"
	"github.com/txdb/txdb/internal/progress"
)

func checkCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "check --data DIR",
		Short: "Verify the data directory of a stopped server",
		Long: "Verify checksums, every index against its rows, and that every key is on its shard.\n" +
			"The directory is recovered first, as by a start. The exit status is 1 if anything is wrong.",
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
		const advice = "REINDEX mends an index; for anything else, restore a backup"
		err = errors.Join(err, fmt.Errorf("%s has %d problem(s). %s", dir, len(report.Problems), advice))
	}
	if err != nil {
		return interrupted(ctx, err)
	}
	fmt.Printf("%s is sound: %d shard(s), %d file(s), %d table(s), %d index(es), %d row(s).\n",
		dir, report.Shards, report.Files, report.Tables, report.Indexes, report.Rows)
	return nil
}

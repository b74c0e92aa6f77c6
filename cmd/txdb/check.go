package main

import (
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
		Use: "check --data DIR", Short: "Verify the data directory of a stopped server", Args: cobra.NoArgs,
		Long: "Verify checksums, every index against its rows, and that every key is on its shard.\nThe directory is recovered first, as by a start. The exit status is 1 if anything is wrong.",
	}
	cmd.Flags().StringVar(&dir, "data", "./txdb-data", "data `directory`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status := progress.New(os.Stderr)
		report, err := check.Directory(cmd.Context(), dir, func(doing string, rows int64) { status.Update("%s (%d rows so far)", doing, rows) })
		status.Clear()
		if report == nil {
			return err
		}
		for _, index := range report.Outdated {
			fmt.Printf("%s follows other time zone or Unicode rules, and was not checked. The next start rebuilds it.\n", index)
		}
		for _, problem := range report.Problems {
			fmt.Println(problem)
		}
		if report.Problems != nil {
			err = errors.Join(err, fmt.Errorf("%s has %d problem(s). REINDEX mends an index; for anything else, restore a backup", dir, len(report.Problems)))
		}
		if err != nil {
			return interrupted(cmd.Context(), err)
		}
		fmt.Printf("%s is sound: %d shard(s), %d file(s), %d table(s), %d index(es), %d row(s).\n", dir, report.Shards, report.Files, report.Tables, report.Indexes, report.Rows)
		return nil
	}
	return cmd
}

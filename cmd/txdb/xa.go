package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/txdb/txdb"
)

func xaCommand() *cobra.Command {
	var dsn, dir string
	log := &cobra.Command{Use: "log", Short: "Print the prepare and decision log", Args: cobra.NoArgs}
	log.Flags().StringVar(&dsn, "dsn", defaultDSN, "connection string of a running server")
	log.Flags().StringVar(&dir, "data", "", "data `directory` of a stopped server; it is recovered first")
	log.MarkFlagsMutuallyExclusive("dsn", "data")
	log.RunE = func(cmd *cobra.Command, _ []string) error {
		if dir == "" {
			return printCommitLog(cmd.Context(), dsn)
		}
		// Starting a server would make a new database there.
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			return fmt.Errorf("%s is not a data directory", dir)
		}
		server, err := txdb.Start(txdb.Config{Dir: dir, Settings: map[string]string{"txdb.background_workers": "off"}})
		if err != nil {
			return err
		}
		return errors.Join(printCommitLog(cmd.Context(), server.URL()), server.Close())
	}
	cmd := &cobra.Command{Use: "xa", Short: "Inspect two-phase commits"}
	cmd.AddCommand(log)
	return cmd
}

func printCommitLog(ctx context.Context, dsn string) error {
	rows, err := query(ctx, dsn, "SELECT kind, shard, transaction, quote_literal(gid), time, detail FROM txdb_xa_log ORDER BY time")
	if err != nil {
		return err
	}
	return printTable("KIND SHARD TRANSACTION GID TIME DETAIL", rows)
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/txdb/txdb"
)

func xaCommand() *cobra.Command {
	var dsn, dir string
	log := &cobra.Command{Use: "log", Short: "Print the prepare and decision log", Args: cobra.NoArgs}
	log.Flags().StringVar(&dsn, "dsn", "postgres://postgres@127.0.0.1:5433/postgres?sslmode=disable", "connection string of a running server")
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
		server, err := txdb.Start(txdb.Config{Dir: dir})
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
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	result := conn.ExecParams(ctx, "SELECT kind, shard, transaction, quote_literal(gid), time, detail FROM txdb_xa_log ORDER BY time", nil, nil, nil, nil).Read()
	if err := errors.Join(result.Err, conn.Close(ctx)); err != nil {
		return err
	}
	text := "KIND\tSHARD\tTRANSACTION\tGID\tTIME\tDETAIL\n"
	for _, row := range result.Rows {
		text += string(bytes.Join(row, []byte("\t"))) + "\n"
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err = fmt.Fprint(table, text)
	return errors.Join(err, table.Flush())
}

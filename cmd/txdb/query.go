package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgconn"
)

const defaultDSN = "postgres://postgres@127.0.0.1:5433/postgres?sslmode=disable"

// query runs one statement on a connection of its own. NULL comes back as "".
func query(ctx context.Context, dsn, sql string, args ...string) (rows [][]string, err error) {
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return nil, err
	}
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	for _, cells := range result.Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		rows = append(rows, row)
	}
	return rows, errors.Join(result.Err, conn.Close(ctx))
}

// printTable aligns rows under headings, which are divided by spaces.
func printTable(headings string, rows [][]string) error {
	text := strings.ReplaceAll(headings, " ", "\t") + "\n"
	for _, row := range rows {
		text += strings.Join(row, "\t") + "\n"
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(table, text)
	return errors.Join(err, table.Flush())
}

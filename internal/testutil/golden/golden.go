// Package golden runs text scripts of SQL, with their expected output, on an embedded server.
//
// A script is a file in the calling package's testdata folder, in the format of
// github.com/cockroachdb/datadriven: a command, its SQL, a line "----", and the output.
//
//	query
//	SELECT 1, 'a'
//	----
//	1 | a
//
// Every script has the commands "exec", which prints nothing but an error, and "query", which
// prints rows. A package adds its own. After a deliberate change, write the new output with
//
//	go test ./planner/optimize -rewrite
//
// and read the diff.
package golden

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb"
)

// Command turns the SQL of one step of a script into its output. An error
// from the server becomes the output, and any other error fails the test.
type Command func(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error)

// Options says how to run a package's scripts.
type Options struct {
	Shards int
	// Setup names a file of SQL that runs before each script.
	Setup    string
	Commands map[string]Command
}

// Run runs each file testdata/*.txt as a subtest, on a server of its own.
func Run(t *testing.T, options Options) {
	commands := map[string]Command{"exec": Exec, "query": Query}
	maps.Copy(commands, options.Commands)
	scripts, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found no scripts in testdata: %v", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txt"), func(t *testing.T) {
			conn := connect(t, options)
			datadriven.RunTest(t, script, func(t *testing.T, step *datadriven.TestData) string {
				command := commands[step.Cmd]
				if command == nil {
					step.Fatalf(t, "unknown command %q", step.Cmd)
				}
				output, err := command(t.Context(), conn, step.Input)
				if serverError, ok := errors.AsType[*pgconn.PgError](err); ok {
					return formatError(serverError)
				}
				if err != nil {
					step.Fatalf(t, "%v", err)
				}
				return output
			})
		})
	}
}

// connect starts a server in memory, and returns a connection that has run the setup.
func connect(t *testing.T, options Options) *pgconn.PgConn {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := txdb.Start(txdb.Config{Memory: true, Shards: options.Shards})
	must(err)
	t.Cleanup(func() { must(server.Close()) })
	conn, err := pgconn.Connect(t.Context(), server.URL())
	must(err)
	t.Cleanup(func() { must(conn.Close(context.Background())) })
	if options.Setup != "" {
		setup, err := os.ReadFile(options.Setup)
		must(err)
		must(conn.Exec(t.Context(), string(setup)).Close())
	}
	return conn
}

func formatError(e *pgconn.PgError) string {
	text := fmt.Sprintf("ERROR %s: %s", e.Code, e.Message)
	if e.Position > 0 {
		text += fmt.Sprintf(" (at character %d)", e.Position)
	}
	return text
}

// Exec runs statements, and has no output.
func Exec(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	return "", conn.Exec(ctx, sql).Close()
}

// Query runs statements, and returns a line for each row of their results.
func Query(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	var output strings.Builder
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = string(value)
				if value == nil {
					values[i] = "NULL"
				}
			}
			output.WriteString(strings.Join(values, " | ") + "\n")
		}
	}
	return output.String(), nil
}

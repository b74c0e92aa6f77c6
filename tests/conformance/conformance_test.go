//go:build conformance

// Package conformance checks the txdb binary with outside suites and with
// PostgreSQL's own tools. "make conformance" runs it.
package conformance

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb/internal/testutil/harness"
)

var (
	binary   = flag.String("txdb", "", "the txdb binary")
	suites   = flag.String("suites", "", "directory that holds the outside suites")
	postgres = flag.String("postgres", "", "PostgreSQL's installation")
)

// onShards runs a test against a fresh server for each shard count.
func onShards(t *testing.T, counts []int, test func(*testing.T, *harness.Server)) {
	for _, shards := range counts {
		t.Run(fmt.Sprintf("shards=%d", shards), func(t *testing.T) {
			server, err := harness.StartTxdb(*binary, "--data", t.TempDir(), "--shards", strconv.Itoa(shards))
			if err != nil {
				t.Fatal(err)
			}
			defer func() {
				if err := server.Stop(); err != nil {
					t.Error(err)
				}
			}()
			test(t, server)
		})
	}
}

// execute runs one statement on a new connection and scans its row, if asked.
func execute(t *testing.T, server *harness.Server, sql string, into ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	if len(into) > 0 {
		err = conn.QueryRow(t.Context(), sql).Scan(into...)
	} else {
		_, err = conn.Exec(t.Context(), sql)
	}
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func TestSQLLogic(t *testing.T) {
	for _, shards := range []string{"1", "3"} {
		t.Run("shards="+shards, func(t *testing.T) { runSQLLogic(t, "--shards="+shards, ".") })
	}
}

// runSQLLogic runs files or directories of the suite on the server that a flag describes.
func runSQLLogic(t *testing.T, serverFlag string, paths ...string) {
	dir := filepath.Join(*suites, "sqllogictest")
	args := []string{"sqllogictest", serverFlag, "--exclude", filepath.Join(dir, "postgres18-failures.txt")}
	for _, path := range paths {
		args = append(args, filepath.Join(dir, path))
	}
	cmd := exec.CommandContext(t.Context(), *binary, args...)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
}

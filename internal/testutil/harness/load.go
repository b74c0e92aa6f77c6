package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// LoadResult is what a load generator reported. Filling its tables leaves it zero.
type LoadResult struct {
	Transactions     int
	PerSecond        float64
	PercentileMillis float64 // from sysbench only
	MeanMillis       float64 // from pgbench only, and without the time by which a transaction started late
}

var (
	pgbenchSummary  = regexp.MustCompile(`(?s)actually processed: (\d+).*\ntps = ([\d.]+)`)
	pgbenchLatency  = regexp.MustCompile(`latency average = ([\d.]+) ms`)
	pgbenchLag      = regexp.MustCompile(`schedule lag: avg ([\d.]+) `)
	sysbenchSummary = regexp.MustCompile(`(?s)transactions: +(\d+) +\(([\d.]+) per sec.*percentile: +([\d.]+)`)
)

// Pgbench runs pgbench on the server's database postgres, at an isolation
// level or, if that is empty, at the default.
func (p Postgres) Pgbench(ctx context.Context, s *Server, level string, args ...string) (LoadResult, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(string(p), "bin", "pgbench"), append(args, s.URL("postgres"))...)
	if level != "" {
		cmd.Env = append(os.Environ(), "PGOPTIONS=-c default_transaction_isolation="+strings.ReplaceAll(level, " ", `\ `))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return LoadResult{}, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	var result LoadResult
	if parts := pgbenchSummary.FindSubmatch(out); parts != nil {
		// The pattern admits only numbers.
		result.Transactions, _ = strconv.Atoi(string(parts[1]))
		result.PerSecond, _ = strconv.ParseFloat(string(parts[2]), 64)
	}
	result.MeanMillis = findNumber(pgbenchLatency, out) - findNumber(pgbenchLag, out)
	return result, nil
}

// findNumber returns what a pattern's one group matches, or 0.
func findNumber(pattern *regexp.Regexp, text []byte) (number float64) {
	if parts := pattern.FindSubmatch(text); parts != nil {
		number, _ = strconv.ParseFloat(string(parts[1]), 64) // the pattern admits only numbers
	}
	return number
}

// Sysbench runs one of sysbench's built-in workloads. The last argument is its command.
func Sysbench(ctx context.Context, s *Server, database, workload string, args ...string) (result LoadResult, err error) {
	target := []string{
		workload, "--db-driver=pgsql", "--pgsql-host=127.0.0.1", "--pgsql-port=" + strconv.Itoa(s.Port),
		"--pgsql-user=postgres", "--pgsql-db=" + database,
	}
	cmd := exec.CommandContext(ctx, "sysbench", append(target, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return result, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	if parts := sysbenchSummary.FindSubmatch(out); parts != nil {
		_, err = fmt.Sscan(string(bytes.Join(parts[1:], []byte(" "))), &result.Transactions, &result.PerSecond, &result.PercentileMillis)
	}
	return result, err
}

package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// PgbenchResult is what a run of pgbench reported. A load leaves it zero.
type PgbenchResult struct {
	Transactions int
	PerSecond    float64
}

var pgbenchSummary = regexp.MustCompile(`(?s)actually processed: (\d+).*\ntps = ([\d.]+)`)

// Pgbench runs pgbench on the server's database postgres, at an isolation
// level or, if that is empty, at the default.
func (p Postgres) Pgbench(ctx context.Context, s *Server, level string, args ...string) (PgbenchResult, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(string(p), "bin", "pgbench"), append(args, s.URL("postgres"))...)
	if level != "" {
		cmd.Env = append(os.Environ(), "PGOPTIONS=-c default_transaction_isolation="+strings.ReplaceAll(level, " ", `\ `))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return PgbenchResult{}, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	var result PgbenchResult
	if parts := pgbenchSummary.FindSubmatch(out); parts != nil {
		// The pattern admits only numbers.
		result.Transactions, _ = strconv.Atoi(string(parts[1]))
		result.PerSecond, _ = strconv.ParseFloat(string(parts[2]), 64)
	}
	return result, nil
}

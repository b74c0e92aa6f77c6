//go:build conformance

package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// stressRun is "txdb lab stress" in the background.
type stressRun struct {
	*exec.Cmd
	cluster        *harness.Cluster
	report, stderr bytes.Buffer
}

func startStress(t *testing.T, c *harness.Cluster, level string, seed uint64) *stressRun {
	s := &stressRun{cluster: c}
	s.Cmd = exec.CommandContext(t.Context(), *binary, "lab", "stress", "--dsn", c.URL("postgres"), "--level", level,
		"--seed", fmt.Sprint(seed), "--clients=4", "--duration=1h", "--format=json")
	s.Stdout = &s.report
	s.Stderr = &s.stderr
	must(t, s.Start())
	return s
}

// awaitProgress waits until the load has made some more lists.
func (s *stressRun) awaitProgress(ctx context.Context) error {
	const more = 8
	wanted := 0
	return harness.Await(ctx, func(ctx context.Context) error {
		var database string
		var lists int
		err := harness.QueryRow(ctx, s.cluster.URL("postgres"), "SELECT datname FROM pg_database WHERE datname ^@ 'txdb_lab_'", &database)
		if err == nil {
			err = harness.QueryRow(ctx, s.cluster.URL(database), "SELECT count(*) FROM lists", &lists)
		}
		if err == nil && wanted == 0 {
			wanted = lists + more
		}
		if err != nil || lists < wanted {
			return errors.Join(errors.New("lab stress makes no progress"), err)
		}
		return nil
	})
}

// finish interrupts the load, which must have lasted until now and have found nothing forbidden.
func (s *stressRun) finish(t *testing.T) {
	const interrupted = 130
	_, _ = s.Process.Signal(os.Interrupt), s.Wait() // the status tells how it ended
	var report struct {
		Level                       string
		Valid                       bool
		Committed, Aborted, Unknown int
	}
	err := json.Unmarshal(s.report.Bytes(), &report)
	if err != nil || s.ProcessState.ExitCode() != interrupted || !report.Valid || report.Committed == 0 ||
		bytes.Contains(s.stderr.Bytes(), []byte("scratch database")) {
		t.Errorf("lab stress: %v\n%s\n%.5000s", s.ProcessState, &s.stderr, &s.report)
	}
	t.Logf("lab stress: %+v", report)
}

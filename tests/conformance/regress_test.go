//go:build conformance

package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// regressFloors gives, for each list of PostgreSQL's regression scripts, the percentage of statements that must end as on PostgreSQL.
var regressFloors = map[string]string{"code-and-types": "90.5", "tables-and-indexes": "90"}

// TestRegress runs the suite's own tool, which fails below the floor and on any lost connection.
func TestRegress(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "regress")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", tool, ".")
	build.Dir = filepath.Join(*suites, "..", "tools", "regress")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	root := filepath.Join(*suites, "regress")
	for name, floor := range regressFloors {
		list, err := os.ReadFile(filepath.Join(root, name+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) {
				oracle := startPostgres(t)
				args := []string{"-root", root, "-target", strconv.Itoa(server.Port), "-reference", strconv.Itoa(oracle.Port)}
				args = append(args, "-need", floor)
				run := exec.CommandContext(t.Context(), tool, append(args, strings.Fields(string(list))...)...)
				run.Env = append(os.Environ(), "PGUSER=postgres", "PGDATABASE=postgres")
				run.Stdout, run.Stderr = t.Output(), t.Output()
				if err := run.Run(); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

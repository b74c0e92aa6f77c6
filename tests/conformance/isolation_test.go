//go:build conformance

package conformance

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const specTimeout = 3 * time.Minute

func TestIsolation(t *testing.T) {
	onShards(t, []int{1, 3}, func(t *testing.T, server *harness.Server) { testIsolation(t, server) })
}

func testIsolation(t *testing.T, server *harness.Server, skipped ...string) {
	specs, _ := filepath.Glob(filepath.Join(*suites, "isolation*", "specs", "*.spec"))
	if len(specs) == 0 {
		t.Fatalf("no isolation specs under %q", *suites)
	}
	for _, spec := range specs {
		name := strings.TrimSuffix(filepath.Base(spec), ".spec")
		if slices.Contains(skipped, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			execute(t, server, `CREATE DATABASE "`+name+`"`)
			compareOutput(t, filepath.Join(filepath.Dir(spec), "..", "expected", name), runSpec(t, spec, server.URL(name)))
		})
	}
}

func runSpec(t *testing.T, path, url string) []byte {
	spec, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), specTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(*postgres, "lib/pgxs/src/test/isolation/isolationtester"), url)
	cmd.Env = append(os.Environ(), "PGOPTIONS=-c txdb.repeatable_read=snapshot", "PGDATESTYLE=Postgres, MDY")
	cmd.Stdin = bytes.NewReader(spec)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("isolationtester: %v", err)
	}
	return out
}

// heapOrdered lists the specs whose output shows the order in which PostgreSQL's heap holds rows: one of unordered
// results, and one of the notices of a condition. txdb reads rows in the order of their keys.
var heapOrdered = []string{"eval-plan-qual-trigger", "insert-conflict-do-update-4"}

// sortedByStep sorts the lines between each two steps, apart from the notices of triggers, which stay in their order.
func sortedByStep(output []byte) string {
	steps := strings.Split(string(output), "\nstep ")
	for i, step := range steps {
		lines := strings.Split(step, "\n")
		key := func(line string) string {
			if strings.Contains(line, "trigger:") {
				return ""
			}
			return line
		}
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(key(a), key(b)) })
		steps[i] = strings.Join(lines, "\n")
	}
	return strings.Join(steps, "\nstep ")
}

// compareOutput accepts the expected file or one of its numbered alternatives.
func compareOutput(t *testing.T, stem string, got []byte) {
	alternatives, _ := filepath.Glob(stem + "_[0-9].out")
	for _, path := range append(alternatives, stem+".out") {
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Equal(got, want) || slices.Contains(heapOrdered, filepath.Base(stem)) && sortedByStep(got) == sortedByStep(want) {
			return
		}
	}
	diff := exec.Command("diff", "-u", stem+".out", "-")
	diff.Stdin = bytes.NewReader(got)
	text, _ := diff.CombinedOutput() // its status only says that the two differ
	t.Errorf("the output differs:\n%.3000s", text)
}

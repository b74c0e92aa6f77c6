package matrix

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// outcomes plays every scenario at every level, and describes each run.
func outcomes(t *testing.T, dialect sqltext.Dialect) map[string]string {
	server, err := target.Open(t.Context(), target.Config{Shards: 3, Dialect: dialect, Timeout: time.Minute, BlockedAfter: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	m, err := Run(t.Context(), server, Options{Levels: level.All, Anomalies: Anomalies, Progress: func(Cell) {}})
	if err != nil {
		t.Fatal(err)
	}
	runs := map[string]string{}
	for _, row := range m.Cells {
		for _, cell := range row {
			for _, p := range cell.Plays {
				runs[fmt.Sprintf("%s at %s", p.Name, cell.Level)] = describe(p)
			}
		}
	}
	return runs
}

func describe(p Play) string {
	lines := []string{fmt.Sprint(p.Result, " ", p.By, ", waiters: ", len(p.Trace.Waiters()))}
	for _, a := range p.Trace.Actions {
		line := a.Name
		for _, result := range a.Results {
			if result.Rows != nil {
				line += " " + play.Summary(result)
			}
		}
		if a.Error != nil {
			line += " " + a.Error.Code
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// A cell of the matrix could hide a difference in one variant or one step.
func TestDialectsAgreeOnEveryStep(t *testing.T) {
	postgres, mysql := outcomes(t, sqltext.Postgres), outcomes(t, sqltext.MySQL)
	scenarios, err := files.ReadDir("scenarios/postgres")
	if err != nil || len(postgres) != len(scenarios)*len(level.All) {
		t.Fatalf("%d runs of %d scenarios: %v", len(postgres), len(scenarios), err)
	}
	for name, want := range postgres {
		if got := mysql[name]; got != want {
			t.Errorf("%s\nin MySQL's syntax:\n%s\nin PostgreSQL's:\n%s", name, got, want)
		}
	}
}

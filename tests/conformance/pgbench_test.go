//go:build conformance

package conformance

import (
	"flag"
	"strconv"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

var (
	scale   = flag.Int("scale", 10, "pgbench's scale factor")
	seconds = flag.Int("seconds", 1, "length of each pgbench run")
)

// totals are the sums that pgbench's transactions move together.
type totals struct{ accounts, tellers, branches, history, historyRows int64 }

func readTotals(t *testing.T, server *harness.Server) (sums totals) {
	execute(t, server, `SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
		(SELECT sum(bbalance) FROM pgbench_branches), coalesce(sum(delta), 0), count(*) FROM pgbench_history`,
		&sums.accounts, &sums.tellers, &sums.branches, &sums.history, &sums.historyRows)
	return sums
}

func TestPgbench(t *testing.T) {
	onShards(t, []int{1, 4}, func(t *testing.T, server *harness.Server) {
		if _, err := harness.Postgres(*postgres).Pgbench(t.Context(), server, "", "-i", "-q", "-s", strconv.Itoa(*scale)); err != nil {
			t.Fatal(err)
		}
		// The modes rotate, so that any two of a level, a mode and a script meet in some run.
		modes := []string{"simple", "extended", "prepared"}
		for i, level := range []string{"read committed", "repeatable read", "snapshot", "serializable"} {
			for j, script := range []string{"tpcb-like", "simple-update", "select-only"} {
				mode := modes[(i+j)%len(modes)]
				t.Run(level+"/"+mode+"/"+script, func(t *testing.T) { checkPgbench(t, server, level, mode, script) })
			}
		}
	})
}

func checkPgbench(t *testing.T, server *harness.Server, level, mode, script string) {
	want := readTotals(t, server)
	result, err := harness.Postgres(*postgres).Pgbench(t.Context(), server, level,
		"-b", script, "-M", mode, "-c", "16", "-j", "2", "-T", strconv.Itoa(*seconds), "--max-tries", "1000")
	if err != nil || result.Transactions == 0 {
		t.Fatalf("%d transactions: %v", result.Transactions, err)
	}
	// pgbench empties the history first, so it now holds exactly this run.
	got := readTotals(t, server)
	want.history = got.history
	want.historyRows = 0
	if script != "select-only" {
		want.accounts += got.history
		want.historyRows = int64(result.Transactions)
	}
	if script == "tpcb-like" {
		want.tellers += got.history
		want.branches += got.history
	}
	if got != want {
		t.Errorf("the balances are %+v, want %+v", got, want)
	}
}

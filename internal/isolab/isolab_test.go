package isolab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/matrix"
	"github.com/txdb/txdb/internal/isolab/stress"
)

func newLab(levels ...string) *Lab {
	return &Lab{
		Stdout: &bytes.Buffer{}, Stderr: io.Discard, Format: "json", Shards: 1, Levels: levels,
		Timeout: DefaultTimeout, BlockedAfter: DefaultBlockedAfter,
	}
}

// output returns what the lab has written since the last call.
func output(l *Lab) string {
	defer l.Stdout.(*bytes.Buffer).Reset()
	return l.Stdout.(*bytes.Buffer).String()
}

// decode reads the report of a command that must have ended with the given status.
func decode[T any](t *testing.T, l *Lab, status int, err error) (report T) {
	t.Helper()
	if (err == nil) != (status == 0) || err != nil && ExitStatus(err) != status {
		t.Fatalf("want status %d, got %v", status, err)
	}
	if err := json.Unmarshal([]byte(output(l)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func contains(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(fmt.Sprint(text)), " "), part) {
			t.Errorf("%q is missing from:\n%v", part, text)
		}
	}
}

func writeSpec(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "my.spec")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type matrixReport struct {
	Levels map[level.Level]map[string]struct{ Result, By string }
}

// row has X where an anomaly occurs, ~ for some variants, and else the initial of what prevents it.
func (m matrixReport) row(l level.Level) string {
	var marks []string
	for _, a := range matrix.Anomalies {
		cell := m.Levels[l][a.Key]
		marks = append(marks, map[string]string{matrix.Occurs: "X", matrix.Some: "~", matrix.Prevented: (cell.By + "?")[:1]}[cell.Result])
	}
	return strings.Join(marks, " ")
}

// The columns are G0 G1a G1b G1c OTV PMP P4C P4 G-single G2-item G2 read-only.
var txdbMatrix = map[level.Level]string{
	level.ReadUncommitted:   "w X X X X X X X X X X X",
	level.ReadCommitted:     "w s s s s X X X X X X X",
	level.CursorStability:   "w s s s s X w X X X X X",
	level.RepeatableRead2PL: "w w w a w X w a ~ a X w",
	level.RepeatableRead:    "a s s s s s a a s a X a",
	level.Snapshot:          "a s s s s s a a s X X X",
	level.Serializable:      "a s s s s s a a s a a a",
	level.Serializable2PL:   "w w w a w w a a w a a w",
}

func TestMatrix(t *testing.T) {
	for _, c := range []struct {
		shards  int
		dialect string
	}{{1, "postgres"}, {3, "postgres"}, {3, "mysql"}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			l := newLab()
			l.Shards = c.shards
			l.Dialect = c.dialect
			m := decode[matrixReport](t, l, 0, l.Matrix(t.Context()))
			for at, want := range txdbMatrix {
				if got := m.row(at); got != want {
					t.Errorf("%s:\n got %s\nwant %s", at, got, want)
				}
			}
		})
	}
}

func TestShow(t *testing.T) {
	for _, c := range [][]string{
		{"P4", "read committed", "It occurs.", "holds (1, 120)", "T1 -ww-> T2", "T2 -rw-> T1"},
		{"lost update", "snapshot", "waits for T1", "ERROR 40001", "An abort stopped it: T2 failed at write2"},
		{"P2", "repeatable-read-2pl", "A lock stopped it: T2 waited for T1 at write2"},
		{"Phantom", "SI", "A snapshot stopped it"},
	} {
		l := newLab(c[1])
		l.Format = "text"
		if err := l.Show(t.Context(), c[0]); err != nil {
			t.Fatal(err)
		}
		contains(t, output(l), c[2:]...)
	}
	contains(t, newLab().Show(t.Context(), "G9"), `there is no anomaly "G9"`, "write skew")
	contains(t, newLab("strict").Matrix(t.Context()), `there is no level "strict"`)
}

func TestStressAndCheck(t *testing.T) {
	type checked struct {
		Valid     bool
		Committed int
		Types     []string `json:"anomaly_types"`
	}
	for i, at := range level.All {
		l := newLab(string(at))
		path := filepath.Join(t.TempDir(), []string{"h.edn", "h.json"}[i%2])
		l.Shards = 3
		ran := decode[checked](t, l, 0, l.Stress(t.Context(), stress.Options{Transactions: 400, Clients: 6, Keys: 8, Seed: 1}, path))
		read := decode[checked](t, l, 0, l.Check(t.Context(), path))
		if !ran.Valid || ran.Committed == 0 || read.Committed != ran.Committed || !slices.Equal(read.Types, ran.Types) {
			t.Errorf("%s: ran %+v, and read back %+v", at, ran, read)
		}
	}
	const skew = "{:type :ok :value [[:r 1 nil] [:append 2 1]]} {:type :ok :value [[:r 2 nil] [:append 1 1]]}"
	for at, status := range map[string]int{"snapshot": 0, "serializable": 1} {
		l := newLab(at)
		l.Stdin = strings.NewReader(skew)
		if got := decode[checked](t, l, status, l.Check(t.Context(), "-")); !slices.Equal(got.Types, []string{"G2-item"}) {
			t.Errorf("%s: %+v", at, got)
		}
	}
}

func TestStrongerThanSerializable(t *testing.T) {
	type checked struct {
		CheckedAs level.Level `json:"checked_as"`
	}
	const stale = `{:type :invoke :process 0 :value [[:w 1 1]]} {:type :ok :process 0 :value [[:w 1 1]]}
		{:type :invoke :process 1 :value [[:r 1 nil]]} {:type :ok :process 1 :value [[:r 1 nil]]}`
	for at, status := range map[string]int{"serializable": 0, "strong-session-serializable": 0, "strict-serializable": 1} {
		l := newLab(at)
		l.Stdin = strings.NewReader(stale)
		decode[checked](t, l, status, l.Check(t.Context(), "-"))
	}
	l := newLab("strict-serializable")
	l.Stdin = strings.NewReader("{:type :ok :process 0 :value [[:w 1 1]]}")
	contains(t, l.Check(t.Context(), "-"), "T0 has no invoke entry")
	contains(t, l.Matrix(t.Context()), "has no level STRICT SERIALIZABLE")
	for _, l := range []*Lab{newLab(), newLab("strict-serializable")} {
		ran := decode[checked](t, l, 0, l.Stress(t.Context(), stress.Options{Transactions: 200, Clients: 4, Keys: 4, Seed: 1}, ""))
		if ran.CheckedAs != level.StrictSerializable {
			t.Errorf("checked as %s", ran.CheckedAs)
		}
	}
}

func TestCost(t *testing.T) {
	l := newLab("read-committed", "serializable", "2pl")
	report := decode[struct{ Levels map[level.Level][]cost.Point }](t, l, 0,
		l.Cost(t.Context(), cost.Options{Rows: []int{100, 2}, Clients: 4, Duration: 50 * time.Millisecond}))
	for _, at := range []level.Level{level.Serializable, level.Serializable2PL} {
		if points := report.Levels[at]; len(points) != 2 || points[1].Rows != 2 || points[0].Lost != 0 || points[1].Lost != 0 {
			t.Errorf("%s: %+v", at, points)
		}
	}
}

func startServer(t *testing.T) *txdb.Server {
	server, err := txdb.Start(txdb.Config{Memory: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

// On another server the lab must leave nothing behind, even if it is interrupted.
func TestAnotherServer(t *testing.T) {
	server := startServer(t)
	conn, err := pgx.Connect(t.Context(), server.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	value := func(sql string) (text string) {
		if err := conn.QueryRow(t.Context(), sql).Scan(&text); err != nil {
			t.Error(err)
		}
		return text
	}
	if _, err := conn.Exec(t.Context(), "CREATE TABLE accounts AS SELECT 'mine' AS owner"); err != nil {
		t.Fatal(err)
	}
	const state = "SELECT concat_ws(' ', (SELECT count(*) FROM pg_database), (SELECT count(*) FROM pg_prepared_xacts), owner) " +
		"FROM accounts"
	before := value(state)

	l := newLab("snapshot")
	l.DSN = server.URL()
	if got := decode[matrixReport](t, l, 0, l.Matrix(t.Context())).row(level.Snapshot); got != txdbMatrix[level.Snapshot] {
		t.Errorf("the row is %s", got)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := make(chan error, 1)
	path := writeSpec(t, `setup { CREATE TABLE public.accounts (id int) } session s
		step prepare { BEGIN; INSERT INTO accounts VALUES (1); PREPARE TRANSACTION 'left' } step sleep { SELECT pg_sleep(50) }`)
	go func() { done <- l.Run(ctx, path, nil) }()
	for len(done) == 0 && value("SELECT count(*)::text FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "0" {
		time.Sleep(time.Millisecond)
	}
	interrupt()
	if err := <-done; ExitStatus(err) != 130 {
		t.Errorf("after an interrupt: %v", err)
	}
	if after := value(state); after != before {
		t.Errorf("the server had %s, and has %s", before, after)
	}
	l.Levels = []string{"2pl"}
	contains(t, l.Matrix(t.Context()), "has no level SERIALIZABLE 2PL")
}

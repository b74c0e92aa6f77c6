package tests

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/txdb/txdb"
)

func fetch(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	must(t, err)
	text, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	return response.StatusCode, string(text)
}

func launch(t *testing.T, config txdb.Config) *txdb.Server {
	t.Helper()
	config.Memory = config.Dir == ""
	server, err := txdb.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func TestMetrics(t *testing.T) {
	server := launch(t, txdb.Config{Shards: 3, Metrics: "127.0.0.1:0"})
	play(t, server.URL(), `
		a: CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 20), 0
		a: INSERT INTO t VALUES (1, 1) => 23505
		a: BEGIN; UPDATE t SET v = 1 WHERE k = 1
		b: BEGIN ISOLATION LEVEL SNAPSHOT; UPDATE t SET v = 2 WHERE k = 1 => waits
		a: COMMIT
		b: => 40001
		b: SELECT 1 => 25P02
		a: BEGIN; DELETE FROM t; PREPARE TRANSACTION 'p'`)
	_, body := fetch(t, server.MetricsURL())
	for _, line := range []string{
		`txdb_aborts_total{cause="serialization"} 1`, `txdb_aborts_total{cause="constraint"} 1`,
		`txdb_aborts_total{cause="error"} 0`, `txdb_rollbacks_total 2`,
		`txdb_lock_wait_seconds_count 1`, `txdb_twopc_phase_seconds_count{phase="decide"} 1`,
		`txdb_prepared_transactions 1`, `txdb_storage_full 0`,
	} {
		if !strings.Contains(body, "\n"+line+"\n") {
			t.Errorf("no line %q in:\n%s", line, body[strings.Index(body, "txdb_"):])
		}
	}
}

func TestShutdownLetsTransactionsFinish(t *testing.T) {
	server := launch(t, txdb.Config{Metrics: "127.0.0.1:0"})
	health := strings.TrimSuffix(server.MetricsURL(), "metrics") + "healthz"
	status, _ := fetch(t, health)
	equal(t, status, http.StatusOK)
	idle := connect(t, server.URL())
	busy := connect(t, server.URL())
	stuck := connect(t, server.URL())
	busy.do("BEGIN; CREATE TABLE t (k int)")
	stuck.do("BEGIN")
	ctx, giveUp := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Shutdown(ctx) }()
	equal(t, code(idle.PgConn().WaitForNotification(t.Context())), "57P01")
	status, _ = fetch(t, health)
	equal(t, status, http.StatusServiceUnavailable)
	if _, err := pgx.Connect(t.Context(), server.URL()); err == nil {
		t.Error("a new connection was accepted")
	}
	equal(t, busy.try("INSERT INTO t VALUES (1)"), "INSERT 0 1")
	equal(t, busy.try("COMMIT"), "COMMIT")
	equal(t, code(busy.PgConn().WaitForNotification(t.Context())), "57P01")
	equal(t, stuck.try("SELECT 1"), "1")
	giveUp()
	must(t, <-done)
	equal(t, stuck.try("COMMIT"), "57P01")
}

func TestSlowQueriesAreLoggedWithoutStrings(t *testing.T) {
	var log bytes.Buffer
	server := launch(t, txdb.Config{
		Logger: slog.New(slog.NewJSONHandler(&log, nil)), Settings: map[string]string{"log_min_duration_statement": "0"},
	})
	c := connect(t, server.URL())
	c.do(`SELECT 'secret' AS "r" /* secret */ , $x$secret$x$`)
	_, err := c.Exec(t.Context(), "SELECT $1::text, 42", "secret")
	must(t, err)
	c.do("SET txdb.dialect = mysql")
	c.do(`SELECT 1, "secret", 'a\'secret'`)
	must(t, server.Close())
	for _, want := range []string{`"SELECT '…' AS \"r\" , '…'"`, `"SELECT $1::text, 42"`, `"SELECT 1, …"`} {
		if !strings.Contains(log.String(), `"query":`+want) || strings.Contains(log.String(), "secret") {
			t.Errorf("want %s and no secret in:\n%s", want, &log)
		}
	}
}

func TestCloseLeaksNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	entries := func(dir string) int {
		list, _ := os.ReadDir(dir) // there is no /proc on some systems
		return len(list)
	}
	running := goleak.IgnoreCurrent()
	var files [2]int
	for i, dir := range []string{"", t.TempDir()} {
		server := launch(t, txdb.Config{Dir: dir, Shards: 2, Metrics: "127.0.0.1:0"})
		c := connect(t, server.URL())
		c.do(`SET work_mem = '64kB'; CREATE TABLE t AS SELECT generate_series(1, 50000) k; BEGIN;
			DECLARE c CURSOR FOR SELECT k FROM t ORDER BY -k; FETCH c`)
		must(t, server.Close())
		_ = c.Close(t.Context())
		files[i] = entries("/proc/self/fd")
	}
	goleak.VerifyNone(t, running)
	if files[1] > files[0] || entries(temp) > 0 {
		t.Errorf("open files went from %d to %d, and %d temporary ones are left", files[0], files[1], entries(temp))
	}
}

func TestDamagedFilesAreNeverServed(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	// damage fills a new directory, copies it as a crash would leave it, and overwrites the middle of the largest file that matches.
	damage := func(pattern string, fill func(*client)) txdb.Config {
		original, config := t.TempDir(), txdb.Config{Dir: t.TempDir(), Logger: quiet}
		fill(connect(t, launch(t, txdb.Config{Dir: original}).URL()))
		eventually(t, "the files stand still", func() bool {
			return os.RemoveAll(config.Dir) == nil && os.CopyFS(config.Dir, os.DirFS(original)) == nil
		})
		paths, _ := filepath.Glob(filepath.Join(config.Dir, "shard-0", pattern))
		var victim string
		var content []byte
		for _, path := range paths {
			if data, _ := os.ReadFile(path); len(data) > len(content) {
				victim, content = path, data
			}
		}
		copy(content[len(content)/2:], "damage")
		must(t, os.WriteFile(victim, content, 0o600))
		return config
	}
	play(t, launch(t, damage("*.sst", func(c *client) {
		c.do("CREATE TABLE large AS SELECT i, md5(i::text) FROM generate_series(1, 100000) i")
		c.do("CREATE TABLE small AS SELECT 7")
	})).URL(), `
		a: SELECT count(*) FROM large => XX001
		a: SELECT * FROM small => 7`)

	server, err := txdb.Start(damage("*.log", func(c *client) {
		c.do("CREATE TABLE t (k text)")
		for range 200 {
			c.do("INSERT INTO t VALUES (repeat('x', 1000))")
		}
	}))
	if err == nil {
		t.Error("a server started on a damaged log", server.Close())
	}
}

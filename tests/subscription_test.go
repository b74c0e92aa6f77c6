package tests

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/testutil/pubsub"
)

// TestSubscriptionScripts has one txdb feed another. The conformance tests play the same scripts with PostgreSQL.
func TestSubscriptionScripts(t *testing.T) {
	scripts, err := filepath.Glob("subscriptions/*.txt")
	must(t, err)
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txt"), func(t *testing.T) {
			t.Parallel()
			config := txdb.Config{Shards: 3, Logger: slog.New(slog.DiscardHandler)}
			pubsub.Play(t, script, start(t, config), start(t, config), true)
		})
	}
}

// awaitRows waits until a query has the given outcome.
func (c *client) awaitRows(sql, want string) {
	c.t.Helper()
	eventually(c.t, sql+" gives "+want, func() bool { return c.try(sql) == want })
}

// publishLog makes a published table without a key, in which a transaction that was applied twice would show.
func publishLog(c *client) { c.do("CREATE TABLE log (n int); CREATE PUBLICATION p FOR TABLE log") }

func subscribe(c *client, url, options string) {
	c.t.Helper()
	c.do(fmt.Sprintf("CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p %s", url, options))
	c.awaitRows("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel", "t")
}

const wholeLog = "SELECT n FROM log ORDER BY n"

func TestSubscriptionResumesFromABackup(t *testing.T) {
	sourceURL, url := start(t, txdb.Config{}), start(t, txdb.Config{Shards: 3})
	source, c := connect(t, sourceURL), connect(t, url)
	publishLog(source)
	source.do("INSERT INTO log VALUES (1)")
	source.do("SELECT pg_create_logical_replication_slot('unconfirmed', 'pgoutput')")
	c.do("CREATE TABLE log (n int)")
	subscribe(c, sourceURL, "")
	source.do("INSERT INTO log VALUES (2)")
	c.awaitRows(wholeLog, "1;2")
	// This slot would send 2 again, so only the stored position prevents that.
	c.do("ALTER SUBSCRIPTION s DISABLE; ALTER SUBSCRIPTION s SET (slot_name = unconfirmed)")
	dir := restore(t, takeBackup(t, url), 2)
	requireSound(t, dir)
	source.do("INSERT INTO log VALUES (3)")
	restored := connect(t, start(t, txdb.Config{Dir: dir}))
	restored.do("ALTER SUBSCRIPTION s ENABLE")
	restored.awaitRows(wholeLog, "1;2;3")
}

func TestRestoredSubscriptionIsDisabled(t *testing.T) {
	sourceURL, url := start(t, txdb.Config{}), start(t, txdb.Config{})
	publishLog(connect(t, sourceURL))
	c := connect(t, url)
	c.do("CREATE TABLE log (n int)")
	subscribe(c, sourceURL, "")
	restored := connect(t, start(t, txdb.Config{Dir: restore(t, takeBackup(t, url), 1)}))
	const state = "SELECT subname, subenabled FROM pg_subscription"
	equal(t, c.try(state), "s,t")
	equal(t, restored.try(state), "s,f")
}

func TestSubscriptionsBothWaysOnOneServer(t *testing.T) {
	url := start(t, txdb.Config{})
	a := connect(t, url)
	a.do("CREATE DATABASE other")
	otherURL := strings.Replace(url, "/postgres?", "/other?", 1)
	b := connect(t, otherURL)
	publishLog(a)
	publishLog(b)
	subscribe(a, otherURL, "WITH (origin = none, copy_data = false, slot_name = a)")
	subscribe(b, url, "WITH (origin = none, copy_data = false, slot_name = b)")
	for n, want := range []string{"0", "0;1", "0;1;2", "0;1;2;3"} { // an echo would arrive ahead of the next row
		[]*client{a, b}[n%2].do(fmt.Sprintf("INSERT INTO log VALUES (%d)", n))
		a.awaitRows(wholeLog, want)
		b.awaitRows(wholeLog, want)
	}
	equal(t, a.try("DROP DATABASE other WITH (FORCE)"), "55006")
}

func TestSubscriptionRetriesADeadlock(t *testing.T) {
	sourceURL, url := start(t, txdb.Config{}), start(t, txdb.Config{Logger: slog.New(slog.DiscardHandler)})
	source, c, first, second := connect(t, sourceURL), connect(t, url), connect(t, url), connect(t, url)
	source.do("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0); CREATE PUBLICATION p FOR TABLE t")
	c.do("CREATE TABLE t (id int PRIMARY KEY, n int)")
	subscribe(c, sourceURL, "WITH (disable_on_error)")
	first.do("BEGIN; SELECT FROM t WHERE id = 2 FOR UPDATE")
	second.do("BEGIN; SELECT FROM t WHERE id = 3 FOR UPDATE")
	source.do("UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET n = 1 WHERE id = 2; UPDATE t SET n = 1 WHERE id = 3")
	const waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
	c.awaitRows(waiting, "1")
	locked := second.send("SELECT n FROM t WHERE id = 1 FOR UPDATE")
	c.awaitRows(waiting, "2")
	first.do("COMMIT") // the worker goes on to row 3, and so closes the cycle
	equal(t, <-locked, "0")
	second.do("COMMIT")
	c.awaitRows("SELECT sum(n), (SELECT apply_error_count FROM pg_stat_subscription_stats) FROM t", "3,1")
}

func TestSubscriptionPasswordIsNeededAndNeverShown(t *testing.T) {
	var log bytes.Buffer
	server := launch(t, txdb.Config{
		Logger: slog.New(slog.NewTextHandler(&log, nil)), Settings: map[string]string{"log_min_duration_statement": "0"},
	})
	sourceURL := start(t, txdb.Config{Logger: slog.New(slog.DiscardHandler)})
	source, c, watcher := connect(t, sourceURL), connect(t, server.URL()), connect(t, server.URL())
	publishLog(source)
	source.do("CREATE ROLE mover LOGIN REPLICATION PASSWORD 'secret'; GRANT SELECT ON log TO mover; INSERT INTO log VALUES (1)")
	c.do(`CREATE EXTENSION pg_stat_statements; CREATE ROLE ann IN ROLE pg_create_subscription; GRANT CREATE ON DATABASE postgres TO ann;
		CREATE TABLE log (n int); ALTER TABLE log OWNER TO ann; SET ROLE ann`)
	create := "CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p"
	equal(t, c.try(fmt.Sprintf(create, as(sourceURL, "postgres", "secret"))), "2F003") // who is let in without one
	equal(t, c.try(fmt.Sprintf(create, as(sourceURL, "mover", "wrong-secret"))), "08006")
	c.do(fmt.Sprintf(create, as(sourceURL, "mover", "secret")))
	shown := watcher.try("SELECT query FROM pg_stat_activity")
	watcher.awaitRows(wholeLog, "1")
	c.do(fmt.Sprintf("ALTER SUBSCRIPTION s CONNECTION '%s'", as(sourceURL, "mover", "wrong-secret")))
	watcher.awaitRows("SELECT last_error_code FROM pg_stat_subscription", "08006")
	for _, view := range []string{"pg_stat_activity", "pg_stat_statements", "pg_subscription", "pg_stat_subscription"} {
		shown += watcher.try("SELECT * FROM " + view)
	}
	must(t, server.Close())
	shown += log.String()
	if strings.Contains(shown, "secret") || !strings.Contains(shown, "CREATE SUBSCRIPTION s CONNECTION ********") {
		t.Errorf("shown:\n%s", shown)
	}
}

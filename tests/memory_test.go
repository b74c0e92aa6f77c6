package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

func withMemory(t *testing.T, total string) txdb.Config {
	return txdb.Config{Dir: t.TempDir(), Settings: map[string]string{"txdb.total_memory": total}}
}

// untilRefused runs a statement, with # counting up, until it fails. It returns how often it succeeded.
func untilRefused(t *testing.T, c *client, limit int, sql string) int {
	t.Helper()
	for i := range limit {
		if got := c.try(strings.ReplaceAll(sql, "#", fmt.Sprint(i))); got == outOfMemory {
			return i
		} else if sqlState.MatchString(got) {
			t.Fatalf("%s: %s", sql, got)
		}
	}
	t.Fatalf("%s was never refused", sql)
	return 0
}

func TestPreparedTransactionsSpillOrAreRefused(t *testing.T) {
	c := connect(t, start(t, withMemory(t, "16MB")))
	c.do("CREATE TABLE t (k int PRIMARY KEY, v text)")
	for i := range 30 {
		c.do(fmt.Sprintf("BEGIN; INSERT INTO t VALUES (-1 - %d, repeat('x', 1000000)); PREPARE TRANSACTION 'large %[1]d'", i))
	}
	const small = "BEGIN; INSERT INTO t VALUES (#, repeat('x', 50000)); PREPARE TRANSACTION 'small #'"
	n := untilRefused(t, c, 200, small)
	for i := range 30 {
		c.do(fmt.Sprintf("COMMIT PREPARED 'large %d'", i))
	}
	equal(t, c.try("SELECT count(*), sum(length(v)) FROM t"), "30,30000000")
	c.do(strings.ReplaceAll(small, "#", fmt.Sprint(n)))
}

func TestWhatAConnectionKeepsIsCounted(t *testing.T) {
	for name, script := range map[string][2]string{
		"advisory locks": {
			"SELECT count(pg_advisory_lock(# * 1000 + g)) FROM generate_series(1, 1000) g", "SELECT pg_advisory_unlock_all()",
		},
		"subscriptions": {list(1000, `LISTEN "c@_#"`, "; "), "UNLISTEN *"},
	} {
		t.Run(name, func(t *testing.T) {
			grow := strings.ReplaceAll(script[0], "@", "#")
			c := connect(t, start(t, withMemory(t, "16MB")))
			first := untilRefused(t, c, 90, grow)
			c.do(script[1])
			equal(t, untilRefused(t, c, 90, grow), first)
		})
	}
}

func TestWhatAStatementKeepsIsCounted(t *testing.T) {
	c := connect(t, start(t, withMemory(t, "16MB")))
	for _, sql := range []string{
		"SELECT count(pg_advisory_xact_lock(g)) FROM generate_series(1, 90000) g",
		"SELECT count(pg_notify('c', g::text)) FROM generate_series(1, 90000) g",
		"SELECT jsonb_path_query_first('[1]', '$" + strings.Repeat("[0,0,0,0,0,0,0,0,0,0]", 6) + "')",
	} {
		equal(t, c.try(sql), outOfMemory)
		equal(t, c.try("SELECT length(repeat('x', 2000000))"), "2000000")
	}
}

func TestDataInMemoryIsCounted(t *testing.T) {
	c := connect(t, start(t, txdb.Config{CacheBytes: 8 << 20, Settings: map[string]string{"txdb.total_memory": "16MB"}}))
	c.do("CREATE TABLE t (v bytea)")
	const insert = "INSERT INTO t SELECT string_agg(sha512(random()::text::bytea), '') FROM generate_series(1, 2000)"
	eventually(t, "writes are refused", func() bool { return c.try(insert) == outOfMemory })
	c.do("DELETE FROM t")
	c.do("VACUUM t")
	eventually(t, "writes resume", func() bool { return c.try(insert) == "INSERT 0 1" })
}

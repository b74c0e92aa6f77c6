package gateway

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Whatever a round holds, losing its answer never runs a committed statement twice,
// and the client hears of nothing but 40003 if the round committed something.
func TestRandomRoundsLoseTheirAnswers(t *testing.T) {
	const insert = "INSERT INTO log VALUES (%d)"
	statements := []string{
		insert, insert, insert, insert, insert, "BEGIN", "BEGIN", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "END", "ABORT",
		"COMMIT AND CHAIN", "ROLLBACK AND CHAIN", "SAVEPOINT s", "ROLLBACK TO s", "SELECT nothing", "SELECT '; COMMIT'",
		"WITH w AS (INSERT INTO log VALUES (%d)) SELECT", "SELECT 1; INSERT INTO log VALUES (%d)", "TABLE t",
		"CREATE TABLE t%d (k int)", "SET autocommit = 0", "SET autocommit = 1",
		"SET txdb.dialect = mysql", "SET txdb.dialect = postgres",
		"SELECT set_config('txdb.dialect', 'mysql', 'on')", "SELECT set_config('txdb.dialect', 'postgres', 'off')",
	}
	c, seed := newCluster(t, nil), rand.Uint64()
	random, conn, monitor := rand.New(rand.NewPCG(seed, 0)), c.connect(), c.connect()
	monitor.do("CREATE TABLE log (id int)")
	const count = "SELECT count(*), count(*) - count(DISTINCT id) FROM log"
	before, id := monitor.try(count), 0
	for range 600 {
		round := make([]string, 1+random.IntN(4))
		for i := range round {
			id++
			round[i] = strings.ReplaceAll(statements[random.IntN(len(statements))], "%d", fmt.Sprint(id))
		}
		requests, lost := append(run(round...), syncRequest), random.IntN(3) == 0
		if random.IntN(2) == 0 {
			requests = []request{query(strings.Join(round, "; "))}
		}
		if lost {
			c.inject(loseAnswer)
		}
		conn.send(requests...)
		var replies []string
		for last := ""; !strings.HasPrefix(last, "ready") && !conn.IsClosed(); replies = append(replies, last) {
			last = conn.next()
		}
		after := monitor.try(count)
		if conn.IsClosed() || !strings.HasSuffix(after, ",0") || lost && after != before && !slices.Contains(replies, "40003") {
			t.Fatalf("seed %d: %q (lost: %v) gave %q, and the count and duplicates went from %s to %s",
				seed, round, lost, replies, before, after)
		}
		before = after
	}
	if before == "0,0" {
		t.Errorf("seed %d: nothing committed", seed)
	}
}

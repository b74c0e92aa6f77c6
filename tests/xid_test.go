package tests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/txdb/txdb"
)

func TestTransactionStatus(t *testing.T) {
	// The insert that fills t has taken id 3.
	scripts := map[string]string{
		"commit and rollback": `
			a: BEGIN; SELECT pg_current_xact_id_if_assigned() IS NULL => t
			a: SELECT pg_current_xact_id(), txid_current(), pg_typeof(pg_current_xact_id()) => 4,4,xid8
			b: BEGIN; UPDATE t SET v = 0; SELECT txid_current_if_assigned() => 5
			c: SELECT pg_xact_status('4'), txid_status(5) => in progress,in progress
			a: ROLLBACK
			b: COMMIT
			c: SELECT pg_xact_status('4'), txid_status(5) => aborted,committed`,
		"a failed commit": `
			a: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT txid_current() FROM t LIMIT 1 => 4
			b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE t SET v = 0 WHERE k = 1 AND EXISTS (SELECT FROM t WHERE k = 2)
			a: UPDATE t SET v = 0 WHERE k = 2
			b: COMMIT
			a: COMMIT => 40001
			a: SELECT txid_status(4) => aborted`,
		"no writes": `
			a: SELECT txid_current() => 4
			a: SELECT txid_status(4) => committed`,
		"a savepoint keeps the id": `
			a: BEGIN; SAVEPOINT s; SELECT txid_current() => 4
			a: ROLLBACK TO s; SELECT txid_current() => 4`,
		"ids that were not issued": `
			a: SELECT txid_status(0) IS NULL, txid_status(2) => t,committed
			a: SELECT pg_xact_status('4') => 22023`,
		"the type": `
			a: SELECT max(x), min(x)::xid FROM unnest('{-1, 4294967298, 0x7fffffffff}'::xid8[]) x => 18446744073709551615,2
			a: SELECT '18446744073709551616'::xid8 => 22003
			a: SELECT 'x'::xid8 => 22P02`,
	}
	onShards(t, func(t *testing.T, shards int) { playAll(t, txdb.Config{Shards: shards}, scripts) })
}

func TestTransactionStatusAfterAFailover(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 2})
	leaderAddress := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == leaderAddress })
	url := servers[(leader+1)%3].URL()
	c, open := connect(t, url), connect(t, url)
	committed := c.try("CREATE TABLE t (k int) WITH (shard = 1); INSERT INTO t VALUES (1); SELECT txid_current()")
	lost := open.try("BEGIN; INSERT INTO t VALUES (2); SELECT txid_current()")
	prepared := c.try("BEGIN; INSERT INTO t VALUES (3); SELECT txid_current()")
	c.do("PREPARE TRANSACTION 'p'")

	must(t, servers[leader].Close())
	statuses := fmt.Sprintf("SELECT txid_status(%s), txid_status(%s), txid_status(%s), txid_current() > %[3]s", committed, lost, prepared)
	var got string
	eventually(t, "another node answers", func() bool {
		got = c.try(statuses)
		return !sqlState.MatchString(got)
	})
	equal(t, got, "committed,aborted,in progress,t")
}

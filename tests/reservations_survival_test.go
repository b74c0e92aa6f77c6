package tests

import (
	"slices"
	"testing"

	"github.com/txdb/txdb"
)

// prepareReservations leaves two prepared transactions, which finishReservations finds again.
const (
	prepareReservations = "a: " + stockTable + `
		a: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 9; SAVEPOINT p; UPDATE s SET n = n + 3 WHERE k = 1
		a: UPDATE s SET n = n * 2 WHERE k = 3; PREPARE TRANSACTION 'take'
		a: BEGIN; UPDATE s SET n = n + 80 WHERE k = 1; PREPARE TRANSACTION 'add'
		b: UPDATE s SET n = n - 2 WHERE k = 1 => UPDATE 1`
	finishReservations = `
		b: until SELECT count(*) FROM pg_prepared_xacts => 2
		b: UPDATE s SET n = n - 3 WHERE k = 1 => 23514
		b: UPDATE s SET n = n + 13 WHERE k = 1 => 23514
		b: BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE s SET n = n - 2 WHERE k = 1; COMMIT => COMMIT
		c: UPDATE s SET n = n * 2 WHERE k = 2 RETURNING n => waits
		a: ROLLBACK PREPARED 'add'
		a: COMMIT PREPARED 'take'
		c: => 22
		a: SELECT n FROM s ORDER BY k => 0;22;42`
)

func TestReservationsSurviveARestartAndARestore(t *testing.T) {
	config := txdb.Config{Dir: t.TempDir(), Shards: 3}
	var file []byte
	t.Run("before", func(t *testing.T) {
		url := start(t, config)
		play(t, url, prepareReservations)
		file = takeBackup(t, url)
	})
	t.Run("restarted", func(t *testing.T) { play(t, start(t, config), finishReservations) })
	requireSound(t, config.Dir)
	play(t, start(t, txdb.Config{Dir: restore(t, file, 2)}), finishReservations)
}

func TestReservationsSurviveAFailover(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 2})
	play(t, servers[0].URL(), prepareReservations)
	address := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == address })
	if leader < 0 {
		t.Fatalf("the SQL leader is %s", address)
	}
	survivor := servers[(leader+1)%len(servers)].URL()
	connect(t, survivor).do("BEGIN; UPDATE s SET n = n - 2 WHERE k = 1") // which the failover rolls back
	must(t, servers[leader].Close())
	play(t, survivor, finishReservations)
}

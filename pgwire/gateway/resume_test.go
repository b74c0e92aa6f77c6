package gateway

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestSettingsMove(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect("application_name=first")
	conn.do(`CREATE ROLE ann; CREATE ROLE bob ROLE ann; SET deadlock_timeout = 77; SET application_name = second;
		SET TIME ZONE -7.5; SET DateStyle = 'SQL, DMY'; SET search_path = "odd ""one""", public; SET my.own = 'ü';
		SET default_transaction_isolation = serializable; SET SESSION AUTHORIZATION ann; SET ROLE bob`)
	const all = "SELECT string_agg(name || setting || source, ' '), current_setting('my.own'), " +
		"session_user, current_user, '2020-01-02 00:00Z'::timestamptz FROM pg_settings"
	before := conn.try(all)
	for range 2 {
		c.elect()
		conn.send(syncRequest)
		conn.expect("ready I") // nothing is reported anew
		equal(t, conn.try(all), before)
	}
	conn.do("RESET ALL; RESET SESSION AUTHORIZATION")
	equal(t, conn.try("SELECT current_setting('application_name'), current_user"), "first,postgres")

	conn.do("BEGIN; SET application_name = undone")
	c.elect()
	conn.send(query("ROLLBACK"))
	conn.expect("ROLLBACK | application_name=first | ready I")
}

func TestStateMoves(t *testing.T) {
	playAll(t, map[string]string{
		"PREPARE": `
			a: SELECT 1; PREPARE get (int) AS SELECT v FROM t WHERE k = $1; PREPARE gone AS SELECT 1; DEALLOCATE gone
			elect
			a: SELECT name, parameter_types, result_types, from_sql FROM pg_prepared_statements => get,{integer},{integer},t
			elect
			a: EXECUTE get(2) => 20
			elect
			a: CREATE TABLE u AS EXECUTE get(1); TABLE u => 10
			a: DEALLOCATE ALL
			elect
			a: EXECUTE get(2) => 26000`,
		"a statement that no longer fits fails alone": `
			a: PREPARE wide AS TABLE t; PREPARE narrow AS SELECT max(k) FROM t; PREPARE broken AS SELECT v FROM t
			elect
			b: ALTER TABLE t DROP v
			a: EXECUTE wide => 0A000
			a: EXECUTE broken => 42703
			a: EXECUTE narrow => 2`,
		"currval": `
			a: CREATE SEQUENCE s; CREATE SEQUENCE r START 7; SELECT nextval('s'), nextval('r')
			elect
			a: SELECT currval('s'), lastval() => 1,7`,
		"MySQL's dialect": `
			a: SET txdb.dialect = mysql
			a: CREATE TABLE u (k int AUTO_INCREMENT PRIMARY KEY, v int); SET @n = 41; PREPARE plus FROM 'SELECT ? + 1'
			a: INSERT INTO u (v) VALUES (1), (2)
			elect
			a: SELECT ROW_COUNT(), LAST_INSERT_ID(), @n => 2,1,41
			a: EXECUTE plus USING @n => 42
			a: SET TRANSACTION READ ONLY
			elect
			a: DELETE FROM u => 25006
			a: DISCARD ALL
			elect
			a: SET txdb.dialect = mysql
			a: SELECT @n IS NULL => 1`,
		"not for a role that is gone or locked out": `
			a: CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN
			ann@: SELECT
			bob@: SELECT
			elect
			a: DROP ROLE ann; ALTER ROLE bob NOLOGIN
			ann@: SELECT => FATAL 28000
			bob@: SELECT => FATAL 28000`,
	})
}

func TestParsedStatementsMove(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	conn.send(parse("get", "SELECT v FROM t WHERE k = $1"), parse("end", "ROLLBACK"), parse("closed", "SELECT"),
		&pgproto3.Close{ObjectType: 'S', Name: "closed"}, parse("", "SELECT 'unnamed'"), syncRequest)
	conn.expect("ParseComplete | ParseComplete | ParseComplete | CloseComplete | ParseComplete | ready I")
	c.elect()
	conn.send(bind("", ""), executeAll, &pgproto3.Describe{ObjectType: 'S', Name: "get"}, bind("", "closed"), syncRequest)
	conn.expect("BindComplete | unnamed | SELECT 1 | ParameterDescription | RowDescription | 26000 | ready I")

	conn.do("BEGIN")
	c.elect()
	conn.send(bind("", "get", "1"), executeAll, syncRequest, bind("", "end"), executeAll, syncRequest)
	conn.expect("40001 | ready E | BindComplete | ROLLBACK | ready I")

	// A statement keeps the dialect that it was written in.
	conn.do("SET txdb.dialect = mysql")
	conn.send(parse("my", "SELECT `v` FROM t WHERE k = ?"), syncRequest)
	conn.expect("ParseComplete | ready I")
	c.elect()
	conn.send(bind("", "get", "1"), executeAll, bind("", "my", "2"), executeAll, syncRequest)
	conn.expect("BindComplete | 10 | SELECT 1 | BindComplete | 20 | SELECT 1 | ready I")
}

func TestHandBackWaitsForTransactions(t *testing.T) {
	c := newCluster(t, nil)
	resting, inBlock, inRound := c.connect(), c.connect(), c.connect()
	inBlock.do("BEGIN; DELETE FROM t WHERE k = 1")
	inRound.send(append(run("DELETE FROM t WHERE k = 2"), flushRequest)...)
	inRound.expect("ParseComplete | BindComplete | DELETE 1")

	expired, cancel := context.WithCancel(t.Context())
	cancel()
	c.current().HandBack(expired)
	c.awaitSessions(2)
	done := resting.start("SELECT count(*) FROM t") // it waits for the next backend
	equal(t, inBlock.try("COMMIT"), "COMMIT")
	inRound.send(syncRequest)
	inRound.expect("ready I")
	c.handOver()
	equal(t, <-done, "0")
}

// work has clients add to the rows of t in every way, while change is called
// over and over. It returns how often each outcome came, and how much was added.
func work(t *testing.T, change func(*cluster)) (outcomes map[string]int, added int) {
	c := newCluster(t, nil)
	const update = "UPDATE t SET v = v + 1 WHERE k = 1"
	var mu sync.Mutex
	var workers sync.WaitGroup
	var finished atomic.Int64
	var stop atomic.Bool
	outcomes = map[string]int{}
	for _, way := range []func(*client) string{
		func(conn *client) string { return conn.try(update) },
		func(conn *client) string { return conn.tryExtended(update) },
		func(conn *client) string { return conn.try("EXECUTE add") },
		func(conn *client) string {
			got := conn.try("BEGIN; " + update)
			if got != "UPDATE 1" {
				conn.try("ROLLBACK")
			} else if end := conn.tryExtended("COMMIT"); end != "COMMIT" {
				return end
			}
			return got
		},
	} {
		conn := c.connect()
		conn.do("PREPARE add AS " + update)
		workers.Go(func() {
			for !stop.Load() {
				got := way(conn)
				mu.Lock()
				outcomes[got]++
				mu.Unlock()
				finished.Add(1)
			}
		})
	}
	for range 30 {
		goal := finished.Load() + 20
		eventually(t, "the clients go on", func() bool { return finished.Load() >= goal })
		change(c)
	}
	stop.Store(true)
	workers.Wait()
	_, err := fmt.Sscan(c.connect().try("SELECT v - 10 FROM t WHERE k = 1"), &added)
	must(t, err)
	return outcomes, added
}

func TestHandOverUnderLoadShowsNoError(t *testing.T) {
	outcomes, added := work(t, (*cluster).handOver)
	if len(outcomes) != 1 || outcomes["UPDATE 1"] != added {
		t.Errorf("%d were added by %v", added, outcomes)
	}
}

func TestLossUnderLoadTellsTheTruth(t *testing.T) {
	outcomes, added := work(t, (*cluster).elect)
	if sure := outcomes["UPDATE 1"]; added < sure || added > sure+outcomes["40003"] {
		t.Errorf("%d were added by %v", added, outcomes)
	}
	for got := range outcomes {
		if got != "UPDATE 1" && got != "40001" && got != "40003" {
			t.Errorf("a client got %s", got)
		}
	}
}

package gateway

import "testing"

func TestWhatGoesToAStandby(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	asOf := "AS OF SYSTEM TIME '" + c.freezeReplicas() + "'"
	conn.do("UPDATE t SET v = v + 1; PREPARE total AS SELECT sum(v) FROM t")
	for _, q := range []struct {
		sql, want string
		links     int
	}{
		{"BEGIN " + asOf + "; EXECUTE total", "30", 1},
		{"START TRANSACTION; SET TRANSACTION " + asOf + "; EXECUTE total", "30", 1},
		{"SET TRANSACTION " + asOf + "; EXECUTE total", "30", 1},
		{"BEGIN " + asOf + "; SELECT 1/0", "22012", 1},
		{"BEGIN " + asOf + "; COMMIT; EXECUTE total", "32", 0},
		{"BEGIN AS OF SYSTEM TIME '-0.001 ms'; EXECUTE total", "32", 0}, // after the replicas
		{"BEGIN AS OF SYSTEM TIME 'never'", "22007", 0},
		{"SELECT '" + asOf[:17] + "'", asOf[:17], 0},
		{"LISTEN news", "LISTEN", 0},
		{"BEGIN " + asOf + "; EXECUTE total", "30", 0}, // a pinned session stays
	} {
		before := c.standbyLinkCount()
		if got := conn.try(q.sql); got != q.want || c.standbyLinkCount()-before != q.links {
			t.Errorf("%s gave %s over %d links to the standby", q.sql, got, c.standbyLinkCount()-before)
		}
		conn.do("ROLLBACK")
	}
}

func TestPreparedBeginGoesToAStandby(t *testing.T) {
	c := newCluster(t, nil)
	conn := c.connect()
	conn.send(parse("begin", "BEGIN AS OF SYSTEM TIME '"+c.freezeReplicas()+"'"), parse("total", "SELECT sum(v) FROM t"), syncRequest)
	conn.expect("ParseComplete | ParseComplete | ready I")
	conn.do("DELETE FROM t")
	conn.send(bind("", "begin"), executeAll, bind("", "total"), executeAll, syncRequest)
	conn.expect("BindComplete | BEGIN | BindComplete | 30 | SELECT 1 | ready T")
	equal(t, c.standbyLinkCount(), 1)
}

func TestStandby(t *testing.T) {
	playBothWays(t, map[string]string{
		"outlasts the SQL leader": `
			freeze
			a: UPDATE t SET v = v + 1
			a: BEGIN AS OF SYSTEM TIME $moment => BEGIN [T]
			a: SET work_mem = '7MB'
			elect
			a: SELECT sum(v) FROM t => 30
			a: COMMIT => COMMIT [I]
			a: SELECT sum(v), current_setting('work_mem') FROM t => 32,7MB`,
		"serves nothing else without a SQL leader": `
			freeze
			depose
			a: SELECT sum(v) FROM t => 57P03 [I]
			a: DELETE FROM t => 57P03 [I]
			a: COMMIT PREPARED 'x' => 57P03 [I]
			a: BEGIN => BEGIN [T]
			a: SELECT sum(v) FROM t => 57P03 [E]
			a: ROLLBACK; BEGIN
			a: SET TRANSACTION AS OF SYSTEM TIME $moment => SET
			a: SELECT sum(v) FROM t => 30
			a: COMMIT
			a: BEGIN AS OF SYSTEM TIME '-0.001 ms' => 57P03 [I]
			elect
			a: DELETE FROM t => DELETE 2`,
		"takes no pins": `
			freeze
			a: BEGIN AS OF SYSTEM TIME $moment
			a: SELECT pg_advisory_lock(1) => 57P03
			a: ROLLBACK
			a: BEGIN AS OF SYSTEM TIME $moment
			a: DECLARE c CURSOR WITH HOLD FOR SELECT 1 => 0A000
			a: ROLLBACK
			a: BEGIN AS OF SYSTEM TIME $moment; LISTEN news
			a: COMMIT => 57P03 [I]`,
		"is never in doubt": `
			freeze
			a: BEGIN AS OF SYSTEM TIME $moment
			lose answer
			a: COMMIT => 40001 [I]`,
	})
	playAll(t, map[string]string{
		"is never in doubt after rows": `
			freeze
			a: SELECT
			lose answer
			a: BEGIN AS OF SYSTEM TIME $moment; SELECT repeat('x', 1000) FROM generate_series(1, 100); COMMIT => 40001 [I]`,
		"shows no old data after the transaction": `
			freeze
			a: BEGIN AS OF SYSTEM TIME $moment
			a: COMMIT; SELECT sum(v) FROM t => 57P03 [I]`,
		"is passed over if it lacks the role": `
			freeze
			a: CREATE ROLE ann LOGIN
			ann@: BEGIN AS OF SYSTEM TIME $moment; SELECT current_user => ann`,
		"does not give back a role that was revoked": `
			a: CREATE ROLE boss; CREATE ROLE ann LOGIN IN ROLE boss; CREATE ROLE bob LOGIN IN ROLE boss
			freeze
			a: REVOKE boss FROM ann
			bob@: BEGIN AS OF SYSTEM TIME $moment; SET ROLE boss; COMMIT
			bob@: SELECT current_user => boss
			ann@: BEGIN AS OF SYSTEM TIME $moment; SET ROLE boss; COMMIT
			ann@: BEGIN AS OF SYSTEM TIME $moment; COMMIT
			ann@: SELECT current_user => FATAL 42501`,
	})
}

func TestLeaderConfirmsALoginAtAStandby(t *testing.T) {
	for change, want := range map[string]string{
		"SELECT":                                          "ann",
		"ALTER ROLE ann PASSWORD 'other'":                 "FATAL 28P01",
		"ALTER ROLE ann NOLOGIN":                          "FATAL 28000",
		"ALTER ROLE ann CONNECTION LIMIT 0":               "FATAL 53300",
		"REVOKE CONNECT ON DATABASE postgres FROM public": "FATAL 42501",
	} {
		t.Run(change, func(t *testing.T) {
			c := newCluster(t, nil)
			admin := c.connect()
			admin.do("CREATE ROLE ann LOGIN PASSWORD 'secret'")
			c.freezeReplicas()
			admin.do(change)
			c.depose()
			ann := c.connect("user=ann", "password=secret")
			c.elect()
			equal(t, ann.try("SELECT current_user"), want)
		})
	}
}

func TestLeaderConfirmsALoginThatItBegan(t *testing.T) {
	c := newCluster(t, nil)
	admin := c.connect()
	admin.do("CREATE ROLE ann LOGIN")
	c.freezeReplicas()
	admin.do("ALTER ROLE ann CONNECTION LIMIT 0")
	c.vanishAfter(1) // it identifies the role, and is gone before the session starts
	ann := c.connect("user=ann")
	c.vanishAfter(-1)
	equal(t, ann.try("SELECT 1"), "FATAL 53300")
}

package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb"
)

// sagaSchema has the function undo, which logs its argument and its role in the order of the calls.
// The function step records a call of it for a saga.
const sagaSchema = `
	setup: CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; GRANT ALL ON SCHEMA public TO PUBLIC
	setup: CREATE TABLE undone (n serial PRIMARY KEY, what text, who text); GRANT ALL ON undone, undone_n_seq TO PUBLIC
	setup: CREATE TABLE broken (what text); GRANT SELECT ON broken TO PUBLIC
	setup: CREATE PROCEDURE undo(x text) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO undone (what, who) VALUES (x, current_user); ` +
	`IF x IN (TABLE broken) THEN RAISE 'cannot undo %', x; END IF; END $$
	setup: CREATE FUNCTION step(saga text, what text) RETURNS void RETURN txdb_saga_step(saga, 'CALL undo($1)', what)
	setup: CREATE VIEW log AS SELECT coalesce(string_agg(what, ' ' ORDER BY n), 'empty') FROM undone`

const (
	noSagas     = "a: until SELECT count(*) FROM txdb_sagas => 0\n"
	noSagaJobs  = "a: until SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'saga%' => 0\n"
	sagaFailure = "until SELECT sqlstate FROM txdb_sagas WHERE attempts > 0"
)

func playSagas(t *testing.T, config txdb.Config, scripts map[string]string) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(t, start(t, config), sagaSchema+script)
		})
	}
}

func TestSagas(t *testing.T) {
	t.Parallel()
	playSagas(t, txdb.Config{Shards: 3}, map[string]string{
		"abort undoes in reverse, as each role": `
			ann@: SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one')
			a: SELECT step('s', 'two')
			ann@: SELECT step('s', 'three')
			ann@: SELECT name, owner, state, step, role, compensation, attempts FROM txdb_sagas => s,ann,running,3,ann,CALL undo($1),0
			ann@: SELECT txdb_saga_abort('s')
			` + noSagas + `
			a: SELECT what, who FROM undone ORDER BY n => three,ann;two,postgres;one,ann
			` + noSagaJobs,
		"finish forgets, and frees the name": `
			a: SELECT txdb_saga_begin('s', '1 hour'), step('s', 'old'), step('s', 'older')
			a: SELECT txdb_saga_begin('s', '1 hour') => 42710
			a: SELECT txdb_saga_finish('s'), txdb_saga_begin('s', '1 hour'), step('s', 'new'), txdb_saga_abort('s')
			` + noSagas + `
			a: TABLE log => new
			a: SELECT txdb_saga_finish('s') => 42704`,
		"a deadline refuses later steps": `
			a: SELECT txdb_saga_begin('empty', '1 ms')
			b: BEGIN; SELECT txdb_saga_begin('other', '1 hour'), step('other', 'in time'); COMMIT
			b: BEGIN; SELECT txdb_saga_begin('s', '1 ms'), pg_sleep(0.002); SAVEPOINT p
			b: SELECT step('s', 'late') => 55000
			b: ROLLBACK TO p; SELECT txdb_saga_finish('s') => 55000
			b: ROLLBACK TO p; SELECT state FROM txdb_sagas WHERE name = 's' => expired
			b: COMMIT
			a: until SELECT name FROM txdb_sagas => other
			a: TABLE log => empty`,
		"savepoints": `
			a: BEGIN; SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one'); SAVEPOINT p
			a: SELECT step('s', 'lost'), txdb_saga_finish('s'); ROLLBACK TO p
			a: SELECT txdb_saga_abort('s'); ROLLBACK TO p
			a: SELECT step('s', 'two'); COMMIT
			a: BEGIN; SELECT step('s', 'lost'); ROLLBACK
			a: SELECT txdb_saga_abort('s')
			` + noSagas + `
			a: TABLE log => two one`,
		"prepared transactions": `
			a: BEGIN; SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one'); PREPARE TRANSACTION 'begin'
			a: COMMIT PREPARED 'begin'
			a: BEGIN; SELECT step('s', 'two'); PREPARE TRANSACTION 'step'
			b: BEGIN; SELECT count(txdb_saga_abort('s')) => waits
			a: COMMIT PREPARED 'step'
			b: => 1
			b: PREPARE TRANSACTION 'abort'
			a: TABLE log => empty
			a: COMMIT PREPARED 'abort'
			` + noSagas + `
			a: TABLE log => two one`,
		"a failure holds back its own saga, until it is mended or skipped": `
			a: INSERT INTO broken VALUES ('two'), ('three')
			ann@: SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one'), step('s', 'two'), step('s', 'three'), step('s', 'four')
			a: SELECT txdb_saga_skip('s', 4) => 55000
			ann@: SELECT txdb_saga_abort('s')
			ann@: until SELECT state, step, sqlstate, error FROM txdb_sagas WHERE attempts > 1 => aborted,3,P0001,cannot undo three
			ann@: SELECT txdb_saga_begin('other', '1 hour'), step('other', 'free'), txdb_saga_abort('other')
			a: until TABLE log => four free
			ann@: SELECT step('s', 'late') => 55000
			ann@: SELECT txdb_saga_finish('s') => 55000
			a: SELECT txdb_saga_skip('s', 2) => 55000
			a: SELECT txdb_saga_skip('s', 3)
			a: until SELECT step, error FROM txdb_sagas => 2,cannot undo two
			a: DELETE FROM broken; SELECT txdb_saga_abort('s')
			` + noSagas + `
			a: TABLE log => four free two one`,
		"a blocked compensation holds back no other, and survives its worker": `
			a: CREATE TABLE gate (); SELECT txdb_saga_begin('s', '1 hour'), txdb_saga_step('s', 'INSERT INTO gate DEFAULT VALUES')
			b: BEGIN; LOCK gate
			a: SELECT txdb_saga_abort('s'), txdb_saga_begin('other', '1 hour'), step('other', 'free'), txdb_saga_abort('other')
			a: until TABLE log => free
			a: until SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock' => t
			a: until SELECT attempts > 0 FROM txdb_sagas => t
			a: SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'saga launcher' => t
			b: COMMIT
			` + noSagas + `
			a: SELECT count(*) FROM gate => 1`,
		"a procedure cannot end the transaction": `
			a: CREATE PROCEDURE split() LANGUAGE plpgsql AS $$ BEGIN CALL undo('half'); COMMIT; END $$
			a: SELECT txdb_saga_begin('s', '1 hour'), txdb_saga_step('s', 'CALL split()'), txdb_saga_abort('s')
			a: ` + sagaFailure + ` => 2D000
			a: TABLE log => empty`,
		"a compensation keeps its values and its settings": `
			a: CREATE TYPE pair AS (a int, b text); CREATE SCHEMA "My shop"; CREATE TABLE "My shop".kept (v text)
			a: SET search_path = later, "My shop"; SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Tokyo'
			a: SELECT txdb_saga_begin('s', '1 hour'), txdb_saga_step('s', $$INSERT INTO kept SELECT concat_ws(' ', $1, $2, $3, $4, $5, ` +
			`extract(month FROM date '1/2/2020'))$$, 'it''s', ARRAY[1.50], NULL::int, (1, 'x')::public.pair, to_timestamp(0))
			a: RESET ALL; CREATE SCHEMA later; CREATE TABLE later.kept (v text); SELECT txdb_saga_abort('s')
			a: until TABLE "My shop".kept => it's {1.50} (1,x) 01/01/1970 09:00:00 JST 2`,
		"bad input": `
			a: SELECT txdb_saga_begin('s', '0') => 22023
			a: SELECT txdb_saga_begin('s', 'infinity') => 22023
			a: SELECT txdb_saga_begin(repeat('s', 201), '1 hour') => 22023
			a: SELECT txdb_saga_begin('s', NULL) => 22004
			a: BEGIN READ ONLY; SELECT txdb_saga_begin('s', '1 hour') => 25006
			a: ROLLBACK; CREATE TEMP TABLE scratch (); SELECT txdb_saga_begin('s', '1 hour')
			a: SELECT step(NULL, 'x') => 22004
			a: SELECT step('other', 'x') => 42704
			a: SELECT step('s', repeat('x', 2000000)) => 54000
			a: SELECT count(txdb_saga_step('s', 'SELECT')) FROM generate_series(1, 10001) => 54000
			a: SELECT txdb_saga_step('s', 'COMMIT') => 0A000
			a: SELECT txdb_saga_step('s', 'SELECT 1; SELECT 2') => 0A000
			a: SELECT txdb_saga_step('s', '') => 0A000
			a: SELECT txdb_saga_step('s', 'DELETE FROM scratch') => 0A000
			a: SELECT txdb_saga_step('s', 'SELECT $1', (1, 2)) => 0A000
			a: SELECT txdb_saga_step('s', 'DELETE FORM undone') => 42601
			a: SELECT txdb_saga_step('s', 'DELETE FROM missing') => 42P01
			a: SELECT txdb_saga_step('s', 'CALL undo($1)') => 42P02
			a: SELECT step FROM txdb_sagas => 0`,
	})
}

func TestSagaPrivileges(t *testing.T) {
	t.Parallel()
	const bobsRoutine = `
		bob@: CREATE FUNCTION as_bob(sql text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END'
		ann@: SELECT txdb_saga_begin('s', '1 hour')`
	playSagas(t, txdb.Config{}, map[string]string{
		"another role's saga": `
			ann@: SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one')
			ann@: SELECT txdb_saga_step('s', 'DELETE FROM broken') => 42501
			ann@: BEGIN; SELECT step('s', 'two')
			bob@: SELECT count(*) FROM txdb_sagas => 0
			bob@: SELECT step('s', 'x') => 42501
			bob@: SELECT txdb_saga_finish('s') => 42501
			bob@: SELECT txdb_saga_abort('s') => 42501
			bob@: SELECT txdb_saga_skip('s', 1) => 42501
			ann@: COMMIT
			a: GRANT ann TO bob
			bob@: SELECT txdb_saga_finish('s')`,
		"a definer's step is the definer's": bobsRoutine + `
			a: INSERT INTO broken VALUES ('secret')
			ann@: SELECT as_bob($$SELECT txdb_saga_finish('s')$$) => 42501
			ann@: SELECT step('s', 'one'), as_bob($$SELECT step('s', 'secret')$$), txdb_saga_abort('s')
			ann@: until SELECT role, compensation, sqlstate, error FROM txdb_sagas => bob,,P0001,
			bob@: SELECT owner, compensation, error FROM txdb_sagas => ann,CALL undo($1),cannot undo secret
			ann@: SELECT txdb_saga_skip('s', 2) => 42501
			bob@: SELECT txdb_saga_skip('s', 2)
			` + noSagas + `
			a: SELECT what, who FROM undone => one,ann`,
		"a compensation cannot change its role": bobsRoutine + `
			a: CREATE ROLE boss; GRANT boss TO bob WITH INHERIT FALSE
			ann@: SELECT as_bob($$SELECT txdb_saga_step('s', 'SELECT set_config(''role'', ''boss'', false)')$$), txdb_saga_abort('s')
			a: ` + sagaFailure + ` => 42501`,
		"nor go back to the session's user, even in a deferred trigger": `
			ann@: CREATE TABLE own (); CREATE FUNCTION leave() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RESET ROLE; RETURN NULL; END'
			ann@: CREATE CONSTRAINT TRIGGER leave AFTER INSERT ON own INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION leave()
			a: SET ROLE ann; SELECT txdb_saga_begin('s', '1 hour'), txdb_saga_step('s', 'INSERT INTO own DEFAULT VALUES')
			a: SELECT txdb_saga_step('s', 'CALL undo(session_user)'), txdb_saga_abort('s'); RESET ROLE
			a: ` + sagaFailure + ` => 42501
			a: TABLE log => ann`,
		"privileges are those at the time": `
			ann@: SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one')
			a: REVOKE ALL ON undone FROM PUBLIC; SELECT txdb_saga_abort('s')
			a: ` + sagaFailure + ` => 42501`,
		"a dropped role": `
			a: CREATE ROLE gone; SET ROLE gone; SELECT txdb_saga_begin('s', '1 hour'), step('s', 'one'); RESET ROLE
			a: DROP ROLE gone; CREATE ROLE gone; SELECT txdb_saga_abort('s')
			a: ` + sagaFailure + ` => 42704
			a: SELECT txdb_saga_skip('s', 1)
			` + noSagas + `
			a: TABLE log => empty`,
	})
}

func TestSagaRaces(t *testing.T) {
	t.Parallel()
	// A loser at a level with one snapshot gets 40001 in place of the error that the winner's commit calls for.
	for _, level := range []struct {
		name     string
		settings map[string]string
		retries  bool
	}{
		{"read uncommitted", map[string]string{"txdb.read_uncommitted": "dirty"}, false},
		{"read committed", nil, false},
		{"repeatable read", map[string]string{"txdb.repeatable_read": "locking"}, false},
		{"serializable", map[string]string{"txdb.serializable": "locking"}, false},
		{"snapshot", nil, true},
		{"repeatable read", nil, true},
		{"serializable", nil, true},
	} {
		t.Run(level.name, func(t *testing.T) {
			url := start(t, txdb.Config{Shards: 3, Settings: level.settings})
			play(t, url, sagaSchema+"\nsetup: INSERT INTO broken VALUES ('first')")
			a, b := connect(t, url), connect(t, url)
			for _, c := range []*client{a, b} {
				c.do("SET default_transaction_isolation = '" + level.name + "'")
			}
			monitor := connect(t, url)
			const step, finish, abort = "SELECT step('s', 'raced')", "SELECT txdb_saga_finish('s')", "SELECT txdb_saga_abort('s')"
			for _, race := range []struct{ winner, loser, answer, undone string }{
				{step, abort, "", "raced"}, {abort, step, "55000", "empty"},
				{finish, abort, "42704", "empty"}, {abort, finish, "55000", "empty"}, {finish, step, "42704", "empty"},
			} {
				// The first compensation fails, and so keeps an aborted saga in sight.
				a.do("SELECT txdb_saga_begin('s', '1 hour'), step('s', 'first')")
				a.do("BEGIN; " + race.winner)
				lost := b.send(race.loser)
				eventually(t, "the loser waits", func() bool { return monitor.seesBlocked(b) })
				a.do("COMMIT")
				answer := <-lost
				equal(t, answer == "40001", level.retries)
				for answer == "40001" {
					answer = b.try(race.loser)
				}
				equal(t, answer, race.answer)
				eventually(t, "the saga ends", func() bool {
					monitor.try("SELECT txdb_saga_skip(name, 1) FROM txdb_sagas WHERE attempts > 0")
					return monitor.try("SELECT count(*) FROM txdb_sagas") == "0"
				})
				equal(t, monitor.try("TABLE log"), race.undone)
				monitor.do("DELETE FROM undone")
			}
		})
	}
}

// TestSagaRacesWithItsDeadline lets the deadline pass while a step or a finish that came in time has yet to commit.
func TestSagaRacesWithItsDeadline(t *testing.T) {
	t.Parallel()
	for call, undone := range map[string]string{"step('s', 'two')": "two one", "txdb_saga_finish('s')": "empty"} {
		url := start(t, txdb.Config{})
		play(t, url, sagaSchema)
		a, b := connect(t, url), connect(t, url)
		for ms := 20; ; ms *= 2 { // until this machine is quick enough
			got := a.try(fmt.Sprintf("BEGIN; SELECT txdb_saga_begin('s', '%d ms'), step('s', 'one'); COMMIT; BEGIN; SELECT %s", ms, call))
			if got == "" {
				break
			}
			a.do("ROLLBACK")
			play(t, url, noSagas+"a: DELETE FROM undone")
		}
		a.do("PREPARE TRANSACTION 'p'")
		eventually(t, "the deadline passes", func() bool { return b.try("SELECT state FROM txdb_sagas") == "expired" })
		play(t, url, "a: TABLE log => empty\na: COMMIT PREPARED 'p'\n"+noSagas+"a: TABLE log => "+undone)
	}
}

func TestSagasAreBackedUpAndGoWithTheirDatabase(t *testing.T) {
	t.Parallel()
	url := start(t, txdb.Config{Shards: 3, Settings: map[string]string{"txdb.background_workers": "off"}})
	play(t, url, sagaSchema+`
		a: SELECT txdb_saga_begin(g::text, '1 hour'), step(g::text, 'x'), txdb_saga_abort(g::text) FROM generate_series(1, 40) g
		a: BEGIN; SELECT txdb_saga_begin('p', '1 hour'), step('p', 'x'), txdb_saga_abort('p'); PREPARE TRANSACTION 'p'
		a: INSERT INTO broken VALUES ('y')
		a: CREATE DATABASE other`)
	other := func(url string) string { return strings.Replace(url, "/postgres?", "/other?", 1) }
	play(t, other(url), `
		a: SELECT txdb_saga_begin('1', '1 hour'), txdb_saga_step('1', 'SELECT 1')
		a: SELECT count(*) FROM txdb_sagas => 1`)
	dir := restore(t, takeBackup(t, url), 2)
	requireSound(t, dir)
	play(t, start(t, txdb.Config{Dir: dir}), noSagas+`
		a: COMMIT PREPARED 'p'
		a: until SELECT count(*) FROM undone => 41
		a: until SELECT datname FROM pg_stat_activity WHERE backend_type = 'saga launcher' => other
		a: DROP DATABASE other
		`+noSagaJobs)
}

func TestSagasFollowTheirSlots(t *testing.T) {
	t.Parallel()
	play(t, found(t, 1, txdb.Config{Shards: 2})[0].URL(), sagaSchema+`
		a: SELECT txdb_saga_begin(g::text, '1 hour'), step(g::text, g::text) FROM generate_series(1, 30) g
		a: SELECT txdb_add_shard()
		a: until SELECT count(*) FROM txdb_shards WHERE state = 'ready' => 3
		a: until SELECT count(txdb_saga_abort(name)) FROM txdb_sagas => 30
		`+noSagas+`
		a: SELECT count(*), sum(what::int) FROM undone => 30,465`)
}

func TestSagasSurviveAFailover(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 3})
	address := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == address })
	url := servers[(leader+1)%3].URL()
	// The leader stops while the second of three compensations is half done.
	play(t, url, sagaSchema+`
		a: SELECT txdb_saga_begin('s', '1 hour')
		a: SELECT step('s', 'one')
		a: CREATE PROCEDURE slow() LANGUAGE sql AS $$ CALL undo('two'); SELECT pg_advisory_xact_lock(1) $$
		a: SELECT txdb_saga_step('s', 'CALL slow()'), step('s', 'three')
		a: BEGIN; SELECT pg_advisory_xact_lock(1); PREPARE TRANSACTION 'gate'
		a: SELECT txdb_saga_abort('s')
		a: until SELECT step, wait_event FROM txdb_sagas, pg_stat_activity WHERE backend_type = 'saga worker' => 2,advisory`)
	must(t, servers[leader].Close())
	play(t, url, `
		a: until TABLE log => three
		a: until ROLLBACK PREPARED 'gate' => ROLLBACK PREPARED
		`+noSagas+`
		a: TABLE log => three two one`)
}

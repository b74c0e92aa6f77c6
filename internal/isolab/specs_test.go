package isolab

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
)

type example struct {
	Permutation  string
	Serializable bool
	Explanation  []string
}

type exploration struct {
	Warnings []string
	Levels   map[level.Level]struct {
		Safe, Sampled                bool
		Interleavings, Waits, Aborts int
		Counterexample               *example
		Answers                      map[string][]string
	}
}

type playback struct{ Permutations []example }

var everything = explore.Options{Limit: explore.DefaultLimit, Seed: 1}

func TestExamples(t *testing.T) {
	for name, unsafe := range map[string]string{
		"on-call": "RU RC CS SI", "on-call-fixed": "",
		"booking": "RU RC CS RR2PL SI RR", "booking-fixed": "",
		"transfer": "RU RC CS", "transfer-fixed": "", "transfer-optimistic": "",
		"likes": "", "sign-up": "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, path := newLab(), "../../examples/"+name+".spec"
			report := decode[exploration](t, l, 0, l.Explore(t.Context(), path, everything))
			var found []string
			for i, initials := range strings.Fields("RU RC CS RR2PL SI RR SSI 2PL") {
				finding := report.Levels[level.All[i]]
				if finding.Interleavings == 0 || finding.Sampled {
					t.Errorf("%s: %+v", initials, finding)
				} else if finding.Safe {
					continue
				}
				found = append(found, initials)
				l.Levels = []string{initials}
				replay := decode[playback](t, l, 0, l.Run(t.Context(), path, []string{finding.Counterexample.Permutation}))
				if replay.Permutations[0].Serializable {
					t.Errorf("the counter-example at %s does not replay", initials)
				}
			}
			if got := strings.Join(found, " "); got != unsafe {
				t.Errorf("unsafe at %q, want %q", got, unsafe)
			}
		})
	}
}

func TestCompensationShows(t *testing.T) {
	l := newLab("serializable")
	err := l.Explore(t.Context(), "../../examples/compensation.spec", everything)
	finding := decode[exploration](t, l, 1, err).Levels[level.Serializable]
	if want := []string{"(0, 0)", "(0, 300)", "(1, 0)"}; !slices.Equal(finding.Answers["look"], want) {
		t.Errorf("%+v", finding)
	}
	contains(t, finding.Counterexample.Explanation, "falls between the transactions of trip")
}

func TestSagaUndoesEveryStep(t *testing.T) {
	const path = "../../examples/saga.spec"
	l := newLab("read-committed", "serializable")
	for _, finding := range decode[exploration](t, l, 0, l.Explore(t.Context(), path, everything)).Levels {
		if !finding.Safe || finding.Sampled || finding.Waits == 0 {
			t.Errorf("%+v", finding)
		}
	}
	// An abort can come between a step and a compensation that is recorded in a later commit.
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	late := strings.Replace(string(text), "charged + 300 WHERE id = 1;", "charged + 300 WHERE id = 1; COMMIT; BEGIN;", 1)
	l = newLab("serializable")
	decode[exploration](t, l, 1, l.Explore(t.Context(), writeSpec(t, late), everything))
}

func TestRelaySkipsAnEvent(t *testing.T) {
	l := newLab("serializable")
	finding := decode[exploration](t, l, 1, l.Explore(t.Context(), "../../examples/outbox.spec", explore.Options{Limit: 100, Seed: 1}))
	contains(t, finding.Levels[level.Serializable].Counterexample.Explanation, "if relay then runs once more, fetch returns")
}

func TestRaceInsideOneStatement(t *testing.T) {
	const claim = "{ INSERT INTO t SELECT max(k) + %d, 1 FROM t HAVING sum(n) = 0 }"
	path := writeSpec(t, counter+fmt.Sprintf("session a step a1 "+claim+" session b step b1 "+claim, 1, 2))
	l := newLab("serializable")
	decode[exploration](t, l, 0, l.Explore(t.Context(), path, everything))
	l = newLab("read-committed")
	order := decode[exploration](t, l, 1, l.Explore(t.Context(), path, everything)).Levels[level.ReadCommitted].Counterexample.Permutation
	if decode[playback](t, l, 0, l.Run(t.Context(), path, []string{order})).Permutations[0].Serializable {
		t.Errorf("%s does not replay", order)
	}
}

func TestChosenLevelGuards(t *testing.T) {
	l := newLab("snapshot")
	full := explore.Options{Limit: explore.DefaultLimit, Full: true}
	finding := decode[exploration](t, l, 1, l.Explore(t.Context(), "../../examples/on-call.spec", full)).Levels[level.Snapshot]
	if finding.Interleavings != 70 || finding.Waits != 0 || finding.Aborts != 0 {
		t.Errorf("%+v", finding)
	}
	l.Levels = []string{"serializable"}
	l.Format = "text"
	if err := l.Explore(t.Context(), "../../examples/on-call.spec", explore.Options{Limit: 3, Seed: 7}); ExitStatus(err) != 3 {
		t.Fatal(err)
	}
	contains(t, output(l), "inconclusive first 3 ", "cut short after 3 runs")
}

const counter = "setup { CREATE TABLE t (k int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0) }\n"

// Each of these could be taken for the opposite verdict.
func TestVerdictsAtReadCommitted(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		dialect, text string
	}{
		"ids, clocks and random numbers differ in any two runs": {0, "", `
			setup { CREATE TABLE log (id serial PRIMARY KEY, at timestamptz DEFAULT now(), token uuid DEFAULT gen_random_uuid(), who text) }
			session a setup { BEGIN } step a1 { INSERT INTO log (who) VALUES ('a') RETURNING id }
				step a2 { INSERT INTO log (who) VALUES ('aa') } step ac { COMMIT }
			session b setup { BEGIN } step b1 { INSERT INTO log (who) VALUES ('b') RETURNING id } step bc { COMMIT }`},
		"a deadlock's victim does not count": {0, "", counter + `
			session a setup { BEGIN } step a1 { UPDATE t SET n = n + 1 WHERE k = 1 }
				step a2 { UPDATE t SET n = n + 1 WHERE k = 2 } step ac { COMMIT }
			session b setup { BEGIN } step b1 { UPDATE t SET n = n * 2 WHERE k = 2 }
				step b2 { UPDATE t SET n = n * 2 WHERE k = 1 } step bc { COMMIT }`},
		"only a read is wrong": {1, "", counter + `
			session a setup { BEGIN } step a1 { SELECT n FROM t WHERE k = 1 } step a2 { SELECT n FROM t WHERE k = 2; COMMIT }
			session b step b1 { UPDATE t SET n = 1 }`},
		"both read a token that each then replaces at random": {1, "", `
			setup { CREATE TABLE s AS SELECT gen_random_uuid() AS token }
			session a setup { BEGIN } step a1 { TABLE s } step a2 { UPDATE s SET token = gen_random_uuid(); COMMIT }
			session b setup { BEGIN } step b1 { TABLE s } step b2 { UPDATE s SET token = gen_random_uuid(); COMMIT }`},
		"a lock protects a random token": {0, "", `
			setup { CREATE TABLE s AS SELECT gen_random_uuid() AS token }
			session a setup { BEGIN } step a1 { TABLE s FOR UPDATE } step a2 { UPDATE s SET token = gen_random_uuid(); COMMIT }
			session b setup { BEGIN } step b1 { TABLE s FOR UPDATE } step b2 { UPDATE s SET token = gen_random_uuid(); COMMIT }`},
		"a small random increase is lost": {1, "", counter + `
			session a setup { BEGIN } step a1 { SELECT n FROM t WHERE k = 1 } into n
				step a2 { UPDATE t SET n = :n + random(1, 99) WHERE k = 1; COMMIT }
			session b step b1 { UPDATE t SET n = n + random(1, 99) WHERE k = 1 }`},
		"an update that waits draws its random value twice": {0, "", counter + `
			session a step a1 { UPDATE t SET n = n + random(1, 99) WHERE k = 1 }
			session b step b1 { UPDATE t SET n = n + random(1, 99) WHERE k = 1 }`},
		"a row refers to the other's id": {1, "", `
			setup { CREATE TABLE a (id serial, who text); CREATE TABLE b (id int, who text) }
			session a step a1 { INSERT INTO a (who) VALUES ('a') } step a2 { INSERT INTO b SELECT max(id), 'a' FROM a }
			session b step b1 { INSERT INTO a (who) VALUES ('b') } step b2 { INSERT INTO b SELECT max(id), 'b' FROM a }`},
		"each row refers to its own id": {0, "", `
			setup { CREATE TABLE a (id serial, who text); CREATE TABLE b (id int, who text) }
			session a step a1 { INSERT INTO a (who) VALUES ('a') RETURNING id } into id step a2 { INSERT INTO b VALUES (:id, 'a') }
			session b step b1 { INSERT INTO a (who) VALUES ('b') RETURNING id } into id step b2 { INSERT INTO b VALUES (:id, 'b') }`},
		"a poller loses nothing by a gap": {0, "", `
			setup { CREATE TABLE box (id serial, body text); CREATE TABLE mark AS SELECT 0 AS last }
			session a step a1 { BEGIN; INSERT INTO box (body) VALUES ('a') } step a2 { ROLLBACK }
			session b step b1 { INSERT INTO box (body) VALUES ('b') }
			session p step p1 { UPDATE mark SET last = coalesce((SELECT max(id) FROM box WHERE id > last), last) }`},
		"a poller skips an earlier time": {1, "", `
			setup { CREATE TABLE box (at timestamptz DEFAULT now(), body text); CREATE TABLE mark AS SELECT now() AS last }
			session a step a1 { INSERT INTO box (body) VALUES ('a') }
			session b step b1 { INSERT INTO box (body) VALUES ('b') }
			session p step p1 { WITH got AS (SELECT * FROM box WHERE at > (TABLE mark)),
				m AS (UPDATE mark SET last = coalesce((SELECT max(at) FROM got), last)) SELECT body FROM got }`},
		"an invariant can hold in a run that is not serializable": {0, "", counter + `
			invariant { SELECT FROM t WHERE n > 1 }
			session a step a1 { SELECT n FROM t WHERE k = 1 } step a2 { SELECT n FROM t WHERE k = 2 }
			session b step b1 { UPDATE t SET n = 1 }`},
		"an invariant sees the variables": {1, "", counter + `
			session a step a1 { SELECT n FROM t WHERE k = 1 } into one step a2 { SELECT n FROM t WHERE k = 2 } into two
			session b step b1 { UPDATE t SET n = 1 }
			invariant { SELECT :a.one = :a.two }`},
		"a second that is added to the clock's time is lost": {1, "", `
			setup { CREATE TABLE s AS SELECT now()::timestamp(0) AS ends }
			session a setup { BEGIN } step a1 { SELECT set_config('my.t', ends::text, true) IS NULL FROM s }
				step a2 { UPDATE s SET ends = current_setting('my.t')::timestamp + '1 s'; COMMIT }
			session b step b1 { UPDATE s SET ends = ends + '1 s' }`},
		"a reader that rolls back counts": {1, "", counter + `
			session a setup { BEGIN } step a1 { SELECT n FROM t WHERE k = 1 } step a2 { SELECT n FROM t WHERE k = 2; ROLLBACK }
			session b step b1 { UPDATE t SET n = 1 }`},
		"a request of several transactions is one unit": {1, "", counter + `
			session a step a1 { SELECT n FROM t WHERE k = 1 } step a2 { UPDATE t SET n = 1 WHERE k = 2 }
			session b step b1 { SELECT n FROM t WHERE k = 2 } step b2 { UPDATE t SET n = 1 WHERE k = 1 }`},
		"a function may write": {1, "", counter + `
			setup { CREATE FUNCTION take(int) RETURNS void LANGUAGE sql AS 'UPDATE t SET n = (SELECT sum(n) + 1 FROM t) WHERE k = $1' }
			session a step a1 { SELECT take(1) }
			session b step b1 { SELECT take(2) }`},
		"a session may fail in some orders": {0, "", counter + `
			session a step a1 { INSERT INTO t VALUES (3, 0) }
			session b step b1 { INSERT INTO t VALUES (3, 1) }`},
		"only the final state is wrong": {1, "", counter + `
			session a setup { BEGIN } step a1 { UPDATE t SET n = (SELECT n + 1 FROM t WHERE k = 2) WHERE k = 1 } step ac { COMMIT }
			session b setup { BEGIN } step b1 { UPDATE t SET n = (SELECT n + 1 FROM t WHERE k = 1) WHERE k = 2 } step bc { COMMIT }`},
		"a prepared transaction counts once it commits": {0, "", counter + `
			session a step a1 { BEGIN; UPDATE t SET n = n + 1; PREPARE TRANSACTION 'a' } step ac { COMMIT PREPARED 'a' }
			session b step b1 { UPDATE t SET n = n * 2 }`},
		"MySQL's variables carry a lost update": {1, "mysql", counter + `
			session a setup { SET autocommit = 0 } step a1 { SELECT n INTO @n FROM t WHERE k = 1 }
				step a2 { UPDATE t SET n = @n + 1 WHERE k = 1; COMMIT }
			session b step b1 { UPDATE t SET n = n + 1 WHERE k = 1 }`},
		"MySQL commits each statement of a step": {0, "mysql", counter + `
			session a step a1 { INSERT INTO t VALUES (3, 0); INSERT INTO t VALUES (4, 0) }
			session b step b1 { INSERT INTO t VALUES (4, 1) }`},
		"MySQL's BEGIN commits": {0, "mysql", counter + `
			session a step a1 { BEGIN; UPDATE t SET n = 1 } step a2 { BEGIN; UPDATE t SET n = 2; ROLLBACK }
			session b step b1 { SELECT n FROM t }`},
		"MySQL's XA": {0, "mysql", counter + `
			session a step a1 { XA START 'g', 'b'; UPDATE t SET n = n + 1; XA END 'g', 'b'; XA PREPARE 'g', 'b' }
				step ac { XA COMMIT 'g', 'b' }
			session b step b1 { XA START 'g', 'c'; INSERT INTO t VALUES (3, 0); XA END 'g', 'c'; XA PREPARE 'g', 'c' }`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab("read-committed")
			l.Dialect = c.dialect
			decode[exploration](t, l, c.status, l.Explore(t.Context(), writeSpec(t, c.text), everything))
		})
	}
}

func TestMistakesDoNotPassAsSafe(t *testing.T) {
	const reader = counter + "session a step a1 { TABLE t }\n"
	for text, want := range map[string]string{
		counter + "session a\nstep a1 { BEGIN;\nSELECT nope FROM t; COMMIT }":                       "my.spec:4: a1 failed with 42703",
		counter + "session a step a1 { TABLE t }\nsession b step b1 { INSERT INTO t VALUES (1) }":   "my.spec:3: b1 failed with 23505",
		counter + "session a step a1 { BEGIN; DELETE FROM t } session b step b1 { BEGIN; TABLE t }": "my.spec:2: no transaction commits",

		reader + "invariant { SELECT count(*) FROM t }": "my.spec:3: the invariant is broken in every",
		reader + "invariant { DELETE FROM t }":          "my.spec:3: an invariant must be a query",
		reader + "step a2 { SELECT 1 } into x, y":       "my.spec:3: a2 returns no column for y",
		reader + "step a2 if { :typo } { SELECT 1 }":    "my.spec:3: the condition of a2 failed with 42601",

		"\nsetup { CREATE TABEL t () } session a step a1 { SELECT 1 }": "my.spec:2: setup failed with 42601",
		counter + "session a step a1 { BEGIN; UPDATE t SET n = 1 }":    "my.spec:2: no transaction commits",
	} {
		err := newLab("snapshot").Explore(t.Context(), writeSpec(t, text), everything)
		contains(t, err, want)
		if ExitStatus(err) != 2 {
			t.Errorf("the status is %d", ExitStatus(err))
		}
	}
	l := newLab("serializable")
	path := writeSpec(t, counter+"session a step a1 { BEGIN ISOLATION LEVEL READ COMMITTED; SELECT * FROM t; COMMIT }")
	contains(t, decode[exploration](t, l, 0, l.Explore(t.Context(), path, everything)).Warnings, "Line 2 names an isolation level")
}

func TestUsersTextStaysText(t *testing.T) {
	path := writeSpec(t, `setup { CREATE TABLE "<i>" ("<u>" text PRIMARY KEY) } session "<s>"
		step "<q>" { INSERT INTO "<i>" VALUES ('<script>' || chr(27) || '[2J') RETURNING * }`)
	for format, forbidden := range map[string][]string{"html": {"<i>", "<u>", "<s>", "<q>", "<script>"}, "text": {"\x1b"}} {
		l := newLab()
		l.Format = format
		if err := l.Run(t.Context(), path, nil); err != nil {
			t.Fatal(err)
		}
		page := output(l)
		contains(t, page, "[2J")
		if slices.ContainsFunc(forbidden, func(raw string) bool { return strings.Contains(page, raw) }) {
			t.Errorf("%s holds raw text:\n%s", format, page)
		}
	}
}

func TestHarmlessCycleIsReported(t *testing.T) {
	l := newLab("read-committed")
	l.Format = "text"
	path := writeSpec(t, counter+`
		session a setup { BEGIN } step a1 { SELECT n FROM t WHERE k = 1 } step a2 { UPDATE t SET n = n + 1 WHERE k = 2; COMMIT }
		session b step b1 { UPDATE t SET n = n + 1 }`)
	if err := l.Explore(t.Context(), path, everything); err != nil {
		t.Fatal(err)
	}
	contains(t, output(l), "the dependencies can form a cycle", "--permutation 'a1 b1")
}

// Three requests of eleven statements have more than 10^14 orders.
func TestLongRequestsAreSettled(t *testing.T) {
	text := counter + "setup { CREATE TABLE names AS SELECT 1 AS id }"
	for i, last := range []string{"UPDATE t SET n = 1 WHERE k = 1", "UPDATE t SET n = 1 WHERE k = 2", "SELECT 1"} {
		text += fmt.Sprintf(" session s%d setup { BEGIN }", i)
		for j, sql := range append(slices.Repeat([]string{"TABLE names"}, 8), "TABLE t", last, "COMMIT") {
			text += fmt.Sprintf(" step s%d_%d { %s }", i, j, sql)
		}
	}
	for at, status := range map[string]int{"snapshot": 1, "serializable": 0} {
		l := newLab(at)
		decode[exploration](t, l, status, l.Explore(t.Context(), writeSpec(t, text), explore.Options{Limit: 400}))
	}
}

// On another server the clock runs, and random values differ.
func TestVolatileValuesOnAnotherServer(t *testing.T) {
	server := startServer(t)
	const stamps = "setup { CREATE TABLE s (k int PRIMARY KEY, at timestamp(0)); INSERT INTO s VALUES (1, now()) }"
	const request = "session %s setup { BEGIN } step %[1]s1 { SELECT at FROM s %s } into at step %[1]s2 { UPDATE s SET at = %[3]s; COMMIT }"
	for _, c := range []struct {
		status        int
		locks, writes string
	}{
		{1, "", ":at + '1 s'"},
		{1, "", "now() + '1 day'"},
		{1, "", "'2000-01-01'::date + random(1, 9999)"},
		{0, "FOR UPDATE", "now() + '1 day'"},
		{0, "FOR UPDATE", "'2000-01-01'::date + random(1, 9999)"},
	} {
		t.Run(c.locks+c.writes, func(t *testing.T) {
			t.Parallel()
			l := newLab("read-committed")
			l.DSN = server.URL()
			path := writeSpec(t, stamps+fmt.Sprintf(request, "a", c.locks, c.writes)+fmt.Sprintf(request, "b", c.locks, c.writes))
			decode[exploration](t, l, c.status, l.Explore(t.Context(), path, everything))
		})
	}
}

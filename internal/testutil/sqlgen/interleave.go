package sqlgen

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	sessions = 3
	waits    = "waits"
)

// steps are what a session may do. K is a key, N a new value and M a row lock. S is
// any but FOR KEY SHARE, with which PostgreSQL may wait though told not to.
// Each touches one row or names its order, so that the order of storage does not show.
var steps = []string{
	"SELECT * FROM parent ORDER BY id", "SELECT * FROM child ORDER BY id", "SELECT * FROM parent WHERE id = K",
	"SELECT * FROM parent WHERE code = K",
	"SELECT * FROM parent WHERE id = K M", "SELECT * FROM parent WHERE code = K M", "SELECT * FROM parent WHERE id = K AND n < 100 M",
	"SELECT * FROM parent WHERE id = K S NOWAIT", "SELECT * FROM parent ORDER BY id LIMIT 1 S SKIP LOCKED",
	"SELECT * FROM parent ORDER BY id M",
	"SELECT * FROM child c JOIN parent p ON p.id = c.parent WHERE c.id = K M OF p",
	"SELECT * FROM child c LEFT JOIN parent p ON p.id = c.parent WHERE c.id = K M OF c",
	"UPDATE parent SET n = n + N WHERE id = K RETURNING *", "UPDATE parent SET n = n + N WHERE id = K",
	"UPDATE parent SET n = N WHERE code = K AND n < 100 RETURNING *",
	"UPDATE parent SET id = K WHERE id = K RETURNING *", "UPDATE parent SET code = K WHERE id = K RETURNING *",
	"UPDATE parent p SET n = p.n + c.n FROM child c WHERE c.id = K AND p.id = c.parent RETURNING *",
	"UPDATE parent SET n = (SELECT sum(n) FROM child WHERE parent = parent.id) WHERE id = K RETURNING *",
	"DELETE FROM parent WHERE id = K RETURNING *", "DELETE FROM parent WHERE code = K AND n < 100", "INSERT INTO parent VALUES (K, K, N)",
	"INSERT INTO parent VALUES (K, N, N) ON CONFLICT DO NOTHING",
	"INSERT INTO parent VALUES (K, N, N) ON CONFLICT (id) DO UPDATE SET n = parent.n + 1 RETURNING *",
	"INSERT INTO parent VALUES (N, K, N) ON CONFLICT (code) DO UPDATE SET id = K WHERE parent.n < 100 RETURNING *",
	"MERGE INTO parent p USING (SELECT K AS id) s ON p.id = s.id WHEN MATCHED AND n < 100 THEN UPDATE SET n = N " +
		"WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, N, 0) RETURNING merge_action(), p.*",
	"INSERT INTO child VALUES (N, K, 1)", "INSERT INTO child VALUES (K, K, N)", "UPDATE child SET parent = K WHERE id = K RETURNING *",
	"UPDATE child SET n = n + N WHERE id = K RETURNING *", "DELETE FROM child WHERE id = K",
	"SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s", "LOCK child IN SHARE MODE", "SELECT pg_advisory_xact_lock(K)",
}

const interleavedSchema = `DROP TABLE IF EXISTS child, parent;
CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE, n int);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent %s, n int);
INSERT INTO parent VALUES (1, 1, 10), (2, 2, 20), (3, 3, 30); INSERT INTO child VALUES (1, 1, 1), (2, 2, 2)`

// Stage is a server on which sessions take turns.
type Stage struct {
	monitor *pgconn.PgConn
	conns   [sessions]*pgconn.PgConn
	pending [sessions]chan string
}

// NewStage connects to a server on which REPEATABLE READ takes a snapshot.
func NewStage(ctx context.Context, url string) (s *Stage, err error) {
	s = &Stage{}
	s.monitor, err = pgconn.Connect(ctx, url)
	for i := 0; i < sessions && err == nil; i++ {
		s.conns[i], err = pgconn.Connect(ctx, url)
		if err == nil {
			err = s.conns[i].Exec(ctx, "SET deadlock_timeout = '10min'").Close()
		}
	}
	return s, err
}

// Close disconnects.
func (s *Stage) Close(ctx context.Context) error {
	err := s.monitor.Close(ctx)
	for _, conn := range s.conns {
		err = errors.Join(err, conn.Close(ctx))
	}
	return err
}

// take sends one session's statement, and returns the news of each session once all are idle or blocked.
func (s *Stage) take(ctx context.Context, session int, sql string) (news [sessions]string) {
	done := make(chan string, 1)
	s.pending[session] = done
	go func() { done <- ask(ctx, s.conns[session], sql) }()
	// A session that ends can unblock another, so look again after any has.
	for i := 0; i < sessions && ctx.Err() == nil; i++ {
		for s.pending[i] != nil && ctx.Err() == nil {
			blocked := strings.Contains(ask(ctx, s.monitor, fmt.Sprintf("SELECT pg_blocking_pids(%d) <> '{}'", s.conns[i].PID())), `"t"`)
			if len(s.pending[i]) > 0 {
				news[i] = <-s.pending[i]
				s.pending[i] = nil
				i = -1
				break
			}
			if blocked {
				news[i] = waits
				break
			}
		}
	}
	return news
}

// reset ends all transactions and makes the tables anew.
func (s *Stage) reset(ctx context.Context, schema string) error {
	for i, conn := range s.conns {
		for s.pending[i] != nil && len(s.pending[i]) == 0 && ctx.Err() == nil {
			ask(ctx, s.monitor, fmt.Sprintf("SELECT pg_cancel_backend(%d)", conn.PID()))
		}
		// A cancel that came too late may hit the rollback instead.
		for s.pending[i] = nil; ctx.Err() == nil && (ask(ctx, conn, "ROLLBACK") == "error 57014" || conn.TxStatus() != 'I'); {
		}
	}
	return s.monitor.Exec(ctx, schema).Close()
}

// Interleave plays a seed's concurrent transactions on two stages, and reports
// the first result or wait that differs. It returns how many waits it compared.
// A script ends when two sessions wait at once, since who goes first is then a race.
func Interleave(ctx context.Context, seed uint64, oracle, subject *Stage) (waited int, err error) {
	rng := rand.New(rand.NewPCG(seed, 7))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	schema := fmt.Sprintf(interleavedSchema,
		pick("", "", "ON DELETE CASCADE ON UPDATE CASCADE", "ON DELETE SET NULL ON UPDATE RESTRICT", "DEFERRABLE INITIALLY DEFERRED"))
	if err := errors.Join(oracle.reset(ctx, schema), subject.reset(ctx, schema)); err != nil {
		return 0, err
	}
	script := schema
	for n := 100; n < 160; n++ {
		session := rng.IntN(sessions)
		if oracle.pending[session] != nil {
			continue
		}
		sql := pick("COMMIT", "COMMIT", "COMMIT", "ROLLBACK")
		switch status := oracle.conns[session].TxStatus(); {
		case status == 'I':
			sql = "BEGIN ISOLATION LEVEL " + pick("READ COMMITTED", "READ COMMITTED", "REPEATABLE READ")
		case status == 'E':
			sql = pick("ROLLBACK", "ROLLBACK TO s")
		case rng.IntN(4) > 0:
			sql = placeholder.ReplaceAllStringFunc(pick(steps...), func(letter string) string {
				return map[string]string{
					"K": pick("1", "1", "2", "2", "3", "4"), "N": fmt.Sprint(n),
					"M": pick("FOR UPDATE", "FOR NO KEY UPDATE", "FOR SHARE", "FOR KEY SHARE"),
					"S": pick("FOR UPDATE", "FOR NO KEY UPDATE", "FOR SHARE"),
				}[letter]
			})
		}
		want, got := oracle.take(ctx, session, sql), subject.take(ctx, session, sql)
		if want[session] == "error 40P01" {
			break // PostgreSQL sees some deadlocks before deadlock_timeout
		}
		script += fmt.Sprintf("\n%d: %s => %q", session, sql, want)
		if want != got {
			return waited, fmt.Errorf("seed %d:\n%s\nbut got %q", seed, script, got)
		}
		if want[session] == waits {
			waited++
		}
		if strings.Count(strings.Join(want[:], " "), waits) > 1 {
			break
		}
	}
	return waited, ctx.Err()
}

var placeholder = regexp.MustCompile(`\b[KNMS]\b`)

func ask(ctx context.Context, conn *pgconn.PgConn, sql string) string {
	return answer(ctx, conn, Step{SQL: sql, Ordered: true})
}

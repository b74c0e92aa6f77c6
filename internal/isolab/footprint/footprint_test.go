package footprint

import (
	"testing"
	"time"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

const schema = `
	CREATE TABLE users (id int PRIMARY KEY, email text UNIQUE, team int, n int);
	CREATE TABLE posts (id serial PRIMARY KEY, author int REFERENCES users ON DELETE CASCADE);
	CREATE TABLE "Totals" (n int);
	CREATE TABLE likes (n int);
	CREATE TABLE events (k int) PARTITION BY LIST (k); CREATE TABLE ones PARTITION OF events FOR VALUES IN (1);
	CREATE TABLE secrets (n int); CREATE POLICY p ON secrets USING (n IN (SELECT id FROM users));
	CREATE VIEW team AS SELECT * FROM users;
	CREATE FUNCTION total() RETURNS int BEGIN ATOMIC SELECT n FROM "Totals"; END;
	CREATE FUNCTION add() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE "Totals" SET n = n + 1; RETURN NEW; END $$;
	CREATE TRIGGER add AFTER INSERT ON likes FOR EACH ROW EXECUTE FUNCTION add();
	CREATE FUNCTION run(text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE $1; END $$`

// Each statement is a transaction of its own, at READ COMMITTED.
func TestDependence(t *testing.T) {
	server, err := target.Open(t.Context(), target.Config{Shards: 1, Dialect: sqltext.Postgres, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	err = server.WithSandbox(t.Context(), level.ReadCommitted, func(box *target.Sandbox) error {
		if err := box.Control().Do(t.Context(), schema); err != nil {
			return err
		}
		for _, c := range []struct {
			dependent bool
			a, b      string
		}{
			{false, "TABLE users", "TABLE users"},
			{false, "TABLE posts", "UPDATE events SET k = 1"},
			{true, "TABLE ones", "UPDATE events SET k = 1"},
			{true, "TABLE team", "UPDATE public.users SET n = 1"},
			{true, "SELECT n FROM users WHERE id = 1", "UPDATE team SET n = 1"},
			{true, "SELECT total()", "INSERT INTO likes VALUES (1)"},
			{true, "TABLE secrets", "INSERT INTO users VALUES (1)"},
			{true, "TABLE posts", "DELETE FROM users WHERE id = 1"},
			{true, "SELECT run('')", "TABLE likes"},
			{true, "DO $$ BEGIN DELETE FROM likes; END $$", "TABLE likes"},
			{true, "WITH x AS (DELETE FROM ONLY likes RETURNING n) TABLE x", "TABLE likes"},
			{true, "SELECT pg_advisory_lock(1)", "DISCARD ALL"},
			{false, "SELECT pg_advisory_unlock_all()", "DISCARD ALL"},
			{false, "INSERT INTO posts (author) VALUES (1)", "INSERT INTO posts (author) VALUES (1)"},
			{true, "INSERT INTO posts (author) VALUES (1)", "UPDATE users SET n = 1 WHERE id = 1"},
			{false, "INSERT INTO posts (author) VALUES (1)", "UPDATE users SET n = 1 WHERE id = 2"},
			{false, "SELECT n FROM users u WHERE u.id = 1 AND n > 0", "UPDATE users SET n = 1 WHERE id = '2'::int"},
			{true, "SELECT n FROM users WHERE id = 1", "UPDATE users SET n = 1 WHERE id = '01'"},
			{true, "SELECT n FROM users WHERE id = 1 OR n > 0", "UPDATE users SET n = 1 WHERE id = 2"},
			{true, "SELECT n FROM users WHERE id = 1", "UPDATE users SET id = 1 WHERE id = 2"},
			{true, "SELECT id FROM users WHERE n = 1", "UPDATE users SET n = 1 WHERE n = 2"},
			{true, "SELECT (SELECT sum(n) FROM users) FROM users WHERE id = 1", "UPDATE users SET n = 1 WHERE id = 2"},
			{true, "INSERT INTO users VALUES (1, 'a')", "UPDATE users SET email = 'b' WHERE id = 2"},
			{false, "INSERT INTO users VALUES (1, 'a')", "SELECT FROM users WHERE email = 'b'"},
		} {
			m := NewModel(box, box.Level, false)
			if err := m.Load(t.Context()); err != nil {
				return err
			}
			var both [2]footprint
			for session, sql := range []string{c.a, c.b} {
				s := sqltext.Postgres.Split(sql)[0]
				m.Learn(session, s)
				both[session].access = m.accessOf(s)
				both[session].committed = m.accessOf(s)
				both[session].end(m.analyse(s))
			}
			if got := m.dependent(&both[0], &both[1]); got != c.dependent || m.catalog.unreadable {
				t.Errorf("%q and %q: dependent is %t", c.a, c.b, got)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

//go:build conformance

package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// TestClientDocs runs each program of docs/clients.md into a serialization failure, which it must survive.
func TestClientDocs(t *testing.T) { withPair(t, testDocs) }

func testDocs(t *testing.T, p *pair) {
	page, err := os.ReadFile("../../docs/clients.md")
	if err != nil {
		t.Fatal(err)
	}
	example := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
	}
	saved := func(d database, name, language string) string {
		path := filepath.Join(d.TempDir(), name)
		if err := os.WriteFile(path, []byte(example(language)), 0o600); err != nil {
			d.Fatal(err)
		}
		return path
	}
	for language, run := range map[string]func(database){
		"go":     func(d database) { d.run("go", "", "go", "run", saved(d, "main.go", "go")) },
		"python": func(d database) { d.run("python", example("python"), *newPython, "-") },
		"js":     func(d database) { d.run("node", example("js"), "node", "--input-type=module") },
		"java":   func(d database) { d.java(saved(d, "Transfer.java", "java")) },
	} {
		p.check(t, language, func(d database) {
			d.psql(example("sql"))
			rival := d.depositOnceAwaited()
			run(d)
			if err := <-rival; err != nil {
				d.Fatal(err)
			}
			requireSame(d.T, d.psql("SELECT balance FROM accounts ORDER BY id", "-At"), "90\n111\n")
		})
	}
}

// depositOnceAwaited changes an account, and commits when another transaction waits for it.
func (d database) depositOnceAwaited() <-chan error {
	ctx, done := d.Context(), make(chan error, 1)
	conn, err := pgx.Connect(ctx, d.server.URL(d.name))
	if err == nil {
		_, err = conn.Exec(ctx, "BEGIN; UPDATE accounts SET balance = balance + 1 WHERE id = 2")
	}
	if err != nil {
		d.Fatal(err)
	}
	go func() {
		defer func() { _ = conn.Close(ctx) }()
		for awaited := false; err == nil && !awaited; time.Sleep(20 * time.Millisecond) {
			err = conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)").Scan(&awaited)
		}
		if err == nil {
			_, err = conn.Exec(ctx, "COMMIT")
		}
		done <- err
	}()
	return done
}

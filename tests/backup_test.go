package tests

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/backup"
	"github.com/txdb/txdb/internal/check"
)

func takeBackup(t *testing.T, url string) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := backup.Take(t.Context(), url, &file, func(int64) {})
	must(t, err)
	return file.Bytes()
}

func restore(t *testing.T, file []byte, shards int) string {
	t.Helper()
	dir := t.TempDir()
	_, err := backup.Restore(t.Context(), bytes.NewReader(file), dir, shards, func(int64) {})
	must(t, err)
	return dir
}

func requireSound(t *testing.T, dir string) {
	t.Helper()
	report, err := check.Directory(t.Context(), dir, func(string, int64) {})
	must(t, err)
	if report.Problems != nil || report.Rows == 0 {
		t.Errorf("%+v", report)
	}
}

func TestBackupDuringTransfers(t *testing.T) {
	url := start(t, txdb.Config{Dir: t.TempDir(), Shards: 3})
	connect(t, url).do(fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE INDEX ON accounts (balance);
		CREATE TABLE transfers (n serial PRIMARY KEY, source int, target int, amount int); CREATE TABLE replaced AS SELECT 1 AS n;
		INSERT INTO accounts SELECT generate_series(0, %d), %d`, accounts-1, openingBalance))
	var commits atomic.Int64
	var working sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer working.Wait()
	defer stop()
	for id, end := range []string{"COMMIT", "COMMIT", "PREPARE TRANSACTION 'a'", "PREPARE TRANSACTION 'b'", ""} {
		c, random := connect(t, url), rand.New(rand.NewPCG(1, uint64(id)))
		working.Go(func() {
			for ctx.Err() == nil {
				if end == "" {
					equal(t, c.try("DROP TABLE replaced; CREATE TABLE replaced AS SELECT 1 AS n"), "SELECT 1")
					continue
				}
				from := random.IntN(accounts - 1) // rows are locked in order, so nothing deadlocks
				got := c.try(fmt.Sprintf(`BEGIN; UPDATE accounts SET balance = balance - %[3]d WHERE id = %[1]d;
					UPDATE accounts SET balance = balance + %[3]d WHERE id = %[2]d;
						INSERT INTO transfers VALUES (DEFAULT, %[1]d, %[2]d, %[3]d); %[4]s`,
					from, from+1+random.IntN(accounts-1-from), random.IntN(100), end))
				if gid, prepared := strings.CutPrefix(end, "PREPARE TRANSACTION"); prepared {
					got = c.try("COMMIT PREPARED" + gid)
				}
				if !strings.HasPrefix(got, "COMMIT") {
					t.Errorf("a transfer ended with %s", got)
					return
				}
				commits.Add(1)
			}
		})
	}
	files, acknowledged := make([][]byte, 6), make([]int64, 6)
	for i := range files {
		before := commits.Load()
		eventually(t, "transfers commit", func() bool { return commits.Load() > before+20 })
		acknowledged[i] = commits.Load()
		files[i] = takeBackup(t, url)
	}
	stop()
	for i, file := range files {
		dir := restore(t, file, 1+i%4)
		requireSound(t, dir)
		c := connect(t, start(t, txdb.Config{Dir: dir}))
		equal(t, c.try(fmt.Sprintf("SELECT count(*) >= %d FROM transfers", acknowledged[i])), "t")
		for _, gid := range []string{"none", "a", "b"} {
			c.try("COMMIT PREPARED '" + gid + "'") // if the backup caught it prepared
			equal(t, c.try("SELECT sum(balance) FROM accounts"), strconv.Itoa(accounts*openingBalance))
			checkBooks(t, c, nil)
		}
		equal(t, c.try("SELECT nextval('transfers_n_seq') > max(n), (SELECT n FROM replaced) FROM transfers"), "t,1")
	}
}

// writerFunc lets a test act while a backup is under way.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestBackupHoldsNoLock(t *testing.T) {
	url := start(t, txdb.Config{Shards: 2})
	c := connect(t, url)
	// More than the sockets' buffers hold comes before the table that is dropped.
	c.do(`CREATE TABLE padding AS SELECT (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 4000) g) FROM generate_series(1, 200);
		CREATE TABLE t AS SELECT generate_series(1, 100) AS n`)
	drop := sync.OnceFunc(func() {
		equal(t, c.try("DROP TABLE t"), "DROP TABLE")
		c.do("SELECT pg_sleep(0.3)") // gives the upkeep time to remove its data
	})
	var file bytes.Buffer
	_, err := backup.Take(t.Context(), url, writerFunc(func(p []byte) (int, error) { drop(); return file.Write(p) }), func(int64) {})
	must(t, err)
	equal(t, connect(t, start(t, txdb.Config{Dir: restore(t, file.Bytes(), 1)})).try("SELECT sum(n) FROM t"), "5050")
}

func TestDamagedBackupLeavesNothing(t *testing.T) {
	url := start(t, txdb.Config{})
	connect(t, url).do("CREATE TABLE t AS SELECT g, repeat(md5(g::text), 3000) FROM generate_series(1, 30) g")
	whole := takeBackup(t, url)
	refuses := func(file []byte, phrases ...string) {
		t.Helper()
		parent := t.TempDir()
		for _, dir := range []string{parent, filepath.Join(parent, "new", "data")} {
			_, err := backup.Restore(t.Context(), bytes.NewReader(file), dir, 1, func(int64) {})
			if err == nil || !slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) }) {
				t.Errorf("got %v, want %q", err, phrases)
			}
			left, err := os.ReadDir(parent)
			must(t, err)
			equal(t, len(left), 0)
		}
	}
	const endBlock = 36
	for _, at := range []int{16, 19, 20, len(whole) / 2, len(whole) - endBlock - 1, len(whole) - endBlock, len(whole) - 1} {
		refuses(whole[:at], "cut short")
		altered := bytes.Clone(whole)
		altered[at] ^= 1
		refuses(altered, "damaged or altered", "cut short")
	}
	refuses(nil, "not a txdb backup")
	refuses([]byte("-- PostgreSQL database dump\n"), "not a txdb backup")
	refuses(append(bytes.Clone(whole), 0), "follows its end")
	refuses(slices.Concat(whole[:15], []byte{9}, whole[16:]), "use a newer txdb")
}

func testBackupCommands(t *testing.T, binary string) {
	root := t.TempDir()
	run := func(succeeds bool, phrase string, args ...string) {
		t.Helper()
		cmd := exec.Command(binary, args...)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), phrase) {
			t.Errorf("%s: %v, and %q is wanted in:\n%s", args, err, phrase, out)
		}
	}
	server := serve(t, binary, "--data", filepath.Join(root, "live"), "--shards", "2")
	connect(t, server.URL("postgres")).do("CREATE TABLE t AS SELECT generate_series(1, 7) AS n")
	run(true, "Saved the state", "backup", "--dsn", server.URL("postgres"), "--to", "file")
	run(false, "does not exist", "backup", "--dsn", server.URL("nowhere"), "--to", "file") // and keeps the last one
	run(true, "on 3 shard(s)", "restore", "--from", "file", "--data", "copy", "--shards", "3")
	run(false, "is not empty", "restore", "--from", "file", "--data", "live")
	run(true, "1 table(s), 0 index(es), 7 row(s)", "check", "--data", "copy")
	run(false, "in use", "check", "--data", "live")
	run(false, "not a txdb data directory", "check", "--data", "typo")
	entries, err := os.ReadDir(root)
	must(t, err)
	equal(t, len(entries), 3)
	for name, mode := range map[string]os.FileMode{"file": 0o600, "copy": 0o700} {
		info, err := os.Stat(filepath.Join(root, name))
		must(t, err)
		equal(t, info.Mode().Perm(), mode)
	}
}

func TestBackupNeedsSuperuser(t *testing.T) {
	url := start(t, txdb.Config{})
	play(t, url, `
		a: CREATE USER ann CREATEROLE CREATEDB IN ROLE pg_read_all_data, pg_monitor; CREATE USER boss SUPERUSER
		a: CREATE VIEW pieces AS SELECT * FROM txdb_backup(); GRANT SELECT ON pieces TO ann
		ann@: SELECT count(*) FROM pieces => 42501
		a: SET ROLE ann; SELECT count(*) FROM txdb_backup() => 42501`)
	var file bytes.Buffer
	_, err := backup.Take(t.Context(), as(url, "ann", ""), &file, func(int64) {})
	equal(t, code(err), denied)
	equal(t, file.Len(), 0)
	restore(t, takeBackup(t, as(url, "boss", "")), 1)
}

func TestBackupOverTLSKeepsPasswords(t *testing.T) {
	access := withCertificate(t, txdb.Access{Password: "secret"})
	url, _, _ := strings.Cut(start(t, txdb.Config{Access: access}), "?")
	url += "?sslmode=verify-full&sslrootcert=" + access.TLSCert
	connect(t, url).do("CREATE USER ann PASSWORD 'hers'")
	_, err := backup.Take(t.Context(), as(url, "postgres", "wrong"), io.Discard, func(int64) {})
	equal(t, code(err), "28P01")

	copied := start(t, txdb.Config{Dir: restore(t, takeBackup(t, url), 0)})
	for user, password := range map[string]string{"postgres": "secret", "ann": "hers"} {
		equal(t, logIn(t, as(copied, user, password)), "ok")
		equal(t, logIn(t, as(copied, user, "wrong")), wrongPassword(user))
	}
}

package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// TestProcess covers what needs the real binary.
func TestProcess(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "txdb")
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/txdb").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Run("bank survives kill -9", func(t *testing.T) { testBank(t, binary) })
	t.Run("prepared transaction survives kill -9", func(t *testing.T) { testPrepared(t, binary) })
	t.Run("refusals", func(t *testing.T) { testRefusals(t, binary) })
	t.Run("backup, restore and check", func(t *testing.T) { testBackupCommands(t, binary) })
	t.Run("remove-shard, check and rescue", func(t *testing.T) { testRescueCommands(t, binary) })
	t.Run("SIGHUP", func(t *testing.T) { testHangUp(t, binary) })
	t.Run("limits", func(t *testing.T) { testLimits(t, binary) })
}

func serve(t *testing.T, binary string, args ...string) *harness.Server {
	t.Helper()
	server, err := harness.StartTxdb(binary, args...)
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}

const (
	accounts       = 30
	openingBalance = 1000
)

// teller moves money, and numbers its transfers from 1 without gaps.
type teller struct {
	id           int
	level        string
	random       *rand.Rand
	acknowledged int
}

// work makes transfers until the connection is lost.
func (w *teller) work(t *testing.T, c *client, commits *atomic.Int64) {
	for {
		from := w.random.IntN(accounts)
		to := w.random.IntN(accounts)
		amount := w.random.IntN(100)
		switch got := c.try(fmt.Sprintf(`BEGIN ISOLATION LEVEL %s;
			UPDATE accounts SET balance = balance - %[4]d WHERE id = %[2]d;
			UPDATE accounts SET balance = balance + %[4]d WHERE id = %[3]d;
			INSERT INTO transfers VALUES (%[5]d, %[6]d, %[2]d, %[3]d, %[4]d); COMMIT`, w.level, from, to, amount, w.acknowledged+1,
			w.id)); got {
		case "COMMIT":
			w.acknowledged++
			commits.Add(1)
		case conflict, deadlock:
			c.try("ROLLBACK")
		default:
			if !strings.HasPrefix(got, "error: ") {
				t.Errorf("a transfer failed with %s", got)
			}
			return
		}
	}
}

// audit checks that every snapshot holds all the money, until the connection is lost.
func audit(t *testing.T, c *client) {
	for {
		if got := c.try("SELECT sum(balance) FROM accounts"); got != strconv.Itoa(accounts*openingBalance) {
			if !strings.HasPrefix(got, "error: ") {
				t.Errorf("the accounts add up to %s", got)
			}
			return
		}
	}
}

func testBank(t *testing.T, binary string) {
	dir := t.TempDir()
	server := serve(t, binary, "--data", dir, "--shards", "3")
	connect(t, server.URL("postgres")).do(fmt.Sprintf(`
		CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		CREATE TABLE transfers (n int, teller int, source int, target int, amount int, PRIMARY KEY (n, teller));
		INSERT INTO accounts SELECT generate_series(0, %d), %d`, accounts-1, openingBalance))
	var tellers []*teller
	for i, level := range []string{"READ COMMITTED", "READ COMMITTED", "REPEATABLE READ", "SNAPSHOT", "SERIALIZABLE", "SERIALIZABLE"} {
		tellers = append(tellers, &teller{id: i, level: level, random: rand.New(rand.NewPCG(1, uint64(i)))})
	}
	for round := range int64(8) {
		var commits atomic.Int64
		var running sync.WaitGroup
		auditor := connect(t, server.URL("postgres"))
		running.Go(func() { audit(t, auditor) })
		for _, w := range tellers {
			c := connect(t, server.URL("postgres"))
			running.Go(func() { w.work(t, c, &commits) })
		}
		eventually(t, "transfers commit", func() bool { return commits.Load() > 20*round || t.Failed() })
		server.Kill()
		running.Wait()
		server = serve(t, binary, "--data", dir)
		checkBooks(t, connect(t, server.URL("postgres")), tellers)
	}
	must(t, server.Stop())
}

func checkBooks(t *testing.T, c *client, tellers []*teller) {
	for _, w := range tellers {
		var count, last int
		must(t, c.QueryRow(t.Context(), "SELECT count(*), coalesce(max(n), 0) FROM transfers WHERE teller = $1", w.id).Scan(&count, &last))
		// The transfer that was in flight may have committed too.
		if count != last || last < w.acknowledged || last > w.acknowledged+1 {
			t.Fatalf("teller %d had %d transfers acknowledged, but %d are stored, up to number %d", w.id, w.acknowledged, count, last)
		}
		w.acknowledged = last
	}
	equal(t, c.try(fmt.Sprintf(`SELECT count(*) FROM accounts WHERE balance = %d
		+ (SELECT coalesce(sum(amount), 0) FROM transfers WHERE target = id)
		- (SELECT coalesce(sum(amount), 0) FROM transfers WHERE source = id)`, openingBalance)), strconv.Itoa(accounts))
}

func testPrepared(t *testing.T, binary string) {
	dir := t.TempDir()
	server := serve(t, binary, "--data", dir, "--shards", "3")
	play(t, server.URL("postgres"), `
		a: CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 9), 0
		a: BEGIN; UPDATE t SET v = 1; PREPARE TRANSACTION 'in doubt'`)
	server.Kill()
	if out, err := exec.Command(binary, "xa", "log", "--data", dir).CombinedOutput(); err != nil ||
		!strings.Contains(string(out), "'in doubt'") {
		t.Errorf("xa log: %v\n%s", err, out)
	}
	play(t, serve(t, binary, "--data", dir).URL("postgres"), `
		a: SELECT sum(v) FROM t => 0
		a: UPDATE t SET v = v + 1 => waits
		b: COMMIT PREPARED 'in doubt'
		a: => UPDATE 9
		a: SELECT sum(v) FROM t => 18`)
}

func testRefusals(t *testing.T, binary string) {
	refuses := func(phrase string, args ...string) {
		t.Helper()
		server, err := harness.StartTxdb(binary, args...)
		if err == nil {
			server.Kill()
		}
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want a refusal that says %q", args, err, phrase)
		}
	}
	refuses("loopback", "--memory", "--listen", "0.0.0.0:0")
	refuses("unrecognized configuration parameter", "--memory", "--set", "nonsense=1")
	refuses("invalid --cache", "--memory", "--cache", "lots")
	dir := t.TempDir()
	server := serve(t, binary, "--data", dir, "--shards", "2")
	refuses("another", "--data", dir)
	c := connect(t, server.URL("postgres"))
	c.do("BEGIN")
	must(t, server.Stop())
	equal(t, c.try("COMMIT"), "57P01")
	refuses("has 2 shard", "--data", dir, "--shards", "3")
	must(t, os.WriteFile(filepath.Join(dir, "txdb.json"), []byte(`{"format": 999}`), 0o600))
	refuses("format version 999", "--data", dir)
}

package isolab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/txdb/txdb/internal/isolab/target"
)

// The test binary is the actors and the app too: "BINARY act PROGRAM ARGUMENT".
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "act" {
		if err := act(context.Background(), os.Args[2], os.Args[3]); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

type querier interface {
	QueryRow(context.Context, string, ...any) pgx.Row
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
}

// buy answers with an id, a time and a token, which differ in any two runs.
func buy(ctx context.Context, db querier, buyer, lock string) (answer string, err error) {
	var stock, order int
	var placed time.Time
	if err := db.QueryRow(ctx, "SELECT stock FROM products WHERE id = $1"+lock, 1).Scan(&stock); err != nil || stock < 1 {
		return "sold out", err
	}
	if _, err := db.Exec(ctx, "UPDATE products SET stock = $1 WHERE id = 1", stock-1); err != nil {
		return "", err
	}
	err = db.QueryRow(ctx, "INSERT INTO orders (product, buyer) VALUES (1, $1) RETURNING id, now()", buyer).Scan(&order, &placed)
	return fmt.Sprintf(`{"order": %d, "placed": %q, "token": %q}`, order, placed.Format(time.RFC3339Nano), uuid.New()), err
}

func act(ctx context.Context, program, argument string) error {
	switch program {
	case "serve":
		return serveShop(ctx, argument)
	case "request":
		response, err := http.Get("http://127.0.0.1:" + os.Getenv("PORT") + "/" + argument)
		if err == nil {
			_, err = io.Copy(os.Stdout, response.Body)
		}
		return err
	}
	conn, err := pgx.Connect(ctx, "")
	if err != nil {
		return err
	}
	answer := ""
	inTransaction := func(level pgx.TxIsoLevel, lock string) error {
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: level}, func(tx pgx.Tx) (err error) {
			answer, err = buy(ctx, tx, argument, lock)
			return err
		})
	}
	switch program {
	case "plain":
		err = inTransaction(pgx.ReadCommitted, "")
	case "locks":
		err = inTransaction("", " FOR UPDATE")
	case "gives-up", "retries":
		err = inTransaction(pgx.Serializable, "")
		for program == "retries" && target.Retryable(err) {
			err = inTransaction(pgx.Serializable, "")
		}
	case "polls":
		for locked := false; !locked && err == nil; {
			err = conn.QueryRow(ctx, "SELECT pg_try_advisory_lock(1)").Scan(&locked)
		}
		answer, err = buy(ctx, conn, argument, "")
	case "sends":
		_, err = conn.PgConn().Exec(ctx, argument).ReadAll()
	case "pipelines":
		batch := &pgx.Batch{}
		batch.Queue("UPDATE products SET stock = stock WHERE false")
		batch.Queue("INSERT INTO orders (product, buyer) SELECT 1, $1 WHERE NOT EXISTS (SELECT FROM orders)", argument)
		err = conn.SendBatch(ctx, batch).Close()
	case "deposits":
		var stock int
		err = conn.QueryRow(ctx, "SELECT stock FROM products").Scan(&stock)
		_, _ = conn.Exec(ctx, "UPDATE products SET stock = $1", stock+rand.IntN(1e6))
	case "forks":
		err = addTwice(ctx, conn)
	}
	fmt.Println(answer)
	return err
}

// addTwice changes the stock on two connections at once.
func addTwice(ctx context.Context, first *pgx.Conn) error {
	second, err := pgx.Connect(ctx, "")
	if err != nil {
		return err
	}
	var both sync.WaitGroup
	var errs [2]error
	both.Go(func() { _, errs[0] = first.Exec(ctx, "UPDATE products SET stock = stock * 2") })
	both.Go(func() { _, errs[1] = second.Exec(ctx, "UPDATE products SET stock = 1 + stock WHERE true") })
	both.Wait()
	return errors.Join(errs[:]...)
}

// serveShop sends each statement of a request by itself, through a pool of the given size.
func serveShop(ctx context.Context, size string) error {
	pool, err := pgxpool.New(ctx, "pool_max_conns="+size)
	if err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, err := buy(ctx, pool, r.URL.Path, "")
		_, _ = fmt.Fprintln(w, answer, err)
	}))
}

func actor(program, argument string) string {
	return fmt.Sprintf("'%s' act %s '%s'", os.Args[0], program, argument)
}

func shopFlags(actors ...string) RaceFlags {
	return RaceFlags{Setup: []string{"../../examples/shop/shop.sql"}, Actors: actors, Limit: DefaultRaceLimit}
}

func buyers(program string) RaceFlags { return shopFlags(actor(program, "ann"), actor(program, "bob")) }

type raceReport struct {
	Counterexample struct {
		Order, Replay string
		Actors        []struct{ Name string }
		Explanation   []string
		Dependencies  []struct {
			OnCycle bool `json:"on_cycle"`
		}
	}
	Fixes []struct {
		Fix    string
		Proved bool
	}
}

func (r raceReport) proved() (fixes []string) {
	for _, f := range r.Fixes {
		if f.Proved {
			fixes = append(fixes, f.Fix)
		}
	}
	return fixes
}

func TestRaceIsFoundReplayedAndFixed(t *testing.T) {
	t.Parallel()
	l, flags := newLab(), buyers("plain")
	report := decode[raceReport](t, l, 1, l.Race(t.Context(), flags))
	contains(t, report.Counterexample.Explanation, `bob prints "sold out"`)
	contains(t, report.Counterexample.Dependencies, "true")
	contains(t, report.proved(), "Add FOR UPDATE to SELECT stock FROM products WHERE id = 1", "Use SNAPSHOT, and retry")
	for order, status := range map[string]int{report.Counterexample.Order: 1, "bob bob bob bob ann": 0} {
		flags.Order = order
		decode[raceReport](t, l, status, l.Race(t.Context(), flags))
	}
	flags.Order = "bob bob bob bob bob"
	contains(t, l.Race(t.Context(), flags), "cannot run in that order")
}

func TestRaceVerdicts(t *testing.T) {
	const claim = "INSERT INTO orders (product, buyer) SELECT 1, $$%s$$ WHERE NOT EXISTS (SELECT FROM orders)"
	const ownID = "INSERT INTO orders (product, buyer) VALUES (1, $$%s$$); COMMIT; UPDATE orders SET product = 1 WHERE false"
	const lastOrder = "INSERT INTO orders (product, buyer) VALUES (1, $$%s$$); UPDATE products SET name = $$%[1]s$$"
	sending := func(sql string) RaceFlags {
		return shopFlags(actor("sends", fmt.Sprintf(sql, "ann")), actor("sends", fmt.Sprintf(sql, "bob")))
	}
	with := func(flags RaceFlags, change func(*RaceFlags)) RaceFlags {
		change(&flags)
		return flags
	}
	for name, c := range map[string]struct {
		status int
		flags  RaceFlags
		levels []string
	}{
		"a lock":                      {0, buyers("locks"), nil},
		"a retry loop":                {0, buyers("retries"), nil},
		"a retry loop, level forced":  {1, buyers("retries"), []string{"read-committed"}},
		"an abort that is not caught": {1, buyers("gives-up"), nil},
		"polling for a lock":          {0, buyers("polls"), nil},
		"one statement":               {1, sending(claim), nil},
		"several in one query":        {0, sending(ownID), nil},
		"a pipeline":                  {1, buyers("pipelines"), nil},
		"a lost random deposit":       {1, buyers("deposits"), nil},
		"a query with DDL": {1,
			sending("CREATE TEMP TABLE %s AS TABLE products; UPDATE products SET stock = (SELECT stock + 1 FROM %[1]s)"), nil},
		"code that commits": {3, sending("DO $%s$ BEGIN UPDATE products SET stock = 0; COMMIT; END $%[1]s$"), nil},
		"an invariant on the order of ids": {1, with(sending(lastOrder), func(f *RaceFlags) {
			f.Invariants = []string{"SELECT name = (SELECT buyer FROM orders ORDER BY id DESC LIMIT 1) FROM products"}
			f.OnlyInvariant = true
		}), nil},
		"a level in the startup message": {1, shopFlags(
			`PGOPTIONS='-c default_transaction_isolation=snapshot' `+actor("sends", "TABLE orders; UPDATE products SET stock = 2"),
			actor("sends", "UPDATE products SET name = $$bulb$$")), nil},
		"a search that is cut short": {3, with(buyers("locks"), func(f *RaceFlags) { f.Limit = 2 }), nil},
		"an invariant alone": {0, with(buyers("gives-up"), func(f *RaceFlags) {
			f.Invariants, f.OnlyInvariant = []string{"SELECT count(*) = 1 FROM orders"}, true
		}), nil},
		"an actor's own connections": {1, with(shopFlags(actor("forks", "-")), func(f *RaceFlags) {
			f.Invariants = []string{"SELECT stock = 3 FROM products"}
		}), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(c.levels...)
			c.flags.NoFixes = true
			decode[raceReport](t, l, c.status, l.Race(t.Context(), c.flags))
		})
	}
}

func TestRaceLeavesOutAnActorThatIsNotNeeded(t *testing.T) {
	t.Parallel()
	l, flags := newLab(), shopFlags(actor("plain", "ann"), actor("sends", "TABLE orders"), actor("plain", "bob"))
	flags.NoFixes = true
	if actors := decode[raceReport](t, l, 1, l.Race(t.Context(), flags)).Counterexample.Actors; fmt.Sprint(actors) != "[{ann} {bob}]" {
		t.Errorf("the actors are %v", actors)
	}
}

func TestRaceInApp(t *testing.T) {
	t.Parallel()
	l, flags := newLab(), buyers("request")
	l.DSN = startServer(t).URL()
	flags.App = actor("serve", "4")
	report := decode[raceReport](t, l, 1, l.Race(t.Context(), flags))
	contains(t, report.proved(), "in one transaction, and add FOR UPDATE", "in one transaction, use SNAPSHOT")
	if len(report.proved()) != 2 {
		t.Errorf("the fixes are %v", report.Fixes)
	}
}

func TestRaceErrors(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "pids")
	hangs := fmt.Sprintf("sleep 99 & echo $! >>%s; wait", pidFile)
	if _, err := exec.LookPath("setsid"); err == nil {
		hangs = fmt.Sprintf("setsid sleep 99 & echo $! >>%s; %s", pidFile, hangs)
	}
	for _, c := range []struct{ command, app, want string }{
		{hangs, "", "hangs: it neither sent a statement nor exited"},
		{"kill -SEGV $$", "", "crashed (signal: segmentation fault"},
		{"no-such-program", "", "could not be started"},
		{"true", "", "uses no table of the lab's database"},
		{actor("sends", "SELECT nope FROM orders"), "", `fails in every serial order: "SELECT nope FROM orders" gives 42703`},
		{"true", "echo no room >&2; exit 3", "exited with status 3, and must keep running no room"},
	} {
		l, flags := newLab(), shopFlags(c.command, actor("plain", "bob"))
		flags.App = c.app
		if c.command == hangs {
			l.Timeout = time.Second
		}
		err := l.Race(t.Context(), flags)
		contains(t, err, c.want)
		if ExitStatus(err) != 2 {
			t.Errorf("%v has status %d", err, ExitStatus(err))
		}
	}
	pids, err := os.ReadFile(pidFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range strings.Fields(string(pids)) {
		pid, _ := strconv.Atoi(text)
		for deadline := time.Now().Add(time.Minute); isRunning(pid); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d is still running", pid)
			}
		}
	}
}

func isRunning(pid int) bool {
	p, err := process.NewProcess(int32(pid))
	if err != nil {
		return false
	}
	states, err := p.Status()
	return err == nil && states[0] != process.Zombie
}

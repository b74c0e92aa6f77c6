package saga_test

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/txdb/txdb/internal/testutil/crashfs"
	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn"
)

var seeds = flag.Int("seeds", 4, "how many seeds the crash test runs")

var sharedRegistry = sync.OnceValue(registry.Build)

// server is an engine with its workers, on a disk in memory.
type server struct {
	t        *testing.T
	engine   *executor.Engine
	sessions *session.Manager
}

func open(t *testing.T, disk vfs.FS) server {
	quiet := slog.New(slog.DiscardHandler)
	engine, err := executor.Open(txn.Config{Dir: "data", FS: disk, Shards: 3, CacheBytes: 1 << 20, Logger: quiet}, sharedRegistry())
	if err != nil {
		t.Fatal(err)
	}
	sessions := session.NewManager(engine, pgerr.Must(settings.Defaults(nil)).FitMemory(0), quiet)
	sessions.StartWorkers()
	return server{t, engine, sessions}
}

func (s server) close() {
	s.sessions.StopWorkers()
	if err := s.engine.Close(); err != nil {
		s.t.Error(err)
	}
}

// try runs statements as one transaction, and returns the rows of the last.
func (s server) try(statements ...string) (rows [][]types.Value, _ error) {
	done := make(chan error)
	run := func(w admin.Worker) error {
		done <- w.Transact("", func() (err error) {
			for i := 0; i < len(statements) && err == nil; i++ {
				rows, err = w.Query(statements[i], nil)
			}
			return err
		})
		return nil
	}
	s.sessions.Launch(admin.Job{Name: "client", BackendType: "test", Database: catalog.PostgresDatabase, Role: catalog.Superuser, Run: run})
	err := <-done
	return rows, err
}

func (s server) do(statements ...string) [][]types.Value {
	s.t.Helper()
	rows, err := s.try(statements...)
	if err != nil {
		s.t.Fatalf("%v: %v", statements, err)
	}
	return rows
}

func (s server) awaitNone(query string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); len(s.do(query)) > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s still has rows", query)
		}
	}
}

// A step appends its number to its saga's row of stacks. Its compensation appends the same number, negated, whatever
// the row holds. So a row shows every step and every compensation that took effect, in their order.
const stepSQL = `WITH pushed AS (UPDATE stacks SET log = log || cardinality(log) + 1 WHERE id = %d RETURNING id, cardinality(log) AS n)
	SELECT txdb_saga_step('saga ' || id, 'UPDATE stacks SET log = log || -$2 WHERE id = $1', id, n) FROM pushed`

// wrongStacks finds the sagas that finished and were undone at all, and the others unless they were undone once and in reverse.
const wrongStacks = `SELECT id || ': ' || log::text FROM stacks, LATERAL (SELECT count(*)::int AS steps FROM unnest(log) n WHERE n > 0) s
	WHERE log <> ARRAY(SELECT generate_series(1, steps)) || ARRAY(SELECT generate_series(-steps, -1) WHERE NOT finished)`

// act does one random thing to one of the newest sagas.
func (s server) act(random *rand.Rand, sagas *int) {
	id := *sagas - random.IntN(3)
	var statements []string
	switch choice := random.IntN(12); {
	case choice < 2 || id <= 0:
		*sagas++
		deadline := []string{"1 hour", "1 hour", "5 ms"}[random.IntN(3)]
		statements = []string{
			fmt.Sprintf("INSERT INTO stacks VALUES (%d)", *sagas), fmt.Sprintf("SELECT txdb_saga_begin('saga %d', '%s')", *sagas, deadline),
		}
	case choice < 9:
		statements = []string{fmt.Sprintf(stepSQL, id)}
	case choice < 11:
		statements = []string{fmt.Sprintf("SELECT txdb_saga_abort('saga %d')", id)}
	default:
		statements = []string{
			fmt.Sprintf("SELECT txdb_saga_finish('saga %d')", id), fmt.Sprintf("UPDATE stacks SET finished = true WHERE id = %d", id),
		}
	}
	_, err := s.try(append([]string{"SET deadlock_timeout = 1"}, statements...)...)
	if err != nil && !pgerr.Is(err, pgerr.UndefinedObject) && !pgerr.Is(err, pgerr.ObjectNotInPrerequisiteState) &&
		!pgerr.Is(err, pgerr.DeadlockDetected) {
		s.t.Fatalf("%v: %v", statements, err)
	}
}

// check waits for the recovered sagas that are due, with nothing to wake the launcher, and then undoes the rest.
func (s server) check() {
	s.awaitNone("SELECT FROM txdb_sagas WHERE deadline < began + '1 minute' OR state <> 'running'")
	s.do("SELECT txdb_saga_abort(name) FROM txdb_sagas")
	s.awaitNone("SELECT FROM txdb_sagas")
	for _, row := range s.do(wrongStacks) {
		s.t.Errorf("saga %s", row[0].Str())
	}
	if keys := s.keysOf(catalog.PostgresDatabase); keys > 0 {
		s.t.Errorf("%d keys are left", keys)
	}
}

// keysOf counts the keys that a database's sagas have.
func (s server) keysOf(database catalog.OID) (keys int) {
	client := s.engine.DB().NewClient(0)
	defer client.Close()
	span := txn.Span{Place: txn.Everywhere, Start: keyspace.AppendRelationPrefix(nil, database)}
	span.End = keyspace.AppendRelationPrefix(nil, database+1)
	pgerr.Check(client.Begin(txn.Options{}).Newest().Scan(span, func(txn.Entry) error {
		keys++
		return nil
	}))
	return keys
}

// TestCrashes cuts the power before random syncs, while a client and the workers are busy. Each life starts from a cut of the one before.
func TestCrashes(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random, mem, sagas := rand.New(rand.NewPCG(seed, 1)), vfs.NewCrashableMem(), 0
			s := open(t, mem)
			s.do("CREATE TABLE stacks (id int PRIMARY KEY, log int[] DEFAULT '{}', finished bool DEFAULT false)")
			s.close()
			for range 3 {
				cuts := live(t, mem, random, &sagas)
				mem = cuts[0]
				for _, cut := range cuts[1:] {
					s := open(t, cut)
					s.check()
					s.close()
				}
			}
		})
	}
}

// live runs the workload until it has taken some images of the disk, each as a power cut would leave it.
func live(t *testing.T, mem *vfs.MemFS, random *rand.Rand, sagas *int) (cuts []*vfs.MemFS) {
	const wanted, syncsPerCut = 4, 12
	var mu sync.Mutex
	var disk *crashfs.Disk
	faults, armed := rand.New(rand.NewPCG(random.Uint64(), 2)), false
	disk = crashfs.New(mem, func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if armed && crashfs.IsSync(op) && faults.IntN(syncsPerCut) == 0 {
			cuts = append(cuts, disk.Crashed(faults.IntN(3)*50, faults.Uint64()))
		}
		return nil
	})
	needsMore := func() bool {
		mu.Lock()
		defer mu.Unlock()
		armed = len(cuts) < wanted
		return armed
	}
	s := open(t, disk)
	for needsMore() {
		s.act(random, sagas)
	}
	s.close()
	return cuts
}

func TestDropDatabaseRemovesItsSagas(t *testing.T) {
	s := open(t, vfs.NewMem())
	defer s.close()
	s.do("CREATE DATABASE other")
	other := s.engine.Catalog().Find(catalog.Name{Class: catalog.DatabaseNames, Name: "other"})
	begin := func(w admin.Worker) error {
		return w.Transact("", func() error {
			_, err := w.Query("SELECT txdb_saga_begin('s', '1 hour'), txdb_saga_step('s', 'SELECT 1')", nil)
			return err
		})
	}
	s.sessions.Launch(admin.Job{Name: "other", BackendType: "test", Database: other, Role: catalog.Superuser, Run: begin})
	s.awaitNone("SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'saga launcher')")
	if keys := s.keysOf(other); keys != 3 {
		t.Fatalf("the saga has %d keys", keys)
	}
	s.do("DROP DATABASE other")
	for deadline := time.Now().Add(time.Minute); s.keysOf(other) > 0; s.engine.DB().Maintain() {
		if time.Now().After(deadline) {
			t.Fatal("its keys are still there")
		}
	}
}

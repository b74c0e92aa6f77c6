package txn

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
)

var (
	simSeed = flag.Uint64("sim.seed", 1, "the first seed of the simulation")
	simRuns = flag.Uint64("sim.runs", 6, "how many seeds to simulate")
	simFor  = flag.Duration("sim.for", 0, "go on with further seeds for this long")
)

// TestSimulation runs random transactions at mixed levels through crashes, I/O
// errors and a full disk, and compares everything they see with a model.
//
// One goroutine takes all steps, and a step that would wait is undone instead,
// so a seed always gives the same history. Crashes inside a commit are checked
// on copies of the disk, which keeps their timing out of that history too.
func TestSimulation(t *testing.T) {
	deadline := time.Now().Add(*simFor)
	for seed := *simSeed; (seed < *simSeed+*simRuns || time.Now().Before(deadline)) && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { simulate(t, seed) })
	}
}

func TestSimulationRepeatsFromItsSeed(t *testing.T) {
	if first, second := simulate(t, 4), simulate(t, 4); !slices.Equal(first, second) {
		t.Error("two runs of one seed differ")
	}
}

var errWouldWait = errors.New("would wait")

type sim struct {
	*env
	*model
	rng       *rand.Rand
	mainLevel Level // that of most transactions
	disk      *disk
	clients   [4]*simClient
	prepared  map[string]*modelTxn
	diskFull  bool
	serial    int // makes values and names unique
	trace     []string
}

type simClient struct {
	*conn
	txn   *modelTxn // nil between transactions
	point *Savepoint
	saved modelTxn // as it was at point
}

func simulate(t *testing.T, seed uint64) (trace []string) {
	s := &sim{model: newModel(), rng: rand.New(rand.NewPCG(seed, 0)), prepared: map[string]*modelTxn{}}
	s.mainLevel = Serializable
	if seed%7 == 2 || seed%7 == 3 {
		s.mainLevel = RepeatableRead
	}
	cfg := Config{Shards: 1 + int(seed%3), LockingSerializable: seed%5 == 0, Fatal: func(error) { runtime.Goexit() }}
	cfg.separateSyncs = seed%2 == 1
	cfg.feedChunkBytes = simChunkBytes
	if seed%4 == 0 {
		cfg.SpillBytes = 3000
	}
	s.env, s.disk = openDisk(t, cfg)
	defer func() {
		if t.Failed() {
			t.Logf("the last steps:\n%s", strings.Join(s.trace[max(len(s.trace)-60, 0):], "\n"))
			t.Logf("replay: go test ./txn -run 'TestSimulation$' -sim.seed %d -sim.runs 1", seed)
		}
	}()
	if seed%4 != 2 {
		s.createSlot()
	}
	s.connectAll()
	for range 1500 {
		s.step()
	}
	if cycle := s.cycle(s.mainLevel); cycle != nil {
		t.Fatalf("a cycle at %s: %v", s.mainLevel, cycle)
	}
	if len(s.committed) < 30 {
		t.Fatalf("only %d transactions committed", len(s.committed))
	}
	return s.trace
}

func (s *sim) note(format string, args ...any) {
	s.trace = append(s.trace, fmt.Sprintf(format, args...))
}

func (s *sim) next() int { s.serial++; return s.serial }

func (s *sim) connectAll() {
	for i := range s.clients {
		c := s.connect()
		c.client.OnWait(func(bool) { c.client.Interrupt(errWouldWait) })
		s.clients[i] = &simClient{conn: c}
	}
}

func (s *sim) step() {
	c := s.clients[s.rng.IntN(len(s.clients))]
	switch n := s.rng.IntN(1000); {
	case n < 4:
		s.restart(s.disk.crashed(s.rng.IntN(3)*50, s.rng.Uint64()))
	case n < 20:
		s.setDiskFull(n == 4)
	case n < 70 && len(s.prepared) > 0:
		s.finishPrepared()
	case n >= 985 && s.hasSlot:
		s.consume()
	case c.txn == nil:
		level := []Level{ReadCommitted, LockingRepeatableRead, Snapshot, DirtyRead, s.mainLevel}[min(s.rng.IntN(12), 4)]
		c.begin(Options{Level: level, ReadOnly: level == Serializable && s.rng.IntN(6) == 0})
		c.txn, c.point = &modelTxn{name: fmt.Sprintf("t%06d", s.next()), level: level, snapshot: -1, writes: map[int]int{}}, nil
		c.txn.reserved = map[int]modelReservation{}
		s.note("%s begins: %+v", c.txn.name, c.Options())
	case n < 730:
		s.statement(c)
	case n < 760:
		s.savepoint(c)
	case n < 775:
		s.abort(c, nil)
	case n < 778 && len(c.txn.writes) > 0 && s.cfg.SpillBytes == 0: // a spill would make Pebble end the process
		s.commitOnBrokenLog(c)
	default:
		s.end(c, n < 805)
	}
}

func (s *sim) setDiskFull(full bool) {
	usage := vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: 1 << 39}
	s.diskFull = full
	if full {
		usage.AvailBytes = 0
	}
	s.note("upkeep; disk full: %t", full)
	s.disk.mem.TestingSetDiskUsage(usage)
	s.durably(s.Maintain)
}

func (s *sim) restart(image *vfs.MemFS) {
	s.note("crash")
	s.close()
	s.disk, s.diskFull = newDisk(image), false
	s.cfg.FS = s.disk
	s.equal(recovered(s.TB, s.disk.crashed(100, 0)), s.describe(s.prepared))
	s.reopen()
	s.connectAll()
}

// durably runs f, which also brings the model up to date. Now and then it checks
// that a crash inside f leaves the state before or after, and one at its end the
// state after.
func (s *sim) durably(f func()) {
	if s.rng.IntN(25) != 0 {
		f()
		return
	}
	before := s.describe(s.prepared)
	images := s.disk.crashesDuring(f, s.rng.IntN(3)*50)
	after := s.describe(s.prepared)
	s.equal(recovered(s.TB, s.disk.crashed(0, 0)), after)
	for _, image := range images[max(len(images)-6, 0):] {
		if state := recovered(s.TB, image); state != before && state != after {
			s.Fatalf("a crash left %q, between %q and %q", state, before, after)
		}
	}
}

// abort rolls back, after checking that the reason is one that can apply.
func (s *sim) abort(c *simClient, reason error) {
	s.note("%s rolls back: %v", c.txn.name, reason)
	switch {
	case reason == nil:
	case pgerr.Is(reason, pgerr.SerializationFailure) && c.txn.snapshot >= 0:
	case pgerr.Is(reason, pgerr.DiskFull) && s.diskFull:
	default:
		s.must(reason)
	}
	c.Rollback()
	c.txn = nil
}

func (s *sim) savepoint(c *simClient) {
	if c.point != nil && s.rng.IntN(3) > 0 {
		s.note("%s returns to its savepoint", c.txn.name)
		c.RollbackTo(*c.point)
		c.txn.writes, c.txn.reserved = maps.Clone(c.saved.writes), maps.Clone(c.saved.reserved)
		if c.txn.level == LockingRepeatableRead {
			c.txn.reads = nil // their locks may be gone
		}
		return
	}
	s.note("%s sets a savepoint", c.txn.name)
	point := c.Savepoint()
	c.point, c.saved = &point, modelTxn{writes: maps.Clone(c.txn.writes), reserved: maps.Clone(c.txn.reserved)}
}

func (s *sim) end(c *simClient, prepare bool) {
	s.durably(func() {
		t, finish := c.txn, c.Commit
		if prepare {
			finish = func() error { return c.Prepare(t.name, nil) }
		}
		if err := finish(); err != nil {
			s.abort(c, err)
			return
		}
		s.note("%s ends; prepared: %t", t.name, prepare)
		if s.diskFull && len(t.writes)+len(t.reserved) > 0 {
			s.Fatal("wrote to a full disk")
		}
		c.txn = nil
		if prepare {
			t.forgetSavepoints()
			s.prepared[t.name] = t
		} else {
			s.commitInModel(t)
		}
	})
}

func (s *sim) commitInModel(t *modelTxn) {
	for _, r := range t.reads {
		if t.level == LockingRepeatableRead && r.found && s.changedSince(r) {
			s.Fatalf("key %d changed under %s's shared lock", r.key, t.name)
		}
	}
	s.commit(t)
}

func (s *sim) finishPrepared() {
	gids := slices.Sorted(maps.Keys(s.prepared))
	gid, commit := gids[s.rng.IntN(len(gids))], s.rng.IntN(4) > 0
	s.note("%s is finished; committed: %t", gid, commit)
	s.durably(func() {
		s.must(s.FinishPrepared(gid, commit))
		if commit {
			s.commitInModel(s.prepared[gid])
		}
		delete(s.prepared, gid)
	})
}

// commitOnBrokenLog checks that a failed sync stops the server instead of being
// acknowledged.
func (s *sim) commitOnBrokenLog(c *simClient) {
	s.note("%s commits, but no log can be synced", c.txn.name)
	stopped := make(chan struct{})
	s.disk.during(func() {
		go func() {
			defer close(stopped)
			if c.Commit() == nil {
				s.Error("a commit that was not synced was acknowledged")
			}
		}()
		<-stopped
	}, func(op errorfs.Op) error {
		if isSync(op) && isLog(op) {
			return syscall.EIO
		}
		return nil
	})
	image := s.disk.crashed(0, 0)
	close(s.maintenance.stop)
	_ = s.dir.Close() // reports the broken log again
	s.must(s.removeTempDir())
	s.DB, s.conns = nil, nil
	s.restart(image)
}

// attempt runs a statement, and undoes it if it would wait. Sometimes it first
// runs it on a failing disk, where it must either work or report the failure.
func (s *sim) attempt(c *simClient, f func() error) error {
	point := c.Savepoint()
	var err error
	if s.rng.IntN(10) == 0 && !s.diskFull {
		s.disk.during(func() { err = f() }, func(op errorfs.Op) error {
			if strings.Contains(op.Path, "load-") && op.Kind == errorfs.OpFileWrite {
				return syscall.ENOSPC
			} else if strings.HasSuffix(op.Path, ".sst") && op.Kind == errorfs.OpFileReadAt && calledByAReader() {
				return syscall.EIO
			}
			return nil
		})
		if pgerr.Is(err, pgerr.IOError) || pgerr.Is(err, pgerr.DiskFull) {
			c.RollbackTo(point)
			err = f()
		}
	} else {
		err = f()
	}
	c.client.ClearInterrupt()
	if err != nil {
		c.RollbackTo(point)
	}
	return err
}

// calledByAReader keeps read errors away from Pebble's background work, which
// would retry them in a tight loop.
func calledByAReader() bool {
	stack := make([]byte, 16<<10)
	return strings.Contains(string(stack[:runtime.Stack(stack, false)]), "shard.(*Participant)")
}

func (s *sim) statement(c *simClient) {
	t := c.txn
	if !c.Started() && c.UsesSnapshot() {
		t.snapshot = s.newest()
	}
	var err error
	if k := s.rng.IntN(simKeys); c.Options().ReadOnly || s.rng.IntN(5) < 3 {
		err = s.readKeys(c, k, min(k+1+s.rng.IntN(2)*s.rng.IntN(4), simKeys))
	} else if s.rng.IntN(2) == 0 {
		err = s.reserveKey(c, k/2) // fewer keys, so that reservations meet
	} else {
		err = s.writeKey(c, k)
	}
	if errors.Is(err, errWouldWait) {
		s.note("%s would wait", t.name)
	} else if err != nil {
		s.abort(c, err)
	}
}

func (s *sim) stateFor(t *modelTxn) int {
	if t.snapshot >= 0 {
		return t.snapshot
	}
	return s.newest()
}

// others returns the transactions beside t that have not ended.
func (s *sim) others(t *modelTxn) []*modelTxn {
	others := slices.Collect(maps.Values(s.prepared))
	for _, c := range s.clients {
		if c.txn != nil && c.txn != t {
			others = append(others, c.txn)
		}
	}
	return others
}

// otherWriter returns one of those that has written k.
func (s *sim) otherWriter(t *modelTxn, k int) *modelTxn {
	for _, other := range s.others(t) {
		if _, wrote := other.writes[k]; wrote {
			return other
		}
	}
	return nil
}

func (s *sim) readKeys(c *simClient, from, to int) error {
	t, span := c.txn, accounts.span(from, to)
	span.Reverse, span.Limit = s.rng.IntN(2) == 0, []int{0, 1, 2, mvcc.PageRows, mvcc.PageRows}[s.rng.IntN(5)]
	var got map[int]int
	err := s.attempt(c, func() (err error) {
		got = map[int]int{}
		if to == from+1 {
			got[from], err = c.read(from)
			return err
		}
		return c.scan(span, func(k, value int) { got[k] = value })
	})
	if errors.Is(err, errWouldWait) && (t.snapshot >= 0 || t.level == ReadCommitted) {
		s.Fatal("a snapshot read would wait")
	} else if err != nil {
		return err
	}
	s.note("%s reads [%d, %d): %v", t.name, from, to, got)
	for k := from; k < to; k++ {
		want := s.read(t, k, s.stateFor(t))
		if writer := s.otherWriter(t, k); writer != nil && t.level == DirtyRead {
			want = writer.writes[k]
		}
		if value, found := got[k]; found && value != want || !found && want != absent {
			s.Fatalf("%s read the wrong thing under key %d; want %d", t.name, k, want)
		}
	}
	return nil
}

func (s *sim) writeKey(c *simClient, k int) error {
	t, value := c.txn, s.next()
	_, own := t.writes[k]
	probe := *t
	exists := s.read(&probe, k, s.stateFor(t)) != absent
	inserts, write := !exists || s.rng.IntN(12) == 0, func() error { return c.set(k, value) }
	if inserts {
		write = func() error { return c.insert(k, value) }
	} else if s.rng.IntN(4) == 0 {
		value, write = absent, func() error { return c.delete(k) }
	}
	err := s.attempt(c, s.capturing(c, k, value, write))
	s.note("%s writes %d=%d (insert: %t): %v", t.name, k, value, inserts, err)
	duplicate := inserts && s.read(&probe, k, s.newest()) != absent
	switch {
	case pgerr.Is(err, pgerr.UniqueViolation) && duplicate:
		if t.level == Serializable {
			s.readExistence(t, k, s.newest())
		}
		return nil
	case err != nil:
		return err
	case duplicate:
		s.Fatal("a duplicate was accepted")
	case s.otherWriter(t, k) != nil || s.isReservedByOthers(t, k):
		s.Fatal("a dirty write was accepted")
	case !inserts && !own && t.snapshot >= 0 && s.changedSince(modelRead{key: k, state: t.snapshot}):
		s.Fatal("an update was lost")
	case !inserts:
		s.read(t, k, s.stateFor(t))
	}
	t.writes[k] = value
	return nil
}

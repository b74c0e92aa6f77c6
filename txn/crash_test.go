package txn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/txdb/txdb/internal/testutil/crashfs"
	"github.com/txdb/txdb/sql/pgerr"
)

// disk is a crashable file system that lets a test see or fail each operation.
type disk struct {
	*crashfs.Disk
	mem  *vfs.MemFS
	hook atomic.Pointer[func(errorfs.Op) error]
}

func newDisk(mem *vfs.MemFS) *disk {
	d := &disk{mem: mem}
	d.Disk = crashfs.New(mem, d.inject)
	return d
}

func (d *disk) inject(op errorfs.Op) error {
	if hook := d.hook.Load(); hook != nil {
		return (*hook)(op)
	}
	return nil
}

func (d *disk) during(f func(), hook func(errorfs.Op) error) {
	d.hook.Store(&hook)
	defer d.hook.Store(nil)
	f()
}

func isSync(op errorfs.Op) bool { return crashfs.IsSync(op) }

func isLog(op errorfs.Op) bool { return strings.HasSuffix(op.Path, ".log") }

func (d *disk) crashed(percent int, seed uint64) *vfs.MemFS { return d.Crashed(percent, seed) }

// crashesDuring runs f, and returns what a crash would leave just before each
// write or sync of a log and each sync of another file.
func (d *disk) crashesDuring(f func(), percents ...int) (images []*vfs.MemFS) {
	var mu sync.Mutex
	d.during(f, func(op errorfs.Op) error {
		if isSync(op) || op.Kind == errorfs.OpFileWrite && isLog(op) {
			mu.Lock()
			defer mu.Unlock()
			for _, percent := range percents {
				images = append(images, d.crashed(percent, uint64(len(images))))
			}
		}
		return nil
	})
	mu.Lock()
	defer mu.Unlock()
	return images
}

func openDisk(t testing.TB, cfg Config) (*env, *disk) {
	d := newDisk(vfs.NewCrashableMem())
	cfg.FS, cfg.maintenancePeriod = d, time.Hour
	return open(t, cfg), d
}

// recovered starts a server on an image, and returns its rows, its prepared transactions and what the simulation's slot holds.
func recovered(t testing.TB, image vfs.FS) string {
	e := &env{TB: t, cfg: testConfig(Config{FS: image})}
	e.reopen()
	defer e.close()
	log, err := e.commits.Log()
	e.must(err)
	e.equal(len(log), 0)
	state := e.begin(Snapshot).list()
	var prepared []string
	for _, p := range e.Prepared() {
		prepared = append(prepared, " prepared:"+p.GID)
	}
	slices.Sort(prepared)
	return strings.TrimSpace(state + strings.Join(prepared, "") + " " + strings.Join(e.describeSlot(), " "))
}

func TestCrashAtEveryStepOfACommit(t *testing.T) {
	const before, after = "0=10 1=10 2=10", "0=11 1=11 2=11"
	layouts := map[string]Config{
		"one shard": {Shards: 1}, "three shards": {Shards: 3}, "spilled": {Shards: 3, SpillBytes: 1500},
		"separate syncs": {Shards: 3, separateSyncs: true},
	}
	for name, cfg := range layouts {
		t.Run(name, func(t *testing.T) {
			e, d := openDisk(t, cfg)
			e.load(0, 10, 1, 10, 2, 10)
			e.Maintain()
			c := e.begin(Serializable)
			e.must(c.addToAll(1))
			seen := map[string]int{}
			for _, image := range d.crashesDuring(func() { e.must(c.Commit()) }, 0, 50, 100) {
				seen[recovered(t, image)]++
			}
			if len(seen) != 2 || seen[before] == 0 || seen[after] == 0 {
				t.Errorf("crashes during the commit left %v", seen)
			}

			// Acknowledged: neither a crash now, nor one during recovery or
			// while its records are forgotten, may lose it.
			again := newDisk(d.crashed(0, 0))
			images := again.crashesDuring(func() { e.equal(recovered(t, again), after) }, 0, 50)
			images = append(images, d.crashesDuring(func() { e.Maintain(); e.Maintain(); e.shard0.Sync() }, 0, 50, 100)...)
			for _, image := range append(images, d.crashed(0, 0)) {
				e.equal(recovered(t, image), after)
			}
		})
	}
}

func TestCrashAtEveryStepOfAPreparedTransaction(t *testing.T) {
	e, d := openDisk(t, Config{Shards: 3})
	e.load(0, 10, 1, 10, 2, 10)
	c := e.begin(Serializable)
	e.must(errors.Join(c.add(1, 1), c.add(2, 1)))
	states := []string{"0=10 1=10 2=10", "0=10 1=10 2=10 prepared:x", "0=10 1=11 2=11"}
	for i, step := range []func() error{
		func() error { return c.Prepare("x", nil) },
		func() error { return e.FinishPrepared("x", true) },
	} {
		for _, image := range d.crashesDuring(func() { e.must(step()) }, 0, 50, 100) {
			if state := recovered(t, image); state != states[i] && state != states[i+1] {
				t.Errorf("a crash in step %d left %q", i, state)
			}
		}
		e.equal(recovered(t, d.crashed(0, 0)), states[i+1])
	}
}

// While a commit waits for its sync, the next writer of the row may go on, but
// no client may be shown the commit or told of anything that rests on it.
func TestAnUnsyncedCommitIsBuiltOnButNotShown(t *testing.T) {
	e, d := openDisk(t, Config{})
	e.load(1, 10, 2, 20)
	first, second, locker := e.begin(ReadCommitted), e.begin(ReadCommitted), e.begin(ReadCommitted)
	e.must(errors.Join(first.add(1, 1), first.mustLock(2, ForUpdate)))
	e.clock.Reserve(int(time.Hour)) // so that the clock needs no sync of its own below

	release := make(chan struct{})
	var released atomic.Bool
	var wg sync.WaitGroup
	afterSync := func(what string, f func() error) {
		wg.Go(func() {
			if err := f(); err != nil || !released.Load() {
				t.Errorf("%s returned %v; the sync had ended: %t", what, err, released.Load())
			}
		})
	}
	d.during(func() {
		added := second.blocks(func() error { return second.add(1, 1) })
		afterSync("the commit", first.Commit)
		e.must(added())
		e.expect("1=10 2=20")
		_, err := locker.lock(2, ForShare, NoWait)
		e.equal(err, ErrNotAvailable) // its holder's commit is not visible yet
		afterSync("a locking read", func() error { return locker.mustLock(1, ForKeyShare) })
		afterSync("a read by the next writer", func() error { _, err := second.read(1); return err })
		e.equal(recovered(t, d.crashed(0, 0)), "1=10 2=20")
		released.Store(true)
		close(release)
		wg.Wait()
	}, func(op errorfs.Op) error {
		if isSync(op) {
			<-release
		}
		return nil
	})
	e.must(second.Commit())
	e.expect("1=12 2=20")
}

// Each transfer also counts itself in its client's own row, so that a crash can
// be checked for every acknowledged commit.
func TestConcurrentTransfersSurviveCrashes(t *testing.T) {
	const nAccounts, nClients, transfers = 8, 6, 120
	for _, cfg := range []Config{
		{Shards: 1}, {Shards: 3}, {Shards: 4, separateSyncs: true}, {Shards: 3, LockingSerializable: true}, {Shards: 2, SpillBytes: 7500},
	} {
		t.Run(fmt.Sprintf("%d shards/2PL %t/spill %d", cfg.Shards, cfg.LockingSerializable, cfg.SpillBytes), func(t *testing.T) {
			d := newDisk(vfs.NewCrashableMem())
			cfg.FS, cfg.maintenancePeriod = d, 5*time.Millisecond
			e := open(t, cfg)
			for k := range nAccounts + nClients {
				e.load(k, 0)
			}
			var acknowledged [nClients]atomic.Int64
			var wg sync.WaitGroup
			for i := range nClients {
				c, rng := e.connect(), rand.New(rand.NewPCG(uint64(i), 0))
				wg.Go(func() {
					for acknowledged[i].Load() < transfers {
						c.begin(Options{Level: Level(rng.IntN(4))})
						err := c.transfer(rng.IntN(nAccounts), rng.IntN(nAccounts), nAccounts+i, rng.IntN(8) == 0)
						c.Rollback()
						if err == nil {
							acknowledged[i].Add(1)
						} else if !pgerr.Is(err, pgerr.SerializationFailure) && !pgerr.Is(err, pgerr.DeadlockDetected) {
							t.Error(err)
							acknowledged[i].Store(transfers)
						}
					}
				})
			}
			audit := func(db *env, floor []int64) {
				c := db.begin(ReadCommitted)
				defer c.Rollback()
				total := 0
				db.must(c.scan(accounts.all(), func(k, value int) {
					if k < nAccounts {
						total += value
					} else if int64(value) < floor[k-nAccounts] {
						t.Errorf("client %d has %d of %d acknowledged commits", k-nAccounts, value, floor[k-nAccounts])
					}
				}))
				if total != 0 {
					t.Errorf("the accounts add up to %d", total)
				}
			}
			for goal := int64(0); goal <= transfers; goal += transfers / 12 {
				floor := make([]int64, nClients)
				e.until(func() bool {
					for i := range floor {
						floor[i] = acknowledged[i].Load()
					}
					audit(e, floor)
					return floor[0] >= goal
				})
				survivor := open(t, Config{FS: d.crashed(int(goal%3)*50, uint64(goal))})
				audit(survivor, floor)
				survivor.close()
			}
			wg.Wait()
			e.equal(e.Locks(), "[]")
		})
	}
}

func (c *conn) transfer(from, to, counter int, readAll bool) error {
	steps := []func() error{
		func() error { return c.add(from, -7) },
		func() error { return c.add(to, 7) },
		func() error { return c.add(counter, 1) },
		c.Commit,
	}
	if readAll {
		if err := c.scan(accounts.all(), func(int, int) {}); err != nil {
			return err
		}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

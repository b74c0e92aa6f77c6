package txn

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
)

// One client's random writes, savepoints, open cursors and restarts must read
// back as they do from a map, wherever the writes happen to be kept.
func TestReadsMatchAModel(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 1 + int(seed%3), SpillBytes: []int{0, 3000}[seed%2]})
			committed := map[int]int{}
			for round := range 8 {
				c := e.begin(Level(rng.IntN(4)))
				if round == 0 && seed%4 < 2 {
					c.CreateRelation(accounts.prefix())
				}
				state := c.randomWork(rng, maps.Clone(committed))
				if round > 0 && rng.IntN(4) == 0 {
					c.Rollback()
				} else {
					e.must(c.Commit())
					committed = state
				}
				e.Maintain()
				if rng.IntN(6) == 0 {
					e.crash()
				}
			}
			for range 3 {
				e.Maintain()
			}
			e.equal(e.countVersions(accounts), len(committed))
		})
	}
}

// A load in key order spills in the background and leaves pages behind, which
// must show nothing that was rolled back or changed, and nothing too early.
func TestALoadReadsBackAsCommitted(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 2))
		e := open(t, Config{Shards: 1 + int(seed%2), SpillBytes: 2000})
		early, c, state := e.begin(Snapshot), e.begin(ReadCommitted), map[int]int{}
		before, err := early.Statement()
		e.must(err)
		c.CreateRelation(accounts.prefix())
		for k := range 60 {
			point := c.Savepoint()
			e.must(c.insert(k, k))
			if seed >= 4 && rng.IntN(8) == 0 {
				c.RollbackTo(point)
			} else {
				state[k] = k
			}
		}
		if _, ok := state[25]; ok && seed%4 >= 2 {
			e.must(c.set(25, 0))
			state[25] = 0
		}
		e.must(c.Commit())
		after := e.begin(ReadCommitted).Newest()
		for range 30 {
			e.checkReads(rng, before, nil)
			e.checkReads(rng, after, state)
		}
	}
}

func (c *conn) randomWork(rng *rand.Rand, state map[int]int) map[int]int {
	e := c.env
	type mark struct {
		Savepoint
		state  map[int]int
		cursor *View
	}
	var marks []mark
	for step := range 150 {
		k := rng.IntN(min(4+step, 60))
		_, exists := state[k]
		switch op := rng.IntN(20); {
		case op < 12 && !exists:
			e.must(c.insert(k, step))
			state[k] = step
		case op < 6:
			e.must(c.set(k, step))
			state[k] = step
		case op < 11:
			e.must(c.delete(k))
			delete(state, k)
		case op < 12:
			e.fails(c.insert(k, step), pgerr.UniqueViolation)
		case op < 13:
			e.must(c.addToAll(1))
			for k := range state {
				state[k]++
			}
		case op < 14:
			cursor, err := c.Statement()
			e.must(err)
			marks = append(marks, mark{c.Savepoint(), maps.Clone(state), cursor})
		case op < 15 && len(marks) > 0:
			marks = marks[:1+rng.IntN(len(marks))]
			c.RollbackTo(marks[len(marks)-1].Savepoint)
			state = maps.Clone(marks[len(marks)-1].state)
		case op < 17 && len(marks) > 0:
			m := marks[rng.IntN(len(marks))]
			e.checkReads(rng, m.cursor, m.state)
		default:
			v := c.Newest()
			e.checkReads(rng, v, state)
			v.Close()
		}
	}
	return state
}

func (e *env) checkReads(rng *rand.Rand, v *View, state map[int]int) {
	from, to := rng.IntN(30), 20+rng.IntN(45)
	span := accounts.span(from, to)
	span.Reverse, span.Limit = rng.IntN(2) == 0, []int{0, 1, 3, mvcc.PageRows}[rng.IntN(4)]
	var got, want [][2]int
	e.must(v.Scan(span, func(row Entry) error {
		got = append(got, [2]int{keyOf(row), valueOf(row)})
		return nil
	}))
	for k := from; k < to; k++ {
		if value, ok := state[k]; ok {
			want = append(want, [2]int{k, value})
		}
	}
	if span.Reverse {
		slices.Reverse(want)
	}
	e.equal(got, want)
	row, found, err := v.Get(placeOf(from), accounts.key(from), false)
	e.must(err)
	if value, ok := state[from]; found != ok || found && valueOf(row) != value {
		e.Fatalf("key %d: got %v, want %d (present: %t)", from, row, value, ok)
	}
}

func TestAStatementDoesNotSeeOrRepeatItsOwnWrites(t *testing.T) {
	for _, cfg := range []Config{{}, {SpillBytes: 1}} {
		onShards(t, cfg, func(e *env) {
			e.load(1, 10, 2, 20)
			c := e.begin(ReadCommitted)
			e.must(c.run(false, func(v *View) error {
				span := accounts.all()
				span.Limit = 1
				return v.Scan(span, func(row Entry) error {
					e.must(errors.Join(modify(v, row, ForNoKeyUpdate, adding(1)), insert(v, keyOf(row)+2, 0)))
					_, outcome, err := v.LockRow(row.Ref, ForUpdate, Wait)
					e.equal(outcome, SelfModified)
					return err
				})
			}))
			e.equal(c.list(), "1=11 2=21 3=0 4=0")
		})
	}
}

func TestLargeTransactionIsBoundedAndAtomic(t *testing.T) {
	const rows = 20_000
	e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 3, SpillBytes: 1 << 20})
	sum := func() (total int) {
		e.must(e.begin(ReadCommitted).scan(accounts.all(), func(_, value int) { total += value }))
		return total
	}
	c := e.begin(Serializable)
	for k := range rows {
		e.must(c.insert(k, 1))
	}
	e.equal(sum(), 0)
	e.must(c.Commit())

	c = e.begin(ReadCommitted)
	e.must(c.addToAll(1))
	if n := len(e.Locks()); n > rows/4 {
		t.Errorf("%d locks are in memory", n)
	}
	e.crash()
	e.equal(sum(), rows)
	e.Maintain()
	e.equal(e.countVersions(accounts), rows)

	c = e.begin(ReadCommitted)
	e.must(errors.Join(c.addToAll(1), c.Commit()))
	e.crash()
	e.equal(sum(), 2*rows)
}

func TestEscalatedLocksStillBlock(t *testing.T) {
	const rows = 10_000
	e := open(t, Config{SpillBytes: 1 << 19})
	e.bulkLoad(rows)
	a, b := e.begin(LockingRepeatableRead), e.begin(ReadCommitted)
	e.must(a.scan(accounts.all(), func(int, int) {}))
	if n := len(e.Locks()); n > rows/2 {
		t.Errorf("%d locks are in memory", n)
	}
	e.must(b.mustLock(5, ForShare))
	done := b.blocks(func() error { return b.add(5, 1) })
	e.fails(a.add(5, 1), pgerr.DeadlockDetected)
	a.Rollback()
	e.must(done())
}

func TestCollectionSparesWhatASnapshotNeeds(t *testing.T) {
	onShards(t, Config{}, func(e *env) {
		e.load(1, 0, 2, 0)
		old, c := e.begin(Snapshot), e.connect()
		old.get(1)
		for range 100 {
			e.must(errors.Join(c.begin(Options{}).add(1, 1), c.Commit()))
		}
		e.must(errors.Join(c.begin(Options{}).delete(2), c.Commit()))
		e.Maintain()
		e.equal(old.list(), "1=0 2=0")
		e.equal(old.get(1), 0)
		e.checkReads(rand.New(rand.NewPCG(1, 1)), old.Newest(), map[int]int{1: 100})
		old.Rollback()
		e.Maintain()
		e.equal(e.countVersions(accounts), 1)
		e.equal(e.WrittenKeys(accounts.prefix()), 103)
	})
}

func TestDroppedStoreGoesOnlyOnCommit(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 3})
	e.load(1, 10, 2, 20, 3, 30)
	c := e.begin(ReadCommitted)
	sp := c.Savepoint()
	c.DropRelation(accounts.prefix())
	c.RollbackTo(sp)
	e.must(c.Commit())
	e.Maintain()
	e.equal(e.countVersions(accounts), 3)
	c.begin(Options{}).DropRelation(accounts.prefix())
	e.must(c.Commit())
	e.crash()
	e.Maintain()
	e.equal(e.countVersions(accounts), 0)
}

func TestWatchRunsBeforeLocksAreReleased(t *testing.T) {
	var e *env
	var seen []string
	e = open(t, Config{Shards: 3, SpillBytes: 1, Watch: func(changes []Entry) {
		for _, change := range changes {
			locked := slices.ContainsFunc(e.Locks(), func(l LockInfo) bool { return slices.Equal(l.Key, change.Key) })
			seen = append(seen, fmt.Sprintf("%v %t %t", change.Key, change.Value == nil, locked))
		}
	}})
	key := []byte{keyspace.Catalog, 7}
	c := e.begin(Serializable)
	e.must(errors.Join(c.LockTable(1, AccessExclusive, Wait), c.Newest().Put(Pinned(0), key, nil), c.insert(1, 1), c.Commit()))
	e.must(errors.Join(c.begin(Options{}).Newest().Remove(Pinned(0), key), c.Prepare("ddl", nil)))
	e.equal(seen, "[[1 7] false true]")
	e.must(e.FinishPrepared("ddl", true))
	e.equal(seen, "[[1 7] false true [1 7] true true]")
}

func TestAsOf(t *testing.T) {
	e := open(t, Config{History: time.Hour})
	e.load(1, 10)
	then := time.Now()
	c := e.begin(ReadCommitted)
	e.must(errors.Join(c.add(1, 1), c.Commit()))
	e.Maintain()
	e.equal(c.begin(Options{AsOf: then, ReadOnly: true}).list(), "1=10")
	for text, asOf := range map[string]time.Time{"future": then.Add(time.Hour), "older than": then.Add(-2 * time.Hour)} {
		_, err := e.connect().begin(Options{AsOf: asOf}).Statement()
		e.fails(err, pgerr.InvalidParameterValue, text)
	}

	// A longer history cannot bring back what a shorter one let go.
	for _, history := range []time.Duration{0, time.Hour} {
		e.close()
		e.cfg.History = history
		e.reopen()
	}
	_, err := e.connect().begin(Options{AsOf: then}).Statement()
	e.fails(err, pgerr.InvalidParameterValue, "older than")
}

func TestExportedSnapshot(t *testing.T) {
	for _, level := range []Level{ReadCommitted, Serializable} {
		e := open(t, Config{})
		e.load(1, 10)
		source, writer, sink := e.begin(level), e.begin(ReadCommitted), e.begin(max(level, Snapshot))
		id, err := source.ExportSnapshot()
		source.get(1)
		e.must(errors.Join(err, writer.add(1, 1), writer.Commit()))
		e.Maintain()
		e.fails(e.begin(ReadCommitted).ImportSnapshot(id), pgerr.FeatureNotSupported)
		e.must(errors.Join(sink.ImportSnapshot(id), source.Commit()))
		e.Maintain()
		e.equal(sink.list(), "1=10")
		e.fails(sink.ImportSnapshot(id), pgerr.ActiveSQLTransaction)
		e.fails(e.begin(Snapshot).ImportSnapshot(id), pgerr.UndefinedObject)
	}
}

func TestNotificationsArriveInCommitOrder(t *testing.T) {
	e := open(t, Config{Shards: 3})
	e.load(1, 0)
	listener := e.begin(ReadCommitted)
	listener.Listen("c")
	sp := listener.Savepoint()
	listener.UnlistenAll()
	e.must(listener.Notify("c", "undone"))
	listener.RollbackTo(sp)
	e.must(errors.Join(listener.Notify("c", "0"), listener.Notify("c", "0"), listener.Notify("d", "x"), listener.Commit()))
	var wg sync.WaitGroup
	for range 4 {
		c := e.connect()
		wg.Go(func() {
			for range 25 {
				err := c.begin(Options{}).modify(1, ForNoKeyUpdate, func(v *View, row Entry) error {
					return errors.Join(c.Notify("c", fmt.Sprint(valueOf(row)+1)), adding(1)(v, row))
				})
				err = errors.Join(err, c.Commit())
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	e.equal(e.NotifyHub().Usage() > 0, true)
	got, err := listener.client.Notifications()
	e.must(err)
	e.equal(len(got), 101)
	for i, n := range got {
		e.equal(n.Payload, i)
	}
	e.equal(e.NotifyHub().Usage(), 0)
}

func TestLeasesFence(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem()})
	acquire := func(ttl time.Duration) int64 {
		token, _, err := e.Leases().Acquire(0, "job", ttl)
		e.must(err)
		return token
	}
	holds := func(ok bool, err error) bool { e.must(err); return ok }
	e.equal(acquire(time.Hour), 1)
	e.crash()
	e.equal(acquire(time.Hour), 0)
	e.equal(holds(e.Leases().Renew("job", 2, time.Hour)), false)
	e.equal(holds(e.Leases().Renew("job", 1, time.Nanosecond)), true)

	slow := e.begin(ReadCommitted)
	e.must(errors.Join(slow.CheckLease("job", 1), slow.insert(1, 1)))
	e.until(func() bool { return acquire(time.Hour) == 2 })
	e.fails(slow.Commit(), pgerr.ObjectNotInPrerequisiteState, "stale")
	e.expect("")

	e.must(errors.Join(slow.begin(Options{}).CheckLease("job", 2), slow.Prepare("x", nil)))
	e.equal(holds(e.Leases().Release("job", 2)), true)
	e.crash()
	e.equal(acquire(time.Hour), 0) // the prepared transaction must stay able to commit
	e.must(e.FinishPrepared("x", true))
	e.equal(acquire(time.Hour), 3)
}

func TestCountersAndRowIDsSurviveACrash(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem()})
	before, err := e.NextRowID()
	e.must(errors.Join(err, e.SetCounter("a", []byte{1}), e.SetCounter("b", []byte{2}), e.SetCounter("b", nil)))
	e.crash()
	after, _ := e.NextRowID()
	a, _ := e.Counter("a")
	b, _ := e.Counter("b")
	e.equal([]any{after > before, a, b == nil}, "[true [1] true]")
}

func TestAFullDiskRefusesWritesButNotReadsOrDeletions(t *testing.T) {
	fs := vfs.NewMem()
	e := open(t, Config{FS: fs})
	e.load(1, 10)
	fs.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: 1 << 20})
	e.Maintain()
	c := e.begin(ReadCommitted)
	e.must(c.add(1, 1))
	e.fails(c.Commit(), pgerr.DiskFull)
	e.expect("1=10")
	c.begin(Options{}).DropRelation(other.prefix())
	e.must(c.Commit())
	for _, free := range []uint64{1 << 20, 100 << 20} {
		fs.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: free})
		e.Maintain()
		c.begin(Options{})
		e.must(c.insert(2, 20))
		e.fails(c.Commit(), pgerr.DiskFull)
		c.begin(Options{})
		e.must(c.delete(1))
		e.equal(c.Commit() == nil, free > 1<<20)
	}
	fs.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: 1 << 30})
	e.Maintain()
	e.load(2, 20)
	e.expect("2=20")
}

func TestALargeLoadStillFindsEveryDuplicate(t *testing.T) {
	const rows = 20_000
	e := open(t, Config{SpillBytes: 1 << 20})
	e.load(rows+1, 0)
	c := e.begin(ReadCommitted)
	keys := rand.New(rand.NewPCG(1, 1)).Perm(rows)
	for _, k := range keys {
		e.must(c.insert(k, 0))
	}
	e.load(rows+2, 0)
	for _, k := range []int{keys[0], keys[rows-3000], keys[rows-1], rows + 1, rows + 2} {
		e.fails(c.insert(k, 0), pgerr.UniqueViolation)
	}
	rival := e.begin(ReadCommitted)
	e.must(errors.Join(rival.insert(rows+3, 0), rival.spill()))
	done := c.blocks(func() error { return c.insert(rows+3, 0) })
	e.must(rival.Commit())
	e.fails(done(), pgerr.UniqueViolation)
}

package txn

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

const benchRows = 1_000_000

var benchValue = make([]byte, 100)

func benchOpen(b *testing.B, shards int) *env {
	return open(b, Config{Dir: b.TempDir(), Shards: shards, CacheBytes: 1 << 30})
}

func (e *env) bulkLoad(rows int) {
	c := e.begin(ReadCommitted)
	c.CreateRelation(accounts.prefix())
	e.must(c.run(true, func(v *View) error {
		key := accounts.key(0)
		for k := range rows {
			if _, err := v.Insert(placeOf(k), append(key[:5], number(k)...), benchValue); err != nil {
				return err
			}
		}
		return nil
	}))
	e.must(c.Commit())
}

func BenchmarkLoadAndRewrite(b *testing.B) {
	for b.Loop() {
		e := benchOpen(b, 4)
		e.bulkLoad(benchRows)
		c := e.begin(ReadCommitted)
		c.CreateRelation(other.prefix())
		v := c.Newest()
		e.must(v.Scan(accounts.all(), func(row Entry) error {
			_, err := v.Insert(row.Place, other.key(keyOf(row)), row.Value)
			return err
		}))
		c.DropRelation(accounts.prefix())
		e.must(c.Commit())
		e.close()
	}
}

func BenchmarkScan(b *testing.B) {
	e := benchOpen(b, 1)
	e.bulkLoad(benchRows)
	c := e.begin(Snapshot)
	for b.Loop() {
		e.must(c.run(false, func(v *View) error { return v.Scan(accounts.all(), func(Entry) error { return nil }) }))
	}
}

func BenchmarkUpdateAll(b *testing.B) {
	e := benchOpen(b, 1)
	e.bulkLoad(benchRows)
	for b.Loop() {
		c := e.begin(ReadCommitted)
		e.must(c.addToAll(1))
		e.must(c.Commit())
	}
}

func BenchmarkPointRead(b *testing.B) {
	e := benchOpen(b, 1)
	e.bulkLoad(benchRows)
	c := e.connect()
	b.ReportAllocs()
	for b.Loop() {
		c.begin(Options{})
		_ = c.LockTable(1, AccessShare, Wait)
		if _, err := c.read(rand.IntN(benchRows)); err != nil || c.Commit() != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkTransfers has 16 clients each update a random row and one of a few hot ones.
func BenchmarkTransfers(b *testing.B) {
	for name, setup := range map[string]struct {
		shards, hot int
		level       Level
	}{
		"one hot row": {1, 1, ReadCommitted}, "ten hot rows": {1, 10, ReadCommitted}, "four shards": {4, 10, ReadCommitted},
		"snapshot": {1, benchRows, Snapshot}, "serializable": {1, benchRows, Serializable},
	} {
		b.Run(name, func(b *testing.B) {
			e := benchOpen(b, setup.shards)
			e.bulkLoad(benchRows + 10)
			b.ReportAllocs()
			b.ResetTimer()
			var wg sync.WaitGroup
			for range 16 {
				c := e.connect()
				wg.Go(func() {
					for range b.N/16 + 1 {
						c.begin(Options{Level: setup.level})
						if c.add(10+rand.IntN(benchRows), 1) != nil || c.add(rand.IntN(setup.hot), -1) != nil || c.Commit() != nil {
							c.Rollback()
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

// BenchmarkHotRow reads a row that was updated under an old snapshot.
func BenchmarkHotRow(b *testing.B) {
	for _, updates := range []int{1, 100_000} {
		e := open(b, Config{CacheBytes: 256 << 20})
		e.load(1, 0, 2, 0, 3, 0)
		old, c := e.begin(Snapshot), e.connect()
		old.get(2)
		for range updates {
			e.must(errors.Join(c.begin(Options{}).add(2, 1), c.Commit()))
		}
		backward := accounts.all()
		backward.Reverse = true
		for i, reader := range []*conn{c.begin(Options{}), old} {
			for j, read := range []func(){
				func() { _, _ = reader.read(2) },
				func() { _ = reader.scan(accounts.all(), func(int, int) {}) },
				func() { _ = reader.scan(backward, func(int, int) {}) },
			} {
				name := fmt.Sprint(updates, " updates/", []string{"new", "old"}[i], " snapshot/", []string{"get", "scan", "reverse"}[j])
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						read()
					}
				})
			}
		}
	}
}

// BenchmarkQueue has four workers take jobs with SKIP LOCKED, behind one that
// stays locked.
func BenchmarkQueue(b *testing.B) {
	e := open(b, Config{CacheBytes: 256 << 20})
	e.bulkLoad(b.N + 5)
	e.must(e.begin(ReadCommitted).mustLock(0, ForUpdate))
	b.ResetTimer()
	taken := errors.New("taken")
	var wg sync.WaitGroup
	for range 4 {
		c, head := e.connect(), accounts.all()
		wg.Go(func() {
			for range b.N/4 + 1 {
				err := c.begin(Options{}).run(false, func(v *View) error {
					return v.Scan(head, func(job Entry) error {
						if _, outcome, err := v.LockRow(job.Ref, ForUpdate, SkipLocked); err != nil || outcome > Changed {
							return err
						}
						return cmp.Or(v.Delete(job.Ref), taken)
					})
				})
				if !errors.Is(err, taken) || c.Commit() != nil {
					b.Error("no job was taken:", err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// BenchmarkLargeTransaction inserts b.N rows into an existing table in one
// transaction, and updates them in another.
func BenchmarkLargeTransaction(b *testing.B) {
	e := open(b, Config{Dir: b.TempDir(), Shards: 3, CacheBytes: 256 << 20})
	c := e.begin(Serializable)
	e.must(c.run(true, func(v *View) error {
		for k := range b.N {
			if _, err := v.Insert(placeOf(k), accounts.key(k), benchValue); err != nil {
				return err
			}
		}
		return nil
	}))
	e.must(c.Commit())
	b.ReportMetric(b.Elapsed().Seconds(), "insert-s")
	e.must(errors.Join(c.begin(Options{Level: Serializable}).addToAll(1), c.Commit()))
}

// BenchmarkShuffledLoad inserts b.N keys in random order into an existing table.
func BenchmarkShuffledLoad(b *testing.B) {
	e := open(b, Config{Dir: b.TempDir(), CacheBytes: 256 << 20})
	c := e.begin(ReadCommitted)
	e.must(c.run(true, func(v *View) error {
		for _, k := range rand.Perm(b.N) {
			if _, err := v.Insert(placeOf(k), accounts.key(k), benchValue[:40]); err != nil {
				return err
			}
		}
		return nil
	}))
	e.must(c.Commit())
}

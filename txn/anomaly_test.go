package txn

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// actor runs a transaction's steps in order, each as soon as it is not blocked.
// After a serialization failure or deadlock it skips the rest.
type actor struct {
	*conn
	steps     chan func() error
	done      chan struct{}
	pending   int
	failed    bool
	committed bool
}

type play struct {
	*env
	a, b *actor
}

func (p *play) newActor(level Level) *actor {
	a := &actor{conn: p.begin(level), steps: make(chan func() error, 16), done: make(chan struct{}, 16)}
	go func() {
		for step := range a.steps {
			if !a.failed {
				if err := step(); err != nil {
					if !pgerr.Is(err, pgerr.SerializationFailure) && !pgerr.Is(err, pgerr.DeadlockDetected) {
						p.Errorf("unexpected error: %v", err)
					}
					a.failed = true
					a.Rollback()
				}
			}
			a.done <- struct{}{}
		}
	}()
	return a
}

func (a *actor) idle() bool {
	for ; len(a.done) > 0; a.pending-- {
		<-a.done
	}
	return a.pending == 0
}

// do gives a a step, and returns when nobody can make progress.
func (p *play) do(a *actor, step func() error) {
	a.pending++
	a.steps <- step
	blocked := func(a *actor) bool { return len(p.BlockedBy(a.pid)) > 0 }
	p.until(func() bool { return p.a.idle() && (p.b.idle() || blocked(p.b)) || p.b.idle() && blocked(p.a) })
}

func (p *play) read(a *actor, k int) *int {
	value := new(int)
	p.do(a, func() (err error) { *value, err = a.read(k); return err })
	return value
}

func (p *play) count(a *actor) *int {
	n := new(int)
	p.do(a, func() error { return a.scan(accounts.all(), func(int, int) { *n++ }) })
	return n
}

func (p *play) set(a *actor, k, value int) { p.do(a, func() error { return a.set(k, value) }) }
func (p *play) insert(a *actor, k int)     { p.do(a, func() error { return a.insert(k, 0) }) }
func (p *play) commit(a *actor) {
	p.do(a, func() error {
		err := a.Commit()
		a.committed = err == nil
		return err
	})
}

// finish commits both, and reports whether both succeeded.
func (p *play) finish() bool {
	p.commit(p.a)
	p.commit(p.b)
	return p.a.committed && p.b.committed
}

// Each anomaly starts from 1=10 2=20, and reports whether it happened.
var anomalies = []struct {
	name      string
	allowedAt string
	happens   func(p *play, a, b *actor) bool
}{
	{"dirty write", "", func(p *play, a, b *actor) bool {
		p.set(a, 1, 11)
		p.set(b, 1, 12)
		p.set(b, 2, 22)
		p.set(a, 2, 21)
		p.finish()
		return !slices.Contains([]string{"1=11 2=21", "1=12 2=22"}, p.begin(Snapshot).list())
	}},
	{"dirty read", "dirty", func(p *play, a, b *actor) bool {
		p.set(a, 1, 11)
		seen := p.read(b, 1)
		p.do(a, func() error { a.Rollback(); return nil })
		return *seen == 11
	}},
	{"lost update", "dirty committed", func(p *play, a, b *actor) bool {
		p.read(a, 1)
		p.read(b, 1)
		p.set(a, 1, 11)
		p.set(b, 1, 11)
		return p.finish()
	}},
	{"read skew", "dirty committed", func(p *play, a, b *actor) bool {
		first := p.read(a, 1)
		p.set(b, 1, 5)
		p.set(b, 2, 25)
		p.commit(b)
		second := p.read(a, 2)
		p.finish()
		return *first+*second != 30
	}},
	{"phantom", "dirty committed locking", func(p *play, a, b *actor) bool {
		first := p.count(a)
		p.insert(b, 3)
		p.commit(b)
		second := p.count(a)
		p.finish()
		return *first != *second
	}},
	{"write skew", "dirty committed snapshot", func(p *play, a, b *actor) bool {
		p.read(a, 2)
		p.read(b, 1)
		p.set(a, 1, 0)
		p.set(b, 2, 0)
		return p.finish()
	}},
	{"write skew on a predicate", "dirty committed locking snapshot repeatable", func(p *play, a, b *actor) bool {
		p.count(a)
		p.count(b)
		p.insert(a, 3)
		p.insert(b, 4)
		return p.finish()
	}},
	{"write skew on absent keys", "dirty committed locking snapshot repeatable", func(p *play, a, b *actor) bool {
		p.read(a, 4)
		p.read(b, 3)
		p.insert(a, 3)
		p.insert(b, 4)
		return p.finish()
	}},
}

func TestEachLevelAllowsExactlyItsAnomalies(t *testing.T) {
	levels := map[string]Level{
		"dirty": DirtyRead, "committed": ReadCommitted, "locking": LockingRepeatableRead, "repeatable": RepeatableRead,
		"snapshot": Snapshot, "ssi": Serializable, "2pl": Serializable,
	}
	// With SpillBytes 1 every write goes to the store at once.
	for _, cfg := range []Config{{Shards: 1}, {Shards: 3}, {Shards: 3, SpillBytes: 1}} {
		for name, level := range levels {
			for _, anomaly := range anomalies {
				t.Run(fmt.Sprintf("%s/%s/%d shards/spill %d", anomaly.name, name, cfg.Shards, cfg.SpillBytes), func(t *testing.T) {
					cfg.LockingSerializable = name == "2pl"
					p := &play{env: open(t, cfg)}
					p.load(1, 10, 2, 20)
					p.a, p.b = p.newActor(level), p.newActor(level)
					defer close(p.a.steps)
					defer close(p.b.steps)
					if got, want := anomaly.happens(p, p.a, p.b), strings.Contains(anomaly.allowedAt, name); got != want {
						t.Errorf("happened: %t, want %t", got, want)
					}
					if p.a.failed && p.b.failed {
						t.Error("both transactions failed")
					}
				})
			}
		}
	}
}

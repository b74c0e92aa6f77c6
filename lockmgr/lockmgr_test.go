package lockmgr

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const shared, exclusive Mode = 0, 1

var conflicts = []Modes{shared: Set(exclusive), exclusive: Set(shared, exclusive)}

// Owners take random locks in two tables, some with timeouts. The test ends only
// if every deadlock is found, and conflicting modes must never be held together.
func TestRandomLockingExcludesAndNeverHangs(t *testing.T) {
	var graph Graph
	tables := []*Table{graph.NewTable(&Policy{Conflicts: conflicts, Queued: true}), graph.NewTable(&Policy{Conflicts: conflicts})}
	var holders [6][2]atomic.Int32 // by resource and mode
	var deadlocks atomic.Int32
	var wg sync.WaitGroup
	for pid := range 8 {
		o, rng := NewOwner(int32(pid)), rand.New(rand.NewPCG(uint64(pid), 0))
		o.LockTimeout = time.Duration(pid/7) * 20 * time.Microsecond
		o.DeadlockTimeout = time.Duration(pid/6) * 10 * time.Microsecond
		wg.Go(func() {
			for range 500 {
				var own [6][2]int32
				var undo []func()
				for range 3 {
					resource, mode := rng.IntN(6), Mode(rng.IntN(2))
					l, err := tables[resource%2].Acquire(o, []byte{byte(resource)}, mode, true)
					if _, ok := errors.AsType[*Deadlock](err); ok {
						deadlocks.Add(1)
					}
					if l == nil {
						continue
					}
					own[resource][mode]++
					holders[resource][mode].Add(1)
					for other := range Mode(2) {
						if conflicts[mode].Has(other) && holders[resource][other].Load() > own[resource][other] {
							t.Errorf("mode %d was granted beside mode %d", mode, other)
						}
					}
					undo = append(undo, func() { holders[resource][mode].Add(-1); l.Release(o, Set(mode)) })
					runtime.Gosched()
				}
				for _, f := range undo {
					f()
				}
			}
		})
	}
	wg.Wait()
	if deadlocks.Load() == 0 {
		t.Error("no deadlock arose")
	}
	for _, table := range tables {
		if len(table.locks) != 0 {
			t.Errorf("%d locks are left", len(table.locks))
		}
	}
}

func TestWaitersAreServedInArrivalOrder(t *testing.T) {
	var graph Graph
	table, key, first := graph.NewTable(&Policy{Conflicts: conflicts, Queued: true}), []byte("k"), NewOwner(-1)
	held := table.Install(first, key, exclusive)
	var order []int32
	var wg sync.WaitGroup
	for pid := range int32(200) {
		o := NewOwner(pid)
		wg.Go(func() {
			if l, err := table.Acquire(o, key, exclusive, true); err == nil {
				order = append(order, pid)
				l.Release(o, Set(exclusive))
			}
		})
		for len(graph.Edges(o)) == 0 {
			runtime.Gosched()
		}
	}
	held.Release(first, Set(exclusive))
	wg.Wait()
	for i := range int32(200) {
		if order[i] != i {
			t.Fatalf("served in the order %v", order)
		}
	}
}

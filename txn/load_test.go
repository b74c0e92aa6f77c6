package txn

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/sql/pgerr"
)

// A new relation takes keys in any order without being read. Whether they are then in a run,
// a spill or intents, and whether their hashes are kept, must change no result.
func TestAnUnorderedLoadMatchesAModel(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 1 + int(seed%3), SpillBytes: []int{0, 700, 2000, 6000}[seed%4]})
			c := e.begin(ReadCommitted)
			c.CreateRelation(accounts.prefix())
			state, saved, point := map[int]int{}, map[int]int{}, c.Savepoint()
			sortedSteps, rarely := rng.IntN(3)*10, 10+rng.IntN(300)
			for step := range 200 {
				k := rng.IntN(100)
				if step < sortedSteps {
					k = step
				}
				_, exists := state[k]
				switch {
				case rng.IntN(rarely) == 0:
					v := c.Newest()
					e.checkReads(rng, v, state)
					v.Close()
				case rng.IntN(25) == 0:
					point, saved = c.Savepoint(), maps.Clone(state)
				case rng.IntN(50) == 0:
					c.RollbackTo(point)
					state = maps.Clone(saved)
				case exists && rng.IntN(rarely) == 0:
					e.must(c.delete(k))
					delete(state, k)
				case exists && rng.IntN(rarely) < 3:
					e.fails(c.insert(k, step), pgerr.UniqueViolation)
				case seed%2 == 0 && !exists:
					e.must(c.insert(k, step))
					state[k] = step
				case !exists || rng.IntN(4) == 0: // even a key that is put twice keeps its last value
					e.must(c.run(true, func(v *View) error { return v.Put(placeOf(k), accounts.key(k), number(step)) }))
					state[k] = step
				}
			}
			for k := range state {
				if seed%5 == 0 {
					e.fails(c.insert(k, 0), pgerr.UniqueViolation)
				}
			}
			if seed%7 == 0 {
				e.must(c.Prepare("x", nil))
				e.crash()
				e.must(e.FinishPrepared("x", true))
			} else {
				e.must(c.Commit())
			}
			for range 2 {
				v := e.begin(ReadCommitted).Newest()
				for range 20 {
					e.checkReads(rng, v, state)
				}
				e.crash()
			}
		})
	}
}

func TestAnUnorderedLoadOfUniqueKeysMakesNoIntents(t *testing.T) {
	e := open(t, Config{})
	c := e.begin(ReadCommitted)
	c.CreateRelation(accounts.prefix())
	const rows = 1000
	for _, k := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
		e.must(c.insert(k, 0))
	}
	appended := 0
	for range c.parts[0].Appended(accounts.prefix()) {
		appended++
	}
	e.equal(appended, rows)
	e.fails(c.insert(7, 0), pgerr.UniqueViolation)
}

// A statement that makes many short scans fills pages, also of a relation that is being loaded and spilled meanwhile.
func TestManyShortScansOfALoadMatchAModel(t *testing.T) {
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 5))
		e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 1 + int(seed%2), SpillBytes: 2000, CacheBytes: 8 << 20})
		c := e.begin(ReadCommitted)
		c.CreateRelation(accounts.prefix())
		state := map[int]int{}
		v := c.Newest()
		for range minProbes {
			e.checkReads(rng, v, state)
		}
		for k := range 60 {
			e.must(c.insert(k, k))
			state[k] = k
			for range rng.IntN(4) / 3 * 2 * probesPerPage {
				e.checkReads(rng, v, state)
			}
		}
		e.must(c.Commit())
		for range 2 {
			v = e.begin(ReadCommitted).Newest()
			for step := range 2 * minProbes {
				if k := rng.IntN(60); step%8 == 0 {
					writer := e.begin(ReadCommitted)
					e.must(errors.Join(writer.add(k, 1), writer.Commit()))
					state[k]++
				}
				e.checkReads(rng, v, state)
			}
			e.crash()
		}
	}
}

func TestLocksDoNotMakeACommitSpill(t *testing.T) {
	e := open(t, Config{SpillBytes: commitSpillDivisor * 20_000})
	for round, test := range []struct{ rows, spills int }{{100, 0}, {200, 1}} {
		c := e.begin(ReadCommitted)
		for k := range test.rows {
			e.must(c.insert(1000*round+k, 0))
		}
		e.equal(c.isTooLargeForBatch(c.state.Bytes), true)
		e.must(c.Commit())
		e.equal(len(e.spills.CommitRecords(10)), test.spills)
	}
}

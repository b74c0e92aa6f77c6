package txn

import (
	"errors"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestPreparedTransactionKeepsItsLocksThroughACrash(t *testing.T) {
	for _, commit := range []bool{true, false} {
		for _, spillBytes := range []int{0, 1} {
			for _, crash := range []bool{true, false} {
				e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 3, SpillBytes: spillBytes})
				e.load(1, 10, 2, 20, 3, 30)
				c := e.begin(ReadCommitted)
				e.must(errors.Join(c.LockTable(1, RowExclusive, Wait), c.LockAdvisory(AdvisoryKey{}, false, Wait)))
				e.must(errors.Join(c.add(1, 1), c.insert(5, 50), c.mustLock(3, ForShare)))
				sp := c.Savepoint()
				e.must(c.delete(2))
				c.RollbackTo(sp)
				e.must(c.Prepare("gid", []byte("note")))
				c.Rollback() // no longer the client's to end
				if crash {
					e.crash()
				}
				e.Maintain()
				e.equal(string(e.Prepared()[0].Note), "note")
				e.expect("1=10 2=20 3=30")

				c = e.begin(ReadCommitted)
				_, err := c.lock(3, ForUpdate, NoWait)
				e.equal([]error{err, c.LockTable(1, Share, NoWait), c.LockAdvisory(AdvisoryKey{}, true, NoWait)},
					[]error{ErrNotAvailable, ErrNotAvailable, ErrNotAvailable})
				done := c.blocks(func() error { return c.add(1, 100) })
				e.equal(e.BlockedBy(c.pid), "[0]")
				e.must(errors.Join(e.FinishPrepared("gid", commit), done(), c.Commit()))
				e.equal(e.Locks(), "[]")
				e.crash()
				e.fails(e.FinishPrepared("gid", commit), pgerr.UndefinedObject)
				e.expect(map[bool]string{true: "1=111 2=20 3=30 5=50", false: "1=110 2=20 3=30"}[commit])
			}
		}
	}
}

func TestPreparedTransactionKeepsItsMarksThroughACrash(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem(), Shards: 3})
	e.load(1, 10, 2, 20, 3, 30)
	a := e.begin(Serializable)
	a.get(2)
	e.must(errors.Join(a.add(1, 1), a.Prepare("a", nil)))
	e.crash()
	_, err := e.begin(Serializable).read(1)
	e.fails(err, pgerr.SerializationFailure)
	writer, bystander := e.begin(Serializable), e.begin(Serializable)
	e.must(writer.add(2, 1))
	e.fails(writer.Commit(), pgerr.SerializationFailure, "prepared pivot")
	e.must(errors.Join(bystander.add(3, 1), bystander.Commit(), e.FinishPrepared("a", true)))
}

func TestPrepareRefusals(t *testing.T) {
	e := open(t, Config{})
	e.must(e.begin(ReadCommitted).Prepare("x", nil))
	c := e.begin(ReadCommitted)
	e.must(c.insert(1, 1))
	e.fails(c.Prepare("x", nil), pgerr.DuplicateObject)
	e.equal(e.Locks(), "[]")
	e.fails(e.begin(ReadCommitted).Prepare(strings.Repeat("x", 200), nil), pgerr.InvalidParameterValue)
	c.begin(Options{}).Listen("c")
	e.fails(c.Prepare("y", nil), pgerr.FeatureNotSupported)
	e.equal(e.Transactions()[0].GID, "x")
}

func TestHeuristicOutcomeStaysOnRecord(t *testing.T) {
	e := open(t, Config{FS: vfs.NewCrashableMem()})
	logKinds := func() (kinds []string) {
		log, err := e.CommitLog()
		e.must(err)
		for _, r := range log {
			kinds = append(kinds, r.GID+": "+r.Kind)
		}
		return kinds
	}
	c := e.begin(ReadCommitted)
	e.must(errors.Join(c.insert(1, 1), c.Prepare("x", nil)))
	e.equal(logKinds(), "[x: prepared]")
	e.fails(e.ForgetHeuristic("x"), pgerr.UndefinedObject)
	e.must(e.ResolvePrepared("x", true))
	e.crash()
	e.expect("1=1")
	e.equal(logKinds(), "[x: heuristic commit]")
	e.fails(e.FinishPrepared("x", false), pgerr.ObjectNotInPrerequisiteState, "heuristic commit")
	e.must(errors.Join(e.FinishPrepared("x", true), e.ForgetHeuristic("x")))
	e.crash()
	e.equal(logKinds(), "[]")
}

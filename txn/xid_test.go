package txn

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/storage"
)

func (c *conn) mustXID() XID {
	id, err := c.XID()
	c.env.must(err)
	return id
}

func (e *env) status(id XID) XIDStatus {
	status, err := e.XIDStatus(id)
	e.must(err)
	return status
}

func TestXIDStatusSurvivesACrash(t *testing.T) {
	for _, shards := range []int{1, 3} {
		e := open(t, Config{Shards: shards, FS: vfs.NewCrashableMem()})
		var ids []XID
		start := func(k int) *conn {
			c := e.begin(ReadCommitted)
			e.must(c.insert(k, 0))
			ids = append(ids, c.mustXID())
			return c
		}
		e.must(start(1).Commit())
		start(2)
		e.must(start(3).Prepare("to commit", nil))
		e.must(start(4).Prepare("to roll back", nil))
		statuses := func() (all []XIDStatus) {
			for _, id := range ids {
				all = append(all, e.status(id))
			}
			return all
		}
		e.crash()
		e.equal(statuses(), []XIDStatus{XIDCommitted, XIDAborted, XIDInProgress, XIDInProgress})
		e.must(e.FinishPrepared("to commit", true))
		e.must(e.FinishPrepared("to roll back", false))
		e.crash()
		e.equal(statuses(), []XIDStatus{XIDCommitted, XIDAborted, XIDCommitted, XIDAborted})
		e.equal(e.begin(ReadCommitted).mustXID() > ids[3], true)
	}
}

func TestOldXIDsAreForgottenNotAborted(t *testing.T) {
	e := open(t, Config{})
	c := e.begin(ReadCommitted)
	old := c.mustXID()
	e.must(c.Commit())
	issueFrom := func(next XID) {
		e.xids.next, e.xids.bound = next, next
		e.begin(ReadCommitted).mustXID()
	}
	issueFrom(old + keptXIDs)
	e.equal(e.status(old), XIDCommitted)
	issueFrom(old + keptXIDs + 1)
	e.equal(e.status(old), XIDForgotten)
	records, err := e.shard0.LoadAll(storage.XIDRecord)
	e.must(err)
	e.equal(len(records), 0)
}

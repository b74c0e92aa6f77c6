package shard

import (
	"fmt"
	"testing"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/lockmgr/interval"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

func twoParticipants() (a, b *Participant) {
	s := New(mvcc.NewVersions(&storage.Store{}, nil, 0), &lockmgr.Graph{})
	return s.NewParticipant(&Txn{ID: 1, Owner: lockmgr.NewOwner(1)}), s.NewParticipant(&Txn{ID: 2, Owner: lockmgr.NewOwner(2)})
}

func key(k int) []byte { return fmt.Appendf(nil, "table%06d", k) }

func keys(from, to int) interval.Range {
	return interval.Range{Start: string(key(from)), End: string(key(to))}
}

func TestRangeLocksAndWritesExcludeEachOther(t *testing.T) {
	a, b := twoParticipants()
	a.Write(key(5), mvcc.Content{}, 1)
	if written, _ := b.LockRange(keys(0, 6), Read); string(written) != string(key(5)) {
		t.Errorf("a range lock over an intent met %q", written)
	}
	if written, blocker := b.LockRange(keys(0, 5), ReadToWrite); written != nil || blocker != 0 {
		t.Error("a range lock beside an intent was refused")
	}
	_, reading := a.LockRange(keys(3, 4), Read)
	_, aboutToWrite := a.LockRange(keys(4, 9), ReadToWrite)
	if writing := a.Write(key(4), mvcc.Content{}, 1); reading != 0 || aboutToWrite != 2 || writing != 2 {
		t.Errorf("blocked by %d, %d and %d", reading, aboutToWrite, writing)
	}
	b.Finish()
	if a.Write(key(4), mvcc.Content{}, 1) != 0 {
		t.Error("a range lock outlived its transaction")
	}
}

func TestManyRangeLocksBecomeOne(t *testing.T) {
	a, b := twoParticipants()
	for k := range 2 * maxRangeLocks {
		a.LockRange(keys(k, k+1), Read)
	}
	if n := len(a.RangeLocks()); n > maxRangeLocks+1 || b.Write(key(2*maxRangeLocks-1), mvcc.Content{}, 1) != 1 {
		t.Errorf("%d range locks, or the last read is not covered", n)
	}
}

func TestEscalationKeepsModesAndSavepoints(t *testing.T) {
	a, b := twoParticipants()
	a.txn.Subtxn = 1
	for k := range MaxRowLocks + 1 {
		if _, err := a.LockKey(key(k), ForShare, false); err != nil {
			t.Fatal(err)
		}
	}
	a.Escalate()
	inside, compatible := b.RangeLockBlocker(key(MaxRowLocks), ForUpdate), b.RangeLockBlocker(key(0), ForShare)
	outside := b.RangeLockBlocker(key(MaxRowLocks+1), ForUpdate)
	got := fmt.Sprint(len(a.Locks.Requests()), inside, compatible, outside)
	a.RollbackTo(1)
	if got != "0 1 0 0" || b.RangeLockBlocker(key(0), ForUpdate) != 0 {
		t.Errorf("got %s, and %v after the rollback", got, a.RangeLocks())
	}
}

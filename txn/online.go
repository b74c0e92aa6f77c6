package txn

import (
	"errors"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/shard"
)

// The functions here serve a change of a table that lets its writers go on.

// KeepTable makes the transaction's ShareUpdateExclusive lock on a table outlast it. After
// release the lock ends with the client's transaction of that time.
func (t *Txn) KeepTable(id uint32) (release func()) { return t.client.locks.KeepTable(id) }

// AwaitLockers waits for the transactions that now hold a lock on a table which conflicts with mode. It holds up
// nobody. Before each wait, and after the last, it reports its progress.
func (t *Txn) AwaitLockers(id uint32, mode TableMode, progress func(done, total int, pid int32)) error {
	defer pgerr.OnPanic(t.db.stopProcess)
	running := map[int32]uint64{}
	for _, other := range t.db.Transactions() {
		running[other.PID] = other.ID
	}
	var watches []locks.Watch
	err := t.withReadersExcluded(id, mode, func() error {
		watches = t.client.locks.WatchLockers(id, lockmgr.Mode(mode), running)
		return nil
	})
	if err != nil {
		return err
	}
	for i, watch := range watches {
		progress(i, len(watches), watch.PID)
		if err := t.client.locks.Await(watch); err != nil {
			return t.db.lockError(err)
		}
	}
	progress(len(watches), len(watches), 0)
	return nil
}

// ErrBeingWritten reports that another transaction has written a key.
var ErrBeingWritten = errors.New("the key is being written")

// Hold returns a key's newest entry, and keeps other writers from it until the transaction ends. Those who read or lock
// it go on. If another has written it, Hold waits or else fails with ErrBeingWritten.
func (v *View) Hold(place Place, key []byte, wait bool) (_ Entry, found bool, err error) {
	t := v.txn
	defer pgerr.OnPanic(t.db.stopProcess)
	p := t.part(place)
	var row mvcc.Row
	if wait {
		row, _, err = v.lockAndReadNewest(p, key)
	} else {
		row, err = v.tryLockAndReadNewest(p, key)
	}
	if err != nil || !row.Change.Live() {
		return Entry{}, false, err
	}
	return newEntry(key, row.Change, row.Commit), true, nil
}

func (v *View) tryLockAndReadNewest(p *shard.Participant, key []byte) (mvcc.Row, error) {
	t := v.txn
	t.touched = true
	_, err := p.LockKey(key, shard.Write, false)
	if errors.Is(err, lockmgr.ErrBusy) {
		return mvcc.Row{}, ErrBeingWritten
	}
	if err != nil {
		return mvcc.Row{}, t.db.lockError(err)
	}
	r := mvcc.Reader{At: latest, Own: t.state.Spill, Before: allStatements}
	row, err := p.Get(key, &r)
	if err == nil && r.Blocker != nil {
		return mvcc.Row{}, ErrBeingWritten
	}
	t.seen = max(t.seen, r.Newest)
	return row, storage.SQLError(err)
}

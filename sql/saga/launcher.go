package saga

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

const (
	// These bound the compensations that run at once in a database. A role can always have one, so that others cannot starve it.
	maxWorkers       = 32
	maxWorkersOfRole = 8
	// pollInterval bounds how late the launcher learns of what does not wake it, such as COMMIT PREPARED.
	pollInterval = 500 * time.Millisecond
)

// errEnough ends a scan.
var errEnough = errors.New("enough keys")

// Resume launches the job of each database that has sagas. It is for the start of an engine.
func Resume(engine *executor.Engine, launch func(admin.Job)) {
	client := engine.DB().NewClient(0)
	defer client.Close()
	for object := range engine.Catalog().Dependents(0) {
		database, ok := object.(*catalog.Database)
		if !ok {
			continue
		}
		t := client.Begin(txn.Options{})
		idle := isIdle(t, database.OID, engine.DB().Shards())
		t.Rollback()
		if !idle {
			launch(launcherJob(database.OID))
		}
	}
}

// isIdle reports whether a database has no sagas, and no open or prepared transaction that could commit one. In doubt it is false.
func isIdle(t *txn.Txn, database catalog.OID, shards int) bool {
	if t.LockTable(database, txn.Share, txn.NoWait) != nil {
		return false
	}
	st := store{t, t.Newest(), database}
	defer st.view.Close()
	return eachShard(shards, func(shard txn.Place) error {
		return st.scanDue(shard, 0, func(dueEntry) error { return errEnough })
	}) == nil
}

// eachShard goes in a random order, so that a backlog on one shard cannot starve the rest. It passes over those without a majority.
func eachShard(shards int, visit func(txn.Place) error) error {
	for _, shard := range rand.Perm(shards) {
		if err := visit(txn.Pinned(shard)); err != nil && !pgerr.Is(err, pgerr.CannotConnectNow) {
			return err
		}
	}
	return nil
}

// scanDue visits one shard's part of the index, from a role on.
func (st store) scanDue(shard txn.Place, from catalog.OID, visit func(dueEntry) error) error {
	span := txn.Span{Place: shard, Start: st.duePrefix(from), End: storage.PrefixEnd(st.prefix(dueKeys))}
	return st.view.Scan(span, func(entry txn.Entry) error { return visit(decodeDueKey(entry.Key)) })
}

// launcherJob starts a worker for each of a database's sagas that is due. It ends when there are no sagas.
func launcherJob(database catalog.OID) admin.Job {
	return admin.Job{
		Name: fmt.Sprintf("sagas of database %d", database), BackendType: "saga launcher", Database: database, Role: catalog.Superuser,
		Run: func(w admin.Worker) error { return (&launcher{Worker: w, busy: map[string]catalog.OID{}}).run() },
	}
}

// launcher runs no user's code, and waits for no lock on a saga.
type launcher struct {
	admin.Worker
	// next is when to look again, and chosen holds the attempts that the present look has found.
	next   time.Time
	chosen []attempt

	// mu guards busy, which holds by name the sagas that have an attempt, each with its role.
	mu   sync.Mutex
	busy map[string]catalog.OID
}

func (l *launcher) run() error {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	for {
		l.next = time.Now().Add(pollInterval)
		l.chosen = nil
		idle := false
		err := l.Transact("looking for sagas that are due", func() error {
			found, err := l.choose()
			idle = !found && isIdle(l.Txn(), l.Executor().DatabaseOID(), l.shards())
			return err
		})
		if err != nil || idle {
			return err
		}
		for _, a := range l.chosen {
			attempts.Go(func() { l.runAttempt(ctx, a) })
		}
		if err := l.Wait(time.Until(l.next)); err != nil {
			return err
		}
	}
}

func (l *launcher) shards() int { return l.Server().Engine().DB().Shards() }

// choose considers each role's sagas in the order in which they are due, and reports whether there is any saga.
func (l *launcher) choose() (found bool, err error) {
	st := store{l.Txn(), l.Txn().Newest(), l.Executor().DatabaseOID()}
	defer st.view.Close()
	err = eachShard(l.shards(), func(shard txn.Place) error {
		for from := catalog.OID(0); ; {
			err := st.scanDue(shard, from, func(entry dueEntry) error {
				found = true
				from = entry.role + 1
				return l.consider(st, entry)
			})
			if !errors.Is(err, errEnough) {
				return err
			}
		}
	})
	return found, err
}

// consider returns errEnough if no later entry of the role can get a worker either.
func (l *launcher) consider(st store, entry dueEntry) error {
	if entry.due.After(time.Now()) {
		if entry.due.Before(l.next) {
			l.next = entry.due
		}
		return errEnough
	}
	isBusy, hasRoom := l.load(entry)
	if !hasRoom {
		return errEnough
	}
	if isBusy {
		return nil
	}
	s, err := st.find(entry.name)
	if s != nil && err == nil {
		s, err = st.lock(s, txn.SkipLocked)
	}
	if s == nil || err != nil || s.Role != entry.role || s.Due.After(time.Now()) { // the entry may be of an older version
		return err
	}
	a := attempt{launcher: l.Worker, seen: s}
	if s.Steps > 0 {
		a.undo, err = st.last(s)
		if err != nil {
			return err
		}
	}
	l.chosen = append(l.chosen, a)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy[s.name] = s.Role
	return nil
}

// load reports whether a saga has an attempt, and whether its role may have another.
func (l *launcher) load(entry dueEntry) (isBusy, hasRoom bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ofRole := 0
	for _, role := range l.busy {
		if role == entry.role {
			ofRole++
		}
	}
	_, isBusy = l.busy[entry.name]
	return isBusy, ofRole == 0 || len(l.busy) < maxWorkers && ofRole < maxWorkersOfRole
}

func (l *launcher) runAttempt(ctx context.Context, a attempt) {
	if err := a.run(ctx); err != nil && ctx.Err() == nil {
		l.Log().Warn("could not store the failure of a compensation", "saga", a.seen.name, "error", err)
		select { // the saga is still due, and must not be tried without a pause
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	l.mu.Lock()
	delete(l.busy, a.seen.name)
	l.mu.Unlock()
	l.Server().Launch(launcherJob(l.Executor().DatabaseOID()))
}

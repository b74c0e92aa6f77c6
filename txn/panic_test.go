package txn

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/storage/keyspace"
)

func TestPanicInACommitIsFatal(t *testing.T) {
	fatal := make(chan error, 1)
	e := open(t, Config{
		Watch: func([]Entry) { panic("a bug") },
		Fatal: func(err error) { fatal <- err; runtime.Goexit() },
	})
	c := e.begin(ReadCommitted)
	e.must(c.run(true, func(v *View) error { return v.Put(Pinned(0), []byte{keyspace.Catalog, 1, 2, 3, 4, 5}, []byte{1}) }))
	go func() {
		defer func() {
			if recover() != nil {
				fatal <- errors.New("the caller could recover")
			}
		}()
		fatal <- c.Commit()
	}()
	if err := <-fatal; err == nil || !strings.Contains(err.Error(), "broken invariant: a bug") {
		t.Errorf("got %v", err)
	}
}

func TestGuardingAgainstPanicsAllocatesNothing(t *testing.T) {
	e := open(t, Config{maintenancePeriod: time.Hour})
	c := e.begin(ReadCommitted)
	e.must(c.Commit())
	// Rollback of a transaction that has ended does nothing but defer the guard.
	e.equal(testing.AllocsPerRun(1000, c.Rollback), 0)
}

package session_test

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/registry"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/session/settings"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// jobServer is a manager whose workers have been started.
type jobServer struct {
	*session.Manager
	t      *testing.T
	engine *executor.Engine
}

func startJobServer(t *testing.T) jobServer {
	quiet := slog.New(slog.DiscardHandler)
	engine := pgerr.Must(executor.Open(txn.Config{Memory: true, Logger: quiet}, registry.Build()))
	m := session.NewManager(engine, pgerr.Must(settings.Defaults(nil)).FitMemory(0), quiet)
	m.StartWorkers()
	t.Cleanup(func() {
		m.StopWorkers()
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return jobServer{m, t, engine}
}

func (s jobServer) launch(name, database string, run func(admin.Worker) error) {
	oid := s.engine.Catalog().Find(catalog.Name{Class: catalog.DatabaseNames, Name: database})
	s.Launch(admin.Job{Name: name, BackendType: name, Database: oid, Role: catalog.Superuser, Run: run})
}

// query runs a statement as a job of its own.
func (s jobServer) query(sql string) (rows [][]types.Value) {
	s.t.Helper()
	done := make(chan error)
	s.launch(sql, "postgres", func(w admin.Worker) error {
		done <- w.Transact(sql, func() (err error) {
			rows, err = w.Query(sql, nil)
			return err
		})
		return nil
	})
	if err := <-done; err != nil {
		s.t.Fatal(err)
	}
	return rows
}

func TestJobRunsAgainAfterAnErrorOrAnUnseenLaunch(t *testing.T) {
	s := startJobServer(t)
	results := make(chan error)
	started := make(chan struct{})
	run := func(admin.Worker) error {
		started <- struct{}{}
		return <-results
	}
	s.launch("job", "postgres", run)
	<-started
	results <- errors.New("failed")
	<-started
	s.launch("job", "postgres", run)
	results <- nil
	<-started
	results <- nil
}

func TestWorkerIsShownTerminatedAndDoesNotKeepItsDatabase(t *testing.T) {
	s := startJobServer(t)
	s.query("CREATE DATABASE other")
	pids := make(chan int32, 100)
	s.launch("waiter", "other", func(w admin.Worker) error {
		pids <- w.PID()
		return w.Wait(time.Hour)
	})
	first := <-pids
	shown := s.query("SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'waiter' AND datname = 'other'")
	if len(shown) != 1 || shown[0][0].Int() != int64(first) {
		t.Fatalf("pg_stat_activity has %v, want pid %d", shown, first)
	}
	if second := <-pids; second == first {
		t.Error("the job went on in the same session")
	}
	if connections := s.Stats().Connections; connections != 0 {
		t.Errorf("workers count as %d connections", connections)
	}
	s.query("DROP DATABASE other")
}

func TestStopWorkersInterruptsAStatement(t *testing.T) {
	s := startJobServer(t)
	started := make(chan struct{})
	var failure error
	s.launch("sleeper", "postgres", func(w admin.Worker) error {
		failure = w.Transact("sleep", func() error {
			close(started)
			_, err := w.Query("SELECT pg_sleep(3600)", nil)
			return err
		})
		return failure
	})
	<-started
	s.StopWorkers()
	if !pgerr.Is(failure, pgerr.AdminShutdown) {
		t.Errorf("the statement ended with %v", failure)
	}
}

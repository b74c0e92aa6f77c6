// Package harness runs servers and PostgreSQL's tools as processes, for the
// end-to-end tests, the conformance suites and the benchmark. It is internal
// to txdb.
package harness

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// Server is a database server on loopback, running as a child process.
type Server struct {
	Port int
	// Replicas are the other servers that hold its data.
	Replicas []*Server

	process *exec.Cmd
	log     sharedLog
}

// sharedLog can be read while the process writes to it.
type sharedLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.log.String() }

// Signal sends the server a signal.
func (s *Server) Signal(signal os.Signal) error { return s.process.Process.Signal(signal) }

// URL returns a connection string for one of the server's databases.
func (s *Server) URL(database string) string { return url(s.address(), database) }

func (s *Server) address() string { return "127.0.0.1:" + strconv.Itoa(s.Port) }

func url(addresses, database string) string {
	return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", addresses, database)
}

// PID returns the id of the server's main process.
func (s *Server) PID() int { return s.process.Process.Pid }

// PIDs returns the ids of the main processes of the server and its replicas.
func (s *Server) PIDs() []int {
	pids := []int{s.PID()}
	for _, replica := range s.Replicas {
		pids = append(pids, replica.PID())
	}
	return pids
}

// Stop asks the server to shut down and waits for it.
func (s *Server) Stop() error {
	if err := errors.Join(s.process.Process.Signal(os.Interrupt), s.process.Wait()); err != nil {
		return fmt.Errorf("stopping %s: %w\n%s", s.process.Path, err, &s.log)
	}
	return nil
}

// Kill ends the server as kill -9 does. It does nothing if the server has ended.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// Restart ends the server with a signal, and starts it again on the same data and port.
func (s *Server) Restart(ctx context.Context, signal os.Signal) error {
	if err := s.Signal(signal); err != nil {
		return err
	}
	_ = s.process.Wait() // its status only tells of the signal
	old := s.process
	s.process = exec.Command(old.Path, old.Args[1:]...)
	if i := slices.Index(s.process.Args, anyPort); i >= 0 {
		s.process.Args[i] = s.address()
	}
	s.process.Dir = old.Dir
	s.process.SysProcAttr = old.SysProcAttr
	s.process.Stderr = &s.log
	if err := s.process.Start(); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

const anyPort = "127.0.0.1:0"

var listening = regexp.MustCompile(`listening on 127\.0\.0\.1:(\d+)`)

// StartTxdb runs "txdb serve" on a free port. If the server does not start, the
// error holds what it printed.
func StartTxdb(binary string, args ...string) (*Server, error) {
	s := &Server{process: exec.Command(binary, append([]string{"serve", "--listen", anyPort}, args...)...)}
	s.process.Stderr = &s.log
	stdout, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if parts := listening.FindStringSubmatch(lines.Text()); parts != nil {
			s.Port, err = strconv.Atoi(parts[1])
			return s, err
		}
	}
	err = s.process.Wait()
	return nil, fmt.Errorf("txdb did not start (%v): %s", err, &s.log)
}

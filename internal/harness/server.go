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
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Server is a database server on loopback, running as a child process.
type Server struct {
	Port    int
	process *exec.Cmd
	log     bytes.Buffer
}

// URL returns a connection string for one of the server's databases.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.Port, database)
}

// PID returns the id of the server's main process.
func (s *Server) PID() int { return s.process.Process.Pid }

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

var listening = regexp.MustCompile(`listening on 127\.0\.0\.1:(\d+)`)

// StartTxdb runs "txdb serve" on a free port. If the server does not start, the
// error holds what it printed.
func StartTxdb(binary string, args ...string) (*Server, error) {
	s := &Server{process: exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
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

// Postgres is the directory that PostgreSQL is installed in.
type Postgres string

// Start makes a cluster in dir, which must not exist, and serves it on a free
// port. Under root it runs as nobody, since PostgreSQL refuses root.
func (p Postgres) Start(ctx context.Context, dir string, settings ...string) (*Server, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	owner, err := unprivilegedOwner(dir)
	if err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(string(p), "bin", name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command("initdb", "-D", dir, "-U", "postgres", "--no-locale", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	s := &Server{}
	if s.Port, err = freePort(); err != nil {
		return nil, err
	}
	args := []string{"-D", dir, "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", ""}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	s.process = command("postgres", args...)
	s.process.Stderr = &s.log
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	if err := s.awaitReady(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, s.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		} else if ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// unprivilegedOwner gives dir to nobody if this process is root's.
func unprivilegedOwner(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var owner syscall.Credential
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &owner.Uid, &owner.Gid); err != nil {
		return nil, err
	}
	return &owner, os.Chown(dir, int(owner.Uid), int(owner.Gid))
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

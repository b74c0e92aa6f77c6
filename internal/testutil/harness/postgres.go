package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres is the directory that PostgreSQL is installed in.
type Postgres string

// Start makes a cluster in dir, which must not exist, and serves it on a free
// port. Under root it runs as nobody, since PostgreSQL refuses root.
func (p Postgres) Start(ctx context.Context, dir string, settings ...string) (*Server, error) {
	return p.start(ctx, dir, settings, "initdb", "-U", "postgres", "-E", "UTF8", "--no-sync",
		"--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
}

// StartStandby is Start for a copy that streams from a primary, which knows it by the last element of dir.
func (p Postgres) StartStandby(ctx context.Context, primary *Server, dir string, settings ...string) (*Server, error) {
	name := filepath.Base(dir)
	return p.start(ctx, dir, settings, "pg_basebackup", "--dbname", primary.URL("postgres")+"&application_name="+name,
		"--write-recovery-conf", "--create-slot", "--slot", name, "--checkpoint=fast", "--no-sync")
}

// start serves the directory that a program fills.
func (p Postgres) start(ctx context.Context, dir string, settings []string, program string, args ...string) (*Server, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	owner, err := unprivilegedOwner(dir)
	if err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(string(p), "bin", name), append(args, "-D", dir)...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command(program, args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	s := &Server{}
	s.Port, err = freePort()
	if err != nil {
		return nil, err
	}
	args = []string{"-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", ""}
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
		}
		if ctx.Err() != nil {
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

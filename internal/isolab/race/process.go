package race

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/net"
	processes "github.com/shirou/gopsutil/v4/process"
)

// maxOutput is the most bytes that are kept of a process's standard output, and of its standard error.
const maxOutput = 1 << 20

// Exit is how an actor ended.
type Exit struct {
	Status         int
	Stdout, Stderr string
}

// process is a shell command in a process group of its own, so that its children end with it.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr tail
	exited         chan struct{}
}

// tail keeps the last maxOutput bytes that are written to it.
type tail struct {
	mu      sync.Mutex
	bytes   []byte
	overran bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes = append(t.bytes, p...)
	if extra := len(t.bytes) - maxOutput; extra > 0 {
		t.bytes = t.bytes[extra:]
		t.overran = true
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.bytes))
}

// start runs a command. When it has exited, onExit gets a value unless it has one.
func start(command string, environment []string, onExit chan<- struct{}) (*process, error) {
	p := &process{cmd: exec.Command("/bin/sh", "-c", command), exited: make(chan struct{})}
	p.cmd.Env = environment
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.WaitDelay = 200 * time.Millisecond // for a child that it leaves behind with its output open
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState tells how it ended
		p.signal(syscall.SIGKILL)
		close(p.exited)
		select {
		case onExit <- struct{}{}:
		default:
		}
	}()
	return p, nil
}

func (p *process) signal(signal syscall.Signal) {
	_ = syscall.Kill(-p.cmd.Process.Pid, signal) // the group may be empty by now
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// kill ends the process and its group.
func (p *process) kill() {
	if !p.hasExited() {
		p.signal(syscall.SIGKILL)
	}
	<-p.exited
}

// exit must be called only once the process has exited.
func (p *process) exit() Exit {
	return Exit{Status: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
}

// crash says why a process that has exited did not run to its end, or returns "".
func (p *process) crash() string {
	const cannotRun, notFound, signalBase = 126, 127, 128 // as a shell reports them
	fatal := []syscall.Signal{syscall.SIGILL, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGKILL, syscall.SIGSEGV}
	state := p.cmd.ProcessState
	switch status := state.ExitCode(); {
	case !state.Exited():
		return fmt.Sprintf("crashed (%s)", state)
	case slices.Contains(fatal, syscall.Signal(status-signalBase)):
		return fmt.Sprintf("crashed (signal: %s)", syscall.Signal(status-signalBase))
	case status == cannotRun || status == notFound:
		return "could not be started"
	case p.stdout.overran:
		return fmt.Sprintf("printed more than %d bytes, too many to compare", maxOutput)
	}
	return ""
}

// lastWords returns the end of some output, for an error message.
func lastWords(output string) string {
	const shown = 8
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return "\n    " + strings.Join(lines[max(0, len(lines)-shown):], "\n    ")
}

// listens reports whether a process of the group has a TCP port open.
func (p *process) listens(ctx context.Context) bool {
	pids, _ := processes.PidsWithContext(ctx) // without an answer, the caller's wait times out
	return slices.ContainsFunc(pids, func(pid int32) bool {
		if group, err := syscall.Getpgid(int(pid)); err != nil || group != p.cmd.Process.Pid {
			return false
		}
		sockets, _ := net.ConnectionsPidWithContext(ctx, "tcp", pid) // it may have just exited
		return slices.ContainsFunc(sockets, func(s net.ConnectionStat) bool { return s.Status == "LISTEN" })
	})
}

// killStrays ends the processes that have left their group, as a daemon does. They are known by a variable that they inherited.
func killStrays(variable string) {
	all, _ := processes.Processes() // what cannot be read is not the lab's
	for _, p := range all {
		if environment, _ := p.Environ(); slices.Contains(environment, variable) {
			_ = p.Kill() // it may have just exited
		}
	}
}

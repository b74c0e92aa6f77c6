package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Node is a member of a cluster. It keeps its addresses and data across restarts.
type Node struct {
	Server
	Name string
	Dir  string // holds its data
	Peer string // the address that the other nodes know it by
	// ClockOffset skews its clock from the next start on.
	ClockOffset time.Duration

	binary, host   string
	peerPort       int
	metricsAddress string
	args, env      []string
	launch         func(*exec.Cmd) error
	exit           chan error // nil unless a process has started and nobody has waited for it
}

// Start runs the node with its original flags, and waits until it listens.
func (n *Node) Start(ctx context.Context) error {
	log, err := os.OpenFile(n.Dir+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the process has its own copy
	args := n.args
	if n.ClockOffset != 0 {
		args = append(slices.Clip(args), "--clock-offset="+n.ClockOffset.String())
	}
	process := exec.Command(n.binary, args...)
	process.Env = append(os.Environ(), n.env...)
	process.Stderr = log
	stdout, err := process.StdoutPipe()
	if err == nil {
		err = n.launch(process)
	}
	if err != nil {
		return err
	}
	listens, exit := make(chan struct{}), make(chan error, 1)
	n.process = process
	n.exit = exit
	go func() {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if listening.MatchString(lines.Text()) {
				close(listens)
			}
		}
		exit <- process.Wait()
	}()
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	select {
	case <-listens:
		return nil
	case err = <-exit:
		n.exit = nil
	case <-ctx.Done():
		err = errors.Join(ctx.Err(), n.Kill())
	}
	return fmt.Errorf("%s did not start (%v):\n%s", n.Name, err, n.Log(40))
}

// Wait waits for the process to end, which it must do with status 0.
func (n *Node) Wait(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	select {
	case err = <-n.exit:
		n.exit = nil
	case <-ctx.Done():
		err = errors.Join(errors.New("the process does not end"), n.Kill())
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", n.Name, err, n.Log(40))
	}
	return nil
}

// Stop asks the node to shut down and waits for it. It does nothing if the node is not meant to be running.
func (n *Node) Stop() error {
	if n.exit == nil {
		return nil
	}
	_, _ = n.Signal(os.Interrupt), n.Resume() // if it has ended, Wait says how
	return n.Wait(context.Background())
}

// Kill ends the node as kill -9 does. It is an error if the node had ended by itself.
func (n *Node) Kill() error {
	_ = n.process.Process.Kill() // the status tells whether that ended it
	err := <-n.exit
	n.exit = nil
	if n.process.ProcessState.Exited() {
		return fmt.Errorf("%s had ended by itself (%v):\n%s", n.Name, err, n.Log(40))
	}
	return nil
}

// Signal sends the process a signal. If that ends it, Wait or Kill must follow.
func (n *Node) Signal(signal os.Signal) error { return n.process.Process.Signal(signal) }

// Pause freezes the process. Its kernel goes on accepting connections and data.
func (n *Node) Pause() error { return n.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (n *Node) Resume() error { return n.Signal(syscall.SIGCONT) }

// Command runs "txdb cluster" against this node, and returns what it printed.
func (n *Node) Command(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, n.binary, slices.Concat([]string{"cluster"}, args, []string{"--dsn", n.URL("postgres")})...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), err
}

// Log returns the last lines that the node's processes have logged.
func (n *Node) Log(lines int) string {
	text, err := os.ReadFile(n.Dir + ".log")
	if err != nil {
		return err.Error()
	}
	all := slices.Collect(strings.Lines(string(text)))
	return strings.Join(all[max(0, len(all)-lines):], "")
}

// AwaitLog waits until the node has logged some words.
func (n *Node) AwaitLog(ctx context.Context, words string) error {
	return Await(ctx, func(context.Context) error {
		if !strings.Contains(n.Log(math.MaxInt), words) {
			return fmt.Errorf("%s has not logged %q", n.Name, words)
		}
		return nil
	})
}

// Stable ports lie below those that the kernel hands out, so that no outgoing
// connection takes one while its node is down.
const firstStablePort, stablePorts = 20_000, 12_000

var (
	stablePortsTried atomic.Int64
	stablePortOffset = rand.Int64N(stablePorts) // keeps processes apart
)

// StablePort returns a free one of those on loopback.
func StablePort() (_ int, err error) {
	for range 100 {
		port := firstStablePort + int((stablePortOffset+stablePortsTried.Add(1))%stablePorts)
		var listener net.Listener
		listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

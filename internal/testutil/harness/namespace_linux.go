package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// namespace is a network namespace without a name, so the kernel removes it
// along with the last file or process that holds it, however a test ends.
type namespace struct{ *os.File }

const threadNamespace = "/proc/thread-self/ns/net"

func newNamespace() (ns namespace, err error) {
	err = away(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("making a network namespace, which needs root: %w", err)
		}
		ns.File, err = os.Open(threadNamespace)
		return err
	})
	return ns, err
}

// away runs work on a thread that it may move to another namespace, and moves that back.
func away(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	before, err := os.Readlink(threadNamespace)
	if err == nil {
		err = work()
	}
	if after, _ := os.Readlink(threadNamespace); after != before {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(err) // other goroutines would inherit the thread
		}
	}
	return errors.Join(err, home.Close())
}

// do runs work so that the sockets and processes that it makes belong to the namespace.
func (ns namespace) do(work func() error) error {
	return away(func() error {
		if err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return work()
	})
}

// path names the namespace to other processes.
func (ns namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.Fd()) }

// ip runs commands of iproute2 in the namespace.
func (ns namespace) ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return ns.do(func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("ip %q: %w\n%s", commands, err, out)
		}
		return nil
	})
}

//go:build !race

package pgwire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawStream reads and writes a socket without telling Go's scheduler of each system call. The calls never block, but
// a reply wakes the client, and the kernel may then run that first. The scheduler would take the pause for a blocked call
// and hand the processor to another thread. One goroutine may read while another writes.
//
// The race detector learns the order of events from package syscall's Read and Write, so its builds use those.
type rawStream struct {
	*net.TCPConn
	raw                syscall.RawConn
	receiving, sending transfer
}

// transfer is the state of one direction, which is kept so that a call allocates nothing.
type transfer struct {
	call  uintptr // recvfrom or sendto
	data  []byte
	done  int
	errno syscall.Errno
	try   func(fd uintptr) (finished bool)
}

// streamOf returns what a connection reads and writes its socket through.
func streamOf(socket *net.TCPConn) net.Conn {
	raw, err := socket.SyscallConn()
	if err != nil {
		return socket // it is closed, as its first read will say
	}
	s := &rawStream{TCPConn: socket, raw: raw, receiving: transfer{call: unix.SYS_RECVFROM}, sending: transfer{call: unix.SYS_SENDTO}}
	s.receiving.try = s.receiving.attempt
	s.sending.try = s.sending.attempt
	return s
}

// attempt reports false if the socket is not ready.
func (t *transfer) attempt(fd uintptr) bool {
	for {
		n, _, errno := unix.RawSyscall6(t.call, fd, uintptr(unsafe.Pointer(&t.data[0])), uintptr(len(t.data)), unix.MSG_NOSIGNAL, 0, 0)
		t.done = int(n)
		t.errno = errno
		if errno != unix.EINTR {
			return errno != unix.EAGAIN
		}
	}
}

// run moves some of data, which is not empty. whenReady is RawConn's Read or Write.
func (t *transfer) run(name string, whenReady func(func(uintptr) bool) error, data []byte) (int, error) {
	t.data = data
	err := whenReady(t.try)
	t.data = nil
	if err != nil {
		return 0, err
	}
	if t.errno != 0 {
		return 0, os.NewSyscallError(name, t.errno)
	}
	return t.done, nil
}

func (s *rawStream) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := s.receiving.run("read", s.raw.Read, p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *rawStream) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = s.sending.run("write", s.raw.Write, p[written:])
		written += n
	}
	return written, err
}

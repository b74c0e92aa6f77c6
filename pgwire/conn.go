package pgwire

import (
	"container/list"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/settings"
)

const (
	// ClosingGrace is how long a connection that must close waits for its client to read.
	ClosingGrace = time.Second
	// maxWriteBytes is the most that is written at once, so that a slow reader still shows progress.
	maxWriteBytes = 256 << 10
)

// Conn is a client's socket. It logs the client in, and then lets its Session read
// from In and write to Out. It is a Transport.
//
// Setting a deadline fails only on a closed socket, where the next read or write
// fails too. So Conn ignores those errors.
type Conn struct {
	In  *protocol.Reader
	Out *protocol.Writer

	server  *Server
	session Session
	socket  *net.TCPConn
	stream  net.Conn             // the socket, or TLS over it
	tls     *tls.ConnectionState // nil without TLS
	// certificate is the one that the handshake showed, which the server may since have replaced.
	certificate *x509.Certificate
	tcp         settings.TCP // as last set

	// writeSteps goes up before and after each write, so it is odd during one. Watching
	// it costs less than setting a deadline for each write.
	writeSteps atomic.Uint64
	// evicted says that the login was given up to make room for newer ones.
	evicted atomic.Bool

	// server.mu guards these.
	loggedIn     bool
	loginEntry   *list.Element // in server.loggingIn
	lastProgress writeProgress
}

func newConn(server *Server, socket *net.TCPConn) *Conn {
	c := &Conn{server: server, socket: socket, stream: streamOf(socket)}
	c.In = protocol.NewReader(c.stream, int(server.defaults.MaxMessage))
	c.Out = protocol.NewWriter(c)
	c.TuneSocket(server.defaults.TCP)
	c.session = server.sessions.NewSession(c)
	return c
}

// run is the whole life of the connection.
func (c *Conn) run() {
	if !c.server.register(c) {
		_ = c.socket.Close()
		return
	}
	defer c.server.unregister(c)
	defer func() { _ = c.stream.Close() }() // TLS may replace the stream meanwhile
	defer pgerr.OnPanic(c.reportPanic)

	connected, err := c.startUp()
	if err != nil {
		c.refuse(err)
	} else if connected {
		c.serve()
	}
	_ = c.Out.Flush()
}

func (c *Conn) serve() {
	if !c.server.markLoggedIn(c) {
		c.session.Terminate() // Serve then tells the client, and cleans up
	}
	violated := c.session.Serve()
	if violated {
		c.linger()
	}
}

func (c *Conn) reportPanic(p *pgerr.Panic) {
	c.Out.ReportPanic(p, c.server.log)
	_ = c.Out.Flush()
}

// linger reads and discards input for a moment after a protocol violation. Closing a
// socket that has unread input resets it, and the client might never see the error.
func (c *Conn) linger() {
	if c.Out.Flush() != nil || c.socket.CloseWrite() != nil {
		return
	}
	c.SetReadTimeout(ClosingGrace)
	_, _ = io.Copy(io.Discard, c.socket) // however it ends, the socket is closed next
}

// WriteMessages writes to the socket. It is the sink of Out.
func (c *Conn) WriteMessages(messages []byte) error {
	for len(messages) > 0 {
		n := min(len(messages), maxWriteBytes)
		c.writeSteps.Add(1)
		_, err := c.stream.Write(messages[:n])
		c.writeSteps.Add(1)
		if err != nil {
			return err
		}
		messages = messages[n:]
	}
	return nil
}

// FlushBeforeRead flushes Out.
func (c *Conn) FlushBeforeRead() error { return c.Out.Flush() }

// EndRound flushes Out.
func (c *Conn) EndRound(byte) { _ = c.Out.Flush() }

// Wake fails the current or next read with a timeout, by moving its deadline into the past.
func (c *Conn) Wake(closing bool) {
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	if closing {
		_ = c.socket.SetWriteDeadline(time.Now().Add(ClosingGrace))
	}
}

// SetReadTimeout makes reads fail once the given time has passed.
func (c *Conn) SetReadTimeout(timeout time.Duration) {
	_ = c.socket.SetReadDeadline(time.Now().Add(timeout))
}

// ResumeReading undoes Wake and SetReadTimeout.
func (c *Conn) ResumeReading() { _ = c.socket.SetReadDeadline(time.Time{}) }

// Disconnected reports whether the client has closed its end. It asks the kernel,
// because unread requests may stand before the end of the stream.
func (c *Conn) Disconnected() bool {
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return true
	}
	var events int
	err = raw.Control(func(fd uintptr) {
		events, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}, 0)
	})
	return events > 0 || err != nil
}

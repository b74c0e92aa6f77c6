package link

import (
	"io"
	"sync"
)

// pipeDepth is how many messages a Pipe holds in each direction.
const pipeDepth = 2

// pipe is one end of a Pipe. The ends share closed and close.
type pipe struct {
	in, out chan []byte
	closed  chan struct{}
	close   func()
}

// Pipe returns the two ends of a link inside one process.
func Pipe() (Link, Link) {
	forward := make(chan []byte, pipeDepth)
	backward := make(chan []byte, pipeDepth)
	closed := make(chan struct{})
	closeOnce := sync.OnceFunc(func() { close(closed) })
	near := &pipe{in: backward, out: forward, closed: closed, close: closeOnce}
	far := &pipe{in: forward, out: backward, closed: closed, close: closeOnce}
	return near, far
}

func (p *pipe) Send(message []byte) error {
	if p.isClosed() {
		return io.ErrClosedPipe
	}
	select {
	case p.out <- message:
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	}
}

func (p *pipe) Recv() ([]byte, error) {
	if p.isClosed() {
		return nil, io.ErrClosedPipe
	}
	select {
	case message := <-p.in:
		return message, nil
	case <-p.closed:
		return nil, io.ErrClosedPipe
	}
}

func (p *pipe) isClosed() bool {
	select {
	case <-p.closed:
		return true
	default:
		return false
	}
}

func (p *pipe) Close() { p.close() }

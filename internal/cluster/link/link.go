// Package link joins the node that a client connected to with the node that runs
// its session. It is internal to txdb.
package link

import (
	"io"
	"sync"
)

// Link carries messages both ways, whole and in order, until it breaks for good.
// One goroutine may send while another receives, and any may close.
type Link interface {
	// Send takes the message over. It blocks while the other end is not receiving.
	Send(message []byte) error
	// Recv returns a message that the caller may keep.
	Recv() ([]byte, error)
	// Close makes Send and Recv fail at both ends. Messages on their way may be lost.
	Close()
}

// pipeDepth is how many messages a Pipe holds in each direction.
const pipeDepth = 2

type pipe struct {
	in, out chan []byte
	closed  chan struct{}
	close   func()
}

// Pipe returns the ends of a link inside one process.
func Pipe() (Link, Link) {
	there, back, closed := make(chan []byte, pipeDepth), make(chan []byte, pipeDepth), make(chan struct{})
	once := sync.OnceFunc(func() { close(closed) })
	return &pipe{back, there, closed, once}, &pipe{there, back, closed, once}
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

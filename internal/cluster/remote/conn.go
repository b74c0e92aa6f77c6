package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/internal/cluster/replica"
)

const (
	// maxIdleConns is how many a Pool keeps to each node.
	maxIdleConns = 32
	noTimeout    = 0
)

// Conn is the SQL leader's end of a link to a node's Server. It carries one request at a time.
type Conn struct {
	link   link.Link
	node   int
	broken bool
}

// Broken reports whether the link has failed, as opposed to a request on it.
func (c *Conn) Broken() bool { return c.broken }

// Close closes the link, and with it the view. Any goroutine may call it.
func (c *Conn) Close() { c.link.Close() }

// OpenView freezes the node's replica of a group, once it has applied the given position.
func (c *Conn) OpenView(group replica.Group, at replica.Position) error {
	_, err := c.call(&pb.Request{OpenView: openView(group, at)}, noTimeout)
	return err
}

func openView(group replica.Group, at replica.Position) *pb.OpenView {
	return &pb.OpenView{Group: int32(group), Epoch: at.Epoch, Seq: at.Seq}
}

// Digest sums up a range of the view.
func (c *Conn) Digest(lower, upper []byte) (*pb.Digest, error) {
	response, err := c.call(&pb.Request{Operation: &pb.Request_Digest{Digest: &pb.Range{Lower: lower, Upper: upper}}}, noTimeout)
	return response.GetDigest(), err
}

// Split returns the keys that divide a range of the view into parts of the given size.
func (c *Conn) Split(lower, upper []byte, pairsPerPart int) ([][]byte, error) {
	split := &pb.Split{Range: &pb.Range{Lower: lower, Upper: upper}, PairsPerPart: uint32(pairsPerPart)}
	response, err := c.call(&pb.Request{Operation: &pb.Request_Split{Split: split}}, noTimeout)
	return response.GetSplitKeys().GetKeys(), err
}

func (c *Conn) submit(group replica.Group, write replica.Write, timeout time.Duration) error {
	submit := &pb.Submit{Group: int32(group), Write: write}
	_, err := c.call(&pb.Request{Operation: &pb.Request_Submit{Submit: submit}}, timeout)
	return err
}

var closeViewRequest = &pb.Request{Operation: &pb.Request_CloseView{CloseView: &pb.CloseView{}}}

func (c *Conn) closeView() {
	_ = c.send(closeViewRequest) // a broken link closes the view too
}

func (c *Conn) send(request *pb.Request) error {
	err := link.SendProto(c.link, request)
	if err != nil {
		c.broken = true
	}
	return err
}

// call sends a request and returns the response. A timeout breaks the link.
func (c *Conn) call(request *pb.Request, timeout time.Duration) (*pb.Response, error) {
	if timeout != noTimeout {
		timer := time.AfterFunc(timeout, c.link.Close)
		defer func() {
			if !timer.Stop() {
				c.broken = true
			}
		}()
	}
	if err := c.send(request); err != nil {
		return nil, err
	}
	response := &pb.Response{}
	if err := link.RecvProto(c.link, response); err != nil {
		c.broken = true
		return nil, errors.Join(errors.New("the link broke"), err)
	}
	switch result := response.Result.(type) {
	case *pb.Response_StaleEpoch:
		return nil, replica.ErrStaleEpoch
	case *pb.Response_Failure:
		return nil, errors.New(string(result.Failure))
	}
	return response, nil
}

// Pool keeps idle Conns for reuse. They all end with its context.
type Pool struct {
	ctx     context.Context
	cluster Cluster

	mu   sync.Mutex
	idle map[int][]*Conn // by node
}

// Dial returns a new Conn to a node.
func (p *Pool) Dial(node int) (*Conn, error) {
	l, err := p.cluster.DialStore(p.ctx, node)
	if err != nil {
		return nil, err
	}
	return &Conn{link: l, node: node}, nil
}

// Get returns an idle Conn, or else a new one. An idle one may have broken unnoticed, so
// the caller must be ready to try again.
func (p *Pool) Get(node int) (*Conn, error) {
	if c := p.takeIdle(node); c != nil {
		return c, nil
	}
	return p.Dial(node)
}

func (p *Pool) takeIdle(node int) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[node]
	if len(idle) == 0 {
		return nil
	}
	p.idle[node] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

// Put takes a Conn back. If it is broken, the idle ones to its node likely are too, and are closed.
func (p *Pool) Put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case c.broken:
		c.Close()
		for _, other := range p.idle[c.node] {
			other.Close()
		}
		delete(p.idle, c.node)
	case len(p.idle[c.node]) < maxIdleConns:
		p.idle[c.node] = append(p.idle[c.node], c)
	default:
		c.Close()
	}
}

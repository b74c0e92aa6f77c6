package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// mostIdleLinks is how many a writer keeps to each node.
const mostIdleLinks = 32

// storeLink is the arbiter's end of a link to another node's replicas.
type storeLink struct {
	link.Link
	node   int
	broken bool
}

func (l *storeLink) send(req request, lower, rest []byte) error {
	req.Lower = uint32(len(lower))
	message, err := binary.Append(make([]byte, 0, binary.Size(req)+len(lower)+len(rest)), binary.BigEndian, req)
	if err == nil {
		err = l.Send(append(append(message, lower...), rest...))
	}
	l.broken = l.broken || err != nil
	return err
}

// ask waits for the reply no longer than limit, unless that is 0.
func (l *storeLink) ask(req request, lower, rest []byte, limit time.Duration) ([]byte, error) {
	if limit > 0 {
		timer := time.AfterFunc(limit, l.Close)
		defer func() { l.broken = !timer.Stop() || l.broken }()
	}
	if err := l.send(req, lower, rest); err != nil {
		return nil, err
	}
	reply, err := l.Recv()
	switch {
	case err != nil || len(reply) == 0:
		l.broken = true
		return nil, errors.Join(errors.New("the link broke"), err)
	case reply[0] == fenced:
		return nil, replica.ErrFenced
	case reply[0] == failed:
		return nil, errors.New(string(reply[1:]))
	}
	return reply[1:], nil
}

// linkPool has links that end with its context, or when their node falls silent.
type linkPool struct {
	reign *reign
	ctx   context.Context

	mu   sync.Mutex
	idle map[int][]*storeLink
}

// get may return a link that broke while it was idle, so the caller must be ready to try again.
func (p *linkPool) get(node int) (*storeLink, error) {
	p.mu.Lock()
	if idle := p.idle[node]; len(idle) > 0 {
		defer p.mu.Unlock()
		p.idle[node] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	p.mu.Unlock()
	return p.open(node)
}

func (p *linkPool) open(node int) (*storeLink, error) {
	ctx, cancel := context.WithCancel(p.ctx)
	stop := context.AfterFunc(p.reign.presence(node), cancel)
	end := func() { stop(); cancel() }
	context.AfterFunc(ctx, end)
	l, err := p.reign.dial(ctx, p.reign.locate(node), storeService, nil, nil)
	if err != nil {
		end()
		return nil, err
	}
	return &storeLink{Link: boundLink{l, end}, node: node}, nil
}

// put takes a link back. If it is broken, its idle siblings are likely to be too.
func (p *linkPool) put(l *storeLink) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[int][]*storeLink{}
	}
	if !l.broken && len(p.idle[l.node]) < mostIdleLinks {
		p.idle[l.node] = append(p.idle[l.node], l)
		return
	}
	l.Close()
	if l.broken {
		for _, sibling := range p.idle[l.node] {
			sibling.Close()
		}
		delete(p.idle, l.node)
	}
}

// remoteView is a shard frozen on another node, from its first use on.
type remoteView struct {
	*writer
	mu   sync.Mutex
	link *storeLink
	err  error
}

func (v *remoteView) ask(req request, lower, upper []byte) (reply []byte, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	req.Group = v.group
	if v.err != nil {
		return nil, v.err
	} else if v.link != nil {
		reply, err = v.link.ask(req, lower, upper, 0)
	} else {
		reply, err = v.open(req, lower, upper)
	}
	if v.ctx.Err() != nil {
		v.err = errEpochEnded()
	} else if err != nil {
		v.err = pgerr.New(pgerr.SerializationFailure, "could not read %v from another node", v.group).
			WithDetail("%s.", err).WithHint("The transaction might succeed if retried.")
	}
	return reply, v.err
}

// open puts the first request to one replica after another.
func (v *remoteView) open(req request, lower, upper []byte) (reply []byte, err error) {
	r := v.reign
	req.At, err = v.position(), errors.New("no replica is known")
	for start := time.Now(); time.Since(start) < r.stuck && v.ctx.Err() == nil; sleep(v.ctx, r.tick) {
		for _, node := range r.sources(v.group) {
			reply, err = v.openAt(node, req, lower, upper)
			if err == nil {
				return reply, nil
			} else if errors.Is(err, replica.ErrFenced) {
				v.fail(err)
				return nil, err
			}
		}
	}
	return nil, err
}

func (v *remoteView) openAt(node int, req request, lower, upper []byte) ([]byte, error) {
	l, err := v.links.get(node)
	if err != nil {
		return nil, err
	}
	reply, err := l.ask(req, lower, upper, v.reign.silence)
	v.link = l
	if err != nil {
		v.release()
	}
	return reply, err
}

func (v *remoteView) release() {
	if v.link != nil {
		_ = v.link.send(request{Op: releaseOp}, nil, nil) // a break releases it too
		v.links.put(v.link)
		v.link = nil
	}
}

func (v *remoteView) Iterate(lower, upper []byte) (storage.Iterator, error) {
	return newRemoteIterator(v, lower, upper, func() error { return nil }), nil
}

func (v *remoteView) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.release()
	return nil
}

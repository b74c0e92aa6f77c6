package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
)

// simNet connects nodes in memory. While it is lossy, it loses, repeats and
// reorders Raft's messages, and breaks other links before or after a message.
type simNet struct {
	mu        sync.Mutex
	random    *rand.Rand
	lossy     bool
	ports     map[string]*simPort
	cuts      map[[2]string]bool // from, to
	misdeeds  map[string]int
	latecomer sync.WaitGroup
}

func (s *simNet) setLossy(lossy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lossy = lossy
}

func (s *simNet) cut(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cuts[[2]string{from, to}] = true
}

func (s *simNet) isolate(address string) {
	s.cut(address, "")
	s.cut("", address)
}

func (s *simNet) heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.cuts)
}

func (s *simNet) isCut(from, to string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cuts[[2]string{from, to}] || s.cuts[[2]string{from, ""}] || s.cuts[[2]string{"", to}]
}

// does decides on a misdeed that happens once in so many times.
func (s *simNet) does(misdeed string, odds int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lossy || s.random.IntN(odds) > 0 {
		return false
	}
	s.misdeeds[misdeed]++
	return true
}

// simPort is the Network of one run of a node.
type simPort struct {
	net     *simNet
	address string
	ctx     context.Context
	unplug  context.CancelFunc
	serve   func(link.Link)
	served  sync.WaitGroup
}

func (s *simNet) newPort(address string) *simPort {
	p := &simPort{net: s, address: address}
	p.ctx, p.unplug = context.WithCancel(context.Background())
	return p
}

func (p *simPort) Accept(serve func(link.Link)) {
	p.net.mu.Lock()
	defer p.net.mu.Unlock()
	p.serve, p.net.ports[p.address] = serve, p
}

func (p *simPort) Close() error {
	p.net.mu.Lock()
	p.unplug()
	p.net.mu.Unlock()
	p.served.Wait()
	return nil
}

var errUnreachable = errors.New("unreachable")

func (p *simPort) Dial(ctx context.Context, address string) (link.Link, error) {
	p.net.mu.Lock()
	defer p.net.mu.Unlock()
	other := p.net.ports[address]
	if other == nil || other.ctx.Err() != nil {
		return nil, errUnreachable
	}
	here, there := link.Pipe()
	stop := context.AfterFunc(ctx, here.Close)
	stopHere, stopThere := context.AfterFunc(p.ctx, here.Close), context.AfterFunc(other.ctx, here.Close)
	other.served.Go(func() {
		other.serve(&simLink{Link: there, from: other, to: p})
		stop()
		stopHere()
		stopThere()
	})
	return &simLink{Link: here, from: p, to: other}, nil
}

type simLink struct {
	link.Link
	from, to *simPort
	header   header
	opened   bool
	stalled  bool
}

func (l *simLink) Send(message []byte) error {
	net := l.from.net
	switch {
	case l.from.ctx.Err() != nil || l.to.ctx.Err() != nil:
		l.Close()
		return errUnreachable
	case l.header.Service == raftService:
		return l.sendEach(message)
	case l.stalled || net.isCut(l.from.address, l.to.address):
		if !l.stalled { // like a connection that hangs, and in the end times out
			l.stalled = true
			time.AfterFunc(40*simTick, l.Close)
		}
		return nil
	case net.does("break", 50):
		l.Close()
		return nil
	case !l.opened:
		l.opened = true
		_ = json.Unmarshal(message, &l.header)
	}
	return l.Link.Send(message)
}

func (l *simLink) sendEach(frame []byte) (err error) {
	net := l.from.net
	for len(frame) > 0 && err == nil {
		var e envelope
		e, frame, _ = consumeEnvelope(frame)
		one := e.appendTo(nil)
		if net.isCut(l.from.address, l.to.address) || net.does("lose", 20) {
			continue
		}
		late := net.does("reorder", 20)
		if late || net.does("repeat", 20) {
			net.latecomer.Go(func() {
				time.Sleep(rand.N(8 * simTick))
				_ = l.Link.Send(one)
			})
		}
		if !late {
			err = l.Link.Send(one)
		}
	}
	return err
}

package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
)

// simNet connects nodes in memory. While it is lossy, it loses, repeats and
// reorders Raft's messages, and breaks other links before or after a message.
type simNet struct {
	mu      sync.Mutex
	random  *rand.Rand
	lossy   bool
	ports   map[string]*simPort
	cuts    map[[2]string]bool // from, to
	faults  map[string]int
	delayed sync.WaitGroup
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

// injects decides on a fault that happens once in so many times.
func (s *simNet) injects(fault string, odds int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lossy || s.random.IntN(odds) > 0 {
		return false
	}
	s.faults[fault]++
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
	p.serve = serve
	p.net.ports[p.address] = p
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
		other.serve(&simLink{Link: there, from: other, to: p, opened: true})
		stop()
		stopHere()
		stopThere()
	})
	return &simLink{Link: here, from: p, to: other}, nil
}

type simLink struct {
	link.Link
	from, to  *simPort
	handshake pb.Handshake // the first message, at the calling end
	opened    bool         // the handshake has been sent
	stalled   bool
}

func (l *simLink) Send(message []byte) error {
	net := l.from.net
	switch {
	case l.from.ctx.Err() != nil || l.to.ctx.Err() != nil:
		l.Close()
		return errUnreachable
	case l.handshake.GetRequest().GetRaft() != nil:
		return l.sendEach(message)
	case l.stalled || net.isCut(l.from.address, l.to.address):
		if !l.stalled { // like a connection that hangs, and in the end times out
			l.stalled = true
			time.AfterFunc(40*simTick, l.Close)
		}
		return nil
	case net.injects("break", 50):
		l.Close()
		return nil
	case !l.opened:
		l.opened = true
		_ = proto.Unmarshal(message, &l.handshake)
	}
	return l.Link.Send(message)
}

// sendEach decides the fate of each message in a RaftBatch.
func (l *simLink) sendEach(encoded []byte) error {
	net := l.from.net
	var batch pb.RaftBatch
	if err := proto.Unmarshal(encoded, &batch); err != nil {
		return err
	}
	var singles []*pb.RaftBatch
	for _, m := range batch.Messages {
		singles = append(singles, &pb.RaftBatch{Messages: []*pb.RaftMessage{m}})
	}
	for _, read := range batch.QuorumReads {
		singles = append(singles, &pb.RaftBatch{QuorumReads: [][]byte{read}})
	}
	for _, one := range singles {
		if net.isCut(l.from.address, l.to.address) || net.injects("lose", 20) {
			continue
		}
		late := net.injects("reorder", 20)
		if late || net.injects("repeat", 20) {
			net.delayed.Go(func() {
				time.Sleep(rand.N(8 * simTick))
				_ = link.SendProto(l.Link, one)
			})
		}
		if late {
			continue
		}
		if err := link.SendProto(l.Link, one); err != nil {
			return err
		}
	}
	return nil
}

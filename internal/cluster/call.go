package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/sql/pgerr"
)

// protocolVersion changes when nodes of two builds could misunderstand each other.
const protocolVersion = 2

// service is what a link is opened for.
type service string

const (
	helloService    service = "hello"
	joinService     service = "join"
	pollService     service = "poll"
	raftService     service = "raft"
	snapshotService service = "snapshot"
	storeService    service = "store"
	sessionService  service = "session"
)

// header is the first message on a link, and answer the first one back.
type header struct {
	Version  int
	Cluster  string // empty from a node that is not yet a member
	From, To int    // To is 0 for whichever node has the address
	Address  string // the caller's
	Service  service
	Request  json.RawMessage
	Starts   startHistory // the caller's
}

type answer struct {
	Error   *pgerr.Error
	OldCopy oldCopy // is set with Error if that is the reason
	Body    json.RawMessage
	// These are set between members of one cluster.
	From   int
	Starts startHistory
}

func toJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types are plain data
	}
	return encoded
}

// errNotNow is a refusal that a later try may not meet.
func errNotNow(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.CannotConnectNow, format, args...)
}

// destination is a node, or only an address.
type destination struct {
	node    int
	address string
}

// boundLink ends with a context, which ends with it.
type boundLink struct {
	link.Link
	cancel context.CancelFunc
}

func (l boundLink) Close() {
	l.cancel()
	l.Link.Close()
}

// dial opens a link that lasts no longer than ctx, and reads the answer's body into
// reply unless that is nil. It waits for one attempt.
func (n *Node) dial(ctx context.Context, to destination, s service, request, reply any) (link.Link, error) {
	ctx, cancel := context.WithCancel(ctx)
	waiting, stopWaiting := context.WithTimeout(ctx, n.attempt)
	defer stopWaiting()
	keep := context.AfterFunc(waiting, cancel)
	l, err := n.connect(ctx, to)
	if err == nil {
		me := n.identity.Load()
		err = n.handshake(l, header{protocolVersion, me.Cluster, me.Node, to.node, n.cfg.Address, s, toJSON(request), n.starts.Load().Own}, reply)
	}
	if !keep() {
		err = fmt.Errorf("%s does not answer", to.address)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return boundLink{l, cancel}, nil
}

func (n *Node) connect(ctx context.Context, to destination) (link.Link, error) {
	if to.address == "" {
		return nil, fmt.Errorf("the address of node %d is not known", to.node)
	} else if to.address != n.cfg.Address {
		return n.cfg.Network.Dial(ctx, to.address)
	}
	here, there := link.Pipe()
	if !n.spawn(func() { n.serve(there) }) {
		return nil, n.ctx.Err()
	}
	context.AfterFunc(ctx, here.Close)
	return here, nil
}

func (n *Node) handshake(l link.Link, h header, reply any) error {
	if err := l.Send(toJSON(h)); err != nil {
		return err
	}
	message, err := l.Recv()
	if err != nil {
		return err
	}
	var a answer
	if err := json.Unmarshal(message, &a); err != nil {
		return err
	}
	if a.OldCopy != "" {
		n.stopIfOldCopy(a.OldCopy)
		return a.OldCopy
	}
	if a.Error != nil {
		return a.Error
	}
	if err := n.checkStarts(a.From, a.Starts); err != nil {
		return fmt.Errorf("refusing node %d: %s", a.From, err.Error()) // not wrapped: it is not this node that must stop
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(a.Body, reply)
}

// call is dial for a service that ends with its answer.
func (n *Node) call(ctx context.Context, to destination, s service, request, reply any) error {
	l, err := n.dial(ctx, to, s, request, reply)
	if err == nil {
		l.Close()
	}
	return err
}

// serve runs a link that another node, or this one, has opened.
func (n *Node) serve(l link.Link) {
	defer l.Close()
	defer context.AfterFunc(n.ctx, l.Close)()
	var h header
	if message, err := l.Recv(); err != nil || json.Unmarshal(message, &h) != nil {
		return
	}
	body, run, err := n.accept(h)
	a := answer{Body: toJSON(body)}
	if err != nil {
		a.Error = pgerr.From(err)
		a.OldCopy, _ = errors.AsType[oldCopy](err)
	} else if h.Cluster != "" {
		a.From, a.Starts = n.Number(), n.starts.Load().Own
	}
	if l.Send(toJSON(a)) != nil {
		return
	} else if run != nil {
		run(l)
	} else {
		_, _ = l.Recv() // closing first could lose the answer
	}
}

// accept returns the body of the answer and, if the link goes on, what runs it.
func (n *Node) accept(h header) (body any, run func(link.Link), err error) {
	if err := n.admit(h); err != nil {
		return nil, nil, err
	}
	switch h.Service {
	case helloService:
		return n.hello(), nil, nil
	case joinService:
		body, err = answerWith(h, n.answerJoin)
	case pollService:
		body, err = answerWith(h, func(o orders) (report, error) { return n.answerPoll(h.From, o) })
	case raftService:
		run = n.receiveMessages
	case snapshotService:
		run = n.receiveSnapshot
	case storeService:
		run = n.serveStore
	case sessionService:
		run, err = n.acceptSession(h.From)
	default:
		err = pgerr.New(pgerr.ProtocolViolation, "there is no service %q", h.Service)
	}
	return body, run, err
}

func answerWith[Request, Reply any](h header, handle func(Request) (Reply, error)) (any, error) {
	var request Request
	if err := json.Unmarshal(h.Request, &request); err != nil {
		return nil, err
	}
	return handle(request)
}

func (n *Node) admit(h header) error {
	refuse := func(format string, args ...any) error {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "%s refuses: %s", n.cfg.Address, fmt.Sprintf(format, args...))
	}
	me, newcomer := n.identity.Load(), h.Cluster == "" && (h.Service == helloService || h.Service == joinService)
	switch {
	case h.Version != protocolVersion:
		return refuse("it speaks version %d of the protocol between nodes, not %d", protocolVersion, h.Version)
	case me.Node != 0 && h.Cluster != me.Cluster && !newcomer:
		return refuse("it belongs to another cluster")
	}
	if me.Node != 0 && !newcomer {
		if err := n.checkStarts(h.From, h.Starts); err != nil {
			return err
		}
	}
	switch {
	case h.Service == helloService:
		return nil
	case me.Node != 0 && h.To != 0 && h.To != me.Node:
		return refuse("it is node %d, not node %d", me.Node, h.To)
	}
	select {
	case <-n.started:
	default:
		return errNotNow("%s is starting", n.cfg.Address)
	}
	if !newcomer {
		n.learnAddress(h.From, h.Address)
	}
	return nil
}

func (n *Node) learnAddress(node int, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses[node] = address
}

// locate returns where a node is, as far as this one knows.
func (n *Node) locate(node int) destination {
	n.mu.Lock()
	address := n.addresses[node]
	n.mu.Unlock()
	if address == "" {
		address = n.storedTopology().Nodes[node].Address
		if address != "" {
			n.learnAddress(node, address)
		}
	}
	return destination{node, address}
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/link/linkpb"
	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/remote"
	"github.com/txdb/txdb/sql/pgerr"
)

// protocolVersion changes when nodes of two builds could misunderstand each other.
const protocolVersion = 5

// errNotNow is a refusal that a later try may not meet.
func errNotNow(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.CannotConnectNow, format, args...)
}

// destination is a node to call. Its number is 0 if only the address is known.
type destination struct {
	node    int
	address string
}

// locate returns where a node is. The address is empty if this node does not know.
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

func (n *Node) learnAddress(node int, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses[node] = address
}

// call makes a request whose link ends with its answer.
func (n *Node) call(ctx context.Context, to destination, request *pb.Request) (*pb.Answer, error) {
	l, answer, err := n.open(ctx, to, request)
	if err != nil {
		return nil, err
	}
	l.Close()
	return answer, nil
}

// dial opens a link to a member, which lasts no longer than ctx.
func (n *Node) dial(ctx context.Context, node int, request *pb.Request) (link.Link, error) {
	l, _, err := n.open(ctx, n.locate(node), request)
	return l, err
}

// open connects and shakes hands. The timeout for a call applies to that, and not to the link afterwards.
func (n *Node) open(ctx context.Context, to destination, request *pb.Request) (link.Link, *pb.Answer, error) {
	linkCtx, closeLink := context.WithCancel(ctx)
	handshakeCtx, cancel := context.WithTimeout(linkCtx, n.timing.call)
	defer cancel()
	stopTimeout := context.AfterFunc(handshakeCtx, closeLink)

	var answer *pb.Answer
	l, err := n.connect(linkCtx, to)
	if err == nil {
		answer, err = n.shakeHands(l, n.newHandshake(to, request))
	}
	if !stopTimeout() {
		err = fmt.Errorf("%s does not answer", to.address)
	}
	if ctx.Err() == nil {
		_, refused := errors.AsType[*pgerr.Error](err)
		n.reached.Store(to.address, err == nil || refused)
	}
	if err != nil {
		closeLink()
		return nil, nil, err
	}
	return link.WithCleanup(l, closeLink), answer, nil
}

// connect opens a link that lasts no longer than ctx. A node reaches itself without the network.
func (n *Node) connect(ctx context.Context, to destination) (link.Link, error) {
	if to.address == "" {
		return nil, fmt.Errorf("the address of node %d is not known", to.node)
	}
	if to.address != n.cfg.Address {
		return n.cfg.Network.Dial(ctx, to.address)
	}
	near, far := link.Pipe()
	if !n.spawn(func() { n.serve(far) }) {
		return nil, n.ctx.Err()
	}
	context.AfterFunc(ctx, near.Close)
	return near, nil
}

func (n *Node) newHandshake(to destination, request *pb.Request) *pb.Handshake {
	me := n.identity.Load()
	return &pb.Handshake{
		Version: protocolVersion,
		Cluster: me.Cluster,
		From:    int32(me.Node),
		Address: n.cfg.Address,
		Starts:  encodeStarts(n.starts.Load().Own),
		To:      int32(to.node),
		Request: request,
	}
}

// shakeHands is the caller's side of the handshake.
func (n *Node) shakeHands(l link.Link, handshake *pb.Handshake) (*pb.Answer, error) {
	if err := link.SendProto(l, handshake); err != nil {
		return nil, err
	}
	answer := &pb.Answer{}
	err := link.RecvProto(l, answer)
	switch {
	case errors.Is(err, io.EOF): // as from a node that cannot decode the handshake
		return nil, errors.New("the node closed the link without an answer; it may speak another version of the protocol between nodes")
	case err != nil:
		return nil, err
	case answer.OldCopy:
		refusal := oldCopyError(answer.Error.GetMessage())
		n.stopAsOldCopy(refusal)
		return nil, refusal
	case answer.Error != nil:
		return nil, answer.Error.Err()
	}
	if err := n.checkStarts(int(answer.From), decodeStarts(answer.Starts)); err != nil {
		return nil, fmt.Errorf("refusing node %d: %s", answer.From, err.Error()) // not wrapped: it is not this node that must stop
	}
	return answer, nil
}

// serve runs a link that another node, or this one, has opened.
func (n *Node) serve(l link.Link) {
	defer l.Close()
	stop := context.AfterFunc(n.ctx, l.Close)
	defer stop()
	handshake := &pb.Handshake{}
	if link.RecvProto(l, handshake) != nil {
		return
	}

	answer := &pb.Answer{}
	run, err := n.accept(handshake, answer)
	if err != nil {
		_, isOldCopy := errors.AsType[oldCopyError](err)
		answer = &pb.Answer{Error: linkpb.NewError(err), OldCopy: isOldCopy}
	} else if handshake.Cluster != "" {
		answer.From = int32(n.Number())
		answer.Starts = encodeStarts(n.starts.Load().Own)
	}
	if link.SendProto(l, answer) != nil {
		l.Close() // run must still be called, to release what accept took
	}
	if run == nil {
		_, _ = l.Recv() // waits for the caller to close, because closing first could lose the answer
		return
	}
	run(l)
}

// accept either sets the answer's result, or returns the function that runs the rest of the link.
func (n *Node) accept(handshake *pb.Handshake, answer *pb.Answer) (run func(link.Link), err error) {
	if err := n.checkCaller(handshake); err != nil {
		return nil, err
	}
	caller := int(handshake.From)
	switch service := handshake.Request.GetService().(type) {
	case *pb.Request_Hello:
		answer.Result = &pb.Answer_Greeting{Greeting: n.greeting()}
		return nil, nil
	case *pb.Request_Join:
		admission, err := n.admitMember(service.Join)
		answer.Result = &pb.Answer_Admission{Admission: admission}
		return nil, err
	case *pb.Request_Heartbeat:
		report, err := n.answerHeartbeat(caller, service.Heartbeat)
		answer.Result = &pb.Answer_Report{Report: report}
		return nil, err
	case *pb.Request_Raft:
		return n.receiveRaftMessages, nil
	case *pb.Request_Snapshot:
		return func(l link.Link) { n.receiveSnapshot(l, service.Snapshot) }, nil
	case *pb.Request_Store:
		server := remote.Server{Replicas: n.replicas, RunTask: n.cfg.RunTask, Timeout: n.timing.call}
		return func(l link.Link) { server.Serve(n.ctx, l) }, nil
	case *pb.Request_Session:
		return n.acceptSession(caller)
	case *pb.Request_Reader:
		return n.acceptReader(caller, answer)
	case *pb.Request_Standby:
		return n.acceptStandbySession()
	}
	return nil, pgerr.New(pgerr.ProtocolViolation, "the link asks for no known service")
}

// checkCaller refuses a link from another version or cluster, from an old copy of a
// member, or to a node that this one is not.
func (n *Node) checkCaller(handshake *pb.Handshake) error {
	refuse := func(format string, args ...any) error {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "%s refuses: %s", n.cfg.Address, fmt.Sprintf(format, args...))
	}
	if handshake.Version != protocolVersion {
		return refuse("it speaks version %d of the protocol between nodes, not %d", protocolVersion, handshake.Version)
	}
	me := n.identity.Load()
	isHello := handshake.Request.GetHello() != nil
	isNewcomer := handshake.Cluster == "" && (isHello || handshake.Request.GetJoin() != nil)
	if me.Node != 0 && !isNewcomer {
		if handshake.Cluster != me.Cluster {
			return refuse("it belongs to another cluster")
		}
		if err := n.checkStarts(int(handshake.From), decodeStarts(handshake.Starts)); err != nil {
			return err
		}
	}
	switch {
	case isHello: // even a node that is starting answers that
		return nil
	case me.Node != 0 && handshake.To != 0 && int(handshake.To) != me.Node:
		return refuse("it is node %d, not node %d", me.Node, handshake.To)
	case !n.hasStarted():
		return errNotNow("%s is starting", n.cfg.Address)
	}
	if !isNewcomer {
		n.learnAddress(int(handshake.From), handshake.Address)
	}
	return nil
}

package harness

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
)

// Router is a Network whose links can be cut. Each node has a network namespace
// of its own and uses mutual TLS, and their packets pass through one more, which
// drops some without a word. Clients are forwarded to a node's own loopback, so
// they reach it regardless, and this machine's network is left as it is.
//
// It needs root and iproute2.
type Router struct {
	hub       namespace
	authority *authority
	hosts     int
	rules     []string
	closers   []io.Closer
}

// NewRouter makes a network without hosts.
func NewRouter() (_ *Router, err error) {
	r := &Router{}
	r.authority, err = newAuthority()
	if err != nil {
		return nil, err
	}
	r.hub, err = newNamespace()
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, r.hub)
	if err := r.hub.do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Router) attach(node *Node) error {
	host, err := newNamespace()
	if err != nil {
		return err
	}
	r.closers = append(r.closers, host)
	r.hosts++
	gateway := fmt.Sprintf("10.0.%d.1", r.hosts)
	node.host = fmt.Sprintf("10.0.%d.2", r.hosts)
	node.launch = func(cmd *exec.Cmd) error { return host.do(cmd.Start) }
	node.args, err = r.authority.issue(node.Dir, node.host)
	if err != nil {
		return err
	}
	err = r.hub.ip("link add name "+node.Name+" type veth peer name uplink netns "+host.path(),
		"address add "+gateway+"/24 dev "+node.Name, "link set dev "+node.Name+" up")
	if err == nil {
		err = host.ip("link set dev lo up", "address add "+node.host+"/24 dev uplink", "link set dev uplink up",
			"route add default via "+gateway)
	}
	if err != nil {
		return err
	}
	listener, err := forward(node.address(), 0, func() (conn net.Conn, err error) {
		err = host.do(func() error {
			conn, err = net.Dial("tcp", node.address())
			return err
		})
		return conn, err
	})
	if err == nil {
		r.closers = append(r.closers, listener)
	}
	return err
}

// Cut drops every packet between two nodes.
func (r *Router) Cut(a, b *Node) error { return errors.Join(r.Drop(a, b), r.Drop(b, a)) }

// Drop drops the packets that go one way. Connections in both directions then stall, for want of acknowledgements.
func (r *Router) Drop(from, to *Node) error { return r.blackhole(from, to, "") }

// Block stalls the connections that one node makes to another, and spares those that it accepts.
func (r *Router) Block(from, to *Node) error {
	return r.blackhole(from, to, fmt.Sprintf("ipproto tcp dport %d", to.peerPort))
}

func (r *Router) blackhole(from, to *Node, selector string) error {
	rule := fmt.Sprintf("iif %s to %s %s blackhole", from.Name, to.host, selector)
	r.rules = append(r.rules, rule)
	return r.hub.ip("rule add " + rule)
}

// Heal undoes every Cut, Drop and Block.
func (r *Router) Heal() (err error) {
	for _, rule := range r.rules {
		err = errors.Join(err, r.hub.ip("rule delete "+rule))
	}
	r.rules = nil
	return err
}

// Close removes the network, once its nodes have ended.
func (r *Router) Close() (err error) {
	for _, closer := range r.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Cluster is a set of txdb processes that serve one database. Clients reach each on loopback.
type Cluster struct {
	Binary  string
	Dir     string   // gets each node's data and log
	Flags   []string // for every node
	Env     []string // added to every node's environment
	Network Network  // of the peers; nil for loopback
	// ServesMetrics needs the peers on loopback.
	ServesMetrics bool

	Nodes []*Node // the members, whether they run or not
	made  int
}

// Network carries the traffic between nodes.
type Network interface {
	// attach connects a node before it starts. Clients must still reach it on loopback.
	attach(*Node) error
}

// DataDir returns the data directory of the nth node that the cluster makes, from 1.
func (c *Cluster) DataDir(n int) string { return filepath.Join(c.Dir, "node"+strconv.Itoa(n)) }

// Start founds the cluster, and waits until every shard is ready. Call Stop even if it fails.
func (c *Cluster) Start(ctx context.Context, nodes, shards int) error {
	var peers []string
	for range nodes {
		node, err := c.newNode()
		if err != nil {
			return err
		}
		peers = append(peers, node.Peer)
	}
	for _, node := range c.Nodes {
		node.args = append(node.args, "--peers", strings.Join(peers, ","), "--shards", strconv.Itoa(shards))
	}
	if err := StartAll(ctx, c.Nodes); err != nil {
		return err
	}
	return c.AwaitReady(ctx)
}

// StartAll starts nodes side by side, since founders wait for each other.
func StartAll(ctx context.Context, nodes []*Node) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return node.Start(ctx) })
	}
	return group.Wait()
}

func (c *Cluster) newNode() (_ *Node, err error) {
	c.made++
	node := &Node{Dir: c.DataDir(c.made), binary: c.Binary, env: c.Env, host: "127.0.0.1", launch: (*exec.Cmd).Start}
	node.Name = filepath.Base(node.Dir)
	node.Port, err = StablePort()
	if err != nil {
		return nil, err
	}
	node.peerPort, err = StablePort()
	if err != nil {
		return nil, err
	}
	if c.ServesMetrics {
		port, err := StablePort()
		if err != nil {
			return nil, err
		}
		node.metricsAddress = net.JoinHostPort(node.host, strconv.Itoa(port))
		node.args = append(node.args, "--metrics", node.metricsAddress)
	}
	if c.Network != nil {
		if err := c.Network.attach(node); err != nil {
			return nil, err
		}
	}
	node.Peer = net.JoinHostPort(node.host, strconv.Itoa(node.peerPort))
	node.args = slices.Concat([]string{
		"serve", "--data", node.Dir, "--listen", node.address(), "--peer-listen", node.Peer,
	}, node.args, c.Flags)
	c.Nodes = append(c.Nodes, node)
	return node, nil
}

// Join adds a node. Replicas may still be on their way to it.
func (c *Cluster) Join(ctx context.Context) (*Node, error) {
	node, err := c.newNode()
	if err != nil {
		return nil, err
	}
	node.args = append(node.args, "--join", c.Nodes[0].Peer)
	return node, node.Start(ctx)
}

// Remove takes a node out of the cluster, after which its process must end by itself.
func (c *Cluster) Remove(ctx context.Context, node *Node) error {
	if _, err := c.Others(node)[0].Command(ctx, "remove", node.Peer); err != nil {
		return err
	}
	if err := node.Wait(ctx); err != nil {
		return err
	}
	c.Nodes = c.Others(node)
	return nil
}

// Others returns the members apart from the given ones.
func (c *Cluster) Others(nodes ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *Node) bool { return slices.Contains(nodes, node) })
}

// URL returns a connection string that lists every member.
func (c *Cluster) URL(database string) string {
	var addresses []string
	for _, node := range c.Nodes {
		addresses = append(addresses, node.address())
	}
	return url(strings.Join(addresses, ","), database)
}

// Stop ends all nodes at once. It reports those that had crashed, or do not end well.
func (c *Cluster) Stop() error {
	results := make(chan error)
	for _, node := range c.Nodes {
		go func() { results <- node.Stop() }()
	}
	var err error
	for range c.Nodes {
		err = errors.Join(err, <-results)
	}
	return err
}

// Leader returns the node that runs the sessions.
func (c *Cluster) Leader(ctx context.Context) (leader *Node, err error) {
	err = Await(ctx, func(ctx context.Context) error {
		var peer string
		if err := QueryRow(ctx, c.URL("postgres"), "SELECT peer_address FROM txdb_nodes WHERE arbiter", &peer); err != nil {
			return err
		}
		i := slices.IndexFunc(c.Nodes, func(node *Node) bool { return node.Peer == peer })
		if i < 0 {
			return fmt.Errorf("the arbiter is %s, which is no member", peer)
		}
		leader = c.Nodes[i]
		return nil
	})
	return leader, err
}

// AwaitReady waits until every member says that all are live and every shard is ready.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	return Await(ctx, func(ctx context.Context) error {
		for _, node := range c.Nodes {
			var nodes, shards []string
			err := QueryRow(ctx, node.URL("postgres"), "SELECT ARRAY(SELECT state FROM txdb_nodes), ARRAY(SELECT state FROM txdb_shards)",
				&nodes, &shards)
			if err != nil {
				return fmt.Errorf("%s: %w", node.Name, err)
			}
			if !slices.Equal(nodes, slices.Repeat([]string{"live"}, len(c.Nodes))) ||
				!slices.Equal(slices.Compact(slices.Clone(shards)), []string{"ready"}) {
				return fmt.Errorf("%s says that the nodes are %v and the shards %v", node.Name, nodes, shards)
			}
		}
		return nil
	})
}

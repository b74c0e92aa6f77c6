package txdb

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/cluster/peer"
	"github.com/txdb/txdb/storage"
)

// Cluster makes a server a node. Peers, Join, Replicas and Config.Shards count only
// until its directory belongs to a cluster.
type Cluster struct {
	// PeerListen is the host and port at which the other nodes reach this one.
	PeerListen string
	// Peers are the PeerListen addresses of all nodes that found a cluster, this one included.
	Peers []string
	// Join is the PeerListen address of a member of the cluster to join.
	Join string
	// Replicas is the number of copies of each shard. Zero means three.
	Replicas int
	// PeerCert, PeerKey and PeerCA name the PEM files for mutual TLS between
	// nodes, which any address but loopback needs.
	PeerCert, PeerKey, PeerCA string
}

// check returns an error if the settings contradict each other or the rest of the Config.
func (c Cluster) check(config Config) error {
	hasTLS := c.PeerCert != "" || c.PeerKey != "" || c.PeerCA != ""
	switch {
	case c.PeerListen == "" && (len(c.Peers) > 0 || c.Replicas != 0 || c.Join != "" || hasTLS):
		return errors.New("a node of a cluster needs --peer-listen")
	case c.PeerListen == "":
		return nil
	case config.Memory:
		return errors.New("a node of a cluster needs a data directory: its votes must outlast it")
	case len(c.Peers) > 0 && c.Join != "":
		return errors.New("give either --peers, to found a cluster, or --join")
	case c.Replicas < 0:
		return errors.New("the number of replicas must not be negative")
	case config.Shards > storage.MaxShards:
		return fmt.Errorf("the number of shards must be between 1 and %d, not %d", storage.MaxShards, config.Shards)
	case hasTLS && (c.PeerCert == "" || c.PeerKey == "" || c.PeerCA == ""):
		return errors.New("TLS between nodes needs all of --peer-cert, --peer-key and --peer-ca")
	}
	for _, address := range slices.Concat([]string{c.PeerListen}, c.founders(), strings.Fields(c.Join)) {
		if err := checkPeerAddress(address, hasTLS); err != nil {
			return err
		}
	}
	return nil
}

func checkPeerAddress(address string, hasTLS bool) error {
	host, port, err := net.SplitHostPort(address)
	ip := net.ParseIP(host) // nil for a name
	if err != nil || host == "" || ip.IsUnspecified() || port == "" || port == "0" {
		return fmt.Errorf("invalid peer address %q: give the host and port that other nodes connect to", address)
	}
	if !hasTLS && host != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("peer address %s is beyond loopback, where nodes need mutual TLS: give --peer-cert, --peer-key and --peer-ca",
			address)
	}
	return nil
}

// founders returns Peers without the spaces, blanks and repeats of a typed list.
func (c Cluster) founders() []string {
	addresses := strings.Fields(strings.Join(c.Peers, " "))
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (c Cluster) listenForPeers() (*peer.Network, error) {
	var security *tls.Config
	if c.PeerCert != "" {
		var err error
		security, err = peer.MutualTLS(c.PeerCert, c.PeerKey, c.PeerCA)
		if err != nil {
			return nil, err
		}
	}
	listener, err := peer.Listen(c.PeerListen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for peers: %w", err)
	}
	return peer.New(listener, security), nil
}

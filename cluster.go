package txdb

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/cluster/peer"
	"github.com/txdb/txdb/pgwire/gateway"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/fragment"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// Cluster makes a server a node. Peers, Join, Replicas and Config.Shards count only
// until its directory belongs to a cluster.
type Cluster struct {
	// PeerListen is the host and port at which the other nodes reach this one.
	PeerListen string
	// Peers are those addresses of all nodes that found a cluster, this one included.
	Peers []string
	// Join is that address of a member of the cluster to join.
	Join string
	// Replicas is the number of copies of each shard. Zero means three.
	Replicas int
	// PeerCert, PeerKey and PeerCA name the PEM files for mutual TLS between
	// nodes, which any address but loopback needs.
	PeerCert, PeerKey, PeerCA string
}

func (c Cluster) check(config Config) error {
	files := []string{c.PeerCert, c.PeerKey, c.PeerCA}
	switch {
	case c.PeerListen == "" && (len(c.Peers) > 0 || c.Replicas != 0 || cmp.Or(c.Join, cmp.Or(files...)) != ""):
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
	case cmp.Or(files...) != "" && slices.Contains(files, ""):
		return errors.New("TLS between nodes needs all of --peer-cert, --peer-key and --peer-ca")
	}
	for _, address := range slices.Concat([]string{c.PeerListen}, c.founders(), strings.Fields(c.Join)) {
		host, port, err := net.SplitHostPort(address)
		if ip := net.ParseIP(host); err != nil || host == "" || ip.IsUnspecified() || port == "" || port == "0" {
			return fmt.Errorf("invalid peer address %q: give the host and port that other nodes connect to", address)
		} else if c.PeerCert == "" && host != "localhost" && !ip.IsLoopback() {
			return fmt.Errorf("peer address %s is beyond loopback, where nodes need mutual TLS: give --peer-cert, --peer-key and --peer-ca", address)
		}
	}
	return nil
}

// founders returns Peers without the spaces, blanks and repeats of a typed list.
func (c Cluster) founders() []string {
	return slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.Join(c.Peers, " ")))))
}

func (c Cluster) network() (*peer.Network, error) {
	var security *tls.Config
	if c.PeerCert != "" {
		var err error
		security, err = peer.MutualTLS(c.PeerCert, c.PeerKey, c.PeerCA)
		if err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", c.PeerListen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for peers: %w", err)
	}
	return peer.New(listener, security), nil
}

func (s *Server) startNode(ctx context.Context) (err error) {
	config, c := s.config, s.config.Cluster
	// Whether a password is stored is for the arbiter to know, and there may be none now.
	if err := config.checkExposure(s.security, false); err != nil {
		return err
	}
	listener, err := s.listen()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, listener.Close())
		}
	}()
	s.peers, err = c.network()
	if err != nil {
		return err
	}
	s.node, err = cluster.Start(ctx, cluster.Config{
		Storage: storage.Options{Path: config.Dir, FS: vfs.Default, CacheBytes: txn.StoreCacheBytes(config.CacheBytes), Logger: config.Logger},
		Network: s.peers, Address: c.PeerListen, SQLAddress: s.addr.String(),
		Peers: c.founders(), Join: strings.TrimSpace(c.Join), Shards: config.Shards, Replicas: c.Replicas,
		Open: s.hostOpener(), Run: fragment.Runner(s.registry.Registry), KeepsHistory: config.History > 0,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.node.Close)
	if err := cmp.Or(makePrivate(config.Dir), s.serveMetrics()); err != nil {
		return err
	}
	s.wire = gateway.Serve(listener, s.node, s.node.Number(), s.defaults, s.security, config.Logger)
	return nil
}

// standbyCacheShare is the part of the caches that an engine on frozen replicas gets besides.
const standbyCacheShare = 4

// hostOpener returns what starts the engine of each of the node's epochs and standbys.
func (s *Server) hostOpener() func(*storage.Dir, *cluster.Admin) (cluster.Host, error) {
	log, wasArbiter := s.config.Logger, false
	return func(dir *storage.Dir, admin *cluster.Admin) (cluster.Host, error) {
		config := s.engineConfig()
		config.Replicas, config.Standby = dir, admin == nil
		if config.Standby {
			config.CacheBytes /= standbyCacheShare
		}
		engine, err := executor.Open(config, s.registry)
		if err != nil {
			return nil, err
		}
		sessions, detach := session.NewManager(engine, s.defaults, log), func() {}
		if !config.Standby {
			access := *s.access.Load()
			access.ResetPassword = access.ResetPassword && !wasArbiter // or each epoch would undo an ALTER ROLE
			if err := access.storePassword(engine, log); err != nil {
				return nil, errors.Join(err, engine.Close())
			}
			wasArbiter = true
			sessions.RebuildOutdated()
			sessions.JoinCluster(admin)
			s.metrics.Attach(engine.DB(), sessions)
			detach = func() { s.metrics.Attach(nil, nil) }
		}
		return host{gateway.NewBackendServer(sessions, log), engine, detach}, nil
	}
}

type host struct {
	*gateway.BackendServer
	engine *executor.Engine
	detach func()
}

func (h host) Serves(moment txn.Timestamp) bool { return h.engine.DB().Serves(moment) }

func (h host) Close() error {
	h.BackendServer.Close()
	h.detach()
	return h.engine.Close()
}

// Removed is closed when the server's node has been removed from its cluster. It
// then serves nothing, and should be closed.
func (s *Server) Removed() <-chan struct{} {
	if s.node == nil {
		return nil
	}
	return s.node.Removed()
}

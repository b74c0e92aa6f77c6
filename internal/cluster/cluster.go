// Package cluster makes several processes serve one database. It is internal to txdb.
//
// [Start] returns a [Node]. Each shard is a Raft group, and so is the list of members.
// The node that leads the members is the SQL leader (users see it as the "arbiter"): it
// runs every transaction that writes, on stores whose writes go through the shards' logs. An epoch is
// the life of one [Engine] there. It begins with a barrier in each log, which shuts out
// earlier epochs, and then recovers as a single process does after a crash.
//
// This package has a node's life and membership (node.go, join.go), the SQL leader's
// (leader.go, heartbeat.go, epoch.go, outage.go, leftout.go), the adding and removing of shards
// (move.go), each node's reader (reader.go, routes.go), and the links between nodes
// (handshake.go, transport.go). Its subpackages hold the rest:
//
//   - placement decides where replicas belong.
//   - remote reads and writes a shard wherever its replicas are.
//   - verify compares replicas.
//   - salvage reads the directories of stopped nodes.
//   - replica runs Raft over a store.
//   - link and peer carry messages.
//
// Nothing here knows SQL. docs/cluster-design.md explains the design.
package cluster

import (
	"context"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/readers"
)

const (
	// DefaultReplicas is the number of copies of each shard, unless Config sets one.
	DefaultReplicas = 3
	// MaxNode bounds the number of nodes that ever join, as a pid has room for no more.
	MaxNode = 2047

	defaultTick       = 75 * time.Millisecond
	defaultLogBytes   = 8 << 20
	defaultPieceBytes = 1 << 20
)

// Config describes a node to Start.
type Config struct {
	Storage storage.Options
	Network Network
	// Address is how other nodes reach this one, and SQLAddress how clients do.
	Address, SQLAddress string

	// These count only while the node is not yet a member. It founds a cluster with
	// Peers, which include itself, or joins the cluster of the node at Join.
	Peers            []string
	Join             string
	Shards, Replicas int

	// OpenEngine starts an engine on the stores. If the Admin says so, the engine is a
	// standby: its stores are frozen replicas, for reading the past.
	OpenEngine func(*storage.Dir, *Admin) (Engine, error)
	// OpenReader, if set, starts a read-only engine that follows the SQL leader's.
	OpenReader func(dir *storage.Dir, source readers.Source, onSQLLeader bool) (Reader, error)
	// RunTask does a part of a query that the SQL leader's engine has delegated.
	RunTask func(replica *storage.Frozen, task []byte) ([]byte, error)
	// KeepsHistory says that old versions are kept, so that a standby is of use.
	KeepsHistory bool

	// These are for tests.
	tick       time.Duration
	logBytes   int
	pieceBytes int
	onWrite    func(group replica.Group, w replica.Write, applied bool) // see remote.Config
}

// Network connects a node with the others.
type Network interface {
	// Dial opens a link that lasts no longer than ctx.
	Dial(ctx context.Context, address string) (link.Link, error)
	// Accept passes each link that another node opens to serve, in a goroutine of its own.
	Accept(serve func(link.Link))
	// Close breaks all links, and waits for those being served.
	Close() error
}

// Engine is a running database, which serves sessions over links from gateways.
type Engine interface {
	// Serve runs a link until it ends.
	Serve(link.Link)
	// ServeReader runs the link of another node's reader until it ends.
	ServeReader(link.Link)
	// HandBack ends each link once its session can go on elsewhere, and waits for that until ctx ends.
	HandBack(ctx context.Context)
	// Serves reports whether a standby's replicas hold a moment.
	Serves(moment mvcc.Timestamp) bool
	// Close breaks the links, and closes the database.
	Close() error
}

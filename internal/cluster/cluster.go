// Package cluster makes several processes serve one database. It is internal to txdb.
//
// Each shard is a Raft group, and so is the list of members. The leader of the
// members is the arbiter: it runs every transaction, on stores whose writes go
// through the shards' logs. Each of its epochs begins by fencing those logs, and
// then recovers as one process does after a crash. Nothing here knows SQL.
// docs/cluster.md explains the design.
package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

const (
	// DefaultReplicas is the number of copies of each shard, unless Config sets one.
	DefaultReplicas = 3
	// MaxNode bounds the number of nodes that ever join, as a pid has room for no more.
	MaxNode = 2047

	defaultTick     = 75 * time.Millisecond
	defaultLogBytes = 8 << 20
)

// Config describes a node to Start.
type Config struct {
	Storage storage.Options
	Network Network
	// Address is how other nodes reach this one, and SQLAddress how clients do.
	Address, SQLAddress string
	// These count only while the node is not yet a member. It founds a cluster
	// with Peers, which include itself, or joins the one of the node at Join.
	Peers            []string
	Join             string
	Shards, Replicas int
	// Open starts an engine on the stores. Without an Admin they are frozen
	// replicas, for reading the past.
	Open func(*storage.Dir, *Admin) (Host, error)
	// Run does a task that an engine has delegated.
	Run func(replica *storage.Frozen, task []byte) ([]byte, error)
	// KeepsHistory says that there is a past to read.
	KeepsHistory bool

	// For tests.
	tick     time.Duration
	logBytes int
	// onWrite is called before the arbiter submits a write, and after it is applied.
	onWrite func(group replica.Group, w replica.Write, applied bool)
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

// Host runs sessions on an engine.
type Host interface {
	// Serve runs a link until it ends.
	Serve(link.Link)
	// HandBack ends each link once its session can go on elsewhere, and waits for that until ctx ends.
	HandBack(ctx context.Context)
	// Serves reports whether frozen replicas hold a moment.
	Serves(moment mvcc.Timestamp) bool
	// Close breaks the links, and closes the engine.
	Close() error
}

// timing holds a node's timeouts. They decide when to try something else, and never what is true.
type timing struct {
	tick     time.Duration // of Raft
	poll     time.Duration // between the arbiter's calls to each node
	attempt  time.Duration // for one call to another node
	silence  time.Duration // after which a node, or the arbiter, counts as down
	dismiss  time.Duration // for transactions to end before a planned change of epoch
	patience time.Duration // of a client, for an arbiter
	stuck    time.Duration // without progress, after which work is given up
	gone     time.Duration // after which a node that is down has its replicas rebuilt elsewhere
}

func newTiming(tick time.Duration) timing {
	tick = cmp.Or(tick, defaultTick)
	return timing{
		tick: tick, poll: 3 * tick, attempt: 14 * tick, silence: 33 * tick,
		dismiss: 40 * tick, patience: 80 * tick, stuck: 134 * tick, gone: 800 * tick,
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// nudge fills a channel of capacity one.
func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// complaint logs a lasting trouble once, and again when it changes.
type complaint struct{ last string }

func (c *complaint) note(log *slog.Logger, err error, message string, args ...any) {
	if err == nil {
		c.last = ""
	} else if c.last != err.Error() {
		c.last = err.Error()
		log.Warn(message, append(args, "error", err)...)
	}
}

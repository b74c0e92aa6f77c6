package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// greeting is what a node tells whoever asks.
type greeting struct {
	Member bool
	// Of a member.
	Roster  roster
	Arbiter string // its address, if there is one
	// Of a node that waits to found a cluster.
	Peers            []string
	Shards, Replicas int
	HasData          bool
}

func (n *Node) hello() greeting {
	if n.Number() == 0 {
		return greeting{Peers: slices.Sorted(slices.Values(n.cfg.Peers)), Shards: n.cfg.Shards, Replicas: n.cfg.Replicas, HasData: n.hasData}
	}
	g := greeting{Member: true, Roster: n.storedTopology().roster}
	if a := n.allegiance(); a.ctx.Err() == nil {
		g.Arbiter = n.locate(a.node).address
	}
	return g
}

// application asks the arbiter to take a node in, and admission answers it.
type application struct{ Address, Directory string }

type admission struct {
	Cluster string
	Node    int
}

// waiting is a reason to try again.
type waiting struct{ error }

// enter makes the node a member: of the cluster that a peer belongs to, or else of a new one.
func (n *Node) enter(ctx context.Context) error {
	switch {
	case n.cfg.Join == "" && len(n.cfg.Peers) == 0:
		return errors.New("the node is not yet a member of a cluster: give --peers to found one, or --join")
	case n.cfg.Join == n.cfg.Address:
		return errors.New("a node cannot join itself: give --join the peer address of a member")
	case n.cfg.Join == "" && !slices.Contains(n.cfg.Peers, n.cfg.Address):
		return fmt.Errorf("--peers must include this node's own peer address, %s", n.cfg.Address)
	}
	var trouble complaint
	for {
		err := n.tryToEnter(ctx)
		if _, again := errors.AsType[waiting](err); !again {
			return err
		} else if !sleep(ctx, n.tick) {
			return fmt.Errorf("stopped while waiting for the other nodes: %w", errors.Join(ctx.Err(), err))
		}
		trouble.note(n.log, err, "waiting for the other nodes")
	}
}

// unlessRefused makes any failure of a call but an outright refusal a reason to wait.
func unlessRefused(err error) error {
	if e, ok := errors.AsType[*pgerr.Error](err); ok && e.Code != pgerr.CannotConnectNow {
		return errors.New(e.Message)
	}
	return waiting{err}
}

func (n *Node) tryToEnter(ctx context.Context) error {
	others := n.cfg.Peers
	if n.cfg.Join != "" {
		others = []string{n.cfg.Join}
	}
	var unready error
	greetings := map[string]greeting{}
	for _, address := range others {
		var g greeting
		switch err := n.call(ctx, destination{address: address}, helloService, nil, &g); {
		case err != nil:
			unready = unlessRefused(err)
			if _, again := errors.AsType[waiting](unready); !again {
				return unready
			}
		case g.Member && n.hasData:
			return fmt.Errorf("data directory %q holds a database, which cannot be merged into the cluster of %s; join with an empty directory", n.cfg.Storage.Path, address)
		case g.Member && g.Arbiter != "":
			return n.join(ctx, g.Arbiter)
		case g.Member:
			unready = waiting{fmt.Errorf("%s knows of no arbiter", address)}
		case n.cfg.Join != "" || len(g.Peers) == 0:
			unready = waiting{fmt.Errorf("%s is not yet a member of a cluster", address)}
		default:
			greetings[address] = g
		}
	}
	if unready != nil {
		return unready
	}
	return n.foundIfFirst(greetings)
}

func (n *Node) join(ctx context.Context, arbiter string) error {
	var a admission
	if err := n.call(ctx, destination{address: arbiter}, joinService, application{n.cfg.Address, n.identity.Load().Directory}, &a); err != nil {
		return unlessRefused(err)
	}
	return n.become(a.Cluster, a.Node)
}

// foundIfFirst has heard from every peer, so all choose the same founder: the one
// with data, or else the one with the lowest address.
func (n *Node) foundIfFirst(greetings map[string]greeting) error {
	agreed := n.hello()
	var withData []string
	for _, address := range agreed.Peers {
		g := greetings[address]
		agreed.Shards, agreed.Replicas = cmp.Or(agreed.Shards, g.Shards), cmp.Or(agreed.Replicas, g.Replicas)
		if !slices.Equal(g.Peers, agreed.Peers) || cmp.Or(g.Shards, agreed.Shards) != agreed.Shards || cmp.Or(g.Replicas, agreed.Replicas) != agreed.Replicas {
			return fmt.Errorf("%s was started with other --peers, --shards or --replicas; the founders must agree", address)
		} else if g.HasData {
			withData = append(withData, address)
		}
	}
	if len(withData) > 1 {
		return fmt.Errorf("%s each hold a database; only one founder may", strings.Join(withData, " and "))
	} else if founder := append(withData, agreed.Peers...)[0]; founder != n.cfg.Address {
		return waiting{fmt.Errorf("%s has yet to found the cluster", founder)}
	}
	return n.found(agreed)
}

// found makes a cluster of this node alone, which the others then join. Saving
// the identity is the last step, and a crash before it starts over.
func (n *Node) found(agreed greeting) error {
	const first = 1
	shards, places := n.dir.Seed()
	if shards == 0 {
		shards = cmp.Or(agreed.Shards, 1)
		places = storage.NewPlaces(shards)
	} else if cmp.Or(agreed.Shards, shards) != shards {
		return fmt.Errorf("data directory %q has %d shard(s), but %d were asked for; found the cluster with %[2]d, and then add shards", n.cfg.Storage.Path, shards, agreed.Shards)
	}
	t := topology{
		roster:   roster{Nodes: map[int]member{first: {Address: n.cfg.Address, Directory: n.identity.Load().Directory}}, LastNode: first},
		Replicas: cmp.Or(agreed.Replicas, DefaultReplicas), Founders: len(agreed.Peers),
		Shards: shards, Places: places, Born: slices.Repeat([]uint64{1}, shards),
	}
	if err := n.dir.Adopt(); err != nil {
		return err
	}
	for shard := range shards {
		if err := replica.Seed(n.dir, first, replica.Group(shard)); err != nil {
			return err
		}
	}
	if err := replica.Seed(n.dir, first, replica.Members, t.record()); err != nil {
		return err
	}
	return n.become(rand.Text(), first)
}

// answerJoin gives a node its number. One that comes with an empty directory to a
// member's address replaces that member.
func (n *Node) answerJoin(a application) (admission, error) {
	r := n.reign.Load()
	if r == nil {
		return admission{}, errNotNow("%s is not the arbiter", n.cfg.Address)
	}
	admitted := admission{Cluster: n.identity.Load().Cluster}
	err := r.amend(func(t *topology) error {
		for node, m := range t.Nodes {
			if m.Directory == a.Directory && m.Address == a.Address {
				admitted.Node = node
			} else if m.Address == a.Address {
				m.Leaving = true
				t.Nodes[node] = m
			}
		}
		if admitted.Node != 0 {
			return nil
		} else if t.LastNode == MaxNode {
			return pgerr.New(pgerr.ProgramLimitExceeded, "no more than %d nodes can ever join one cluster", MaxNode)
		}
		t.LastNode++
		admitted.Node, t.Nodes[t.LastNode] = t.LastNode, member{Address: a.Address, Directory: a.Directory}
		return nil
	})
	return admitted, err
}

package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// retryable marks an error after which a node goes on trying to join.
type retryable struct{ error }

func isRetryable(err error) bool {
	_, ok := errors.AsType[retryable](err)
	return ok
}

// retryUnlessRefused makes any failure of a call retryable, apart from a refusal that is final.
func retryUnlessRefused(err error) error {
	if e, ok := errors.AsType[*pgerr.Error](err); ok && e.Code != pgerr.CannotConnectNow {
		return errors.New(e.Message)
	}
	return retryable{err}
}

// greeting answers a hello.
func (n *Node) greeting() *pb.Greeting {
	if n.Number() == 0 {
		return &pb.Greeting{Role: &pb.Greeting_Founder{Founder: n.founderGreeting()}}
	}
	member := &pb.MemberGreeting{Roster: encodeRoster(n.storedTopology().Roster)}
	if leader := n.currentLeader(); leader.isLive() {
		member.LeaderAddress = n.locate(leader.node).address
	}
	return &pb.Greeting{Role: &pb.Greeting_Member{Member: member}}
}

func (n *Node) founderGreeting() *pb.FounderGreeting {
	return &pb.FounderGreeting{
		Peers:    slices.Sorted(slices.Values(n.cfg.Peers)),
		Shards:   int64(n.cfg.Shards),
		Replicas: int64(n.cfg.Replicas),
		HasData:  n.hasData,
	}
}

// joinOrFound makes the node a member: of the cluster that a peer belongs to, or else of a new one.
func (n *Node) joinOrFound(ctx context.Context) error {
	switch {
	case n.cfg.Join == "" && len(n.cfg.Peers) == 0:
		return errors.New("the node is not yet a member of a cluster: give --peers to found one, or --join")
	case n.cfg.Join == n.cfg.Address:
		return errors.New("a node cannot join itself: give --join the peer address of a member")
	case n.cfg.Join == "" && !slices.Contains(n.cfg.Peers, n.cfg.Address):
		return fmt.Errorf("--peers must include this node's own peer address, %s", n.cfg.Address)
	}
	var warning repeatedWarning
	for {
		err := n.tryJoinOrFound(ctx)
		if !isRetryable(err) {
			return err
		}
		if !sleep(ctx, n.timing.tick) {
			return fmt.Errorf("stopped while waiting for the other nodes: %w", errors.Join(ctx.Err(), err))
		}
		warning.log(n.log, err, "waiting for the other nodes")
	}
}

// tryJoinOrFound greets each peer. It joins the first that knows a SQL leader, and founds
// a cluster only if all peers wait to found one too.
func (n *Node) tryJoinOrFound(ctx context.Context) error {
	peers := n.cfg.Peers
	if n.cfg.Join != "" {
		peers = []string{n.cfg.Join}
	}
	var notReady error
	founders := map[string]*pb.FounderGreeting{}
	for _, address := range peers {
		answer, err := n.call(ctx, destination{address: address}, helloRequest)
		member, founder := answer.GetGreeting().GetMember(), answer.GetGreeting().GetFounder()
		switch {
		case err != nil:
			notReady = retryUnlessRefused(err)
			if !isRetryable(notReady) {
				return notReady
			}
		case member != nil && n.hasData:
			return fmt.Errorf("data directory %q holds a database, which cannot be merged into the cluster of %s; "+
				"join with an empty directory", n.cfg.Storage.Path, address)
		case member.GetLeaderAddress() != "":
			return n.join(ctx, member.LeaderAddress)
		case member != nil:
			notReady = retryable{fmt.Errorf("%s knows of no arbiter", address)}
		case n.cfg.Join != "" || len(founder.GetPeers()) == 0:
			notReady = retryable{fmt.Errorf("%s is not yet a member of a cluster", address)}
		default:
			founders[address] = founder
		}
	}
	if notReady != nil {
		return notReady
	}
	return n.foundIfFirst(founders)
}

func (n *Node) join(ctx context.Context, leaderAddress string) error {
	join := &pb.Join{Address: n.cfg.Address, Directory: n.identity.Load().Directory}
	answer, err := n.call(ctx, destination{address: leaderAddress}, &pb.Request{Service: &pb.Request_Join{Join: join}})
	if err != nil {
		return retryUnlessRefused(err)
	}
	admission := answer.GetAdmission()
	return n.becomeMember(admission.GetCluster(), int(admission.GetNode()))
}

// admitMember is the SQL leader's side of join, which gives the node its number. A node
// that comes with an empty directory to a member's address replaces that member.
func (n *Node) admitMember(join *pb.Join) (*pb.Admission, error) {
	lt := n.leading.Load()
	if lt == nil {
		return nil, errNotNow("%s is not the arbiter", n.cfg.Address)
	}
	number := 0
	err := lt.updateTopology(func(t *placement.Topology) error {
		for node, m := range t.Nodes {
			if m.Address == join.Address && m.Directory == join.Directory {
				number = node // it asks again, having missed the answer
			} else if m.Address == join.Address {
				t.MarkLeaving(node)
			}
		}
		if number != 0 {
			return nil
		}
		if t.LastNode == MaxNode {
			return pgerr.New(pgerr.ProgramLimitExceeded, "no more than %d nodes can ever join one cluster", MaxNode)
		}
		t.LastNode++
		number = t.LastNode
		t.Nodes[number] = placement.Member{Address: join.Address, Directory: join.Directory}
		return nil
	})
	return &pb.Admission{Cluster: n.identity.Load().Cluster, Node: int32(number)}, err
}

// foundIfFirst founds the cluster if this node is the one to. Every founder has the same
// greetings, so all choose the same node: the one with data, or else the one with the lowest address.
func (n *Node) foundIfFirst(founders map[string]*pb.FounderGreeting) error {
	agreed := n.founderGreeting()
	var withData []string
	for _, address := range agreed.Peers {
		g := founders[address]
		// A flag that one founder leaves out takes its value from the others.
		agreed.Shards = cmp.Or(agreed.Shards, g.Shards)
		agreed.Replicas = cmp.Or(agreed.Replicas, g.Replicas)
		shardsDiffer := g.Shards != 0 && g.Shards != agreed.Shards
		replicasDiffer := g.Replicas != 0 && g.Replicas != agreed.Replicas
		if shardsDiffer || replicasDiffer || !slices.Equal(g.Peers, agreed.Peers) {
			return fmt.Errorf("%s was started with other --peers, --shards or --replicas; the founders must agree", address)
		}
		if g.HasData {
			withData = append(withData, address)
		}
	}
	if len(withData) > 1 {
		return fmt.Errorf("%s each hold a database; only one founder may", strings.Join(withData, " and "))
	}
	first := agreed.Peers[0]
	if len(withData) == 1 {
		first = withData[0]
	}
	if first != n.cfg.Address {
		return retryable{fmt.Errorf("%s has yet to found the cluster", first)}
	}
	return n.found(int(agreed.Shards), int(agreed.Replicas), len(agreed.Peers))
}

// found makes a cluster of this node alone, which the other founders then join. Saving
// its number is the last step, and a crash before it starts over.
func (n *Node) found(wantedShards, replicas, founders int) error {
	const firstNode, firstIndex = 1, 1
	shards, places := n.dir.Seed()
	if shards == 0 {
		shards = cmp.Or(wantedShards, 1)
		places = storage.NewPlaces(shards)
	} else if wantedShards != 0 && wantedShards != shards {
		return fmt.Errorf("data directory %q has %d shard(s), but %d were asked for; found the cluster with %[2]d, and then add shards",
			n.cfg.Storage.Path, shards, wantedShards)
	}
	me := placement.Member{Address: n.cfg.Address, Directory: n.identity.Load().Directory}
	t := placement.Topology{
		Roster:     placement.Roster{Nodes: map[int]placement.Member{firstNode: me}, LastNode: firstNode},
		Replicas:   cmp.Or(replicas, DefaultReplicas),
		Founders:   founders,
		Shards:     shards,
		Places:     places,
		FirstIndex: slices.Repeat([]uint64{firstIndex}, shards),
	}
	if err := n.dir.Adopt(); err != nil {
		return err
	}
	// Without this, a crash would leave replicas that seem to have lost their logs.
	if err := n.saveIdentity(*n.identity.Load()); err != nil {
		return err
	}
	for shard := range shards {
		if err := replica.Seed(n.dir, firstNode, replica.Group(shard)); err != nil {
			return err
		}
	}
	if err := replica.Seed(n.dir, firstNode, replica.Members, t.Record()); err != nil {
		return err
	}
	return n.becomeMember(rand.Text(), firstNode)
}

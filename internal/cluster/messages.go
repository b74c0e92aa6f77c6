package cluster

// This file converts between the cluster's own types and the messages of nodepb.

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// The requests that have no content. They are only read, so all calls share them.
var (
	helloRequest   = &pb.Request{Service: &pb.Request_Hello{Hello: &pb.Empty{}}}
	raftRequest    = &pb.Request{Service: &pb.Request_Raft{Raft: &pb.Empty{}}}
	storeRequest   = &pb.Request{Service: &pb.Request_Store{Store: &pb.Empty{}}}
	sessionRequest = &pb.Request{Service: &pb.Request_Session{Session: &pb.Empty{}}}
	readerRequest  = &pb.Request{Service: &pb.Request_Reader{Reader: &pb.Empty{}}}
	standbyRequest = &pb.Request{Service: &pb.Request_Standby{Standby: &pb.Empty{}}}
)

func encodeStarts(h startHistory) *pb.StartHistory {
	return &pb.StartHistory{Count: int64(h.Count), Tokens: h.Tokens}
}

func decodeStarts(m *pb.StartHistory) startHistory {
	return startHistory{Count: int(m.GetCount()), Tokens: m.GetTokens()}
}

// encodeRoster leaves out what only the SQL leader needs: all of a member but its address.
func encodeRoster(r placement.Roster) *pb.Roster {
	m := &pb.Roster{Addresses: map[int32]string{}, LastNode: int32(r.LastNode)}
	for node, member := range r.Nodes {
		m.Addresses[int32(node)] = member.Address
	}
	return m
}

func decodeRoster(m *pb.Roster) placement.Roster {
	r := placement.Roster{Nodes: map[int]placement.Member{}, LastNode: int(m.GetLastNode())}
	for node, address := range m.GetAddresses() {
		r.Nodes[int(node)] = placement.Member{Address: address}
	}
	return r
}

func encodeGoal(goal replica.Goal) *pb.Goal {
	m := &pb.Goal{Leader: int32(goal.Leader), Evict: uint64(goal.Evict), Postponed: goal.Postponed}
	for _, node := range goal.Nodes {
		m.Nodes = append(m.Nodes, int32(node))
	}
	return m
}

func decodeGoal(m *pb.Goal) replica.Goal {
	goal := replica.Goal{Leader: int(m.Leader), Evict: replica.ID(m.Evict), Postponed: m.Postponed}
	for _, node := range m.Nodes {
		goal.Nodes = append(goal.Nodes, int(node))
	}
	return goal
}

func encodeOutage(o *outage) *pb.Outage {
	if o == nil {
		return nil
	}
	m := &pb.Outage{NoEngine: o.noEngine}
	for _, n := range o.nodes {
		m.Nodes = append(m.Nodes, &pb.Outage_Node{
			Node: int32(n.Node), Address: n.Address, SqlAddress: n.SQLAddress, State: n.State,
			IsSqlLeader: n.IsSQLLeader, Replicas: int32(n.Replicas), Leaders: int32(n.Leaders),
		})
	}
	for _, s := range o.shards {
		shard := &pb.Outage_Shard{Slots: int32(s.Slots), Leader: int32(s.Leader), State: s.State, Applied: s.Applied}
		for _, node := range s.Replicas {
			shard.Replicas = append(shard.Replicas, int32(node))
		}
		m.Shards = append(m.Shards, shard)
	}
	return m
}

func decodeOutage(m *pb.Outage) *outage {
	if len(m.GetShards()) == 0 {
		return nil
	}
	o := &outage{noEngine: m.NoEngine}
	for _, n := range m.Nodes {
		o.nodes = append(o.nodes, NodeInfo{
			Node: int(n.Node), Address: n.Address, SQLAddress: n.SqlAddress, State: n.State,
			IsSQLLeader: n.IsSqlLeader, Replicas: int(n.Replicas), Leaders: int(n.Leaders),
		})
	}
	for number, s := range m.Shards {
		shard := ShardInfo{Shard: number, Slots: int(s.Slots), Leader: int(s.Leader), State: s.State, Applied: s.Applied}
		for _, node := range s.Replicas {
			shard.Replicas = append(shard.Replicas, int(node))
		}
		o.shards = append(o.shards, shard)
	}
	return o
}

func encodeStatus(s replica.Status) *pb.ReplicaStatus {
	return &pb.ReplicaStatus{
		Id:           uint64(s.ID),
		Leader:       uint64(s.Leader),
		Term:         s.Term,
		AppliedIndex: s.Applied.Index,
		AppliedTerm:  s.Applied.Term,
		AppliedEpoch: s.Applied.Position.Epoch,
		AppliedSeq:   s.Applied.Position.Seq,
		Voters:       replica.ConvertIDs[uint64](s.Applied.Voters),
		Learners:     replica.ConvertIDs[uint64](s.Applied.Learners),
	}
}

func decodeStatus(m *pb.ReplicaStatus) replica.Status {
	return replica.Status{
		ID:     replica.ID(m.Id),
		Leader: replica.ID(m.Leader),
		Term:   m.Term,
		Applied: replica.Applied{
			Index:    m.AppliedIndex,
			Term:     m.AppliedTerm,
			Position: replica.Position{Epoch: m.AppliedEpoch, Seq: m.AppliedSeq},
			Voters:   replica.ConvertIDs[replica.ID](m.Voters),
			Learners: replica.ConvertIDs[replica.ID](m.Learners),
		},
	}
}

func decodeReport(m *pb.Report) *placement.Report {
	report := &placement.Report{
		Replicas:   map[replica.Group]replica.Status{},
		Space:      storage.Space(m.GetSpace()),
		SQLAddress: m.GetSqlAddress(),
		Stopping:   m.GetStopping(),
	}
	for group, status := range m.GetReplicas() {
		report.Replicas[replica.Group(group)] = decodeStatus(status)
	}
	return report
}

func encodeRaftMessage(group replica.Group, m *raftpb.Message) *pb.RaftMessage {
	encoded, _ := proto.Marshal(m) // it has no string or required field, and so cannot fail
	return &pb.RaftMessage{Group: int32(group), Message: encoded}
}

func decodeRaftMessage(m *pb.RaftMessage) (replica.Group, *raftpb.Message, error) {
	decoded := &raftpb.Message{}
	err := proto.Unmarshal(m.GetMessage(), decoded)
	return replica.Group(m.GetGroup()), decoded, err
}

package cluster

import (
	"slices"

	pb "github.com/txdb/txdb/internal/cluster/nodepb"
	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// nodeContact is what the SQL leader has heard from a node. When the node falls silent,
// the liveness ends that node's sessions and the links to its replicas.
type nodeContact struct {
	*liveness
	report *placement.Report // nil before the first
}

func (lt *leaderTerm) livenessOf(node int) *liveness {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	if contact, ok := lt.contacts[node]; ok {
		return contact.liveness
	}
	return expiredLiveness()
}

// sendHeartbeats calls a node for as long as it is a member, and once more to tell it that it is not.
func (lt *leaderTerm) sendHeartbeats(node int) {
	for lt.ctx.Err() == nil {
		state := lt.state()
		request := &pb.Request{Service: &pb.Request_Heartbeat{Heartbeat: lt.heartbeatFor(node, state)}}
		answer, err := lt.node.call(lt.ctx, lt.node.locate(node), request)
		if err == nil {
			lt.noteReport(node, decodeReport(answer.GetReport()))
		}
		if state.HasRemoved(node) {
			return
		}
		sleep(lt.ctx, lt.timing.heartbeat)
	}
}

func (lt *leaderTerm) heartbeatFor(node int, state placement.State) *pb.Heartbeat {
	heartbeat := &pb.Heartbeat{
		Term:     lt.term,
		Roster:   encodeRoster(state.Roster),
		Goals:    map[int32]*pb.Goal{},
		Obsolete: map[int32]uint64{},
		Routes:   lt.encodeRoutes(state),
		Outage:   encodeOutage(lt.describeOutage(state)),
	}
	if state.Goals == nil {
		return heartbeat // before the first plan, the topology may be too old to judge replicas by
	}
	for group, status := range state.Status[node].Replicas {
		if group == replica.Members {
			continue
		}
		if state.IsObsolete(group, status.ID) {
			heartbeat.Obsolete[int32(group)] = uint64(status.ID)
		} else if goal, ok := state.Goals[group]; ok {
			heartbeat.Goals[int32(group)] = encodeGoal(goal)
		}
	}
	return heartbeat
}

func (lt *leaderTerm) noteReport(node int, report *placement.Report) {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	live := lt.contacts[node].liveness
	if !live.renew() {
		live = newLiveness(lt.ctx, lt.timing.down)
	}
	lt.contacts[node] = nodeContact{liveness: live, report: report}
}

// state returns what the SQL leader knows of the cluster now.
func (lt *leaderTerm) state() placement.State {
	lt.mu.Lock()
	defer lt.mu.Unlock()
	s := placement.State{Topology: lt.topology, SQLLeader: lt.node.Number(), Status: map[int]placement.NodeStatus{}, Goals: lt.goals}
	s.Unavailable = slices.Concat(*lt.unavailable.Load(), *lt.leftOut.Load())
	for node := range s.Nodes {
		contact := lt.contacts[node]
		status := placement.NodeStatus{Silence: contact.silence(), Down: !contact.isLive()}
		status.Gone = status.Silence > lt.timing.gone
		if contact.report != nil {
			status.Report = *contact.report
			status.Live = contact.isLive()
		}
		s.Status[node] = status
	}
	return s
}

// fullestDisk returns how little room is left on the fullest disk among the live nodes.
func (lt *leaderTerm) fullestDisk() (space storage.Space) {
	for _, status := range lt.state().Status {
		if status.Live {
			space = max(space, status.Space)
		}
	}
	return space
}

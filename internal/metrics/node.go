package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/internal/cluster/replica"
)

// Node is what a cluster's node reports, whether or not it has an engine.
type Node struct {
	cluster.Stats
	Clients int // the connections that it holds, wherever their sessions run
	// These count the rounds that its clients have sent to its reader.
	ReadsByLookup, ReadsBySnapshot, ReadsPassedOn uint64
}

func (s scrape) node(n Node) {
	s.gauge("node_number", "This node's number in its cluster.", nil, float64(n.Node))
	s.gauge("node_connections", "Clients that are connected to this node.", nil, float64(n.Clients))
	s.flag("node_is_arbiter", "1 on the node that runs the writes.", nil, n.IsSQLLeader)
	s.flag("node_has_arbiter", "1 while this node hears from an arbiter.", nil, n.HasSQLLeader)
	s.flag("node_disk_full", "1 while this node's disk is nearly full.", nil, n.DiskFull)
	s.gauge("unavailable_shards", "Shards that have no majority, as the arbiter last said.", nil, float64(n.UnavailableShards))
	s.gauge("raft_log_bytes", "Disk space that the Raft logs take.", nil, float64(n.Logs.DiskBytes))
	s.counter("raft_log_written_bytes_total", "Bytes written to the Raft logs.", nil, n.Logs.LogBytes)
	s.counter("raft_log_syncs_total", "Syncs of the Raft logs.", nil, n.Logs.LogSyncs)
	for outcome, count := range map[string]uint64{"lookup": n.ReadsByLookup, "snapshot": n.ReadsBySnapshot, "arbiter": n.ReadsPassedOn} {
		s.counter("node_reads_total", "Reads outside a block, by how this node had them answered.", prometheus.Labels{"by": outcome}, count)
	}
	for _, r := range n.Replicas {
		s.replica(r)
	}
	for peer, reached := range n.Peers {
		s.flag("peer_reachable", "1 if the last call to another node got through.", prometheus.Labels{"node": strconv.Itoa(peer)}, reached)
	}
	for direction, traffic := range map[string]cluster.Traffic{"sent": n.Sent, "received": n.Received} {
		labels := prometheus.Labels{"direction": direction}
		s.counter("peer_messages_total", "Messages between this node and the others.", labels, traffic.Messages)
		s.counter("peer_bytes_total", "Bytes in those messages.", labels, traffic.Bytes)
	}
}

func (s scrape) replica(r cluster.ReplicaStats) {
	group := prometheus.Labels{"group": "members"}
	if r.Group != replica.Members {
		group["group"] = strconv.Itoa(int(r.Group))
		s.store(int(r.Group), r.Store)
	}
	s.flag("raft_is_leader", "1 if this node's replica leads its group.", group, r.Leads)
	s.flag("raft_has_leader", "1 if it knows of a leader.", group, r.HasLeader)
	s.gauge("raft_term", "Its term, which each election raises.", group, float64(r.Term))
	s.gauge("raft_applied_entries", "Entries of the group's log that it has applied.", group, float64(r.Applied))
	s.gauge("raft_voters", "Replicas that vote in its group.", group, float64(r.Voters))
}

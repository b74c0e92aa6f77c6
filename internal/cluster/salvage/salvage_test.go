package salvage

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/txdb/txdb/internal/cluster/placement"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/standby"
)

var voters = []replica.ID{replica.NewID(1, 1), replica.NewID(2, 1), replica.NewID(3, 1)}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func topologyOf(shards, layout int) placement.Topology {
	return placement.Topology{
		Roster: placement.Roster{Nodes: map[int]placement.Member{1: {Directory: "first"}}},
		Shards: shards, Layout: layout, Places: storage.NewPlaces(shards), FirstIndex: []uint64{1, 1}[:shards],
	}
}

// shardAt returns the records of a shard that was last written under a topology, and is complete up to a time.
func shardAt(t placement.Topology, complete mvcc.Timestamp, more ...storage.Record) []storage.Record {
	return append(append(more, t.Record(), placement.ShardCountRecord(t.Shards)), standby.OnlyMoment(complete)[0])
}

// writeNode returns the directory of node 1, which is one of three voters of each group.
func writeNode(t *testing.T, groups map[replica.Group][]storage.Record) string {
	path := t.TempDir()
	dir, err := storage.OpenNode(storage.Options{Path: path, FS: vfs.Default, CacheBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	applied, err := json.Marshal(replica.Applied{Index: 1, Term: 1, Voters: voters})
	must(t, err)
	for group, records := range groups {
		must(t, replica.Seed(dir, 1, group, records...))
		store, err := dir.Members()
		if group != replica.Members {
			store, err = dir.Shard(int(group))
		}
		must(t, err)
		store.Save(storage.Record{Kind: storage.ReplicaRecord, Value: applied})
	}
	logs, err := dir.Logs()
	must(t, err)
	logs.Save(storage.Record{Kind: storage.NodeRecord, Name: placement.IdentityRecordName, Value: []byte(`{"cluster":"c","node":1}`)})
	must(t, dir.Close())
	return path
}

func combine(t *testing.T, paths ...string) (*Database, error) {
	var nodes []*Node
	for _, path := range paths {
		n, err := OpenNode(t.Context(), path)
		must(t, err)
		t.Cleanup(func() { must(t, n.Close()) })
		nodes = append(nodes, n)
	}
	const latest = false
	return Combine(t.Context(), nodes, latest)
}

func TestTheOnlyShardIsConsistentOnlyWithAllItsSlots(t *testing.T) {
	before, after := topologyOf(2, 0), topologyOf(1, 1)
	for _, own := range []placement.Topology{before, after} {
		db, err := combine(t, writeNode(t, map[replica.Group][]storage.Record{replica.Members: {after.Record()}, 0: shardAt(own, 100)}))
		must(t, err)
		if db.Consistent != (own.Layout == after.Layout) {
			t.Errorf("a shard that knows of %d gives %+v", own.Shards, db.Report)
		}
	}
}

func TestAnOldDecisionCommitsNoLaterTransaction(t *testing.T) {
	topology := topologyOf(2, 0)
	name := string(binary.BigEndian.AppendUint64(nil, 7))
	decision := storage.NumberRecord(storage.DecisionRecord, name, 90)
	const keyAndChange = "\x00\x00\x00\x02\x00\x00\x00\x04" + "\x02k" + "\x00\x00\x01v"
	prepare := storage.Record{Kind: storage.PrepareRecord, Name: name, Value: []byte("\x00" + keyAndChange)}
	db, err := combine(t, writeNode(t, map[replica.Group][]storage.Record{
		0: shardAt(topology, 100, decision), 1: shardAt(topology, 200, prepare),
	}))
	must(t, err)
	it, err := db.Shards[1].store.Iterate(storage.FirstVersion, storage.EndKey)
	must(t, err)
	if it.First() || !db.Consistent {
		t.Errorf("the prepared part is there: %t, and the report is %+v", it.Valid(), db.Report)
	}
	must(t, it.Close())
}

func TestAnUnconfirmedSwitchOfSlotsNeedsAMajority(t *testing.T) {
	before, after := topologyOf(2, 0), topologyOf(1, 1)
	members := func(id replica.ID, term uint64, last placement.Topology) *Node {
		stopped := &replica.Stopped{Group: replica.Members, ID: id, Applied: replica.Applied{Index: 9, Term: term, Voters: voters}}
		return &Node{replicas: []*replayed{{Stopped: stopped, committedTopology: before, topology: last}}}
	}
	proposer := members(voters[0], 2, after)
	for name, c := range map[string]struct {
		nodes  []*Node
		shards int
	}{
		"alone":       {[]*Node{proposer}, 2},
		"overwritten": {[]*Node{proposer, members(voters[1], 3, before)}, 2},
		"electable":   {[]*Node{proposer, members(voters[1], 1, before)}, 1},
	} {
		got, err := latestTopology(c.nodes)
		if err != nil || got.Shards != c.shards {
			t.Errorf("%s: got %d shards, and %v", name, got.Shards, err)
		}
	}
}

func TestANodeWithoutLogsMustShareAMember(t *testing.T) {
	ours, theirs := topologyOf(1, 0), topologyOf(1, 0)
	theirs.Nodes[1] = placement.Member{Directory: "another"}
	sound := writeNode(t, map[replica.Group][]storage.Record{0: shardAt(ours, 100)})
	withoutLogs := func(topology placement.Topology) string {
		path := writeNode(t, map[replica.Group][]storage.Record{0: shardAt(topology, 100)})
		must(t, os.RemoveAll(filepath.Join(path, storage.LogsFolder)))
		return path
	}
	if _, err := combine(t, sound, withoutLogs(theirs)); err == nil || !strings.Contains(err.Error(), "one cluster") {
		t.Errorf("another cluster's node gives %v", err)
	}
	db, err := combine(t, sound, withoutLogs(ours))
	must(t, err)
	if db.Shards[0].Copies != 2 || db.Whole {
		t.Errorf("the report is %+v", db.Report)
	}
}

func TestAnUnreadableShardLeavesTheOthers(t *testing.T) {
	topology := topologyOf(2, 0)
	path := writeNode(t, map[replica.Group][]storage.Record{0: shardAt(topology, 100), 1: shardAt(topology, 100)})
	tables, err := filepath.Glob(filepath.Join(path, "shard-1", "*.sst"))
	must(t, err)
	for _, table := range tables {
		content, err := os.ReadFile(table)
		content[10] ^= 1
		must(t, errors.Join(err, os.WriteFile(table, content, 0o600)))
	}
	must(t, os.WriteFile(filepath.Join(path, "shard-1.tar"), nil, 0o600)) // which is no store
	db, err := combine(t, path)
	must(t, err)
	if db.Shards[0].From != path || db.Shards[1].From != "" || db.Consistent {
		t.Errorf("the report is %+v", db.Report)
	}
}
